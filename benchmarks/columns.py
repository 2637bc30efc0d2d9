"""`table/classify` on NLBSE'24's GitHub issues from their columns, beside the same joined by hand, and scikit-learn.

python benchmarks/columns.py          accuracy on test, and CPU seconds
python benchmarks/columns.py --dev    by cross-validation of the training rows, with no peer
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder
from sklearn.svm import LinearSVC

from semcomp_platform import run

Splits = dict[str, pd.DataFrame]

TEXTS = ["title", "body"]
READINGS: dict[str, dict[str, Any]] = {
    "joined by hand": {"text": "joined", "features": []},
    "title and body": {"text": TEXTS, "features": []},
    "with repo and created_at": {"text": TEXTS, "features": ["repo", "created_at"]},
}


def issues() -> Splits:
    folder = Path(os.environ["SEMCOMP_DATA"], "nlbse24-issues")
    read = {split: pd.read_csv(next(folder.glob(f"{split}.csv*"))).fillna("") for split in ("train", "test")}
    return {split: rows.assign(joined=rows["title"] + "\n\n" + rows["body"]) for split, rows in read.items()}


def ours(splits: Splits, reading: dict[str, Any], dev: bool) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        settings = {f"corpus.{key}": value for key, value in reading.items()}
        done = run("table/classify", f"{folder}/run", source=splits, settings=settings, no_test=dev, progress=False)
        if dev:
            return {"dev": done.metrics["dev"]["accuracy"]}
        every = done.metrics.get("scored_rows", {}).get("test", {}).get("all_rows", done.metrics["test"])
        return {"test": every["accuracy"], "without copies": done.metrics["test"]["accuracy"]}


def scikit_learn(splits: Splits, reading: dict[str, Any]) -> dict[str, float]:
    """TF-IDF of each text's words and characters, one-hot categories and 32 bins of time, under a linear SVM."""
    kinds: list[dict[str, Any]] = [{"ngram_range": (1, 2)}, {"analyzer": "char_wb", "ngram_range": (2, 5)}]
    texts = reading["text"] if isinstance(reading["text"], list) else [reading["text"]]
    parts: list[Any] = [(TfidfVectorizer(sublinear_tf=True, **kind), name) for name in texts for kind in kinds]
    if reading["features"]:
        parts += [(OneHotEncoder(), ["repo"]), (KBinsDiscretizer(32), ["time"])]
    train, test = (rows.assign(time=pd.to_datetime(rows["created_at"]).astype("int64")) for rows in splits.values())
    fitted = make_pipeline(make_column_transformer(*parts), LinearSVC()).fit(train, train["label"])
    return {"test": fitted.score(test, test["label"])}


def main() -> None:
    splits, dev = issues(), "--dev" in sys.argv
    for name, reading in READINGS.items():
        for model in ["table/classify"] if dev else ["table/classify", "scikit-learn"]:
            began = time.process_time()
            scores = ours(splits, reading, dev) if model == "table/classify" else scikit_learn(splits, reading)
            percent = {key: round(100 * score, 1) for key, score in scores.items()}
            seconds = round(time.process_time() - began)
            print(json.dumps({"columns": name, "model": model, **percent, "seconds": seconds}), flush=True)


if __name__ == "__main__":
    main()
