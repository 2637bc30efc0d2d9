"""Synthetic pairs, in the layouts of the corpora. The label says whether two sentences are alike in sentiment."""

import csv
import json
import random

THINGS = ["film", "plot", "cast", "music", "story", "ending"]
GOOD, BAD = ["good", "great", "funny", "charming"], ["bad", "dull", "awful", "boring"]
LABELS = ("entailment", "neutral", "contradiction")
FIELDS = ["gold_label", "sentence1_binary_parse", "sentence2_binary_parse", "sentence1", "sentence2", "pairID"]


def pair_rows(count, seed=0):
    """With SNLI's keys. Every other row has its parses."""
    chance, rows = random.Random(seed), []
    for number in range(count):
        thing, word = chance.choice(THINGS), chance.choice(GOOD + BAD)
        alike, unlike = (GOOD, BAD) if word in GOOD else (BAD, GOOD)
        other = chance.choice([alike, ["long", "new"], unlike][number % 3])
        degree = chance.choice(["quite", "very", "so", "rather"])
        row = {"gold_label": LABELS[number % 3], "pairID": f"{seed}-{number}"}
        row |= {"sentence1": f"The {thing} is {degree} {word}.", "sentence2": f"It is {other}"}
        if number % 2:
            row["sentence1_binary_parse"] = f"( ( The {thing} ) ( ( is ( {degree} {word} ) ) . ) )"
            row["sentence2_binary_parse"] = f"( It ( is {other} ) )"
        rows.append(row)
    return rows


def as_jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def as_txt(rows):
    return "".join("\t".join(line) + "\n" for line in [FIELDS, *([row.get(key, "") for key in FIELDS] for row in rows)])


def write_inference(folder, name="snli", count=96):
    parts = {"snli": ("dev", "test"), "multinli": ("dev_matched", "dev_mismatched")}[name]
    folder.mkdir(parents=True, exist_ok=True)
    for seed, part in enumerate(("train", *parts)):
        (folder / f"{name}_1.0_{part}.jsonl").write_text(as_jsonl(pair_rows(count // 4 if seed else count, seed)))
    return folder


def write_vectors(path, size=16):
    """Words of one sentiment lie together, as in real vectors. From random ones, the labels are a slow XOR."""
    chance = random.Random(0)
    signs = dict.fromkeys(GOOD, 1) | dict.fromkeys(BAD, -1)
    lines = ([word, *(f"{chance.gauss(sign, 0.2):.3f}" for _ in range(size))] for word, sign in signs.items())
    path.write_text("".join(" ".join(line) + "\n" for line in lines))
    return path


def _score(row):
    return 4.6 - 1.7 * LABELS.index(row["gold_label"])


def write_sick(folder, count=96):
    folder.mkdir(parents=True, exist_ok=True)
    for seed, part in enumerate(("train", "trial", "test_annotated")):
        rows = pair_rows(count // 4 if seed else count, seed)
        lines = (f"1\t{r['sentence1']}\t{r['sentence2']}\t{_score(r)}\t{r['gold_label'].upper()}\n" for r in rows)
        (folder / f"SICK_{part}.txt").write_text("".join(["pair_ID\tA\tB\tscore\tjudgment\n", *lines]))
    return folder


def write_pairs(path, count=120):
    rows = ((row["sentence1"], row["sentence2"], row["gold_label"], f"{_score(row):.1f}") for row in pair_rows(count))
    with path.open("w", newline="") as stream:
        csv.writer(stream).writerows([("sentence1", "sentence2", "label", "score"), *rows])
    return path
