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

import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations, repeat
from typing import Any, Self

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array, hstack, vstack

from semcomp.features import documents
from semcomp.features.ngrams import Keys, chained, hashed
from semcomp.features.tabular import BINS, Encoded, Feature
from semcomp.features.text_features import of_numbers
from semcomp.features.tfidf import Counts, TfIdf, character_ngrams, word_ngrams
from semcomp.linear.layers import Floats, Matrices, Matrix
from semcomp.models.backbone import Backbone
from semcomp.sentences import Sentences, cut_by_tokens, row_lengths
from semcomp.structure.trees import Indices, offsets_of, ranges
from semcomp.tasks.head.inputs import for_ngrams, unit_vectors
from semcomp.text.columns import Cells, Columns, cells_in
from semcomp.text.rare_words import is_digit_group

OPENING = 64
"""The tokens in which a text tends to say what it is about."""
MOST_PAIRED, MOST_CROSSED = 12, 4
"""Of the features: the first so many are paired, and the so many with the fewest values are crossed with words."""
FEATURES, JOINT, PAIRS, CROSSES = "features:", "joint:", "pairs:", "crosses:"
_ENDS = ["<s>", "</s>"]
_BATCH_TOKENS = 200_000

log = logging.getLogger(__name__)


def row_sentences(rows: pa.Table) -> Iterator[Sentences]:
    """Shard rows in batches, with their cells."""
    for run in cut_by_tokens(row_lengths(rows), _BATCH_TOKENS):
        cells = cells_in(rows[run]) if Columns.in_shards(rows.schema) else None
        yield replace(Sentences.from_rows(rows[run].select(["tokens"])), cells=cells)


def _spans(sentences: Sentences, starts: Indices, stops: Indices) -> Sentences:
    used, tokens = np.unique(sentences.tokens[ranges(starts, stops)], return_inverse=True)
    return Sentences([sentences.words[word] for word in used.tolist()], tokens, offsets_of(stops - starts))


def _between_ends(texts: Sentences) -> Sentences:
    """So that a bigram can tell how a text starts and stops, or that it is blank."""
    places, ends = texts.offsets.repeat(2)[1:-1], np.tile([len(texts.words), len(texts.words) + 1], len(texts))
    return Sentences([*texts.words, *_ENDS], np.insert(texts.tokens, places, ends), offsets_of(texts.lengths + 2))


def _counts(keys: Keys, owners: Indices, rows: int) -> Counts:
    distinct, columns = np.unique(keys, return_inverse=True)
    return Counts(distinct, csr_array((np.ones(len(keys), np.float32), (owners, columns)), (rows, len(distinct))))


def _vectors(backbone: Backbone, texts: Sentences) -> Floats:
    """Zeros for a blank text. A text that recurs is encoded once."""
    rows, parser = list(map(tuple, texts)), backbone.parser if backbone.encoder.needs_trees else None
    distinct = sorted(filter(None, dict.fromkeys(rows)), key=len)
    batches = (distinct[run] for run in cut_by_tokens(list(map(len, distinct))))
    parts = [unit_vectors(backbone, Sentences.of(some, parser.parse(some) if parser else None)) for some in batches]
    places = {text: place for place, text in enumerate([(), *distinct])}
    return np.concatenate([np.zeros((1, backbone.encoder.size), np.float32), *parts])[[places[row] for row in rows]]


