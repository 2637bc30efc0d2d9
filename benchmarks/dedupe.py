"""`dedupe`'s wrong merges beside semhash's, and its time. Prints a line of JSON for each result.

python benchmarks/dedupe.py merges [--dev] [--thresholds 0.7 0.9] [--static FOLDER]
python benchmarks/dedupe.py speed FOLDER [--rows 100000 1000000]

`merges` plants the pairs of planted_pairs.py among sentences of Wikipedia. A pair is merged if its texts end in one
group. semhash is scored at its default threshold, and at the highest that has `dedupe`'s recall. It gets MiniLM, and
the model2vec model `--static`. `speed` takes the texts of index.py, with a twentieth replaced by variants of others.
"""

import argparse
import json
import random
import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

import index
from commands import measured
from planted_pairs import CHANGES, PARAPHRASE, Pair, planted_pairs
from semcomp_platform import dedupe

BACKGROUND, MINILM = 2000, "sentence-transformers/all-MiniLM-L6-v2"
LOWEST, SEMHASH_DEFAULT = 0.8, 0.9
VARIANTS = (str, str.lower, lambda text: text.replace(" the ", " ", 1), lambda text: text.replace(" was ", " was not "))

Merged = np.ndarray
"""For each pair, whether its texts are in one group."""


def merged(pairs: Sequence[Pair], kept: Mapping[str, str]) -> Merged:
    return np.array([kept.get(pair.first, pair.first) == kept.get(pair.second, pair.second) for pair in pairs])


def shares(pairs: Sequence[Pair], found: Merged) -> dict[str, object]:
    kinds, sources = np.array([pair.kind for pair in pairs]), np.array([pair.source for pair in pairs])
    same = kinds == PARAPHRASE
    by_source = {name: round(100 * found[same & (sources == name)].mean(), 1) for name in sorted(set(sources[same]))}
    wrong = {kind: int(found[kinds == kind].sum()) for kind in CHANGES}
    return {"recall": round(100 * found[same].mean(), 1), "wrong": sum(wrong.values()), **wrong, "recalls": by_source}


def ratio(pairs: Sequence[Pair], ours: Merged, theirs: Merged) -> dict[str, object]:
    """Of wrong merges, with a 95% bootstrap interval over the changed pairs."""
    changed = np.flatnonzero([pair.kind != PARAPHRASE for pair in pairs])
    draws = np.random.default_rng(0).choice(changed, (2000, len(changed)))
    interval = np.percentile(ours[draws].sum(axis=1) / theirs[draws].sum(axis=1).clip(1), [2.5, 97.5])
    return {"ratio": round(ours[changed].sum() / max(theirs[changed].sum(), 1), 3), "interval": list(interval.round(3))}


def semhash_merges(pairs: Sequence[Pair], texts: list[str], model: object) -> dict[float, Merged]:
    """At each threshold, in steps that shrink towards 1."""
    from semhash import SemHash

    result, found = SemHash.from_records(texts, model=model).self_deduplicate(LOWEST), {}
    for threshold in sorted({SEMHASH_DEFAULT, *(1 - np.geomspace(1 - LOWEST, 0.001, 80)[1:]).round(4).tolist()}):
        result.rethreshold(threshold)
        found[threshold] = merged(pairs, {one.record: one.duplicate_of for one in result.filtered})
    return found


def merges(dev: bool, thresholds: Sequence[float | None], static: str) -> Iterator[dict[str, object]]:
    from model2vec import StaticModel
    from sentence_transformers import SentenceTransformer

    pairs, ours = planted_pairs(dev), {}
    texts = [*islice(index.sentences(), 0, 100 * BACKGROUND, 100), *(text for pair in pairs for text in pair[2:])]
    random.Random(0).shuffle(texts)
    same = np.array([pair.kind == PARAPHRASE for pair in pairs])
    yield {"rows": len(texts)} | {kind: sum(pair.kind == kind for pair in pairs) for kind in (PARAPHRASE, *CHANGES)}
    for threshold in thresholds:
        marks = dedupe(texts, threshold=threshold, progress=False)["duplicate_of"].to_pylist()
        ours[threshold] = merged(pairs, {text: texts[row - 1] for text, row in zip(texts, marks, strict=True) if row})
        yield {"tool": "dedupe", "threshold": threshold, **shares(pairs, ours[threshold])}
    for name, load in {static: StaticModel.from_pretrained, MINILM: SentenceTransformer}.items():
        theirs, tool = semhash_merges(pairs, texts, load(name)), {"tool": "semhash", "model": name}
        yield tool | {"threshold": SEMHASH_DEFAULT, **shares(pairs, theirs[SEMHASH_DEFAULT])}
        for found in ours.values():
            level = max(level for level, other in theirs.items() if other[same].sum() >= found[same].sum())
            yield tool | {"threshold": level, **shares(pairs, theirs[level]), **ratio(pairs, found, theirs[level])}


def write_texts(folder: Path, counts: Sequence[int]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if missing := [count for count in counts if not (folder / f"{count}.parquet").exists()]:
        distinct = index.texts(max(counts))[0]
    for count in missing:
        texts, chance = distinct[:count], random.Random(0)
        for place in chance.sample(range(count), count // 20):
            texts[place] = chance.choice(VARIANTS)(distinct[chance.randrange(count)])
        pl.DataFrame({"text": texts}).with_row_index("id").write_parquet(folder / f"{count}.parquet")


def speed(folder: Path, counts: Sequence[int]) -> Iterator[dict[str, object]]:
    write_texts(folder, counts)
    first = None
    for count in counts:
        result, costs = measured("dedupe", folder / f"{count}.parquet", out := folder / f"{time.time_ns()}.parquet")
        out.unlink()
        first = first or costs["seconds"]
        counted = {name: result[name] for name in ("rows", "duplicates", "exact", "pairs")}
        yield counted | costs | {"times_the_first": round(costs["seconds"] / first, 1)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["merges", "speed"])
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--dev", action="store_true")
    parser.add_argument("--thresholds", nargs="+", type=float, default=[None])
    parser.add_argument("--static", default="minishlab/potion-base-8M")
    parser.add_argument("--rows", nargs="+", type=int, default=[100_000, 1_000_000])
    given = parser.parse_args()
    is_speed = given.what == "speed"
    for line in speed(given.folder, given.rows) if is_speed else merges(given.dev, given.thresholds, given.static):
        print(json.dumps(line), flush=True)
