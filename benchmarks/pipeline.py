"""How much of the engine's speed is left in `semcomp run` and in `encode`. docs/research/speed.md gives the method.

python benchmarks/pipeline.py [--json]
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import torch

import semcomp
from contenders.work import load_work
from semcomp.sentences import Sentences, row_batches
from semcomp_platform.corpora.prepare import prepare
from semcomp_platform.runtime.cluster import Cluster
from trees import Worker, sst_training_trees, start_workers

EPOCHS = 4


def run_rate(out: Path) -> float:
    """Trees a second in a run's steps, which leave out dev scores and checkpoints."""
    settings = [f"--set=train.{setting}" for setting in (f"epochs={EPOCHS}", "batch_size=32", "patience=null")]
    command = [sys.executable, "-m", "semcomp_jobs", "run", "sst/tree-lstm", "--no-test", "--json", "--out", str(out)]
    metrics = json.loads(subprocess.check_output([*command, *settings, "--ray"]))
    rows = json.loads((out / "run.json").read_text())["data"]["rows"]["train"]
    return EPOCHS * rows / metrics["training"]["step_seconds"]


def encode_rates(folder: Path) -> dict[str, float]:
    model = semcomp.load(folder)
    with Cluster() as cluster:
        rows = next(prepare(cluster, "sst").split("dev").tables())
    texts, ready = rows["text"].to_pylist(), [Sentences.from_rows(batch) for batch in row_batches(rows)]

    def rate(work: Callable[[], object]) -> float:
        began = time.perf_counter()
        with torch.inference_mode():
            work()
        return len(texts) / (time.perf_counter() - began)

    turns = [
        (rate(lambda: [model.backbone(batch).vectors.numpy() for batch in ready]), rate(lambda: model.encode(texts)))
        for _ in range(21)
    ]
    return dict(zip(("ready_trees", "raw_text"), map(statistics.median, zip(*turns[1:], strict=True)), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()

    threads, rates = torch.get_num_threads(), defaultdict(list)
    bare = start_workers(["step"], load_work(sst_training_trees(), 8544, "cpu"), threads)["step"]
    bare.submit(Worker.rate, "step", 32, 0).result()
    for _ in range(options.rounds):
        with tempfile.TemporaryDirectory() as folder:
            rates["whole_steps"].append(bare.submit(Worker.rate, "step", 32, 8).result())
            rates["run"].append(run_rate(Path(folder)))
            for name, rate in encode_rates(Path(folder)).items():
                rates[name].append(rate)
    result: dict[str, float] = {name: round(statistics.median(values)) for name, values in rates.items()}
    result["run_share"] = round(result["run"] / result["whole_steps"], 2)
    result["raw_text_share"] = round(result["raw_text"] / result["ready_trees"], 2)
    result["threads"] = threads
    print(json.dumps(result) if options.json else "\n".join(f"{name:<16}{result[name]:>8,}" for name in result))


if __name__ == "__main__":
    main()
