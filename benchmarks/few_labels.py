"""`table/classify` with few labels or none, beside the TF-IDF baseline of the same run. Prints lines of JSON.

python benchmarks/few_labels.py {splits,names,choosing,thresholds} [--dev] [--preset quick] [--draws 0 1 2 3 4]

splits      Banking77's and HWU64's published splits of 5 and 10 rows a class
names       No label: the labels' names alone, and with the training rows unlabelled
choosing    770 labels of Banking77 that `quick` chose in `--rounds`, from no label and no name, against 770 at random
thresholds  GoEmotions, with the thresholds that were chosen and with 0.5

The sets are in $SEMCOMP_DATA. Scores are on test. With `--dev` no test row is read: splits are drawn from the training
rows, and 2,000 others are scored.
"""

import argparse
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.metrics import f1_score

from labelled_sets import DATA, Splits, ag_news, banking77, few
from semcomp_platform import Run, run

Line = dict[str, Any]
BUDGET = 770


def hwu64() -> Splits:
    return {split: pd.read_csv(DATA / f"hwu64/{split}.csv.gz") for split in ("train", "test")}


PUBLISHED = {
    "banking77": (banking77, "banking77-oos/banking77-train_{}.csv.gz"),
    "hwu64": (hwu64, "hwu64/train_{}.csv.gz"),
}


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder = options, folder

    def classify(self, source: Any, settings: Line | None = None, preset: str | None = None) -> Run:
        out, preset = Path(tempfile.mkdtemp(dir=self.folder), "run"), preset or self.options.preset
        no_test = "test" not in source
        return run(
            "table/classify", out, source=source, settings=settings, preset=preset, no_test=no_test, progress=False
        )

    def held_out(self, splits: Splits) -> Splits:
        if not self.options.dev:
            return splits
        scored = splits["train"].sample(2000, random_state=0)
        return {"train": splits["train"].drop(scored.index), "test": scored}

    @staticmethod
    def scores(trained: Run, metric: str = "accuracy") -> Line:
        found = {"semcomp": trained.metrics} | trained.metrics["baselines"]
        return {name: round(100 * of["test"][metric], 1) for name, of in found.items()}

    def splits(self) -> Iterator[Line]:
        for name, (load, file) in PUBLISHED.items():
            whole = self.held_out(load())
            for each in (5, 10):
                train = few(whole["train"], each, 0)[0] if self.options.dev else pd.read_csv(DATA / file.format(each))
                trained = self.classify({"train": train, "test": whole["test"]})
                every = trained.metrics.get("scored_rows", {}).get("test", {}).get("all_rows", trained.metrics["test"])
                yield {
                    "set": name,
                    "each": each,
                    **self.scores(trained),
                    "with_copies": round(100 * every["accuracy"], 1),
                }

    def names(self) -> Iterator[Line]:
        for name, load in {"ag-news": ag_news, "banking77": banking77, "hwu64": hwu64}.items():
            whole = self.held_out(load())
            settings = {"corpus.classes": sorted(set(whole["train"]["label"])), "task.to_label": 0}
            for rows in ({}, {"unlabelled": whole["train"][["text"]]}):
                trained = self.classify(rows | {"test": whole["test"]}, settings)
                error = round(trained.metrics["test"]["calibration_error"], 2)
                yield {"set": name, "unlabelled": bool(rows), **self.scores(trained), "calibration_error": error}

    def choosing(self) -> Iterator[Line]:
        """Each draw has its own four fifths of the training rows to choose from."""
        whole, rounds = self.held_out(banking77()), self.options.rounds
        for draw in self.options.draws:
            pool, chosen = whole["train"].sample(frac=0.8, random_state=draw).reset_index(drop=True), list[int]()
            for done in range(1, rounds + 1):
                rows = pool.assign(label=pool["label"].where(pool.index.isin(chosen)))
                trained = self.classify(rows, {"task.to_label": BUDGET * done // rounds - len(chosen)}, "quick")
                chosen += list(pd.read_csv(trained.folder / "to-label.csv")["row"] - 1)
            sets = {"chosen": pool.loc[chosen], "random": pool.sample(BUDGET, random_state=draw)}
            runs = {how: self.classify({"train": rows, "test": whole["test"]}) for how, rows in sets.items()}
            yield {"draw": draw} | {how: self.scores(trained) for how, trained in runs.items()}

    def thresholds(self) -> Iterator[Line]:
        names = ["train", "dev"] if self.options.dev else ["train", "dev", "test"]
        source = {split: pd.read_csv(DATA / f"goemotions/{split}.csv.gz") for split in names}
        source = self.held_out(source) | {"dev": source["dev"]}
        trained = self.classify(source, {"corpus.label": "labels"})
        for metric in ("macro_f1", "micro_f1", "exact_accuracy"):
            yield {"metric": metric, **self.scores(trained, metric)}
        gold = source["test"]["labels"].str.get_dummies().reindex(columns=trained.model.labels, fill_value=0)
        chances = pd.DataFrame(one["probabilities"] for one in trained.model.predict(source["test"]["text"]))
        at_half = {mean: f1_score(gold, chances >= 0.5, average=mean, zero_division=0) for mean in ("macro", "micro")}
        yield {"threshold": 0.5} | {f"{mean}_f1": round(100 * f1, 1) for mean, f1 in at_half.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=["splits", "names", "choosing", "thresholds"])
    parser.add_argument("--dev", action="store_true")
    parser.add_argument("--preset")
    parser.add_argument("--draws", type=int, nargs="+", default=range(5))
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for line in getattr(Bench(options, Path(folder)), options.part)():
            print(json.dumps(line), flush=True)


if __name__ == "__main__":
    main()
