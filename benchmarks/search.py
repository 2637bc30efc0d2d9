"""Search beside BM25 and MiniLM, in score and in time. Prints a line of JSON for each set.

python benchmarks/search.py [scifact nfcorpus medquad scaling] [--split dev] [--seeds 3] [--bfloat16] [--no-minilm]
python benchmarks/search.py --indexes FOLDER [cisi cosqa acord dbpedia-part scifact xquad/de ...] [--bfloat16]

The sets are in $SEMCOMP_DATA. With `--indexes`, each has an index as `semcomp index` builds it by default, and one with
MiniLM as its model. They are kept in FOLDER, and any that are there are used again. The last line has the means.

Otherwise the recipes are measured. Training is a whole `semcomp run` from an empty cache. Scoring is a whole
`semcomp evaluate`, most of which is the embedding of the documents. `scaling` trains on a tenth of SciFact's documents
and on all of them, with every epoch.
`--seeds` trains again with further seeds, and gives their mean and standard deviation too.
`--bfloat16` runs MiniLM in that type, which is quicker on a processor that has it.
"""

import argparse
import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import semcomp_platform
from semcomp_platform.recipes.schema import TEACHER

MEDQUAD = ["--set=corpus.query=question", "--set=corpus.document=answer", "--set=corpus.group=file"]
FIELDS = ["cisi", "cosqa", "acord", "dbpedia-part"]
WIDTHS = (64, 128, 256)


def timed(folder: Path, *arguments: object) -> tuple[dict[str, Any], float]:
    command = [sys.executable, "-m", "semcomp_jobs", *map(str, arguments), "--json"]
    env, began = os.environ | {"SEMCOMP_CACHE": str(folder / "cache")}, time.perf_counter()
    output = subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE).stdout
    return json.loads(output), round(time.perf_counter() - began, 1)


def narrowed(run: Path, width: int) -> Path:
    """A bag's first numbers are those of its words."""
    from dataclasses import replace

    import semcomp
    from semcomp.model import Model

    model = semcomp.load(run)
    words, config = model.backbone.words, replace(model.config, words=model.config.words | {"size": width})
    narrow = type(words)(words.config.model_copy(update={"size": width}), list(words.rows))
    narrow.take(list(words.rows), words.table.weight.detach()[:, :width].clone())
    Model(config, narrow, None).save(out := run.with_name(f"width-{width}"))
    return out


def in_bfloat16(folder: Path) -> Path:
    import torch
    from sentence_transformers import SentenceTransformer

    SentenceTransformer(TEACHER, device="cpu").to(torch.bfloat16).save(str(out := folder / "minilm"))
    return out


def compared(folder: Path, name: str, split: str, seeds: int, bfloat16: bool, minilm: bool) -> dict[str, Any]:
    data, run = Path(os.environ["SEMCOMP_DATA"]), folder / "run"
    if name == "medquad":
        source = ["--source", data / "medquad/qa.jsonl.gz", *MEDQUAD]
        recipe, on = ["search/pairs", *source, "--no-test"], ["--on=retrieval", *source]
    else:
        recipe, on = ["search/adapt", "--source", data / name], [f"--on={name}"]
    _, seconds = timed(folder, "run", *recipe, "--out", run)
    megabytes = round(sum(file.stat().st_size for file in (run / "model").iterdir()) / 1e6, 1)
    found: dict[str, Any] = {"training_seconds": seconds, "megabytes": megabytes}
    models = {"trained": run} | {f"width {width}": narrowed(run, width) for width in WIDTHS}
    peers = {"starter-embed-2": "starter-embed-2"}
    if minilm:
        peers["minilm"] = in_bfloat16(folder) if bfloat16 else TEACHER
    trained = []
    for title, model in (models | peers).items():
        scores, seconds = timed(folder, "evaluate", model, *on, "--split", split)
        trained += [scores] * (model == run)
        figures = {key: round(100 * scores[key], 1) for key in scores["intervals"] if key.endswith("ndcg_at_10")}
        interval = [round(100 * end, 1) for end in scores["intervals"]["ndcg_at_10"]]
        found[title] = figures | {"interval": interval, "count": scores["count"], "scoring_seconds": seconds}
    for seed in range(1, seeds):
        timed(folder, "run", *recipe, f"--set=train.seed={seed}", "--out", again := folder / f"seed-{seed}")
        trained.append(timed(folder, "evaluate", again, *on, "--split", split)[0])
    if seeds > 1:
        each = {key: [100 * one[key] for one in trained] for key in found["trained"] if key.endswith("ndcg_at_10")}
        found["over seeds"] = {key: [round(fmean(own), 1), round(stdev(own), 1)] for key, own in each.items()}
    return found


def scaling(folder: Path) -> dict[str, Any]:
    with gzip.open(Path(os.environ["SEMCOMP_DATA"], "scifact/corpus.jsonl.gz"), "rt") as stream:
        lines = list(stream)
    found: dict[str, Any] = {}
    for name, own in (("tenth", lines[::10]), ("all", lines)):
        (table := folder / f"{name}.jsonl").write_text("".join(own))
        options = ["--source", table, "--out", folder / name, "--set=train.patience=null"]
        metrics, seconds = timed(folder, "run", "search/adapt", *options)
        found[name] = {"documents": len(own), "seconds": seconds, "step_seconds": metrics["training"]["step_seconds"]}
    return found | {"ratio": round(found["all"]["seconds"] / found["tenth"]["seconds"], 1)}


def indexed(folder: Path, name: str, split: str, bfloat16: bool, minilm: bool) -> dict[str, float]:
    """nDCG@10 of BM25, of each model alone, and of a search of its index."""
    source, found = Path(os.environ["SEMCOMP_DATA"], name), {}
    for kind in ["adapted", "minilm"] if minilm else ["adapted"]:
        if not (index := folder / f"{name.replace('/', '-')}-{kind}").exists():
            model = None if kind == "adapted" else in_bfloat16(folder) if bfloat16 else TEACHER
            semcomp_platform.index(source, index, model=model, progress=False)
        scores = semcomp_platform.evaluate(index, "retrieval", source=source, split=split, progress=False)
        found.setdefault("bm25", scores["bm25_ndcg_at_10"])
        found |= {kind: scores["ndcg_at_10"], f"{kind} index": scores["fused_ndcg_at_10"]}
    return {title: round(100 * score, 2) for title, score in found.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*")
    parser.add_argument("--indexes", type=Path)
    parser.add_argument("--split", default="test")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--bfloat16", action="store_true")
    parser.add_argument("--no-minilm", action="store_true")
    options = parser.parse_args()
    minilm = not options.no_minilm
    if options.indexes:
        rows = []
        for name in options.sets or FIELDS:
            rows.append(indexed(options.indexes, name, options.split, options.bfloat16, minilm))
            print(json.dumps({name: rows[-1]}), flush=True)
        print(json.dumps({"mean": {title: round(fmean(row[title] for row in rows), 2) for title in rows[0]}}))
        return
    for name in options.sets or ["scifact", "nfcorpus", "medquad", "scaling"]:
        with tempfile.TemporaryDirectory() as folder:
            if name == "scaling":
                found = scaling(Path(folder))
            else:
                found = compared(Path(folder), name, options.split, options.seeds, options.bfloat16, minilm)
        print(json.dumps({name: found}), flush=True)


if __name__ == "__main__":
    main()
