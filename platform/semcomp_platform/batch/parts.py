"""Making the parts of an output, and finding those that are made already."""

import json
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Container, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from semcomp.errors import UserError
from semcomp.features.languages import Shares, languages_of
from semcomp.inference.embedder import Embedder, Side, as_recorded, for_side, normalizer_version
from semcomp.io.atomic import atomic_write
from semcomp.io.parts import EMBEDDING, FORMAT, PART_NAME, PASSAGE, PASSAGE_INDEX, Record, read_record, rows_at
from semcomp.io.paths import AnyPath
from semcomp.io.shards import read_shard
from semcomp.readers.cleaning import title_and_clean_body
from semcomp.serialization.reference import ModelReference
from semcomp.text.passages import Passage, passages, titled
from semcomp_platform.batch.failures import failing_rows
from semcomp_platform.data.tables import find_column, strings

BLANK = "is blank."
INPUT = "the input"


class ForeignFile(UserError):
    """A folder of parts holds something that this job did not make."""


def finished_parts(output: AnyPath, identities: Container[str]) -> dict[int, Record]:
    """The parts in `output`, by index. They must all come from this model and input."""

    def checked(file: AnyPath) -> tuple[int, Record]:
        name = PART_NAME.fullmatch(file.name)
        record = read_record(file) if name and file != output else {}
        if not name or record.get("fingerprint") not in identities:
            resume = f", or resume with its own input and model, {record['model']}" if record.get("model") else ""
            remedy = f"give a new or empty folder as OUTPUT{resume}"
            raise ForeignFile(f"{file} does not come from this model and input; {remedy}.")
        return int(name[1]), record

    with ThreadPoolExecutor(16) as pool:
        return dict(pool.map(checked, [output] if output.is_file() else output.glob("*")))


def write_part(table: pa.Table, record: Record, scratch: AnyPath, target: AnyPath, compressed: Sequence[str]) -> None:
    # The draft is written outside the output, so a reader of that folder meets whole parts only.
    with atomic_write(target, scratch if isinstance(scratch, Path) else None) as draft:
        plain = dict.fromkeys(compressed, "snappy")
        table = table.replace_schema_metadata({"semcomp": json.dumps(FORMAT.stamped(record))})
        pq.write_table(table, draft, use_dictionary=list(plain), compression=plain, write_statistics=list(plain))


class MakePart(ABC):
    """Turns rows into a part. An actor keeps one, and so loads the model once."""

    @abstractmethod
    def write(self, rows: pa.Table, scratch: AnyPath, target: AnyPath) -> Record: ...

    def __call__(self, files: tuple[AnyPath, AnyPath]) -> Record:
        staged, target = files
        return self.write(read_shard(staged), staged.parent, target)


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

    @cached_property
    def model(self) -> Embedder:
        (model := self.found.open(self.device)).require("vectors")
        return for_side(model if self.begun is None else as_recorded(model, self.begun), self.side)

    def _vectors(self, texts: dict[int, list[str]], vectors: NDArray[np.float32]) -> dict[int, str]:
        """Fill in the rows of `texts`, and give the reason for each that the model fails on."""

        def fill(some: dict[int, list[str]]) -> None:
            vectors[list(some)] = self.model.encode_tokens(list(some.values()))

        return failing_rows(fill, texts, lambda: self.model.encode_tokens([self.model.tokenizer("a")[0]]))

    def _split(self, title: str | None, text: str | None) -> list[Passage]:
        if self.passages:
            return passages(*title_and_clean_body(title, text), self.model.tokenizer)
        return [Passage("", *self.model.tokenizer(titled(title, text)))]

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
        split = list(map(self._split, titles, texts := strings(rows, self.column, INPUT)))
        owners = [row for row, of_row in enumerate(split) for _ in of_row]
        every = [passage for of_row in split for passage in of_row]
        vectors = np.zeros((len(every), model.size), np.float32)
        reasons = self._vectors({row: one.tokens for row, one in enumerate(every) if one.tokens}, vectors)
        reasons |= dict.fromkeys(np.flatnonzero(~np.isfinite(vectors).all(axis=1)).tolist(), "has no finite vector.")
        counts = Counter(rows=len(rows), bad=len({owners[row] for row in reasons}), cut=sum(one.cut for one in every))
        reasons |= (blank := {row: BLANK for row, one in enumerate(every) if not one.tokens})
        counts["blank"], counts["passages"] = len(blank), len(every)
        if self.passages:
            rows = self._a_row_each(rows, split)

        null, unembedded = np.zeros(len(every), bool), defaultdict(list)
        for row, reason in reasons.items():
            null[row] = True
            unembedded[reason].append(owners[row])
        offsets = pa.array(np.concatenate(([0], np.cumsum(~null))) * model.size, pa.int32())
        table = rows.append_column(
            EMBEDDING, pa.ListArray.from_arrays(offsets, vectors[~null].ravel(), mask=pa.array(null))
        )
        record: Record = {"fingerprint": self.identity, "size": model.size}
        record |= {"max_tokens": model.tokenizer.max_tokens, "counts": counts, "unembedded": unembedded}
        record |= {"model": self.found.lasting_name, "column": self.column, "title": self.title}
        record |= {"passages": self.passages, "side": self.side, "normalizer_version": normalizer_version(model)}
        record["languages"] = self.languages or languages_of(texts if any(texts) else titles)
        # Vectors do not compress.
        write_part(table, record, scratch, target, rows.schema.names)
        return record
