"""The functions that add columns to a user's table."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from semcomp.errors import UserError
from semcomp.io.paths import Location
from semcomp.io.scratch import scratch_folder
from semcomp_platform.api.arguments import checked_pool, require_range, saved
from semcomp_platform.data.frames import Source, collected, in_kind_of, located, pairs_as_columns
from semcomp_platform.runtime.cluster import Cluster
from semcomp_platform.runtime.progress import showing_progress

if TYPE_CHECKING:
    from semcomp.model import Model


_MOST_RANKS = 1000


def embed(
    model: Location | Model,
    source: Source,
    output: Location,
    *,
    column: str | None = None,
    title: str | None = None,
    passages: bool = False,
    language: str | Sequence[str] | None = None,
    dtype: str = "float32",
    encoding: str | None = None,
    workers: int | None = None,
    gpus_per_worker: float = 0,
    address: str | None = None,
    ray: bool = False,
    progress: bool = True,
) -> dict[str, Any]:
    """Write the rows of a file, a frame or a list of texts into the Parquet folder `output`, each with its `embedding`.

    The parts that `output` already has are kept. It gives the counts of `rows`, and of those `blank`, `bad` or `cut`.

    title:    a column that is read before each text
    passages: cover long texts whole, with a row for each passage. A column named `title` is then used by default
    language: the texts', for keyword search, as `de` or `de,fr`. By default it is found from them
    dtype:    of the stored vectors: `float32`, `float16`, or `int8`, which keeps their directions alone
    """
    from semcomp_platform.batch.embed import embed

    pool = checked_pool(workers, gpus_per_worker)
    with (
        showing_progress(progress),
        located(source, column or "text", splits=False) as path,
        saved(model) as folder,
        Cluster(address, ray) as cluster,
    ):
        if path is None:
            raise UserError("There is no source; give a file, a frame or a list of texts.")
        options: dict[str, Any] = {"column": column, "title": title, "passages": passages, "language": language}
        return embed(cluster, folder, path, output, encoding=encoding or "utf-8", dtype=dtype, pool=pool, **options)


def predict(
    model: Location | Model,
    source: Source,
    output: Location | None = None,
    *,
    column: str | Sequence[str] | None = None,
    top: int | None = None,
    threshold: float | None = None,
    encoding: str | None = None,
    workers: int | None = None,
    gpus_per_worker: float = 0,
    address: str | None = None,
    ray: bool = False,
    progress: bool = True,
) -> Any:
    """The rows of a file, a frame or a list of texts or pairs, each with its `predicted_label` and `confidence`.

    A pandas or polars frame gives a new one, and any other source an Arrow table. With an `output`, it gives the
    counts of `rows`, and of those `blank`, `bad`, `cut` or `declined`; a job that was stopped goes on from its parts.

    output:    a new `.csv`, `.tsv` or `.parquet` file, or with no suffix a folder of Parquet parts
    column:    the column of texts, or the two of a pair
    top:       also give so many of the likeliest labels, with their probabilities
    threshold: the probability that a label must reach; under it, the label is null
    """
    from semcomp_platform.batch.prediction.job import PredictionJob

    pool, columns = checked_pool(workers, gpus_per_worker), [column] if isinstance(column, str) else list(column or ())
    require_range(Integral, 1, _MOST_RANKS, top=top)
    if not all(isinstance(name, str) for name in columns):
        raise UserError(f"column cannot be {column!r}; give a column's name, or a list of two.")
    source = collected(pairs_as_columns(source, columns))
    with (
        showing_progress(progress),
        scratch_folder() as scratch,
        located(source, next(iter(columns), "text"), splits=False, folder=scratch) as path,
        saved(model) as folder,
        Cluster(address, ray) as cluster,
    ):
        if path is None:
            raise UserError("There is no source; give a file, a frame or a list of texts.")
        job = PredictionJob(cluster, pool, folder, path, columns, top, threshold, encoding or "utf-8")
        if output is not None:
            return job.write(output)
        return in_kind_of(source, job.table(scratch / "parts"), job.added.schema.names)


def dedupe(
    source: Source,
    out: Location | None = None,
    *,
    column: str | None = None,
    against: Source = None,
    against_column: str | None = None,
    threshold: float | None = None,
    model: Location | Model | None = None,
    encoding: str | None = None,
    workers: int | None = None,
    address: str | None = None,
    ray: bool = False,
    progress: bool = True,
) -> Any:
    """The rows of a file, a frame or a list of texts, each with `duplicate_of`: the row, from 1, kept in its place.

    That is null for a row that is kept. A pandas or polars frame gives a new one, and any other source an Arrow table.
    With an `out`, it gives the counts of `rows` and `duplicates`; a job that was stopped goes on from its work.

    out:       a new `.csv`, `.tsv` or `.parquet` file, or with no suffix a folder of Parquet parts
    against:   another table. Only the rows that it has are marked, and `duplicate_of` is a row of that table
    threshold: the score that the matcher must give each passage of a copy; 1 marks exact copies alone
    model:     a matcher in place of `starter-match`
    """
    from semcomp_platform.batch.deduplication.job import DUPLICATE_OF, MATCHER, THRESHOLD, DedupeJob, Table

    pool = checked_pool(workers, 0)
    if threshold is not None and not (isinstance(threshold, Real) and 0 < threshold <= 1):
        raise UserError(f"threshold cannot be {threshold!r}; give a number over 0, and at most 1.")
    if not all(isinstance(name, str | None) for name in (column, against_column)):
        raise UserError("dedupe reads one column of a table; give its name, after joining any others to it.")
    if against is None and against_column:
        raise UserError("--against-column names a column of the table --against; give that too.")
    source, against_column = collected(source), against_column or column
    with (
        showing_progress(progress),
        scratch_folder() as scratch,
        located(source, column or "text", splits=False, folder=scratch) as path,
        located(against, against_column or "text", splits=False) as other,
        saved(MATCHER if model is None else model) as folder,
        Cluster(address, ray) as cluster,
    ):
        if path is None:
            raise UserError("There is no source; give a file, a frame or a list of texts.")
        tables = Table(path, column), None if other is None else Table(other, against_column)
        job = DedupeJob(cluster, pool, *tables, folder, float(threshold or THRESHOLD), encoding or "utf-8")
        if out is not None:
            return job.write(out)
        marked = in_kind_of(source, job.table(scratch / "work"), [DUPLICATE_OF])
    # pandas would hold whole numbers with nulls among them as floats.
    return marked.astype({DUPLICATE_OF: "Int64"}) if hasattr(marked, "astype") else marked