@dataclass
class _Batch:
    inputs: "ColumnInputs"
    sentences: Sentences

    @cached_property
    def cells(self) -> Sequence[Cells]:
        return self.sentences.cells or ()

    @cached_property
    def encoded(self) -> list[Encoded]:
        columns = zip(*(row.features for row in self.cells), strict=True)
        return [feature(cells) for feature, cells in zip(self.inputs.features, columns, strict=True)]

    def text(self, name: str, most: int | None) -> Sentences:
        """A parser's stage may have split the joined text into fewer tokens than were counted."""
        if not self.inputs.columns.texts:
            return self.sentences
        offsets, index = self.sentences.offsets, list(self.inputs.columns.texts).index(name)
        bounds = np.cumsum([[0, *row.lengths] for row in self.cells], axis=1)[:, index : index + 2]
        starts, stops = np.minimum(offsets[:-1, None] + bounds, offsets[1:, None]).T
        return _spans(self.sentences, starts, np.minimum(stops, starts + most) if most else stops)

    def counts(self, name: str) -> Counts:
        kind, _, column = name.partition(":")
        if name in (PAIRS, CROSSES):
            return self._pairs() if name == PAIRS else self._crosses()
        if name == JOINT:
            return word_ngrams(for_ngrams(self.sentences, self.inputs.reading))
        if kind in documents.KINDS:
            return documents.ngrams(for_ngrams(self.text(column, None), self.inputs.reading), kind)
        texts = for_ngrams(self.text(column, None if kind == "words" else OPENING), self.inputs.reading)
        return (character_ngrams if kind == "characters" else word_ngrams)(_between_ends(texts))

    @cached_property
    def sensitive(self) -> Keys:
        texts = [self.sentences, *(self.text(name, n) for name in self.inputs.columns.texts for n in (None, OPENING))]
        return np.concatenate([of_numbers(_between_ends(for_ngrams(one, self.inputs.reading))) for one in texts])

    def _levels(self, index: int) -> Keys:
        return chained(chained(np.arange(len(BINS)), np.array([index + 1])) + 1, self.encoded[index].levels)

    def _pairs(self) -> Counts:
        levels = map(self._levels, range(min(len(self.encoded), MOST_PAIRED)))
        keys = np.hstack([chained(first, second) for first, second in combinations(levels, 2)])
        return _counts(keys.ravel(), np.arange(len(keys)).repeat(keys.shape[1]), len(keys))

    def _crosses(self) -> Counts:
        starts, stops = self.sentences.offsets[:-1], self.sentences.offsets[1:]
        texts = for_ngrams(_spans(self.sentences, starts, np.minimum(stops, starts + 2 * OPENING)), self.inputs.reading)
        words = hashed("0" if is_digit_group(word) else word.lower() for word in texts.words)[texts.tokens]
        sizes = [BINS[0] if len(one.knots) else len(one.values) for one in self.inputs.features]
        chosen = sorted(range(len(sizes)), key=lambda index: (sizes[index] < 2, sizes[index]))[:MOST_CROSSED]
        keys = [chained(words, self._levels(index)[texts.owners, 0]) for index in chosen]
        return _counts(np.concatenate(keys), np.tile(texts.owners, len(keys)), len(texts))


