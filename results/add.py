"""Trains and evaluates a model, keeps its figures in a small file beside this one, and writes the docs' tables anew.

python results/add.py RECIPE [--seeds 3] [--on SET] [--first-on SET]    does whatever runs/results lacks
python results/add.py RECIPE --preset NAME --source PATH --set K=V      the same, for a variant or other data
python results/add.py RECIPE --no-test                                  trains and prints dev; the line above goes on
python results/add.py RECIPE --untrained --on SET                       the model as it is before its first step
python results/add.py MODEL --on all                                    for starter, or a baseline

The file is named by the recipe and the preset. One that was made with other `--set`s is not overwritten, and the sets
that it has are scored again, so that a rerun loses no figure.
"""

import argparse
import json
import subprocess
import sys
import zlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from page import write_pages
from records import HERE, RUNS, file_of, write

from semcomp.serialization.config import read_config
from semcomp.serialization.loading import load_model
from semcomp_platform import Recipe, evaluate, load_recipe, run
from semcomp_platform.recipes.names import recipe_names
from semcomp_platform.registry import CORPORA, EVALUATIONS
from semcomp_platform.reports.figures import figures_of
from semcomp_platform.reports.gather import Group, gather
from semcomp_platform.runtime.cluster import Cluster
from semcomp_platform.scoring.bootstrap import over_seeds
from semcomp_platform.train.plan import Planner
from semcomp_platform.train.run_folder import RunFolder

KEPT = ["suite", "evaluation", "metric", "mean", "spread", "seeds", "low", "high"]
KEPT += ["count", "sentences", "trained_on", "subset", "data"]
DRAWS = 200


def commit() -> str:
    return subprocess.check_output(["git", "rev-parse", "--short", "HEAD"], cwd=HERE, text=True).strip()


def train(recipe: Recipe, folder: Path, test: bool) -> dict:
    """A run that has ended is only scored again."""
    return run(recipe, folder, resume=True, no_test=not test).metrics


def leave_untrained(recipe: Recipe, folder: Path) -> None:
    with Cluster() as cluster:
        job = Planner(cluster, recipe, folder).job(
            recipe, RunFolder(folder), False, {"workers": 1, "gpus_per_worker": 0}
        )
    model = load_model(job.start)
    model.about = job.about | {"title": f"{recipe.title} untrained"}
    model.save(folder / "model")


def measure(name: str, folder: Path, settings: list[str], sets: list[str], untrained: bool) -> None:
    """`done.json` says at which commit each step was taken."""
    note = folder / "done.json"
    done = json.loads(note.read_text()) if note.exists() else {}
    now = commit()
    if (trains := name in recipe_names()) and "trained" not in done:
        (leave_untrained if untrained else partial(train, test=True))(load_recipe(name, settings), folder)
        note.write_text(json.dumps(done := {"trained": now}))
    if missing := [one for one in sets if one not in done]:
        evaluate(folder if trains else name, missing, out=folder)
        note.write_text(json.dumps(done | dict.fromkeys(missing, now)))


def _keep_draws(group: Group, figures: pl.DataFrame, file: Path) -> None:
    """Each figure, in ten-thousandths, on the first resamples of items and seeds. Two models' are paired."""
    lines = []
    for evaluation, metric in figures.select("evaluation", "metric").rows():
        if all(metric in one.replicates for one in group.results(evaluation)):
            runs = [one.replicates[metric] for one in group.results(evaluation)]
            draws = over_seeds(runs, zlib.crc32(file.name.encode()))[:DRAWS]
            if np.isfinite(draws).all():
                lines.append(f' "{evaluation} {metric}": "{" ".join(str(round(10_000 * one)) for one in draws)}"')
    (HERE / "draws").mkdir(exist_ok=True)
    (HERE / "draws" / file.name).write_text("{\n" + ",\n".join(lines) + "\n}\n")


def record(name: str, folders: list[Path], preset: str | None = None, settings: Sequence[str] = ()) -> None:
    """A recipe's title leaves the preset `paper` out, and a result's name does not."""
    (group,) = gather(folders)
    title, seeds = group.runs[0].subject.title, [one.subject.seed for one in group.runs]
    title = title.replace(name, f"{name} paper", 1) if preset == "paper" else title
    about = read_config(group.runs[0].subject.path)[1]["about"] if seeds != [None] else {}
    data = about and {"corpus": about["data"]["corpus"]["name"], "fingerprint": about["data"]["fingerprint"]}
    commits = {one for folder in folders for one in json.loads((folder / "done.json").read_text()).values()}
    facts = {"format_version": 1, "model": title, "recipe": about.get("title", name), "seeds": seeds if about else []}
    facts |= {"settings": list(settings)} if settings else {}
    facts |= {"data": data and data | {"vectors": about["vectors"]}, "commits": sorted(commits), "columns": KEPT}
    figures = figures_of([group]).filter("headline")
    rows = figures.select(KEPT).with_columns(pl.col(pl.Float64).round(5)).rows()
    write(file_of(title), facts, "figures", rows)
    _keep_draws(group, figures, file_of(title))


def sets_of(file: Path, seed: int) -> list[str]:
    """The sets, other than the model's own, on which the file has that seed's figures."""
    if not file.exists():
        return []
    kept = json.loads(file.read_text())
    rows = [dict(zip(kept["columns"], row, strict=True)) for row in kept["figures"]]
    others = {*EVALUATIONS.built_in, *set(CORPORA.built_in) - {(kept["data"] or {}).get("corpus")}}
    return sorted({row["evaluation"] for row in rows if row["seeds"] > seed} & others)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("name")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--on", action="append", default=[], help="a set or suite for every seed")
    parser.add_argument("--first-on", action="append", default=[], help="one for seed 0 alone")
    parser.add_argument("--preset")
    parser.add_argument("--source")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--no-test", action="store_true")
    parser.add_argument("--untrained", action="store_true")
    parser.add_argument("--runs", type=Path, default=RUNS)
    options = parser.parse_args()

    stem = (
        options.name.replace("/", ".") + f".{options.preset}" * bool(options.preset) + ".untrained" * options.untrained
    )
    folders = [options.runs.resolve() / f"{stem}.{seed}" for seed in range(options.seeds)]
    settings = [f"{key}={value}" for key in ("preset", "source") if (value := getattr(options, key))] + options.set
    if options.no_test:
        print(json.dumps(train(load_recipe(options.name, settings), folders[0], False)["dev"]))
        return
    if (file := file_of(stem)).exists() and (kept := json.loads(file.read_text()).get("settings", [])) != options.set:
        sys.exit(f"{file} was made with the settings {kept}; make the new ones a preset, or delete that file.")
    before = [sets_of(file, seed) for seed in range(options.seeds)]
    for seed, folder in enumerate(folders):
        sets = list(dict.fromkeys(options.on + options.first_on * (seed == 0) + before[seed]))
        measure(options.name, folder, [*settings, f"train.seed={seed}"], sets, options.untrained)
        record(options.name, folders[: seed + 1], options.preset, options.set)
    write_pages()


if __name__ == "__main__":
    main()
