"""Making the parts of an output, and finding those that are made already."""

import json
from abc import ABC, abstractmethod
from collections.abc import Container, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from semcomp.errors import UserError
from semcomp.io.atomic import atomic_write
from semcomp.io.parts import FORMAT, PART_NAME, Record, read_record
from semcomp.io.paths import AnyPath
from semcomp.io.shards import read_shard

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
        # Parquet takes four bytes for an int8, but one for its place in a dictionary.
        narrow = [f"{field.name}.list.element" for field in table.schema if field.type == pa.list_(pa.int8())]
        table = table.replace_schema_metadata({"semcomp": json.dumps(FORMAT.stamped(record))})
        pq.write_table(table, draft, use_dictionary=[*plain, *narrow], compression=plain, write_statistics=list(plain))


class MakePart(ABC):
    """Turns rows into a part. An actor keeps one, and so loads the model once."""

    @abstractmethod
    def write(self, rows: pa.Table, scratch: AnyPath, target: AnyPath) -> Record: ...

    def prepare_for_threads(self) -> bool:
        """Whether several threads may `write` at once, and gain by it. If so, what they share is now loaded."""
        return False

    def __call__(self, files: tuple[AnyPath, AnyPath]) -> Record:
        staged, target = files
        return self.write(read_shard(staged), staged.parent, target)
