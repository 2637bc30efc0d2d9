"""`table/classify`'s `predict` on Banking77's test texts, beside its own `encode`, an earlier release and fastText.

python benchmarks/predict.py MODEL [--before CHECKOUT] [--fasttext]

MODEL was trained on Banking77, which is in $SEMCOMP_DATA; with `--before`, by that checkout, so that both open it. Each
contender has one thread and a process of its own. They take turns in each round, and every figure, ratios too, is the
median of the rounds. It prints a line of JSON for each.
"""

import argparse
import csv
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

ROUNDS, ALONE = 7, 200
DATA = Path(os.environ["SEMCOMP_DATA"]) / "banking77"


def contender(name: str, folder: str) -> Callable[[list[str]], Any]:
    if name == "fasttext":
        import pandas as pd

        from classifier_contenders import fast_text

        with tempfile.TemporaryDirectory() as scratch:
            (out := Path(scratch, "model")).mkdir()
            return fast_text({"train": pd.read_csv(DATA / "train.csv").rename(columns={"category": "label"})}, out)[0]
    import semcomp

    return semcomp.load(folder, precision="int16").encode if name == "encode" else semcomp.load(folder).predict


def seconds(work: Callable[[list[str]], Any], texts: list[str]) -> float:
    began = time.perf_counter()
    work(texts)
    return time.perf_counter() - began


def contend(name: str, folder: str) -> None:
    """A round for each line of its input."""
    with (DATA / "test.csv").open(encoding="utf-8", newline="") as file:
        texts = [row["text"] for row in csv.DictReader(file)]
    work = contender(name, folder)
    for _ in sys.stdin:
        rate = len(texts) / seconds(work, texts)
        alone = statistics.median(seconds(work, [text]) for text in texts[:: len(texts) // ALONE])
        print(json.dumps({"texts_per_second": rate, "alone_ms": 1000 * alone}), flush=True)


def one_round(process: Any) -> dict[str, float]:
    print(file=process.stdin, flush=True)
    return dict(json.loads(process.stdout.readline()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--before", type=Path)
    parser.add_argument("--fasttext", action="store_true")
    parser.add_argument("--contend", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.contend:
        return contend(options.contend, options.model)
    settings: dict[str, dict[str, str]] = {"predict": {}, "encode": {}}
    if options.before:
        settings["before"] = {"PYTHONPATH": str(options.before / "encoders")}
    if options.fasttext:
        settings["fasttext"] = {}
    with ExitStack() as stack:
        processes = {}
        for name, extra in settings.items():
            command = [sys.executable, __file__, options.model, "--contend", name]
            env = os.environ | {"OMP_NUM_THREADS": "1"} | extra
            process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env, text=True)
            one_round(processes.setdefault(name, stack.enter_context(process)))  # To warm it up.
        rounds = [{name: one_round(process) for name, process in processes.items()} for _ in range(ROUNDS)]
    for name in settings:
        found = {key: statistics.median(one[name][key] for one in rounds) for key in rounds[0][name]}
        ratios = {key: statistics.median(one["predict"][key] / one[name][key] for one in rounds) for key in found}
        found |= {f"predict_over_its_{key}": ratio for key, ratio in ratios.items() if name != "predict"}
        print(json.dumps({"contender": name} | {key: round(value, 3) for key, value in found.items()}))


if __name__ == "__main__":
    main()
