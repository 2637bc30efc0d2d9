"""Words as people misspell them. Each noise takes a word that has a letter."""

from collections.abc import Callable
from random import Random
from string import ascii_lowercase


def has_letter(word: str) -> bool:
    return any(map(str.isalpha, word))


def typo(word: str, random: Random) -> str:
    """One character is dropped, replaced or swapped with the next, or one is added, at any place in the word."""
    letters = ascii_lowercase if word.isascii() else word
    while True:
        at, letter = random.randrange(len(word)), random.choice(letters)
        before, old, after = word[:at], word[at], word[at + 1 :]
        added = random.choice([letter + old, old + letter])
        changed = before + random.choice([after, letter + after, after[:1] + old + after[1:], added + after])
        if changed and changed.lower() != word.lower():
            return changed


def elongation(word: str, random: Random) -> str:
    """A vowel, or any letter of a word that has none, comes two to six more times."""
    places = [at for at, letter in enumerate(word) if letter in "aeiouyAEIOUY"]
    at = random.choice(places or [at for at, letter in enumerate(word) if letter.isalpha()])
    return word[:at] + word[at] * random.randint(2, 6) + word[at:]


def case(word: str, random: Random) -> str:
    """The case of the first letter is changed, or that of all. A script with no cases stays as it is."""
    first = next(at for at, letter in enumerate(word) if letter.isalpha()) + 1
    return random.choice([word[:first].swapcase() + word[first:], word.swapcase()])


NOISES: dict[str, Callable[[str, Random], str]] = {"typo": typo, "elongation": elongation, "case": case}


def misspelt(word: str, share: float, random: Random) -> str:
    """For training: with the chance `share`, the word with a typo or, one time in eight, elongated."""
    if random.random() >= share or not has_letter(word):
        return word
    return (elongation if random.random() < 1 / 8 else typo)(word, random)
