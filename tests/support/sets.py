"""Small synthetic stand-ins for the evaluation sets, in their publishers' layouts and with their quirks."""

import gzip
import json
import random
from itertools import product

from support.pairs import BAD, GOOD, THINGS
from support.samples import write_trees


def sentences(words):
    return [f"the {thing} is {word}" for thing, word in product(THINGS, words)]


def pairs(seed, count=40):
    """Two sentences, and whether they agree."""
    chance, texts = random.Random(seed), sentences(GOOD + BAD)
    drawn = (chance.sample(texts, 2) for _ in range(count))
    return [(a, b, int((a.split()[-1] in GOOD) == (b.split()[-1] in GOOD))) for a, b in drawn]


def write_sets(root):
    """All but CR."""

    def write(name, lines, encoding="utf-8", end="\n"):
        (path := root / name).parent.mkdir(parents=True, exist_ok=True)
        data = "".join(line + end for line in lines).encode(encoding)
        path.write_bytes(gzip.compress(data) if name.endswith(".gz") else data)

    good, bad = sentences(GOOD), sentences(BAD)
    for stem, ends in {
        "MR/rt-polarity": "pos neg",
        "MPQA/mpqa": "pos neg",
        "SUBJ/subj": "subjective objective",
    }.items():
        for end, texts in zip(ends.split(), (good, [*bad, "", "a clich\xe9 \x85 and dull"]), strict=True):
            write(f"senteval/{stem}.{end}", texts, "latin-1")
    questions = [f"HUM:ind Who made the {thing} {word} ?" for thing, word in product(THINGS, GOOD)]
    questions += [f"NUM:count How many {thing} are {word} ?" for thing, word in product(THINGS, BAD)]
    write("senteval/TREC/train_5500.label", questions[::2])
    write("senteval/TREC/TREC_10.label", questions[1::2])
    for seed, name in enumerate(("train", "test")):
        rows = [f'{same}\t1\t2\t"{a}\t{b}' for a, b, same in pairs(seed)]
        write(f"mrpc/msr_paraphrase_{name}.txt", ["Quality\t#1 ID\t#2 ID\t#1\t#2", *rows], "utf-8-sig", "\r\n")
    for seed, name in enumerate(("train", "trial", "test_annotated")):
        rows = [f"1\t{a}\t{b}\t{1.5 + 3 * same}\t{('NEUTRAL', 'ENTAILMENT')[same]}" for a, b, same in pairs(seed)]
        write(f"sick/SICK_{name}.txt", ["pair_ID\tA\tB\tscore\tjudgment", *rows])
    for seed, name in enumerate(("dev", "test")):
        rows = [f"main\tx\t2012\t1\t{4 * same + len(a) / 30}\t{a}\t{b}" + "\tu\tv" * same for a, b, same in pairs(seed)]
        write(f"stsb/sts-{name}.csv", rows)
    words = [(a, b, 5 * (b in GOOD) + len(b) / 9) for a, b in product(GOOD[:2], GOOD[2:] + BAD)]
    write("word-similarity/wordsim353/combined.tab", ["1\t2\tmean", *(f"{a}\t{b}\t{s}" for a, b, s in words)])
    write("word-similarity/SimLex-999/SimLex-999.txt", ["header", *(f"{a}\t{b}\tA\t{s}\t0" for a, b, s in words)])
    write("word-similarity/rw/rw.txt", [f"{a}\t{b}\t{s}\t7\t7" for a, b, s in words])
    write("stress/paws/dev.tsv.gz", ["id\t1\t2\tlabel", *(f"1\t{a}\t{b}\t{same}" for a, b, same in pairs(5))])
    choices = [
        {"label": 2, "input": f"It is not {a}.", "sentences": [f"It is not {b}.", f"It is {a}.", f"It is {b}."]}
        for a, b in product(GOOD, BAD)
    ]
    write("stress/semantoneg/SemAntoNeg_v1.0.json", map(json.dumps, choices))
    asked = [
        {"q1": f"What is {word}?", "q2": f"What is not {word}?", "doc1": text, "doc2": text.replace(" is ", " is not ")}
        for text in good[:12]
        for word in text.split()[-1:]
    ]
    write("stress/nevir/test.jsonl.gz", map(json.dumps, asked))
    for seed, kind in enumerate(("swap_obj", "swap_att", "replace_obj", "replace_att", "replace_rel")):
        triples = [{"caption": a, "caption2": f"I say {a}", "negative_caption": b} for a, b, _ in pairs(seed, 20)]
        write(f"stress/sugarcrepe-pp/{kind}.json", [json.dumps(triples, indent=1)])
    for name, verb in {"pmonli": "is", "nmonli_train": "is not", "nmonli_test": "was not"}.items():
        labels = ("entailment", "neutral")[:: -1 if "not" in verb else 1]
        rows = [
            {"sentence1": f"it {verb} a {a}", "sentence2": f"it {verb} a {b}", "gold_label": label}
            for (a, b), label in zip((("comedy", "film"), ("film", "comedy")), labels, strict=True)
        ]
        write(f"stress/monli/{name}.jsonl", map(json.dumps, rows))
    write_trees(root / "sst", 400)
    return root
