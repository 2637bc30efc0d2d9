"""Dev figures of `distill/roles` with and without its parts, and with other encoders, each after the same few steps.

python results/roles.py WORDS_RUN PARSER [VARIANT...]

WORDS_RUN is a run of `distill/words`, which for "no prose" needs `corpus.prose=false` too. PARSER is the task's.
The Tree-LSTM gets the trees of `starter`'s parser, made for each batch so that the whole corpus need not be parsed.
"""

import json
import sys
import time
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from semcomp.training.batches import epoch_batches
from semcomp.training.step import Stepper
from semcomp_platform import load_recipe
from semcomp_platform.evaluations.evaluation import Vectors, texts_in
from semcomp_platform.registry import EVALUATIONS
from semcomp_platform.runtime.cluster import Cluster
from semcomp_platform.train.plan import Planner

STEPS = 300
FILE = Path(__file__).parent / "plots" / "roles.json"
SETS = {"stsb": "dev", "paws": "test", "sugarcrepe-pp": "test", "nevir": "test", "semantoneg": "test"}
"""The last four have one split, on which the recipe was chosen."""
VARIANTS = {
    "role-binding": [],
    "no contrasts from syntax": ["task.parser=null"],
    "no links": ["task.links=0"],
    "no prose": ["corpus.prose=false"],
    "no distill/words": ["start_from=null"],
    "gated-conv": ["encoder=gated-conv", "encoder.size=160", "encoder.dilations=[1,2,4]"],
    "tree-lstm": ["encoder=tree-lstm", "encoder.size=160", "parser=starter"],
}


def trained(cluster, settings, folder):
    recipe = load_recipe("distill/roles", settings)
    planner = Planner(cluster, recipe, folder)
    model = planner.build(recipe)
    split = planner.columns.before_setup(planner.shards, recipe.values()).split("train")
    stepper, began = Stepper(model.train(), recipe.train, STEPS), time.process_time()
    for number, rows in enumerate(islice(epoch_batches(split, recipe.train.batch_size, 0, 0), STEPS)):
        share = stepper.read(rows)
        if model.parser:
            own = share.batch.sentences
            share.batch.sentences = replace(own, forest=model.parser.parse([own[i] for i in range(len(own))]))
        stepper.take(share, number)
    return model.eval(), time.process_time() - began


def figures(model):
    for name, split in SETS.items():
        evaluation = EVALUATIONS.build(name, None, split)
        texts = sorted(set(texts_in(rows := evaluation.read())), key=len)
        metrics = evaluation.metrics(evaluation.judge(rows, Vectors(texts, model.encode(texts))))
        yield from ((f"{name} {metric}", round(metrics[metric], 4)) for metric in evaluation.headline)


if __name__ == "__main__":
    torch.set_num_threads(1)
    words, parser, *chosen = sys.argv[1:]
    for variant in chosen or VARIANTS:
        with Cluster() as cluster, TemporaryDirectory() as folder:
            settings = [f"start_from={words}", f"task.parser={parser}", *VARIANTS[variant]]
            model, seconds = trained(cluster, settings, Path(folder))
        row = dict(figures(model)) | {"weights": model.parameter_count, "seconds": round(seconds)}
        print(variant, row, flush=True)
        FILE.write_text(json.dumps((json.loads(FILE.read_text()) if FILE.exists() else {}) | {variant: row}, indent=1))
