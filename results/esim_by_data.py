"""Trains `snli/esim` on a quarter and a half of the training premises, and plots docs/research/esim-by-data.png.

python results/esim_by_data.py [SHARE...]

The point for all of them is that of `results/add.py snli/esim`. A smaller share trains for as many steps at most.
"""

import json
import shutil
import sys
from pathlib import Path

from add import train
from matplotlib.figure import Figure
from records import HERE

from semcomp.io.files import read_lines
from semcomp_platform import load_recipe
from semcomp_platform.corpora.prepare import prepare
from semcomp_platform.corpora.public.nli import SNLI
from semcomp_platform.corpora.tables.splits.splitting import bucket
from semcomp_platform.registry import CORPORA
from semcomp_platform.runtime.cluster import Cluster

POINTS = HERE / "plots" / "esim-by-data.json"
PUBLISHED = 88.0


def write_share(share: float, folder: Path) -> Path:
    """Each share holds the smaller ones."""
    folder.mkdir(parents=True, exist_ok=True)
    corpus = CORPORA.build("snli")
    for file in corpus.files(corpus.locate(None)):
        if "train" in file.name:
            lines = (line for line in read_lines(file) if bucket(json.loads(line)["sentence1"]) % 100 < 100 * share)
            (folder / "train.jsonl").write_text("".join(lines), encoding="utf-8")
        else:
            shutil.copyfile(file, folder / file.name)
    return folder


def measure(cluster: Cluster, share: float) -> dict[str, float]:
    folder = HERE.parent / "runs" / "results" / f"esim-by-data.{share}"
    epochs = round(load_recipe("snli/esim").train.epochs / share)
    recipe = load_recipe("snli/esim", [f"train.epochs={epochs}"], source=write_share(share, folder / "data"))
    accuracy = train(recipe, folder / "run", True)["test"]["accuracy"]
    return {"pairs": prepare(cluster, "snli", recipe.source).rows["train"], "accuracy": round(accuracy, 5)}


def plot(points: list[dict[str, float]]) -> None:
    pairs, scores = [one["pairs"] for one in points], [100 * one["accuracy"] for one in points]
    axes = Figure((6.4, 3.8), layout="constrained").add_subplot(xscale="log", ylabel="SNLI test accuracy, per cent")
    axes.plot(pairs, scores, "o-", color="#0072b2", label="snli/esim, at its default size, on a subset")
    axes.plot(SNLI.whole[0], PUBLISHED, "s", color="#d55e00", label="Published, at the paper's size, on all of SNLI")
    for x, y in [*zip(pairs, scores, strict=True), (SNLI.whole[0], PUBLISHED)]:
        axes.annotate(f"{y:.1f}", (x, y), (0, 7), textcoords="offset points", ha="center")
    axes.set_xticks(ticks := [*pairs, SNLI.whole[0]], [f"{tick:,}" for tick in ticks])
    axes.set(xlabel="Training pairs", ylim=(min(scores) - 3, PUBLISHED + 3))
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right")
    axes.figure.savefig(HERE.parent / "docs/research" / "esim-by-data.png", dpi=110, metadata={"Software": None})


def main() -> None:
    with Cluster() as cluster:
        found = {share: measure(cluster, float(share)) for share in sys.argv[1:] or ["0.25", "0.5"]}
        whole = {"pairs": prepare(cluster, "snli").rows["train"]}
    POINTS.write_text(json.dumps(points := json.loads(POINTS.read_text()) | found, indent=1) + "\n")
    if (record := HERE / "snli.esim.json").exists():
        whole["accuracy"] = next(
            row[3] for row in json.loads(record.read_text())["figures"] if row[1:3] == ["snli", "accuracy"]
        )
        plot(sorted([*points.values(), whole], key=lambda one: one["pairs"]))


if __name__ == "__main__":
    main()
