"""Adds a model's rows to docs/results.md, by way of a small file beside this one.

python results/add.py RECIPE [--seeds 3] [--evaluated 3]    trains and evaluates what runs/results lacks
python results/add.py MODEL                                 evaluates starter, or a yardstick
python results/add.py                                       only writes the docs again
"""

import argparse
import json
import re
import subprocess
from pathlib import Path

import polars as pl

from semcomp.folder_config import STARTER, read_config
from semcomp_jobs.recipes import load_recipe, recipe_names
from semcomp_platform.cluster import Cluster
from semcomp_platform.reports import tables
from semcomp_platform.reports.figures import figures_of, with_published
from semcomp_platform.reports.gather import gather
from semcomp_platform.run import run
from semcomp_platform.scoring.assess import assess

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "results.md"
GENERATED = re.compile(r"(?s)(?<=<!-- results/add.py writes from here -->\n).*(?=<!-- to here -->)")
KEPT = ["suite", "evaluation", "metric", "mean", "spread", "seeds", "low", "high"]
KEPT += ["count", "sentences", "trained_on", "subset", "data"]


def measure(name: str, folder: Path, seed: int, evaluated: bool) -> None:
    """`done.json` says at which commit each step was taken."""
    note = folder / "done.json"
    done = json.loads(note.read_text()) if note.exists() else {}
    commit = subprocess.check_output(["git", "rev-parse", "--short", "HEAD"], cwd=HERE, text=True).strip()
    with Cluster() as cluster:
        if (trains := name in recipe_names()) and "trained" not in done:
            run(cluster, load_recipe(name, [f"train.seed={seed}"]), folder, resume=True)
            note.write_text(json.dumps(done := {"trained": commit}))
        if evaluated and "evaluated" not in done:
            assess(cluster, folder if trains else name, ["all", *["sst"] * (name == STARTER)], out=folder)
            note.write_text(json.dumps(done | {"evaluated": commit}))


def record(name: str, folders: list[Path]) -> None:
    (group,) = gather(folders)
    title, seeds = group.runs[0].subject.title, [one.subject.seed for one in group.runs]
    about = read_config(group.runs[0].subject.path)[1]["about"] if seeds != [None] else {}
    data = about and {"corpus": about["data"]["corpus"]["name"], "fingerprint": about["data"]["fingerprint"]}
    commits = {commit for folder in folders for commit in json.loads((folder / "done.json").read_text()).values()}
    facts = {"format_version": 1, "model": title, "recipe": about.get("title", name), "seeds": seeds if about else []}
    facts |= {"data": data and data | {"vectors": about["vectors"]}, "commits": sorted(commits), "columns": KEPT}
    rows = figures_of([group]).filter("headline").select(KEPT).with_columns(pl.col(pl.Float64).round(5)).rows()
    lines = [f" {json.dumps(key)}: {json.dumps(value)}," for key, value in facts.items()]
    lines += [' "figures": [', ",\n".join(f"  {json.dumps(row)}" for row in rows), " ]"]
    (HERE / f"{title.replace('/', '.')}.json").write_text("\n".join(["{", *lines, "}\n"]))


def page() -> str:
    """docs/results.md, with its tables made anew."""
    records = [json.loads(file.read_text()) for file in HERE.glob("*.json")]
    records.sort(key=lambda one: (not one["seeds"], one["model"].split("/")))
    rows = [
        dict(zip(one["columns"], row, strict=True), model=one["model"], title=one["model"], headline=True)
        for one in records
        for row in one["figures"]
    ]
    text = tables.markdown(with_published(pl.from_dicts(rows, infer_schema_length=None)))
    return GENERATED.sub(lambda _: f"\n{text}\n", PAGE.read_text(encoding="utf-8"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("name", nargs="?")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--evaluated", type=int, default=3, help="how many of the seeds go through every suite")
    parser.add_argument("--runs", type=Path, default=HERE.parent / "runs" / "results")
    options = parser.parse_args()

    if name := options.name:
        seeds = range(options.seeds if name in recipe_names() else 1)
        folders = [options.runs / f"{name.replace('/', '.')}.{seed}" for seed in seeds]
        for seed, folder in enumerate(folders):
            measure(name, folder, seed, seed < options.evaluated)
            record(name, folders[: seed + 1])
    PAGE.write_text(page(), encoding="utf-8")


if __name__ == "__main__":
    main()
