"""A real stanza pipeline, trained in seconds by stanza's own trainers on one pattern: (NP the N) (VP is ADJ)."""

import json
from itertools import product
from types import SimpleNamespace
from unittest import mock

import torch

NOUNS = ["film", "plot", "cast", "music", "story", "script"]
ADJECTIVES = ["good", "bad", "dull", "funny", "warm", "slow"]


def _corpus():
    for noun, adjective, negated in product(NOUNS, ADJECTIVES, [False, True]):
        words = [("the", "DT"), (noun, "NN"), ("is", "VB"), *[("not", "RB")] * negated, (adjective, "JJ")]
        quality = f"(ADJP (RB not) (JJ {adjective}))" if negated else f"(JJ {adjective})"
        yield words, f"(ROOT (S (NP (DT the) (NN {noun})) (VP (VB is) {quality})))"


def build(folder):
    """Returns the options that make `stanza.Pipeline` load it without a network."""
    from stanza.models import constituency_parser, tagger
    from stanza.models.common.pretrain import Pretrain, PretrainedWordVocab
    from stanza.models.constituency import parser_training

    words = ["the", "is", "not", *NOUNS, *ADJECTIVES]
    vectors, tagged, trees = (str(folder / name) for name in ("vectors.pt", "tagged.conllu", "trees.mrg"))
    embedding = torch.randn(len(words) + 4, 16, generator=torch.Generator().manual_seed(0))
    Pretrain(vocab=PretrainedWordVocab(words), emb=embedding).save(vectors)
    with open(tagged, "w") as conllu, open(trees, "w") as brackets:
        for sentence, tree in _corpus():
            for index, (word, tag) in enumerate(sentence, 1):
                print(index, word, word, "X", tag, "_", index - 1, "dep", "_", "_", sep="\t", file=conllu)
            print(file=conllu)
            print(tree, file=brackets)

    def arguments(name, data, rest):
        common = ["--train_file", data, "--eval_file", data, "--wordvec_pretrain_file", vectors, "--cpu"]
        return [*common, "--save_dir", str(folder), "--save_name", name, "--shorthand", "en_tiny", *rest.split()]

    sizes = "--hidden_dim 16 --deep_biaff_hidden_dim 16 --composite_deep_biaff_hidden_dim 8 --num_layers 1 --no_char"
    tagger.main(arguments("tagger.pt", tagged, f"{sizes} --max_steps 60 --eval_interval 60 --lr 0.03 --dropout 0"))

    # stanza scores trees with Java. This scorer rises each time, so the last epoch is the one kept.
    scorer = mock.MagicMock()
    scores = (SimpleNamespace(f1=epoch / 100, treeF1=[], HasField=lambda _: False) for epoch in range(1, 100))
    scorer.return_value.__enter__.return_value.process.side_effect = lambda _: next(scores)
    with mock.patch.object(parser_training, "EvaluateParser", scorer):
        rest = "--no_retag --no_multistage --no_checkpoint --epochs 4 --epoch_size 300 --hidden_size 32 --optim adamw"
        constituency_parser.main(arguments("parser.pt", trees, f"{rest} --learning_rate 0.01 --train_batch_size 20"))

    checkpoint = torch.load(folder / "parser.pt")
    checkpoint["params"]["config"]["retag_package"] = "tiny"
    torch.save(checkpoint, folder / "parser.pt")
    (folder / "resources.json").write_text(json.dumps({}))
    return {
        "dir": str(folder),
        "download_method": None,
        "allow_unknown_language": True,
        "processors": {"tokenize": "tiny", "pos": "tiny", "constituency": "tiny"},
        "pos_model_path": str(folder / "tagger.pt"),
        "pos_pretrain_path": vectors,
        "constituency_model_path": str(folder / "parser.pt"),
        "constituency_pretrain_path": vectors,
    }
