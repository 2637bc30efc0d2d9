"""An index of a million short passages. Prints a line of JSON for each result.

python benchmarks/index.py build FOLDER [--passages 1000000]
python benchmarks/index.py speed|recall FOLDER [--queries 200]

The passages are the distinct sentences of `wikipedia`, `books` and `tweets` in $SEMCOMP_DATA, and joins of two. Half of
the queries are sentences that were held out, and half are the last four words of one. `--dev` gives others.
"""

import argparse
import json
import os
import random
import re
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import psutil
import pyarrow as pa
import pyarrow.compute as pc

from commands import measured
from semcomp.features.terms import Weighted
from semcomp.io.files import read_lines
from semcomp.io.paths import sizes
from semcomp.search import Index
from semcomp.search.exact import best
from semcomp.search.ranking.ranker import Ranker
from semcomp.search.stored.layout import VECTOR
from semcomp.search.stored.manifest import published
from semcomp.search.stored.version import ROW_ID, Version

HELD_OUT, DEEP = 600, 1000
_SENTENCE_END = re.compile(r"(?<=[.?!])[\"'”’]*\s+(?=[\"'“‘]?[A-Z])")


def sentences() -> Iterator[str]:
    data = Path(os.environ["SEMCOMP_DATA"])
    for file in sorted(data.glob("wikipedia/*.jsonl.gz")):
        for line in read_lines(file):
            yield from _SENTENCE_END.split(" ".join(json.loads(line)["text"].split()))
    for file in sorted(data.glob("books/*.txt.gz")):
        text = "".join(read_lines(file, "latin-1" if "-8." in file.name else "utf-8", "", nul=True))
        yield from _SENTENCE_END.split(" ".join(text.split()))
    for file in sorted([*data.glob("tweets/sentiment140-100k/*"), *data.glob("tweets/*/*_text.txt*")]):
        yield from (" ".join(line.split()) for line in read_lines(file))


def texts(count: int) -> tuple[list[str], list[str]]:
    """Passages, and sentences that are in none of them. Too few sentences are made up with joins of two."""
    distinct = list(dict.fromkeys(one for one in sentences() if 20 <= len(one) <= 500))
    (chance := random.Random(0)).shuffle(distinct)
    held, kept = distinct[:HELD_OUT], distinct[HELD_OUT:][:count]
    return kept + [" ".join(chance.sample(kept, 2)) for _ in range(count - len(kept))], held


def build(folder: Path, count: int) -> Iterator[dict[str, object]]:
    passages, held = texts(count)
    folder.mkdir(parents=True)
    rows = pl.DataFrame({"text": passages}).with_row_index("id")
    rows.with_columns(half=pl.col("id") % 2, thousandth=pl.col("id") % 1000).write_parquet(folder / "passages.parquet")
    (folder / "held-out.json").write_text(json.dumps(held))
    result, costs = measured("index", folder / "passages.parquet", folder / "index")
    yield {"passages": result["passages"], **costs, "disk_gb": round(sum(sizes(folder / "index").values()) / 1e9, 2)}


def queries(folder: Path, count: int, dev: bool) -> dict[str, list[str]]:
    held = json.loads((folder / "held-out.json").read_text())[0 if dev else HELD_OUT // 2 :][:count]
    return {"sentences": held[::2], "four words": [" ".join(one.split()[-4:]) for one in held[1::2]]}


def milliseconds(search: Callable[[str], object], asked: list[str]) -> dict[str, float]:
    times = []
    for query in asked:
        began = time.perf_counter()
        search(query)
        times.append(1000 * (time.perf_counter() - began))
    return {"median_ms": round(float(np.median(times)), 1), "p95_ms": round(float(np.percentile(times, 95)), 1)}


def speed(folder: Path, asked: dict[str, list[str]]) -> Iterator[dict[str, object]]:
    """Each query is timed the first time that it is asked. The peer is LanceDB's scan of the same vectors."""
    files, began = sizes(folder / "index"), time.perf_counter()
    index = Index(folder / "index")
    opened = time.perf_counter()
    index.search("a first query")
    yield {"open_seconds": round(opened - began, 2), "first_query_seconds": round(time.perf_counter() - opened, 2)}
    for kind, some in asked.items():
        yield {"queries": kind, **milliseconds(index.search, some)}
    mixed = [query for some in asked.values() for query in some[:25]]
    for options in ({"bm25": False}, {"where": {"half": 1}}, {"where": {"thousandth": 7}}, {"top": 100}):
        yield options | milliseconds(partial(index.search, **options), mixed)

    def scan(query: str) -> object:
        return index.version.table.search(index.model.encode([query])[0]).bypass_vector_index().limit(10).to_arrow()

    yield {"peer": "a scan", **milliseconds(scan, mixed[:5])}
    yield {"resident_gb": round(psutil.Process().memory_info().rss / 1e9, 2), "wrote": sizes(folder / "index") != files}
    yield {"command": "search", **measured("search", folder / "index", mixed[0])[1]}


class Exhaustive(Version):
    """Compares the query with every vector, and gives the ranking `DEEP` candidates of each kind."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, published(folder))
        rows = self.table.search().select([VECTOR]).with_row_id(True).limit(None).to_arrow()
        self.row_ids, self.found = rows[ROW_ID].to_numpy(), dict[bytes, np.ndarray]()
        self.vectors = pc.list_flatten(rows[VECTOR]).to_numpy().reshape(len(rows), -1).astype(np.float32)

    def nearest(self, vector: np.ndarray, count: int, where: None, fields: Sequence[str]) -> pa.Table:
        if (key := vector.tobytes()) not in self.found:
            self.found[key] = self.row_ids[best(self.vectors @ vector, count)]
        return self.take(self.found[key].tolist(), fields)

    def candidates(self, vector: np.ndarray, terms: Weighted, _: int, where: None, fields: Sequence[str]) -> pa.Table:
        return super().candidates(vector, terms, DEEP, where, fields)


def recall(folder: Path, asked: dict[str, list[str]]) -> Iterator[dict[str, object]]:
    """The share of exact search's first ten that are among the index's."""
    index, version = Index(folder / "index"), Exhaustive(folder / "index")
    exact = Ranker(version, index.model, version.statistics())
    for kind, some in asked.items():
        for name, bm25 in {"vectors": False, "hybrid": True}.items():
            pairs = [(index.search(query, bm25=bm25), exact.search(query, 10, None, bm25)) for query in some]
            shared = [len(set.intersection(*({hit["row"] for hit in hits} for hits in pair))) for pair in pairs]
            yield {"queries": kind, "search": name, "recall_at_10": round(10 * float(np.mean(shared)), 1)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["build", "speed", "recall"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--passages", type=int, default=1_000_000)
    parser.add_argument("--queries", type=int, default=200)
    parser.add_argument("--dev", action="store_true")
    options = parser.parse_args()
    if options.what == "build":
        results = build(options.folder, options.passages)
    else:
        measure = speed if options.what == "speed" else recall
        results = measure(options.folder.resolve(), queries(options.folder, options.queries, options.dev))
    for result in results:
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
