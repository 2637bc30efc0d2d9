"""`table/classify` beside what a user would take instead. Prints a line of JSON for each set and contender.

python benchmarks/classifiers.py [SET...] [--contenders NAME...] [--each 10] [--draws 5] [--peers PYTHON]

The sets are in $SEMCOMP_DATA. Each contender runs in a process of its own from an empty cache, learns from all the rows
that are not test, and is scored on test. Its seconds are from the frames to a saved model, its imports included.
`--each` keeps so many labels of each class. Each of the `--draws` has a seed, for those rows and for semcomp's
training. `--peers` is a Python that has setfit and fasttext.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from classifier_contenders import CONTENDERS, OURS, PEERS


def contend(name: str, folder: Path, seed: int) -> None:
    splits = {file.stem: pd.read_parquet(file) for file in folder.glob("*.parquet")}
    test, out, began = splits.pop("test"), folder / name, time.perf_counter()
    out.mkdir()
    predict, saved = OURS[name](splits, out, seed=seed) if name in OURS else CONTENDERS[name](splits, out)
    seconds = time.perf_counter() - began
    predict(list(test["text"][:32]))
    began = time.perf_counter()
    right = np.array(predict(list(test["text"]))) == test["label"].to_numpy()
    speed, size = len(test) / (time.perf_counter() - began), sum(file.stat().st_size for file in saved.rglob("*"))
    found = {"accuracy": 100 * right.mean(), "seconds": seconds, "megabytes": size / 1e6, "texts_per_second": speed}
    (folder / "result.json").write_text(json.dumps(found | {"count": len(test)}))


def measured(name: str, splits: dict[str, pd.DataFrame], seed: int, python: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        for split, rows in splits.items():
            rows.to_parquet(Path(folder, f"{split}.parquet"), index=False)
        env = os.environ | {"SEMCOMP_CACHE": str(Path(folder, "cache"))}
        subprocess.run([python, __file__, "--contend", name, folder, str(seed)], env=env, check=True, stdout=sys.stderr)
        result: dict[str, float] = json.loads(Path(folder, "result.json").read_text())
    return result


def summary(draws: list[dict[str, float]]) -> dict[str, Any]:
    mean = {key: float(np.mean([draw[key] for draw in draws])) for key in draws[0]}
    mean["interval"] = 1.96 * (mean["accuracy"] * (100 - mean["accuracy"]) / mean["count"]) ** 0.5
    each = {}
    if len(scores := [draw["accuracy"] for draw in draws]) > 1:
        mean["deviation"], each = float(np.std(scores, ddof=1)), {"draws": [round(score, 1) for score in scores]}
    return {key: round(value, 1) for key, value in mean.items()} | each


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*")
    parser.add_argument("--contenders", nargs="+", default=["table-classify", "tf-idf", "frozen"], choices=CONTENDERS)
    parser.add_argument("--each", type=int)
    parser.add_argument("--draws", type=int, default=1)
    parser.add_argument("--peers", default=sys.executable)
    parser.add_argument("--contend", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.contend:
        contend(options.contend[0], Path(options.contend[1]), int(options.contend[2]))
        return
    from labelled_sets import SETS, few

    for title in options.sets or SETS:
        draws = [whole := SETS[title]()] * options.draws
        if options.each:
            drawn = (few(whole["train"], options.each, seed) for seed in range(options.draws))
            draws = [{"train": own, "unlabelled": rest[["text"]], "test": whole["test"]} for own, rest in drawn]
        for name in options.contenders:
            python = options.peers if name in PEERS else sys.executable
            found = summary([measured(name, splits, seed, python) for seed, splits in enumerate(draws)])
            print(json.dumps({"set": title, "each": options.each, "contender": name, **found}), flush=True)


if __name__ == "__main__":
    main()
