"""The default recipes, with no download, on text that is not English. Prints a line of JSON for each set.

python benchmarks/any_script.py classify|search [SET...]

The sets are folders of $SEMCOMP_DATA. `classify` learns from train and dev, and gives the accuracy on test beside two
kinds of TF-IDF under scikit-learn's SVM, with the 95% margin of its difference from each. `search` gives the nDCG@10 of
`search/adapt` alone, which has seen the documents and no query.
"""

import argparse
import json
import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from classifier_contenders import table_classify, tf_idf
from semcomp_platform import evaluate, run

DATA = Path(os.environ["SEMCOMP_DATA"])


def classify(folder: Path, out: Path) -> dict[str, Any]:
    splits = {name: pd.read_csv(folder / f"{name}.csv.gz").dropna() for name in ("train", "dev", "test")}
    test, rows = splits.pop("test"), pd.concat(splits.values())
    characters = make_pipeline(TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 4), sublinear_tf=True), LinearSVC())
    models = {
        "table/classify": table_classify(splits, out)[0],
        "tf_idf": tf_idf(splits, out)[0],
        "characters": characters.fit(rows["text"], rows["label"]).predict,
    }
    right = {name: 100.0 * (test["label"] == label(list(test["text"]))) for name, label in models.items()}
    found: dict[str, Any] = {name: round(one.mean(), 1) for name, one in right.items()}
    ours = right.pop("table/classify")
    margins = {name: round(1.96 * (ours - one).std() / np.sqrt(len(test)), 1) for name, one in right.items()}
    return found | {"margins": margins}


def search(folder: Path, out: Path) -> dict[str, Any]:
    run("search/adapt", out / "run", source=folder, progress=False)
    return {"ndcg_at_10": round(100 * evaluate(out / "run", "retrieval", source=folder)["ndcg_at_10"], 1)}


MEASURES = {"classify": (classify, ["sib200/*_*", "wisesight-th"]), "search": (search, ["xquad/??"])}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=MEASURES)
    parser.add_argument("sets", nargs="*")
    given = parser.parse_args()
    measure, usual = MEASURES[given.measure]
    for folder in (one for pattern in given.sets or usual for one in sorted(DATA.glob(pattern))):
        with tempfile.TemporaryDirectory() as out:
            print(json.dumps({"set": str(folder.relative_to(DATA))} | measure(folder, Path(out))), flush=True)
