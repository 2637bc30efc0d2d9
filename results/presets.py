"""Trains briefly each preset that has no result of its own, and keeps its loss before and after in plots/presets.json.

python results/presets.py [RECIPE...]

It takes 24 steps at the preset's own sizes and rates, over the first 64 training rows in batches of 16. A model of
over 30 million weights gets a quarter of those. One that learns by counting counts the corpus, and has no loss
before. The relations' features are WordNet's alone. It fails if a loss does not fall, or is not finite.
"""

import json
import math
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import torch
from records import HERE, file_of

from semcomp.model import Model
from semcomp.training.step import Stepper
from semcomp_platform import load_recipe
from semcomp_platform.recipes.loader import read_recipe
from semcomp_platform.recipes.names import recipe_names
from semcomp_platform.runtime.cluster import Cluster
from semcomp_platform.train.plan import Planner

KEPT = HERE / "plots" / "presets.json"
STEPS, BATCHES, BATCH, LARGE = 24, 4, 16, 30_000_000
NEED_MORE = ("distill/", "search/", "table/", " contextual", "books/seq2seq pairs", "pmi-lexicon paper")
"""These take a teacher's pass, or a user's own pairs or hashtags."""


def untried(recipes: list[str]) -> Iterator[str]:
    for recipe in recipes:
        for name in (f"{recipe} {preset}" for preset in read_recipe(recipe).get("presets") or ()):
            if not file_of(name).exists() and not any(mark in name for mark in NEED_MORE):
                yield name


@torch.no_grad()
def loss_of(model: Model, rows: pa.Table) -> float:
    torch.manual_seed(0)
    total, items = model.eval().loss(model.task.read(rows))
    return round(float(total) / items, 4)


def tried(cluster: Cluster, name: str) -> dict[str, float]:
    recipe = load_recipe(name.split()[0], preset=name.split()[1])
    recipe = recipe.model_copy(update={"parser": "starter"} if recipe.parser == "auto" else {})
    recipe = recipe.changed({"task.tags": False, "task.ner": None}) if "-features" in name else recipe
    recipe = recipe.changed({"words.imitation": STEPS}) if recipe.words.get("imitation") else recipe
    with tempfile.TemporaryDirectory() as folder:
        planner = Planner(cluster, recipe, Path(folder))
        (model := planner.build(recipe)).save(folder)
        split = planner.shards_for(recipe, Path(folder)).split("train")
    shard = next(split.tables())
    if "counting" in model.abilities:
        model.task.settle([model.task.tally(model.backbone, rows) for rows in split.tables()])
        return dict([next(iter(model.task.metrics(model.outcomes(shard[: BATCHES * BATCH])).items()))])
    size = BATCH // 4 if model.parameter_count > LARGE else BATCH
    before, step = loss_of(model, rows := shard[: BATCHES * size]), Stepper(model.train(), recipe.train)
    for number in range(STEPS):
        step(rows.slice(number % BATCHES * size, size), number)
    return {"before": before, "after": loss_of(model, rows)}


def sound(result: dict[str, float]) -> bool:
    return all(map(math.isfinite, result.values())) and result.get("after", 0) < result.get("before", 1)


def main() -> None:
    kept = json.loads(KEPT.read_text()) if KEPT.exists() else {}
    with Cluster() as cluster:
        for name in untried(sys.argv[1:] or recipe_names()):
            if sys.argv[1:] or name not in kept:
                kept[name] = tried(cluster, name)
                print(name, kept[name], flush=True)
                lines = (f" {json.dumps(key)}: {json.dumps(kept[key])}" for key in sorted(kept))
                KEPT.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    if unsound := [name for name in kept if not sound(kept[name])]:
        sys.exit(f"These did not learn: {', '.join(unsound)}.")


if __name__ == "__main__":
    main()