@dataclass(frozen=True)
class ColumnInputs:
    """`names` are the matrices that it gives, and `reading` is that of `for_ngrams`."""

    columns: Columns
    reading: int | None
    names: Sequence[str] = ()
    features: Sequence[Feature] = ()
    tf_idf: Mapping[str, TfIdf] = field(default_factory=dict)

    def fitted(self, rows: pa.Table, ngrams: bool, most: int) -> Self:
        """To shard rows. The texts share `most` n-grams of each kind."""
        sentences, (texts, features) = list(row_sentences(rows)), self.columns
        cells, names = [row for batch in sentences for row in batch.cells or ()], list[str]()
        for name, lengths in zip(texts, np.array([row.lengths for row in cells]).T, strict=True):
            kinds = ["opening", "characters", *(["words"] if (lengths > OPENING).mean() > 0.02 else [])]
            names += [f"{kind}:{name}" for kind in ["vectors", *(kinds if ngrams else [])] if len(texts) > 1]
            names += [f"{kind}:{name}" for kind in documents.KINDS if ngrams and documents.are_documents(lengths)]
        found = [Feature.fit([row.features[index] or "" for row in cells]) for index in range(len(features))]
        for name, feature in zip(features, found, strict=True):
            log.info(f"The column {name!r} is taken as {feature.kind}.")
            if len(feature.values) < 2 and len(feature.knots) < 2:
                log.warning(f"The column {name!r} has no two values that recur; if it is text, name it in corpus.text.")
        if any(feature.width for feature in found):
            names += [FEATURES, *([PAIRS] if len(found) > 1 else []), *([JOINT, CROSSES] if ngrams else [])]
        inputs = replace(self, names=names, features=found)
        batches = [_Batch(inputs, batch) for batch in sentences]
        sensitive = np.concatenate([batch.sensitive for batch in batches]) if ngrams else None
        counted = [name for name in names if name != FEATURES and not name.startswith("vectors:")]
        most //= max(2, len(texts))
        tf_idf = {name: TfIdf.fit((batch.counts(name) for batch in batches), most, sensitive) for name in counted}
        return replace(inputs, tf_idf=tf_idf)

    @classmethod
    def of_documents(cls, batches: Sequence[Sentences], reading: int | None, most: int) -> Self | None:
        """For a table of one column, fitted to the tokens of `for_ngrams`; None if its texts are short."""
        if not documents.are_documents(np.concatenate([batch.lengths for batch in batches])):
            return None
        sensitive = np.concatenate(list(map(of_numbers, batches)))
        counts = {f"{kind}:": map(documents.ngrams, batches, repeat(kind)) for kind in documents.KINDS}
        tf_idf = {name: TfIdf.fit(counts[name], most // 2, sensitive) for name in counts}
        return cls(Columns([]), reading, list(tf_idf), (), tf_idf)

    def only(self, names: Collection[str]) -> Self:
        kept = [name for name in self.names if name in names]
        return replace(self, names=kept, tf_idf={name: self.tf_idf[name] for name in kept if name in self.tf_idf})

    def _matrix(self, name: str, backbone: Backbone, batch: _Batch) -> Matrix:
        if name in (FEATURES, JOINT):
            words = [self.tf_idf[name](batch.counts(name))] if name == JOINT else []
            return hstack([*(one.matrix for one in batch.encoded), *words], "csr")
        if name in self.tf_idf:
            matrix = self.tf_idf[name](batch.counts(name))
            return matrix.sign() if name.startswith(documents.KEYWORDS) else matrix
        return _vectors(backbone, batch.text(name.partition(":")[2], OPENING))

    def __call__(self, backbone: Backbone, *batches: Sentences) -> Matrices:
        parts = [
            [self._matrix(name, backbone, one) for name in self.names] for one in (_Batch(self, b) for b in batches)
        ]
        return {
            name: np.concatenate(some) if isinstance(some[0], np.ndarray) else vstack(some, "csr")
            for name, *some in (zip(self.names, *parts, strict=True) if parts else ())
        }

    def fault(self, cells: Cells) -> str | None:
        """As the rest of a sentence about the row."""
        for name, feature, cell in zip(self.columns.features, self.features, cells.features, strict=False):
            if feature.fault(cell):
                return f"has {str(cell)[:40]!r} in the column {name!r}, which holds {feature.kind}; mend it or blank it"
        return None

    def stored(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """Its settings as JSON, and its arrays."""
        settings: dict[str, Any] = {"columns": self.columns, "names": self.names}
        settings["features"] = [(feature.kind, feature.pure) for feature in self.features]
        settings["unknown_idf"] = {name: tf_idf.unknown for name, tf_idf in self.tf_idf.items()}
        arrays: dict[str, np.ndarray] = {}
        for name, tf_idf in self.tf_idf.items():
            arrays |= {f"keys.{name}": tf_idf.keys, f"idf.{name}": tf_idf.idf}
        for index, feature in enumerate(self.features):
            arrays |= {f"{part}.{index}": getattr(feature, part) for part in Feature._fields[2:]}
        return settings, arrays

    @classmethod
    def restored(cls, settings: Mapping[str, Any], arrays: Mapping[str, Any], reading: int | None) -> Self:
        features = [
            Feature(kind, pure, *(arrays[f"{part}.{index}"] for part in Feature._fields[2:]))
            for index, (kind, pure) in enumerate(settings["features"])
        ]
        unknown = settings["unknown_idf"]
        tf_idf = {name: TfIdf(arrays[f"keys.{name}"], arrays[f"idf.{name}"], unknown[name]) for name in unknown}
        return cls(Columns(*settings["columns"]), reading, settings["names"], features, tf_idf)
