"""The documents of a folder of embeddings, a part at a time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from semcomp.errors import UserError
from semcomp.inference.embedder import Side
from semcomp.io.hub import PREFIX
from semcomp.io.parts import (
    EMBEDDING,
    PART_NAME,
    PASSAGE,
    PASSAGE_INDEX,
    added_columns,
    dtype_of,
    first_passages,
    part_name,
    read_part,
    read_record,
    read_schema,
)
from semcomp.io.paths import AnyPath
from semcomp.readers.cleaning import without_images
from semcomp.structure.trees import Indices, offsets_of
from semcomp.text.passages import title_and_body, titled

KEPT_BYTES = 1 << 28
"""So much of the vectors stays in memory between searches. The rest is read again."""


class PartVectors(NamedTuple):
    """A part's vectors, of length 1; which of its rows have one; and where each document's rows start, and stop."""

    vectors: NDArray[np.float32]
    embedded: NDArray[np.bool_]
    offsets: Indices


class Store:
    """A document is a row of the input, numbered from 0. With `passages`, it has a row of the output for each."""

    def __init__(self, folder: AnyPath, column: str | None = None) -> None:
        self.folder = folder
        self.files = sorted((file for file in folder.glob("part-*") if PART_NAME.fullmatch(file.name)), key=str)
        with ThreadPoolExecutor(16) as pool:
            self.records = records = list(pool.map(read_record, self.files))
        self._require_whole(records)
        self.record = next((record for record in records if record["column"]), records[0])
        self.passages, self.size = bool(self.record["passages"]), int(self.record["size"])
        self.side: Side | None = self.record["side"]
        with self._reading(0) as file:
            self.dtype = dtype_of(schema := read_schema(file))
            self.names = [name for name in schema.names if name not in added_columns(self.passages)]
        self.column = self._named(column or self.record["column"] or "text")
        self.title = self.record["title"] and self._named(self.record["title"])
        self.offsets = offsets_of([record["counts"]["rows"] for record in records])
        self._kept: dict[int, PartVectors] = {}
        self.vectors = sum(record["counts"]["passages"] for record in records)

    def __len__(self) -> int:
        return int(self.offsets[-1])

    @property
    def languages(self) -> dict[str, float] | None:
        """Each one's share of the documents, if every part recorded its own."""
        shares = Counter[str]()
        for record in self.records:
            if "languages" not in record:
                return None
            weight = record["counts"]["rows"] / max(len(self), 1)
            shares.update({code: share * weight for code, share in record["languages"].items()})
        return dict(shares.most_common())

    def _require_whole(self, records: Sequence[dict[str, Any]]) -> None:
        if not self.files or any(record and "size" not in record for record in records):
            raise UserError(f"{self.folder} holds no embeddings; give the OUTPUT of semcomp embed.")
        for file, record in zip(self.files, records, strict=True):
            if not record:
                raise UserError(f"{file} is damaged; delete it, and give its semcomp embed command again.")
        count = int(self.files[0].name.removesuffix(".parquet").rpartition("-")[2])
        jobs = {record["fingerprint"] for record in records if _is_pinned(record["model"])}
        if len(jobs) > 1 or {file.name for file in self.files} - {part_name(part, count) for part in range(count)}:
            raise UserError(f"{self.folder} has the parts of several embed commands; embed all into a new folder.")
        if len(self.files) != count:
            raise UserError(
                f"{self.folder} has {len(self.files):,} of its {count:,} parts; give its semcomp embed command again."
            )

    def _named(self, wanted: str) -> str:
        close = [name for name in self.names if name.strip().casefold() == wanted.strip().casefold()]
        if not close:
            raise UserError(f"{self.folder} has no column {wanted!r}; name the one that was embedded with --column.")
        return wanted if wanted in close else close[0]

    @contextmanager
    def _reading(self, part: int) -> Iterator[AnyPath]:
        """The part's record is checked afterwards, for on a store its file may be replaced between two requests."""
        file, failed = self.files[part], False
        try:
            yield file
        except (OSError, KeyError, pa.ArrowException):
            failed = True
        record = read_record(file)
        if record != self.records[part] and (record or not file.is_file()):
            raise UserError(f"{self.folder} has changed since it was opened; open a new Index, or search again.")
        if failed or not record:
            raise UserError(f"{file} is damaged; delete it, and embed its input again.")

    def _read(self, part: int, columns: Sequence[str]) -> pa.Table:
        with self._reading(part) as file:
            return read_part(file, columns)

    def block(self, part: int) -> PartVectors:
        if part in self._kept:
            return self._kept[part]
        rows = self._read(part, [EMBEDDING, PASSAGE_INDEX] if self.passages else [EMBEDDING])
        embedded, vectors = rows[EMBEDDING].is_valid().to_numpy(), np.zeros((len(rows), self.size), np.float32)
        vectors[embedded] = pc.list_flatten(rows[EMBEDDING]).to_numpy().reshape(-1, self.size)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-30)
        firsts = np.flatnonzero(rows[PASSAGE_INDEX].to_numpy() == 0) if self.passages else np.arange(len(rows))
        block = PartVectors(vectors, embedded, np.append(firsts, len(rows)))
        if vectors.nbytes + sum(kept.vectors.nbytes for kept in self._kept.values()) <= KEPT_BYTES:
            self._kept[part] = block
        return block

    def documents(self, part: int, columns: Sequence[str]) -> pa.Table:
        """Some of the input's columns, with a row for each document."""
        if not self.passages:
            return self._read(part, columns)
        return first_passages(self._read(part, [*columns, PASSAGE_INDEX])).select(list(columns))

    def passage_texts(self, part: int) -> pa.ChunkedArray:
        return self._read(part, [PASSAGE])[PASSAGE]

    def titles_and_texts(self, part: int) -> Iterator[tuple[str | None, str | None]]:
        rows = self.documents(part, [self.title, self.column] if self.title else [self.column])
        texts = _strings(rows[self.column])
        return zip(_strings(rows[self.title]) if self.title else [None] * len(texts), texts, strict=True)

    def texts(self) -> Iterator[str]:
        """Each whole document, after its title, and without its inline images."""
        pairs = (pair for part in range(len(self.files)) for pair in self.titles_and_texts(part))
        return (without_images(titled(*pair)) for pair in pairs)

    def sample(self) -> tuple[str, NDArray[np.float32]] | None:
        """The first text that has a vector, as the model read it, and that vector."""
        for part in range(len(self.files)):
            if (block := self.block(part)).embedded.any():
                row = int(block.embedded.argmax())
                title, text = list(self.titles_and_texts(part))[block.offsets.searchsorted(row, "right") - 1]
                if self.passages:
                    title, text = title_and_body(title, text)[0], self.passage_texts(part)[row].as_py()
                return titled(title, text), block.vectors[row]
        return None


def _is_pinned(model: str | None) -> bool:
    """Parts that name no model, or no commit, may have been resumed under a new fingerprint."""
    return model is not None and (not model.startswith(PREFIX) or "@" in model)


def _strings(column: pa.ChunkedArray) -> list[str | None]:
    """As polars writes numbers and dates, which is how they were embedded."""
    return pl.Series(column).cast(pl.String).to_list()
