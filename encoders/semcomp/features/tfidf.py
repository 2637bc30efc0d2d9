"""TF-IDF of word and character n-grams. Stored weights are found by their hashes, so those must never change."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from semcomp.features.ngrams import LONGEST_CHARACTERS, Keys, chained, look_up, runs, spelt
from semcomp.sentences import Sentences
from semcomp.text.rare_words import ENOUGH_ROWS


class Counts(NamedTuple):
    """How often each text has each of the sorted `keys`."""

    keys: Keys
    matrix: csr_array


def counted(keys: Keys, owners: np.ndarray, count: int) -> Counts:
    distinct, columns = np.unique(keys, return_inverse=True)
    places = owners.astype(np.int32), columns.astype(np.int32)
    return Counts(distinct, csr_array((np.ones(len(keys), np.float32), places), (count, len(distinct))))


def word_ngrams(sentences: Sentences) -> Counts:
    """Unigrams and bigrams."""
    keys, starts = np.concatenate(list(runs(sentences, 2)), axis=1)
    return counted(keys, sentences.owners[starts], len(sentences))


def ngrams_of_parts(parts: Sequence[tuple[Sentences, int]]) -> Counts:
    """The word n-grams of a part of each text, so many times over; and so on. The last part holds the others."""
    counts = [word_ngrams(part) for part, _ in parts]
    keys, total = counts[-1].keys, csr_array(counts[-1].matrix.shape, dtype=np.float32)
    for (found, matrix), (_, times) in zip(counts, parts, strict=True):
        columns = keys.searchsorted(found).astype(np.int32)[matrix.indices]
        total += csr_array((times * matrix.data, columns, matrix.indptr), total.shape)
    return Counts(keys, total)


def character_ngrams(sentences: Sentences) -> Counts:
    """Of two to five characters within a token, which has a space at each end."""
    codes, lengths = spelt(sentences.words)
    owners, grams, found = np.repeat(np.arange(len(lengths)), lengths), codes, []
    for before in range(1, LONGEST_CHARACTERS):
        grams, starts = chained(grams[:-1], codes[before:]), np.flatnonzero(owners[:-before] == owners[before:])
        found.append((grams[starts], owners[starts]))
    grams, owners = np.concatenate(found, axis=1)
    keys, of_words = counted(grams, owners, len(lengths))
    places = sentences.tokens.astype(np.int32), sentences.offsets.astype(np.int32)
    tokens = csr_array((np.ones(len(sentences.tokens), np.float32), *places), (len(sentences), len(lengths)))
    return Counts(keys, tokens @ of_words)


KINDS: dict[str, Callable[[Sentences], Counts]] = {"words": word_ngrams, "characters": character_ngrams}


class TfIdf(NamedTuple):
    """x_f = (1 + ln n_f) idf_f, scaled to length 1, where idf_f = 1 + ln((1 + texts) / (1 + texts with f)).

    An n-gram that is not among `keys` has no column. It counts toward the length with the idf `unknown`, so a text
    of strange words gives weak evidence.
    """

    keys: Keys
    idf: NDArray[np.float32]
    unknown: float

    @classmethod
    def fit(cls, parts: Iterable[Counts], most: int, sensitive: Keys | None = None) -> "TfIdf":
        """It keeps the `most` n-grams of highest document frequency, but no `sensitive` one that is rare."""
        tallies = ((keys, np.bincount(matrix.indices, minlength=len(keys)), matrix.shape[0]) for keys, matrix in parts)
        found, frequencies, sizes = zip(*tallies, strict=True)
        keys, columns = np.unique(np.concatenate(found), return_inverse=True)
        having, texts = np.bincount(columns, np.concatenate(frequencies)), sum(sizes)
        order = np.argsort(-having, kind="stable")
        if sensitive is not None:
            order = order[((having >= ENOUGH_ROWS) | ~np.isin(keys, sensitive))[order]]
        kept = np.sort(order[:most])
        idf = 1 + np.log((1 + texts) / (1 + having[kept]))
        return cls(keys[kept], idf.astype(np.float32), float(np.float32(1 + np.log((1 + texts) / 2))))

    def __call__(self, counts: Counts) -> csr_array:
        matrix, columns = counts.matrix, look_up(self.keys, counts.keys).astype(np.int32)
        idf = np.full(len(columns), self.unknown, np.float32)
        idf[columns >= 0] = self.idf[columns[columns >= 0]]
        values, columns = (1 + np.log(matrix.data)) * idf[matrix.indices], columns[matrix.indices]
        squares = np.append(values**2, np.float32(0))  # The last text may be blank, and so start at the end.
        values /= np.repeat(np.sqrt(np.add.reduceat(squares, matrix.indptr[:-1])), np.diff(matrix.indptr))
        starts = np.concatenate(([0], np.cumsum(known := columns >= 0)))[matrix.indptr].astype(np.int32)
        return csr_array((values[known], columns[known], starts), (matrix.shape[0], len(self.keys)))
