"""Invented sentences in Task 8's layout, a WordNet of a few words, and a tiny tagger of names."""

import itertools
import string

import torch

THINGS = ["dog", "geese", "box", "Oslo", "hot dogs", "storm"]
PATTERNS = {
    "Cause-Effect(e1,e2)": "The {} led to the {} that day.",
    "Cause-Effect(e2,e1)": "A {} came from a very big {}.",
    "Content-Container(e1,e2)": "We saw that {} inside this {}.",
    "Other": "Neither {} nor any {} was there.",
}
EXAMPLES = [
    (pattern.format(f"<e1>{first}</e1>", f"<e2>{second}</e2>"), label)
    for first, second in itertools.permutations(THINGS, 2)
    for label, pattern in PATTERNS.items()
]
WORDNET = {
    "data.noun": """  1 A notice that must be kept.
00000010 03 n 01 entity 0 000 | whatever there is
00000020 05 n 02 animal 0 beast 0 001 @ 00000010 n 0000 | a thing that lives and moves
00000030 05 n 01 dog 0 001 @ 00000020 n 0000 | an animal that barks; a pet; "the dog ran"; "good dog" - Anon
00000040 13 n 02 hot_dog 0 dog 1 001 @ 00000010 n 0000 | a sausage in a roll
00000050 05 n 01 goose 0 001 @ 00000020 n 0000 | a bird that honks
00000060 15 n 01 Oslo 0 001 @i 00000010 n 0000 | a city
""",
    "index.noun": """  1 A notice that must be kept.
dog n 2 1 @ 2 1 00000030 00000040
goose n 1 1 @ 1 0 00000050
hot_dog n 1 1 @ 1 0 00000040
oslo n 1 1 @ 1 0 00000060
""",
    "noun.exc": "geese goose\n",
    "data.adj": """00000010 00 a 02 warm 0 hot(a) 0 002 ! 00000020 a 0201 & 00000030 s 0000 | of much heat
00000020 00 a 01 cold 0 000 | of little heat
00000030 00 s 01 baking 0 000 | as an oven is
""",
    "data.verb": "00000010 32 v 01 bark 0 001 + 00000030 n 0101 01 + 02 00 | make a dog's noise\n",
}


def write_task8(folder):
    folder.mkdir(exist_ok=True)
    lines = [f'{i}\t"{text}"\r\n{label}\r\nComment:\r\n\r\n' for i, (text, label) in enumerate(EXAMPLES, 1)]
    (folder / "TRAIN_FILE.TXT").write_text("".join(lines[:100]), newline="")
    (folder / "TEST_FILE_FULL.TXT").write_text("".join(lines[100:]), newline="")
    return folder


def write_wordnet(folder):
    folder.mkdir(exist_ok=True)
    for name, text in WORDNET.items():
        (folder / name).write_text(text)
    return folder


def save_name_tagger(folder):
    """A BERT of no layers, for which the piece `O` starts a place, and no other is part of a name."""
    from transformers import BertConfig, BertForTokenClassification, BertTokenizer

    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.ascii_letters]
    pieces += [f"##{letter}" for letter in string.ascii_letters]
    sizes = {"hidden_size": 2, "num_attention_heads": 1, "num_hidden_layers": 0, "vocab_size": len(pieces)}
    model = BertForTokenClassification(BertConfig(**sizes, id2label={0: "O", 1: "B-LOC"}))
    with torch.no_grad():
        (words := model.bert.embeddings.word_embeddings.weight).copy_(torch.tensor([9.0, 0]))
        words[pieces.index("O")] = torch.tensor([0, 9.0])
        model.classifier.weight.copy_(torch.eye(2))
    model.save_pretrained(folder)
    BertTokenizer(vocab={piece: i for i, piece in enumerate(pieces)}, do_lower_case=False).save_pretrained(folder)
    return folder


def feature_settings(folder):
    return [f"task.wordnet={write_wordnet(folder / 'wordnet')}", f"task.ner={save_name_tagger(folder / 'names')}"]
