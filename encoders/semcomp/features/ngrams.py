"""N-grams, each known by a 64-bit hash. Stored weights are found by these hashes, so they must never change."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcomp.sentences import Sentences
from semcomp.structure.trees import Indices, offsets_of, ranges
from semcomp.text.tokenizers.basic import BasicTokenizer
from semcomp.text.tokens import TokenizerConfig

Keys = NDArray[np.int64]

MULTIPLIER = 0x2545F4914F6CDD1D
LONGEST_CHARACTERS = 5
LONGEST_WORD = 40
"""Only this many characters of a longer word give n-grams."""


class Runs(NamedTuple):
    """All the n-grams of one length that lie within a sentence: their hashes, and their first tokens in the batch."""

    keys: Keys
    starts: Indices


def hashed(words: Iterable[str]) -> Keys:
    digests = (hashlib.blake2b(word.encode(errors="replace"), digest_size=8).digest() for word in words)
    return np.frombuffer(b"".join(digests), "<i8")


def chained(first: Keys, second: Keys) -> Keys:
    """The hash of two things in that order."""
    mixed = first * MULTIPLIER
    return (mixed ^ mixed >> 32) + second


def spelt(words: Sequence[str]) -> tuple[Keys, Indices]:
    """The code points that the words' character n-grams are made of, and how many each word has."""
    padded = [f" {word.lower()[:LONGEST_WORD]} " for word in words]
    codes = np.frombuffer("".join(padded).encode("utf-32-le", "replace"), "<u4").astype(np.int64)
    return codes, np.fromiter(map(len, padded), np.int64)


def without_marks(sentences: Sentences, version: int = 0) -> Sentences:
    """Tokens that were split at white space alone, as `basic` splits them under that version of the normaliser."""
    basic = BasicTokenizer(TokenizerConfig())
    basic.normalizer_version = version
    parts = Sentences.of([basic.split(word, basic.max_tokens) or [word] for word in sentences.words])
    tokens = parts.tokens[ranges(parts.offsets[sentences.tokens], parts.offsets[sentences.tokens + 1])]
    return Sentences(parts.words, tokens, offsets_of(parts.lengths[sentences.tokens])[sentences.offsets])


def for_ngrams(sentences: Sentences, reading: int | None) -> Sentences:
    """Words with their marks still on, and unspaced runs, are split as `basic` does under the normaliser `reading`."""
    return sentences if reading is None else without_marks(sentences, reading)


def runs(sentences: Sentences, longest: int, lowercase: bool = True) -> Iterator[Runs]:
    """The unigrams, then the bigrams, and so on; each in the order of the text."""
    tokens = hashed(map(str.lower, sentences.words) if lowercase else sentences.words)[sentences.tokens]
    grams, owners = tokens, sentences.owners
    yield Runs(grams, np.arange(len(grams)))
    for before in range(1, longest):
        grams, starts = chained(grams[:-1], tokens[before:]), np.flatnonzero(owners[:-before] == owners[before:])
        yield Runs(grams[starts], starts)


def touching(sentences: Sentences, marked: Sequence[bool], longest: int, lowercase: bool = True) -> Keys:
    """The hashes of the n-grams that have one of the words that are `marked`."""
    before = np.concatenate(([0], np.cumsum(np.array(marked, bool)[sentences.tokens])))
    found = enumerate(runs(sentences, longest, lowercase), 1)
    return np.concatenate([keys[before[starts + length] > before[starts]] for length, (keys, starts) in found])


def keys_of(terms: Sentences) -> Keys:
    """The hash of each of `terms`, whole and in lower case. None may be empty."""
    keys, lengths = np.zeros(len(terms), np.int64), terms.lengths
    for length, run in enumerate(runs(terms, int(lengths.max(initial=1))), 1):
        keys[lengths == length] = run.keys[run.starts.searchsorted(terms.offsets[:-1][lengths == length])]
    return keys


def look_up(known: Keys, keys: Keys) -> Indices:
    """Where each of `keys` is among the sorted `known` ones, or -1."""
    if not len(known):
        return np.full(len(keys), -1)
    rows = known.searchsorted(keys).clip(max=len(known) - 1)
    return np.where(known[rows] == keys, rows, -1)


def known_words(known: Keys, words: Sequence[str], reading: int | None) -> list[bool]:
    """Whether each is among the sorted `known` unigrams. One that `for_ngrams` splits is, if most of its parts are."""
    if reading is None:
        return list((look_up(known, hashed(map(str.lower, words))) >= 0).tolist())
    parts = without_marks(Sentences.of([[word] for word in words]), reading)
    found = np.array(known_words(known, parts.words, None), bool)
    return list(map(bool, 2 * np.bincount(parts.owners, found[parts.tokens], len(words)) > parts.lengths))


def first_letters(known: Keys) -> str:
    """Those that begin a word, and so follow a space in one of the sorted `known` character bigrams."""
    codes = np.arange(0x20000, dtype=np.int64)
    return "".join(map(chr, codes[look_up(known, chained(np.full_like(codes, ord(" ")), codes)) >= 0].tolist()))
