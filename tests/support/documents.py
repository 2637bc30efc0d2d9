"""Long texts in which one line decides the label."""

import random

import pandas as pd

from semcomp_platform import run

VERDICTS = {
    "granted": [
        "So the claim is approved in full.",
        "We grant the request gladly.",
        "The appeal has succeeded at last.",
    ],
    "refused": ["So the claim is rejected outright.", "We deny the request sadly.", "The appeal has failed again."],
}
WORDS = """the a of and to in was on with for by at from meeting report member office letter river table window morning
paper garden street number minute market school winter summer bridge station music doctor village"""


def filler(chance, words):
    return " ".join(" ".join(chance.choices(WORDS.split(), k=10)) + "." for _ in range(words // 10))


def document(chance, label, words, place):
    """`place` is the share of the filler that comes before the verdict."""
    before = int(words * place)
    return f"{filler(chance, before)}\n{chance.choice(VERDICTS[label])}\n{filler(chance, words - before)}".strip()


def trained_on_documents(out):
    chance, labels = random.Random(0), list(VERDICTS) * 40
    texts = [document(chance, label, 500, chance.choice([0, 0.3, 0.7, 1])) for label in labels]
    table = pd.DataFrame({"text": texts, "label": labels})
    run("table/classify", out, source=table, preset="quick", no_test=True, progress=False)
    return out
