"""The scores of a text's n-grams, with no matrix between the two. `features.tfidf` has the equations."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from semcomp.features.ngrams import LONGEST_CHARACTERS, MULTIPLIER, Keys, hashed, spelt
from semcomp.inference.classifier.products import add_rows
from semcomp.native.jit import jit
from semcomp.native.rows import Floats, kernel, row
from semcomp.sentences import Sentences
from semcomp.structure.trees import Indices, offsets_of


@kernel
def _chained(first: int, second: int) -> int:
    """`features.ngrams.chained`, unsigned: the compiler may assume that signed arithmetic never overflows."""
    mixed = np.int64(np.uint64(first) * np.uint64(MULTIPLIER))
    return np.int64(np.uint64(mixed ^ mixed >> 32) + np.uint64(second))  # type: ignore[return-value]


@jit(nogil=True)
def _word_keys(words: Keys, tokens: Indices, offsets: Indices) -> tuple[Keys, Indices]:
    keys, starts, count = np.empty(2 * len(tokens), np.int64), np.zeros(len(offsets), np.int64), 0
    for text in range(len(offsets) - 1):
        for token in range(offsets[text], offsets[text + 1]):
            keys[count], count = words[tokens[token]], count + 1
            if token > offsets[text]:
                keys[count], count = _chained(words[tokens[token - 1]], words[tokens[token]]), count + 1
        starts[text + 1] = count
    return keys[:count], starts


@jit(nogil=True)
def _character_keys(codes: Keys, lengths: Indices) -> tuple[Keys, Indices]:
    keys, starts = np.empty((LONGEST_CHARACTERS - 1) * len(codes), np.int64), np.zeros(len(lengths) + 1, np.int64)
    count = stop = 0
    for word in range(len(lengths)):
        stop += lengths[word]
        for first in range(stop - lengths[word], stop):
            key = codes[first]
            for last in range(first + 1, min(first + LONGEST_CHARACTERS, stop)):
                key = _chained(key, codes[last])
                keys[count], count = key, count + 1
        starts[word + 1] = count
    return keys[:count], starts


class Bags(NamedTuple):
    """Text t has the keys of each of the groups `members[offsets[t] : offsets[t + 1]]`.

    Those of group g are `keys[starts[g] : starts[g + 1]]`, so a word's are listed once for the whole batch.
    """

    keys: Keys
    starts: Indices
    members: Indices
    offsets: Indices

    @classmethod
    def of_groups(cls, keys: Keys, starts: Indices) -> Self:
        """Each text is one group."""
        return cls(keys, starts, places := np.arange(len(starts)), places)

    @classmethod
    def of_keys(cls, keys: Keys, owners: Indices, count: int) -> Self:
        return cls.of_groups(keys[owners.argsort(kind="stable")], offsets_of(np.bincount(owners, minlength=count)))

    @classmethod
    def of_words(cls, texts: Sentences) -> Self:
        return cls.of_groups(*_word_keys(hashed(map(str.lower, texts.words)), texts.tokens, texts.offsets))

    @classmethod
    def of_characters(cls, texts: Sentences) -> Self:
        keys, starts = _character_keys(*spelt(texts.words))
        return cls(keys, starts, texts.tokens, texts.offsets)

    @classmethod
    def of_parts(cls, parts: Sequence[tuple[Sentences, int]]) -> Self:
        """The word n-grams of a part of each text, so many times over; and so on for each part."""
        bags, times, count = [cls.of_words(part) for part, _ in parts], [n for _, n in parts], len(parts[0][0])
        starts = offsets_of(np.concatenate([np.diff(one.starts) for one in bags]))
        members = np.arange(count)[:, None] + count * np.arange(len(parts)).repeat(times)
        keys = np.concatenate([one.keys for one in bags])
        return cls(keys, starts, members.ravel(), sum(times) * np.arange(count + 1))


@jit(nogil=True)
def _numbered(keys: Keys, known: Keys) -> tuple[Indices, Indices]:
    """Each key's number among the distinct ones; and where each of those is among the sorted `known`, or -1."""
    bits = 1
    while 1 << bits < 2 * len(keys):
        bits += 1
    slots, mask = np.zeros(1 << bits, np.int32), (1 << bits) - 1
    numbers, distinct, count = np.empty_like(keys), np.empty_like(keys), 0
    for index, key in enumerate(keys):
        slot = (_chained(key, 0) >> (64 - bits)) & mask
        while slots[slot] and distinct[slots[slot] - 1] != key:
            slot = (slot + 1) & mask
        if not slots[slot]:
            distinct[count], count = key, count + 1
            slots[slot] = count
        numbers[index] = slots[slot] - 1
    # All the binary searches take each step together, with no branch, so that none waits for memory or a wrong guess.
    rows, left = np.zeros(count, np.int64), len(known)
    while left > 1:
        for index in range(count):
            rows[index] += left // 2 * (known[rows[index] + left // 2] <= distinct[index])
        left -= left // 2
    for index in range(count):
        if not len(known) or known[rows[index]] != distinct[index]:
            rows[index] = -1
    return numbers, rows


@jit(nogil=True, error_model="numpy")
def _add_scores(
    keys: Keys,
    starts: Indices,
    members: Indices,
    offsets: Indices,
    known: Keys,
    idf: Floats,
    unknown: float,
    binary: bool,
    weight: Floats,
    scores: Floats,
) -> None:
    """For each text: count its keys, weigh the distinct ones, and add up the rows of those that are known."""
    numbers, places = _numbered(keys, known)
    counts, met = np.zeros(len(places), np.int32), np.empty(len(places) + 1, np.int64)
    rows, values = np.empty(len(places), np.int64), np.empty(len(places), np.float32)
    for text in range(len(scores)):
        distinct = 0
        for member in range(offsets[text], offsets[text + 1]):
            for index in range(starts[members[member]], starts[members[member] + 1]):
                met[distinct] = number = numbers[index]
                distinct += counts[number] == 0
                counts[number] += 1
        found, squares = 0, 0.0
        for index in range(distinct):
            number = met[index]
            place, count, counts[number] = places[number], counts[number], 0
            value = (idf[place] if place >= 0 else unknown) * (1 + math.log(count) if count > 1 else 1.0)
            squares += value * value
            if place >= 0:
                rows[found], values[found], found = place, 1.0 if binary else value, found + 1
        if found:
            add_rows(weight, rows[:found], values[:found], 1.0 if binary else 1 / math.sqrt(squares), row(scores, text))


class NGramTable(NamedTuple):
    """A `TfIdf`, with a row of `weight` for each of its keys. If it is `binary`, a known n-gram counts as 1."""

    keys: Keys
    idf: NDArray[np.float32]
    unknown: float
    binary: bool
    weight: Floats

    def add_scores(self, bags: Bags, scores: Floats) -> None:
        _add_scores(*bags, *self, scores)
