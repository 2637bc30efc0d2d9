"""The matrices of a row's columns, which `inference.classifier.rows` lists, as a head is fitted to them."""

import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import repeat
from typing import Any, Self

import numpy as np
import pyarrow as pa
from scipy.sparse import hstack, vstack

from semcomp.features import documents
from semcomp.features.ngrams import Keys, for_ngrams
from semcomp.features.tabular import Feature
from semcomp.features.text_features import of_numbers
from semcomp.features.tfidf import Counts, TfIdf, character_ngrams, counted, ngrams_of_parts, word_ngrams
from semcomp.inference.classifier.rows import (
    CROSSES,
    FEATURES,
    JOINT,
    OPENING,
    PAIRS,
    RowBatch,
    between_ends,
    fault_in,
    stored_features,
)
from semcomp.linear.layers import Floats, Matrices, Matrix
from semcomp.models.backbone import Backbone
from semcomp.sentences import Sentences, cut_by_tokens, row_lengths
from semcomp.tasks.head.inputs import unit_vectors
from semcomp.text.columns import Cells, Columns, cells_in

_BATCH_TOKENS = 200_000

log = logging.getLogger(__name__)


def row_sentences(rows: pa.Table) -> Iterator[Sentences]:
    """Shard rows in batches, with their cells."""
    for run in cut_by_tokens(row_lengths(rows), _BATCH_TOKENS):
        cells = cells_in(rows[run]) if Columns.in_shards(rows.schema) else None
        yield replace(Sentences.from_rows(rows[run].select(["tokens"])), cells=cells)


def _document_ngrams(texts: Sentences, kind: str) -> Counts:
    return word_ngrams(texts) if kind == documents.KEYWORDS else ngrams_of_parts(documents.edge_parts(texts, kind))


def _vectors(backbone: Backbone, texts: Sentences) -> Floats:
    """Zeros for a blank text. A text that recurs is encoded once."""
    rows, parser = list(map(tuple, texts)), backbone.parser if backbone.encoder.needs_trees else None
    distinct = sorted(filter(None, dict.fromkeys(rows)), key=len)
    batches = (distinct[run] for run in cut_by_tokens(list(map(len, distinct))))
    parts = [unit_vectors(backbone, Sentences.of(some, parser.parse(some) if parser else None)) for some in batches]
    places = {text: place for place, text in enumerate([(), *distinct])}
    return np.concatenate([np.zeros((1, backbone.encoder.size), np.float32), *parts])[[places[row] for row in rows]]


class _Batch(RowBatch):
    def counts(self, name: str) -> Counts:
        if name in (PAIRS, CROSSES):
            return counted(*self.interactions(name), len(self.sentences))
        kind, texts = name.partition(":")[0], self.ngram_texts(name)
        if kind in documents.KINDS:
            return _document_ngrams(texts, kind)
        return character_ngrams(texts) if kind == "characters" else word_ngrams(texts)

    @cached_property
    def sensitive(self) -> Keys:
        texts = [self.sentences, *(self.text(name, n) for name in self.columns.texts for n in (None, OPENING))]
        return np.concatenate([of_numbers(between_ends(for_ngrams(one, self.reading))) for one in texts])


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
        batches = list(map(inputs._batch, sentences))
        sensitive = np.concatenate([batch.sensitive for batch in batches]) if ngrams else None
        weighted = [name for name in names if name != FEATURES and not name.startswith("vectors:")]
        most //= max(2, len(texts))
        tf_idf = {name: TfIdf.fit((batch.counts(name) for batch in batches), most, sensitive) for name in weighted}
        return replace(inputs, tf_idf=tf_idf)

    @classmethod
    def of_documents(cls, batches: Sequence[Sentences], reading: int | None, most: int) -> Self | None:
        """For a table of one column, fitted to the tokens of `for_ngrams`; None if its texts are short."""
        if not documents.are_documents(np.concatenate([batch.lengths for batch in batches])):
            return None
        sensitive = np.concatenate(list(map(of_numbers, batches)))
        counts = {f"{kind}:": map(_document_ngrams, batches, repeat(kind)) for kind in documents.KINDS}
        tf_idf = {name: TfIdf.fit(counts[name], most // 2, sensitive) for name in counts}
        return cls(Columns([]), reading, list(tf_idf), (), tf_idf)

    def only(self, names: Collection[str]) -> Self:
        kept = [name for name in self.names if name in names]
        return replace(self, names=kept, tf_idf={name: self.tf_idf[name] for name in kept if name in self.tf_idf})

    def _batch(self, sentences: Sentences) -> _Batch:
        return _Batch(self.columns, self.features, self.reading, sentences)

    def _matrix(self, name: str, backbone: Backbone, batch: _Batch) -> Matrix:
        if name in (FEATURES, JOINT):
            words = [self.tf_idf[name](batch.counts(name))] if name == JOINT else []
            return hstack([*(one.matrix for one in batch.encoded), *words], "csr")
        if name in self.tf_idf:
            matrix = self.tf_idf[name](batch.counts(name))
            return matrix.sign() if name.startswith(documents.KEYWORDS) else matrix
        return _vectors(backbone, batch.text(name.partition(":")[2], OPENING))

    def __call__(self, backbone: Backbone, *batches: Sentences) -> Matrices:
        parts = [[self._matrix(name, backbone, one) for name in self.names] for one in map(self._batch, batches)]
        return {
            name: np.concatenate(some) if isinstance(some[0], np.ndarray) else vstack(some, "csr")
            for name, *some in (zip(self.names, *parts, strict=True) if parts else ())
        }

    def fault(self, cells: Cells) -> str | None:
        return fault_in(cells, self.columns, self.features)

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
        features, unknown = stored_features(settings, arrays), settings["unknown_idf"]
        tf_idf = {name: TfIdf(arrays[f"keys.{name}"], arrays[f"idf.{name}"], unknown[name]) for name in unknown}
        return cls(Columns(*settings["columns"]), reading, settings["names"], features, tf_idf)
