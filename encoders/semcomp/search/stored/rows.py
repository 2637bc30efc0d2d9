"""From documents to the table's rows: a row for each passage, with its vector and its keyword terms."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from semcomp.inference.embedder import Embedder, as_recorded, for_side, unit_length
from semcomp.io.paths import AnyPath
from semcomp.readers import Document
from semcomp.search.ranking.general import general_vectors
from semcomp.search.ranking.keywords import IndexTerms
from semcomp.search.stored.layout import FIELDS, VECTOR, Layout, as_token, conformed, stored_name
from semcomp.search.stored.manifest import Manifest
from semcomp.serialization.reference import ModelReference, find_model
from semcomp.text.passages import Passage, passages, titled

_BATCH, _KEPT_CHUNKS = 2048, 1 << 17


class Record(NamedTuple):
    """`row` is its place in its source, from 1. `digest` tells a changed document; one added from Python has none."""

    key: str
    row: int
    digest: str | None
    document: Document


@dataclasses.dataclass
class RowMaker:
    """It can be pickled, and opens its model where it is first called."""

    reference: ModelReference
    languages: Mapping[str, float]
    layout: Layout
    device: str = "cpu"
    normalizer_version: int | None = None
    """By which a shipped model reads, if not by its latest."""

    @classmethod
    def of(cls, folder: AnyPath, manifest: Manifest, layout: Layout, device: str = "cpu") -> Self:
        """For more rows of a published index."""
        reference = find_model(manifest.model_name(folder))
        return cls(reference, manifest.languages, layout, device, manifest.model["normalizer_version"])

    def __reduce__(self) -> tuple[Any, ...]:
        return RowMaker, tuple(getattr(self, field.name) for field in dataclasses.fields(self))

    @cached_property
    def model(self) -> Embedder:
        (model := self.reference.open(self.device)).require("vectors")
        return as_recorded(model, {"normalizer_version": self.normalizer_version})

    @cached_property
    def _terms(self) -> tuple[IndexTerms, Any]:
        terms = IndexTerms(self.languages)
        return terms, lru_cache(_KEPT_CHUNKS)(lambda chunk: " ".join(as_token(one) for one, _ in terms.of_chunk(chunk)))

    def _passages(self, records: Sequence[Record]) -> Iterator[tuple[int, dict[str, Any], Passage]]:
        """Each one's record, its fields, and what is read of it. A chunk over the model's limit is split again."""
        tokenizer, (terms, of_chunk) = for_side(self.model, "document").tokenizer, self._terms
        for owner, (key, row, digest, document) in enumerate(records):
            position = 0
            for chunk in document.chunks:
                tokens, cut = tokenizer(titled(context := document.context(chunk), chunk.text))
                for one in passages(context, chunk.text, tokenizer) if cut else [Passage(chunk.text, tokens, cut)]:
                    read = one._replace(text=titled(context, one.text))
                    keywords = " ".join(filter(None, map(of_chunk, terms.chunks(read.text))))
                    fields = {"key": key, "row": row, "digest": digest, "position": position, "passage": one.text}
                    place = {"title": document.title, "heading": chunk.heading or None, "page": chunk.page}
                    yield owner, fields | place | {"terms": keywords}, read
                    position += 1

    def __call__(self, records: Sequence[Record], columns: pa.Table) -> pa.Table:
        """`columns` has a row for each record. A passage in which the model finds no token has a vector of zeros."""
        model, found = for_side(self.model, "document"), list(self._passages(records))
        vectors = np.zeros((len(found), model.size), np.float16)
        readable = [place for place, (_, _, read) in enumerate(found) if read.tokens]
        for start in range(0, len(readable), _BATCH):
            batch = readable[start : start + _BATCH]
            vectors[batch] = unit_length(model.encode_tokens([found[place][2].tokens for place in batch]))
        general = general_vectors(self.model, self.languages, [read.text for _, _, read in found])
        for (_, fields, _), vector in zip(found, general, strict=True):
            fields["general"] = vector
        rows = pa.Table.from_pylist([fields for _, fields, _ in found], FIELDS)
        rows = rows.append_column(VECTOR, pa.FixedSizeListArray.from_arrays(pa.array(vectors.ravel()), model.size))
        kept = conformed(columns, pa.schema(map(self.layout.schema.field, self.layout.stored)))
        owners = pa.array([owner for owner, _, _ in found], pa.int64())
        for name in kept.column_names:
            rows = rows.append_column(stored_name(name), kept[name].take(owners))
        return rows
