"""A student's accuracy on SemAntoNeg, apart for the items whose antonyms it was given and for the others.

python results/new_antonyms.py RUN

An item's antonyms are the words, other than a negation, by which its input and its right answer differ.
"""

import json
import sys
from itertools import product

import numpy as np

import semcomp
from semcomp.text.edits.english import spelt_out
from semcomp_platform.evaluations.evaluation import Vectors, texts_in
from semcomp_platform.registry import EVALUATIONS


def main() -> None:
    model, evaluation = semcomp.load(sys.argv[1]), EVALUATIONS.build("semantoneg")
    rows, pairs = evaluation.read(), {frozenset(pair[:2]) for pair in model.task.thesaurus.given}
    right = evaluation.judge(rows, Vectors(texts := list(set(texts_in(rows))), model.encode(texts)))["right"]
    given, negated, distinct = [], [], []
    for item in rows.select("text", "text2").rows():
        first, second = (set(spelt_out(model.tokenizer(text)[0])) for text in item)
        own = {frozenset(pair) for pair in product(first - second - {"not"}, second - first - {"not"})}
        given.append(bool(own & pairs))
        negated.append("not" in first)
        distinct.append(frozenset(own))
    groups = {"given": np.array(given), "never given": ~np.array(given)}
    groups |= {"input has not": np.array(negated), "input lacks not": ~np.array(negated)}
    for name, own in groups.items():
        kinds = len({distinct[index] for index in np.flatnonzero(own)})
        accuracy = round(float(right[own].mean()), 4) if own.any() else None
        print(name, json.dumps({"accuracy": accuracy, "items": int(own.sum()), "pairs": kinds}))


if __name__ == "__main__":
    main()
