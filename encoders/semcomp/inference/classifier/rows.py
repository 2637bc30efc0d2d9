"""What the head reads of a row's columns, beside what it reads of its texts joined.

Each is a matrix named `kind:column`, with members of its own, so held-out rows give each column its weight.

| Kind | Of |
|---|---|
| `opening`, `characters`, `vectors` | A text's first tokens: their word n-grams, character n-grams and vector |
| `words` | The word n-grams of the whole of a long text |
| `beginning`, `ending`, `keywords` | A column of documents, as `features.documents` says. A lone column has no name |
| `features` | The categories, numbers and dates, each by itself |
| `joint` | Those beside the word n-grams of the joined texts, so that each is fitted to what the other leaves |
| `pairs`, `crosses` | Each of those with each other, and with each of the row's first words |
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from semcomp.features import documents
from semcomp.features.ngrams import Keys, chained, for_ngrams, hashed
from semcomp.features.tabular import BINS, Encoded, Feature
from semcomp.sentences import Sentences
from semcomp.structure.trees import Indices, offsets_of
from semcomp.text.columns import Cells, Columns
from semcomp.text.edges import stretches
from semcomp.text.rare_words import is_digit_group

OPENING = 64
"""The tokens in which a text tends to say what it is about."""
MOST_PAIRED, MOST_CROSSED = 12, 4
"""Of the features: the first so many are paired, and the so many with the fewest values are crossed with words."""
FEATURES, JOINT, PAIRS, CROSSES = "features:", "joint:", "pairs:", "crosses:"
_ENDS = ["<s>", "</s>"]


def between_ends(texts: Sentences) -> Sentences:
    """So that a bigram can tell how a text starts and stops, or that it is blank."""
    places, ends = texts.offsets.repeat(2)[1:-1], np.tile([len(texts.words), len(texts.words) + 1], len(texts))
    return Sentences([*texts.words, *_ENDS], np.insert(texts.tokens, places, ends), offsets_of(texts.lengths + 2))


def stored_features(settings: Mapping[str, Any], arrays: Mapping[str, Any]) -> list[Feature]:
    return [
        Feature(kind, pure, *(arrays[f"{part}.{index}"] for part in Feature._fields[2:]))
        for index, (kind, pure) in enumerate(settings["features"])
    ]


def fault_in(cells: Cells, columns: Columns, features: Sequence[Feature]) -> str | None:
    """As the rest of a sentence about the row."""
    for name, feature, cell in zip(columns.features, features, cells.features, strict=False):
        if feature.fault(cell):
            return f"has {str(cell)[:40]!r} in the column {name!r}, which holds {feature.kind}; mend it or blank it"
    return None


@dataclass
class RowBatch:
    """`sentences` have their `cells`, unless there is one column. `reading` is that of `for_ngrams`."""

    columns: Columns
    features: Sequence[Feature]
    reading: int | None
    sentences: Sentences

    @cached_property
    def cells(self) -> Sequence[Cells]:
        return self.sentences.cells or ()

    @cached_property
    def encoded(self) -> list[Encoded]:
        columns = zip(*(row.features for row in self.cells), strict=True)
        return [feature(cells) for feature, cells in zip(self.features, columns, strict=True)]

    def text(self, name: str, most: int | None) -> Sentences:
        """A parser's stage may have split the joined text into fewer tokens than were counted."""
        if not self.columns.texts:
            return self.sentences
        offsets, index = self.sentences.offsets, list(self.columns.texts).index(name)
        bounds = np.cumsum([[0, *row.lengths] for row in self.cells], axis=1)[:, index : index + 2]
        starts, stops = np.minimum(offsets[:-1, None] + bounds, offsets[1:, None]).T
        return stretches(self.sentences, starts, np.minimum(stops, starts + most) if most else stops)

    def ngram_texts(self, name: str) -> Sentences:
        """The tokens whose n-grams the matrix counts."""
        kind, _, column = name.partition(":")
        if name == JOINT:
            return for_ngrams(self.sentences, self.reading)
        if kind in documents.KINDS:
            return for_ngrams(self.text(column, None), self.reading)
        return between_ends(for_ngrams(self.text(column, None if kind == "words" else OPENING), self.reading))

    def interactions(self, name: str) -> tuple[Keys, Indices]:
        """The keys of `PAIRS` or `CROSSES`, and the row that has each."""
        return self._pairs() if name == PAIRS else self._crosses()

    def _levels(self, index: int) -> Keys:
        return chained(chained(np.arange(len(BINS)), np.array([index + 1])) + 1, self.encoded[index].levels)

    def _pairs(self) -> tuple[Keys, Indices]:
        levels = map(self._levels, range(min(len(self.encoded), MOST_PAIRED)))
        keys = np.hstack([chained(first, second) for first, second in combinations(levels, 2)])
        return keys.ravel(), np.arange(len(keys)).repeat(keys.shape[1])

    def _crosses(self) -> tuple[Keys, Indices]:
        starts, stops = self.sentences.offsets[:-1], self.sentences.offsets[1:]
        texts = for_ngrams(stretches(self.sentences, starts, np.minimum(stops, starts + 2 * OPENING)), self.reading)
        words = hashed("0" if is_digit_group(word) else word.lower() for word in texts.words)[texts.tokens]
        sizes = [BINS[0] if len(one.knots) else len(one.values) for one in self.features]
        chosen = sorted(range(len(sizes)), key=lambda index: (sizes[index] < 2, sizes[index]))[:MOST_CROSSED]
        keys = [chained(words, self._levels(index)[texts.owners, 0]) for index in chosen]
        return np.concatenate(keys), np.tile(texts.owners, len(keys))
