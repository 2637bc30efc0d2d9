"""`table/classify` on tables that are not held in memory. Prints a line of JSON for each run.

python benchmarks/large_tables.py sizes [--tokens 5 50]
python benchmarks/large_tables.py tweets [--contenders NAME...] [--dev]

`sizes` joins random tweets of one label into rows, sorts those by label, and times the command on so many million
tokens, from an empty cache. The rows share their tweets, so its accuracy only shows that it learned. `tweets` learns
from nine tenths of Sentiment140's 100,000 and scores the rest, or with `--dev` another tenth. It needs fasttext.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

import semcomp
from semcomp.io.files import read_lines
from semcomp_platform import run
from semcomp_platform.corpora.tables.splits.splitting import bucket

TWEETS_A_ROW = 12

Predict = Callable[[list[str]], Sequence[str]]


def tweets() -> pd.DataFrame:
    files = sorted(Path(os.environ["SEMCOMP_DATA"], "tweets/sentiment140-100k").iterdir())
    rows = [(line.strip(), file.name.partition(".")[0]) for file in files for line in read_lines(file) if line.strip()]
    return pd.DataFrame(rows, columns=["text", "label"])


def write_joined(file: Path, tokens: float) -> None:
    rows, tokenizer, random = tweets(), semcomp.load("starter-embed-2").tokenizer, np.random.default_rng(0)
    for label, texts in rows.groupby("label")["text"]:
        length = TWEETS_A_ROW * np.mean([len(tokenizer(text)[0]) for text in texts[::10]])
        drawn = random.choice(texts.to_numpy(object), (round(tokens / rows["label"].nunique() / length), TWEETS_A_ROW))
        joined = pd.DataFrame({"text": list(map(" ".join, drawn)), "label": label})
        joined.to_csv(file, mode="a", header=not file.exists(), index=False)


def _watch(driver: psutil.Process, folder: Path, peaks: dict[str, float]) -> None:
    """Linux keeps each process's highest resident size, which counts the pages of the files that it has mapped."""
    for process in [driver, *driver.children(recursive=True)]:
        with suppress(psutil.Error, OSError, IndexError):
            command = process.cmdline()[0]
            name = "training" if "RayTrainWorker" in command else "mapping" if "ray::" in command else "ray"
            name, status = "driver" if process == driver else name, Path(f"/proc/{process.pid}/status").read_text()
            peaks[name] = max(peaks.get(name, 0), int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e9)
    with suppress(OSError):
        peaks["disk"] = max(peaks.get("disk", 0), sum(file.stat().st_size for file in folder.glob("*/**/*")) / 1e9)


def timed(millions: float) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as name:
        write_joined(source := (folder := Path(name)) / "table.csv", millions * 1e6)
        command = [sys.executable, "-m", "semcomp_jobs", "run", "table/classify", "--set", "task.in_memory=false"]
        command += ["--source", str(source), "--out", str(folder / "run")]
        began, peaks = time.perf_counter(), dict[str, float]()
        driver = psutil.Popen(command, env=os.environ | {"SEMCOMP_CACHE": str(folder / "cache")}, stdout=sys.stderr)
        while driver.poll() is None:
            with suppress(psutil.Error):
                _watch(driver, folder, peaks)
            time.sleep(1)
        if driver.returncode:
            raise subprocess.CalledProcessError(driver.returncode, command)
        seconds, metrics = time.perf_counter() - began, json.loads((folder / "run/metrics.json").read_text())
    facts = {key: metrics["choices"].get(key) for key in ("labelled_rows", "tokens", "fine_tuning_rows")}
    found = {"seconds": round(seconds), "peak_gb": {key: round(value, 2) for key, value in peaks.items()}}
    return {"million_tokens": millions, **facts, **found, "accuracy": round(100 * metrics["test"]["accuracy"], 1)}


def table_classify(in_memory: bool, train: pd.DataFrame, out: Path) -> Predict:
    settings = {"task.in_memory": in_memory}
    model = run("table/classify", out / "run", source=train, settings=settings, no_test=True, progress=False).model
    model.coverage = None
    return lambda texts: [result["label"] for result in model.predict(texts)]


def fast_text(rate: float, train: pd.DataFrame, out: Path) -> Predict:
    """With bigrams and five epochs, as its paper has for sentiment."""
    import fasttext

    def line(text: str) -> str:
        return " ".join(re.findall(r"\w+|\S", text.lower()))

    rows = train.sample(frac=1, random_state=0)
    (lines := out / "train.txt").write_text("".join(f"__label__{label} {line(text)}\n" for text, label in rows.values))
    model = fasttext.train_supervised(str(lines), lr=rate, epoch=5, wordNgrams=2, dim=10, thread=1, verbose=0)
    return lambda texts: [found[0].removeprefix("__label__") for found in model.predict([*map(line, texts)])[0]]


CONTENDERS: dict[str, Callable[[pd.DataFrame, Path], Predict]] = {
    "large": partial(table_classify, False),
    "in-memory": partial(table_classify, True),
    **{f"fasttext-{rate}": partial(fast_text, rate) for rate in (0.05, 0.1, 0.25, 0.5)},
}


def contend(name: str, dev: bool) -> dict[str, object]:
    tenths = (rows := tweets())["text"].map(bucket) % 10
    train, scored = rows[tenths > int(dev)], rows[tenths == int(dev)]
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        predict = CONTENDERS[name](train, Path(folder))
        seconds, right = time.perf_counter() - began, np.array(predict(list(scored["text"]))) == scored["label"]
    return {"contender": name, "accuracy": round(100 * right.mean(), 2), "count": len(right), "seconds": round(seconds)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["sizes", "tweets"])
    parser.add_argument("--tokens", nargs="+", type=float, default=[5, 50])
    parser.add_argument("--contenders", nargs="+", default=list(CONTENDERS), choices=CONTENDERS)
    parser.add_argument("--dev", action="store_true")
    options = parser.parse_args()
    contests = (contend(name, options.dev) for name in options.contenders)
    for result in map(timed, options.tokens) if options.what == "sizes" else contests:
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
