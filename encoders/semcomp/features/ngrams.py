"""Word n-grams, each known by a 64-bit hash. Stored weights are found by these hashes, so they must never change."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcomp.sentences import Sentences
from semcomp.structure.trees import Indices

Keys = NDArray[np.int64]


class Runs(NamedTuple):
    """All the n-grams of one length that lie within a sentence: their hashes, and their first tokens in the batch."""

    keys: Keys
    starts: Indices


def hashed(words: Iterable[str]) -> Keys:
    digests = (hashlib.blake2b(word.encode(errors="replace"), digest_size=8).digest() for word in words)
    return np.frombuffer(b"".join(digests), "<i8")


def chained(first: Keys, second: Keys) -> Keys:
    """The hash of two things in that order."""
    mixed = first * 0x2545F4914F6CDD1D
    return (mixed ^ mixed >> 32) + second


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
