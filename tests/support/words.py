"""A small synthetic language of stems and affixes, with word vectors that add up; and AG News's layout."""

import csv
from itertools import product

import numpy as np

from support.pairs import BAD, GOOD, THINGS

STEMS = ["good", "dull", "warm", "film", "plot", "cast", "music", "kind", "bold", "calm", "fair", "keen", "sharp"]
STEMS += ["funny", "happy", "tidy", "lucky", "rough", "quick", "proud"]
TOPICS = [("kings", "vote"), ("teams", "jump"), ("banks", "lend"), ("chips", "glow")]


def analyses(stems=STEMS):
    """A final y is spelt i before a suffix."""
    found = {}
    for prefix, stem, suffix in product(["", "un"], stems, ["", "ly", "ness", "er"]):
        spelt = stem[:-1] + "i" if suffix and stem.endswith("y") else stem
        found[prefix + spelt + suffix] = [one for one in (prefix, stem, suffix) if one]
    return found


def write_morphology(path):
    path.write_text("".join(f"{word}\t{' @@'.join(own)}\t010\n" for word, own in analyses().items()))
    return path


def write_vectors(path, width=12):
    """A word's vector is the sum of its morphemes'."""
    words = analyses() | {word: [word] for word in ["the", "is", "not", *GOOD, *BAD, *THINGS]}
    morphemes = sorted({one for own in words.values() for one in own})
    parts = dict(zip(morphemes, np.random.default_rng(0).normal(size=(len(morphemes), width)), strict=True))
    path.write_text("".join(f"{w} {' '.join(f'{x:.4f}' for x in sum(map(parts.get, words[w])))}\n" for w in words))
    return path


def write_news(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, stems in (("train", STEMS[:-3]), ("test", STEMS[-3:])):
        rows = [(n, who.title(), f'The "{one}" {who}\\{do}.') for one in stems for n, (who, do) in enumerate(TOPICS, 1)]
        with (folder / f"{name}.csv").open("w", newline="") as stream:
            csv.writer(stream, quoting=csv.QUOTE_ALL).writerows(rows)
    return folder
