"""Runs of words, marks and characters that tokenizers and the normaliser treat specially."""

from random import Random
from string import punctuation

from semcomp.text.normalization.rules import BARE, NEGATED

WORDS = "the Film is NOT good a dog bit man unputdownable 3.5 x86 t T nt n n't 't 's don't DON'T Don't can won ca wo"
RARER = "&amp; <b> café ☃ ’ Mr. A. a. u.s. cannot '90s 1,000 “ — … 👍🏽 🇬🇧 e\u0301 क़ि 中文 ½ « \x00 \x7f"
MARKS = punctuation + "''''....--,,##\x0b"
COMMON = WORDS.split()
PARTS = [*COMMON, *RARER.split(), *sorted(BARE), *NEGATED.split(), *MARKS, "z" * 101]


def odd_texts(count, longest=7):
    chance = Random(0)
    gaps = ["", "", " ", " ", " ", "  ", "\n", "\t"]
    return [
        "".join(chance.choice(gaps) + chance.choice(chance.choice([COMMON, PARTS])) for _ in range(length))
        for length in chance.choices(range(1, longest), k=count)
    ]
