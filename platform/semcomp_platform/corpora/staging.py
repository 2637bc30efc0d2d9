"""A corpus's records, written where workers can read them."""

from collections.abc import Iterable
from typing import NamedTuple

import pyarrow as pa

from semcomp.errors import unknown
from semcomp.io.paths import AnyPath
from semcomp.io.shards import SPLITS, write_arrow
from semcomp_platform.corpora.corpus import Record


class Staged(NamedTuple):
    split: str
    file: AnyPath
    rows: int


def stage(records: Iterable[tuple[str, Record]], folder: AnyPath, most: int) -> list[Staged]:
    """In files of one split and at `most` so many rows, in order."""
    held: dict[str, list[Record]] = {split: [] for split in SPLITS}
    staged: list[Staged] = []

    def flush(split: str) -> None:
        rows, held[split] = held[split], []
        write_arrow(pa.Table.from_pylist(rows), file := folder / f"{len(staged)}.arrow")
        staged.append(Staged(split, file, len(rows)))

    folder.mkdir(parents=True, exist_ok=True)
    for split, record in records:
        if split not in held:
            raise unknown("split", split, SPLITS)
        held[split].append(record)
        if len(held[split]) == most:
            flush(split)
    for split in SPLITS:
        if held[split]:
            flush(split)
    return staged
