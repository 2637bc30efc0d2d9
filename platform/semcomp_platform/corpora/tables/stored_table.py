"""A table on a store, which workers turn into the records that the driver would make of a copy."""

from dataclasses import dataclass
from functools import partial

from semcomp.io.files import suffix_of
from semcomp.io.paths import AnyPath, Location
from semcomp_platform.corpora.corpus import Corpus
from semcomp_platform.corpora.staging import Staged, stage
from semcomp_platform.corpora.tables.splits.census import Splitter, take_census
from semcomp_platform.corpora.tables.splits.placement import Placement, place_rows, placed
from semcomp_platform.corpora.tables.table import Table, with_splits
from semcomp_platform.data.stored import StoredFiles, stored_tables
from semcomp_platform.data.tables.formats import PARQUET
from semcomp_platform.data.tables.layout import TableFile, find_tables
from semcomp_platform.data.tables.parquet import row_groups, stored_class_names
from semcomp_platform.data.tables.reading import read_file
from semcomp_platform.runtime.cluster import Cluster

PIECE_ROWS = 100_000
"""A piece is a file of text, or as many of a Parquet file's row groups as it takes to have so many rows."""

Piece = tuple[TableFile, AnyPath]
"""With a folder of its own to write to."""


def _divide(table: Table, file: TableFile) -> tuple[list[TableFile], list[str]]:
    """The file's pieces, and the names that it gives its classes."""
    if suffix_of(file.path) not in PARQUET:
        return [file], []
    # A file that is no Parquet is refused in the readers' words.
    next(read_file(file._replace(groups=range(0)), {}))
    groups, starts, rows = row_groups(file.path), [0], 0
    for group, size in enumerate(groups):
        if rows >= PIECE_ROWS:
            starts.append(group)
            rows = 0
        rows += size
    pieces = [file._replace(groups=span) for span in map(range, starts, [*starts[1:], len(groups)])]
    return pieces, stored_class_names(file.path, table.config.label) if "label" in table.settings else []


def _count(table: Table, source: AnyPath, piece: Piece) -> None:
    file, folder = piece
    take_census(table, table.read(file, file.split), source, folder)


def _place(table: Table, placement: Placement, most: int, piece: Piece) -> list[Staged]:
    file, folder = piece
    return stage(placed(table, table.read(file, file.split), placement, folder), folder, most)


@dataclass(frozen=True)
class StoredTable:
    corpus: Corpus
    table: Table
    files: StoredFiles

    def stage(self, by: Splitter, most: int) -> list[Staged]:
        """What `stage` gives for the corpus's `records`, but in other files."""
        table, source = self.table, self.files.source
        table.table_version = by.version
        divided = self.files.map(partial(_divide, table), with_splits(find_tables(source)), "Reading")
        table.class_names = list(dict.fromkeys(name for _, names in divided for name in names))
        files = (file for of_file, _ in divided for file in of_file)
        pieces = [(file, by.scratch / str(index)) for index, file in enumerate(files)]
        self.files.map(partial(_count, table, source), pieces, "Counting")
        placement = place_rows(table, source, [folder for _, folder in pieces], by, self.files.map)
        self.corpus.made_splits = placement.made_splits
        staged = self.files.map(partial(_place, table, placement, most), pieces, "Splitting")
        self.files.require_unchanged()
        return [one for of_piece in staged for one in of_piece]


def stored_table(cluster: Cluster, corpus: Corpus, source: Location | None) -> StoredTable | None:
    """If the source is on a store, and the corpus can be read there."""
    if source is None or not hasattr(corpus, "table_on_store") or not (path := stored_tables(source, "--source")):
        return None
    table = corpus.table_on_store(path)
    return table and StoredTable(corpus, table, StoredFiles(cluster, path, table.files(path)))
