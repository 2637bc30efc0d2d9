"""Embedding a file of texts into a folder of Parquet."""

import json
import logging
import shutil
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from semcomp.errors import UserError, check_version
from semcomp.files import digest, fingerprint, published, read_lines, suffix_of
from semcomp.folder import load_model, read_config
from semcomp.model import Model
from semcomp.shards import read_shard
from semcomp_platform.cluster import Cluster
from semcomp_platform.parts import Pool, map_parts, write_part
from semcomp_platform.places import claimed, existing
from semcomp_platform.tables import read_table, strings
from semcomp_platform.tables.columns import CHUNK_ROWS

FORMAT_VERSION = 1

log = logging.getLogger(__name__)


def embed(
    cluster: Cluster,
    model: str | Path,
    source: str | Path,
    output: str | Path,
    *,
    column: str | None = None,
    encoding: str = "utf-8",
) -> dict[str, Any]:
    """Write the rows of `source`, in order, with an `embedding` column. Parts that `output` already has are kept."""
    path, output = existing(source, "INPUT"), Path(output).expanduser().resolve()
    folder = read_config(model)[0].resolve()
    loaded = load_model(folder)
    loaded.require("vectors")
    if path == output or path in output.parents:
        raise UserError(f"{output} is the input or lies inside it; give another OUTPUT.")
    identity = fingerprint([digest(_files(folder)), digest(_files(path)), column or "text", encoding])

    with claimed(output):
        counts = _finished_parts(output, identity)
        scratch = output.with_name(f".{output.name}.rows")
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(parents=True)
        try:
            chunks = enumerate(_chunks(path, column, encoding))
            staged = [write_part(rows, scratch / f"{index}.arrow") for index, rows in chunks]
            parts = {file: output / f"part-{i:05}-of-{len(staged):05}.parquet" for i, file in enumerate(staged)}
            missing = [(file, target) for file, target in parts.items() if target not in counts]
            work = _EmbedPart(folder, column or "text", identity)
            made = map_parts(cluster, work, missing, "Embedding", Pool())
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    total = sum([*counts.values(), *made], Counter[str]())
    if total["blank"]:
        log.warning(f"{total['blank']:,} blank texts have a null embedding.")
    if total["cut"]:
        log.warning(f"{total['cut']:,} texts were cut to the limit of {loaded.tokenizer.max_tokens} tokens.")
    return {name: total[name] for name in ("rows", "blank", "cut")} | {"size": loaded.size, "output": str(output)}


def _files(path: Path) -> list[Path]:
    return [file for file in path.rglob("*") if file.is_file()] if path.is_dir() else [path]


def _chunks(path: Path, column: str | None, encoding: str) -> Iterator[pa.Table]:
    if column is None and path.is_file() and suffix_of(path) in ("", ".txt", ".text"):
        lines = (line.removesuffix("\n") for line in read_lines(path, encoding))
        yield pa.table({"text": pa.array(islice(lines, CHUNK_ROWS), pa.large_string())})
        while texts := list(islice(lines, CHUNK_ROWS)):
            yield pa.table({"text": pa.array(texts, pa.large_string())})
        return
    for chunk in read_table(path, {column or "text": "--column"}, encoding):
        if "embedding" in chunk.columns:
            raise UserError(f"{path} has a column named 'embedding' already; rename or remove it.")
        strings(chunk.head(1), column or "text", path)
        yield chunk.to_arrow(compat_level=pl.CompatLevel.oldest())


def _finished_parts(output: Path, identity: str) -> dict[Path, Counter[str]]:
    """The counts of the parts in `output`, which must all come from this model and input."""
    counts = {}
    for file in sorted(output.iterdir()) if output.is_dir() else [output] * output.exists():
        try:
            record = json.loads(pq.read_schema(file).metadata[b"semcomp"])
            check_version(record["format_version"], FORMAT_VERSION, file)
        except (OSError, pa.ArrowException, KeyError, TypeError):
            record = {}
        if record.get("fingerprint") != identity or file == output:
            raise UserError(f"{file} does not come from this model and input; give a new or empty folder as OUTPUT.")
        counts[file] = Counter(record["counts"])
    return counts


@dataclass
class _EmbedPart:
    path: Path
    column: str
    identity: str

    @cached_property
    def model(self) -> Model:
        return load_model(self.path)

    def __call__(self, files: tuple[Path, Path]) -> Counter[str]:
        staged, target = files
        rows, model = read_shard(staged), self.model
        split = [model.tokenizer(text or "") for text in strings(pl.DataFrame(rows), self.column, staged)]
        blank = np.array([not tokens for tokens, _ in split], bool)
        vectors = model.encode_tokens([tokens for tokens, _ in split if tokens])
        offsets = np.concatenate(([0], np.cumsum(~blank))) * model.size
        embedding = pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), vectors.ravel(), mask=pa.array(blank))

        counts = Counter(rows=len(rows), blank=int(blank.sum()), cut=sum(cut for _, cut in split))
        record = json.dumps({"format_version": FORMAT_VERSION, "fingerprint": self.identity, "counts": counts})
        table = rows.append_column("embedding", embedding).replace_schema_metadata({"semcomp": record})
        # The draft is written outside the output, so a reader of that folder meets whole parts only.
        with published(staged.with_suffix(".parquet")) as draft:
            pq.write_table(table, draft, use_dictionary=rows.schema.names)
        target.parent.mkdir(exist_ok=True)
        staged.with_suffix(".parquet").replace(target)
        return counts
