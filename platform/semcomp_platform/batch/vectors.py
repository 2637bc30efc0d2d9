"""Making a part of embeddings."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from semcomp.features.languages import Shares, languages_of
from semcomp.inference.embedder import Embedder, Side, as_recorded, for_side, normalizer_version
from semcomp.inference.stored.model import has_stored_form
from semcomp.io.parts import (
    EMBEDDING,
    PASSAGE,
    PASSAGE_INDEX,
    Record,
    rows_at,
    stored_as,
)
from semcomp.io.paths import AnyPath
from semcomp.readers.cleaning import title_and_clean_body
from semcomp.serialization.folder import read_folder
from semcomp.serialization.reference import ModelReference
from semcomp.text.passages import Passage, passages, titled
from semcomp_platform.batch.failures import failing_rows
from semcomp_platform.batch.parts import INPUT, MakePart, write_part
from semcomp_platform.data.tables import find_column, strings

BLANK = "is blank."


class Encoded(NamedTuple):
    """A row for each text or passage. Those with a reason have no vector."""

    vectors: NDArray[np.float32]
    reasons: dict[int, str]
    cut: int


def _lists(vectors: NDArray, null: NDArray[np.bool_]) -> pa.Array:
    """From buffers, which copies nothing if no row is null. `pa.array` would also import pandas."""
    kept = np.ascontiguousarray(vectors[~null] if null.any() else vectors)
    values = pa.Array.from_buffers(pa.from_numpy_dtype(kept.dtype), kept.size, [None, pa.py_buffer(kept.ravel())])
    offsets = (np.concatenate(([0], np.cumsum(~null))) * vectors.shape[1]).astype(np.int32)
    buffers = [pa.py_buffer(np.packbits(~null, bitorder="little")), pa.py_buffer(offsets)]
    return pa.Array.from_buffers(pa.list_(values.type), len(null), buffers, children=[values])


@dataclass
class EmbedPart(MakePart):
    found: ModelReference
    device: str
    column: str
    identity: str
    title: str | None = None
    passages: bool = False
    side: Side | None = "document"
    languages: Shares | None = None
    begun: Record | None = None
    """A finished part's record. The others read their texts as it did."""
    dtype: str = "float32"

    @cached_property
    def model(self) -> Embedder:
        (model := self.found.open(self.device)).require("vectors")
        return for_side(model if self.begun is None else as_recorded(model, self.begun), self.side)

    def prepare_for_threads(self) -> bool:
        """The models that can run without PyTorch do their work in a few large calls, and keep no state."""
        if self.found.is_baseline or not read_folder(self.found.where, has_stored_form):
            return False
        self.model.require("vectors")
        return True

    def _of_tokens(self, split: dict[int, tuple[Any, bool]], vectors: NDArray[np.float32]) -> Encoded:
        """Fill in the rows of `split`, which has each one's tokens and whether they were cut."""

        def fill(some: dict[int, Any]) -> None:
            vectors[list(some)] = self.model.encode_tokens(list(some.values()))

        texts = {row: tokens for row, (tokens, _) in split.items() if tokens}
        reasons = failing_rows(fill, texts, lambda: self.model.encode_tokens([self.model.tokenizer("a")[0]]))
        reasons |= {row: BLANK for row in split if row not in texts}
        vectors[list(reasons)] = 0
        return Encoded(vectors, reasons, sum(cut for _, cut in split.values()))

    def _of_texts(self, texts: list[str]) -> Encoded:
        """As `encode` does: only what the model's scanner leaves is split in Python."""
        vectors, left = np.empty((len(texts), self.model.size), np.float32), list(range(len(texts)))
        if not self.found.is_baseline:
            # If this fails, the texts' tokens will show which of them is to blame, or that none is.
            with suppress(Exception):
                vectors, counts = cast(Any, self.model).encode_untokenized(texts)
                left = np.flatnonzero(counts == 0).tolist()
        return self._of_tokens({row: self.model.tokenizer(texts[row]) for row in left}, vectors)

    def _of_passages(self, split: list[list[Passage]]) -> Encoded:
        every = [(passage.tokens, passage.cut) for of_row in split for passage in of_row]
        return self._of_tokens(dict(enumerate(every)), np.empty((len(every), self.model.size), np.float32))

    def _stored(self, encoded: Encoded) -> tuple[NDArray, dict[int, str]]:
        """The vectors in their stored type, and the reason for each row that has none."""
        stored, reasons = stored_as(encoded.vectors, self.dtype), dict[int, str]()
        for row in np.flatnonzero(~np.isfinite(stored if self.dtype == "float16" else encoded.vectors).all(axis=1)):
            finite = np.isfinite(encoded.vectors[row]).all()
            reasons[int(row)] = "has a vector that is too large for float16." if finite else "has no finite vector."
        return stored, reasons | encoded.reasons

    def _a_row_each(self, rows: pa.Table, split: list[list[Passage]]) -> pa.Table:
        """A document's text stays on its first row alone, for a book would be there a thousand times."""
        owners = np.repeat(np.arange(len(rows)), [len(of_row) for of_row in split])
        numbers = np.array([number for of_row in split for number in range(len(of_row))], np.int32)
        name = find_column(rows.column_names, self.column, INPUT)
        place, field = rows.column_names.index(name), rows.schema.field(name).with_nullable(True)
        or_null = pa.table({name: pa.chunked_array([*rows[name].chunks, pa.nulls(1, field.type)])})
        whole = rows_at(or_null, np.where(numbers > 0, len(rows), owners))[name]
        table = rows_at(rows.set_column(place, name, pa.nulls(len(rows))), owners).set_column(place, field, whole)
        texts = pa.array([passage.text for of_row in split for passage in of_row], pa.large_string())
        return table.append_column(PASSAGE_INDEX, pa.array(numbers)).append_column(PASSAGE, texts)

    def write(self, rows: pa.Table, scratch: AnyPath, target: AnyPath) -> Record:
        model = self.model
        titles = strings(rows, self.title, INPUT) if self.title else [None] * len(rows)
        texts, counts = strings(rows, self.column, INPUT), Counter(rows=len(rows))
        owners: Sequence[int] = range(len(rows))
        if self.passages:
            split = [passages(*title_and_clean_body(*row), model.tokenizer) for row in zip(titles, texts, strict=True)]
            owners = [row for row, of_row in enumerate(split) for _ in of_row]
            encoded, rows = self._of_passages(split), self._a_row_each(rows, split)
        else:
            encoded = self._of_texts(list(map(titled, titles, texts)) if self.title else [one or "" for one in texts])

        vectors, reasons = self._stored(encoded)
        null, unembedded = np.zeros(len(vectors), bool), defaultdict(list)
        for row, reason in reasons.items():
            null[row] = True
            unembedded[reason].append(owners[row])
        bad = {owners[row] for row, reason in reasons.items() if reason != BLANK}
        counts.update(bad=len(bad), cut=encoded.cut, blank=len(unembedded.get(BLANK, ())), passages=len(vectors))
        table = rows.append_column(EMBEDDING, _lists(vectors, null))
        record: Record = {"fingerprint": self.identity, "size": model.size}
        record |= {"max_tokens": model.tokenizer.max_tokens, "counts": counts, "unembedded": unembedded}
        record |= {"model": self.found.lasting_name, "column": self.column, "title": self.title}
        record |= {"passages": self.passages, "side": self.side, "normalizer_version": normalizer_version(model)}
        record["languages"] = self.languages or languages_of(texts if any(texts) else titles)
        # Vectors do not compress.
        write_part(table, record, scratch, target, rows.schema.names)
        return record
