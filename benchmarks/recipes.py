"""Each recipe's parameters, and its rows a second on one thread beside the Tree-LSTM's on SST. Prints JSON.

python benchmarks/recipes.py [RECIPE...]

`train` is whole steps at the recipe's batch size; for a model that counts, it is counting the corpus. `predict` is from
raw text, with any parsing. The models are untrained and take turns, and a figure is the median of three rounds after
one to warm up.
"""

import gc
import json
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import torch
from threadpoolctl import threadpool_limits

from semcomp.training.step import Stepper
from semcomp_platform import load_recipe
from semcomp_platform.recipes.names import recipe_names
from semcomp_platform.runtime.cluster import Cluster
from semcomp_platform.train.plan import Planner

PEER = "sst/tree-lstm"
CORPORA = ("sst/", "snli/", "multinli/", "sick/", "tweets/", "ag-news/")
ROWS = 512

Timed = tuple[int, Callable[[], object]]


def work(cluster: Cluster, name: str) -> tuple[int, dict[str, Timed]]:
    """The parameters; and for each kind of work, its rows and what does it."""
    recipe = load_recipe(name)
    recipe = recipe.model_copy(update={"parser": "starter"} if recipe.parser == "auto" else {})
    # A composer is frozen only once it has imitated some vectors.
    imitates = bool(recipe.words.get("imitation"))
    recipe = recipe.changed({"words.imitation": 1}) if imitates else recipe
    recipe = recipe.model_copy(update={"vectors": "auto" if imitates else "none"})
    with tempfile.TemporaryDirectory() as folder:
        planner = Planner(cluster, recipe, Path(folder))
        (model := planner.build(recipe)).save(folder)
        shards = planner.shards_for(recipe, Path(folder))
    split, size = shards.split("train"), recipe.train.batch_size
    rows = next(split.tables())[:ROWS]
    texts = rows["text"].to_pylist()
    if "pairs" in model.abilities:
        texts = list(zip(texts, rows["second_text"].to_pylist(), strict=True))

    def count() -> None:
        model.task.settle([model.task.tally(model.backbone, shard) for shard in split.tables()])

    def take_steps() -> None:
        model.train()
        for start in range(0, ROWS, size):
            step(rows[start : start + size], start)

    if "counting" in model.abilities:
        count()
    else:
        step = Stepper(model, recipe.train)
    train = (len(split), count) if "counting" in model.abilities else (ROWS, take_steps)
    return model.parameter_count, {"train": train, "predict": (ROWS, lambda: model.eval().predict(texts))}


def rate(rows: int, do: Callable[[], object]) -> float:
    # Otherwise a full collection over all the models falls on the same recipe in each round.
    gc.collect()
    gc.freeze()
    began = time.perf_counter()
    do()
    return rows / (time.perf_counter() - began)


def main() -> None:
    names = sys.argv[1:] or [name for name in recipe_names() if name.startswith(CORPORA) and name != "sst/starter"]
    with Cluster() as cluster:
        works = {name: work(cluster, name) for name in dict.fromkeys([PEER, *names])}
    torch.set_num_threads(1)
    with threadpool_limits(1):
        rounds = [{(n, kind): rate(*own) for n in works for kind, own in works[n][1].items()} for _ in range(4)]
    results: dict[str, dict[str, float]] = {name: {"parameters": works[name][0]} for name in works}
    for name, kind in rounds[0]:
        own, peer = (median(one[key, kind] for one in rounds[1:]) for key in (name, PEER))
        results[name] |= {kind: round(own), f"{kind}_ratio": round(own / peer, 3)}
    print("{\n" + ",\n".join(f" {json.dumps(name)}: {json.dumps(own)}" for name, own in results.items()) + "\n}")


if __name__ == "__main__":
    main()
