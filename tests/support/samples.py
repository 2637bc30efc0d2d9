"""Small synthetic inputs, and every recipe at a tiny size."""

import csv
import os
from pathlib import Path

import pytest

from semcomp_platform import load_recipe
from semcomp_platform.registry import CORPORA
from semcomp_platform.train.plan import Planner
from support.books import write_books
from support.distillation import teaching_settings, write_sentences
from support.pairs import write_inference, write_pairs, write_sick
from support.relations import feature_settings, write_task8
from support.search import write_documents, write_query_pairs
from support.treebank import write_treebank
from support.tweets import write_nrc, write_semeval
from support.words import write_morphology, write_news, write_vectors

SHARED_DATA = Path(os.environ.get("SEMCOMP_DATA") or os.devnull).resolve()
needs_sst = pytest.mark.skipif(not (SHARED_DATA / "sst").is_dir(), reason="needs SST in $SEMCOMP_DATA/sst")


def _synthetic(sentences):
    corpus = CORPORA.build({"name": "synthetic", "sentences": sentences})
    return [(split, record | corpus.example(record)) for split, record in corpus.records(None)]


def write_trees(folder, sentences=120):
    """Synthetic trees in SST's layout."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = _synthetic(sentences)
    for name in ("train", "dev", "test"):
        (folder / f"{name}.txt").write_text("".join(row["tree"] + "\n" for split, row in rows if split == name))
    return folder


def write_table(path, sentences=120):
    with path.open("w", newline="") as stream:
        csv.writer(stream).writerows([("text", "label"), *((r["text"], r["label"]) for _, r in _synthetic(sentences))])
    return path


SOURCES = {
    "sst": lambda folder: write_trees(folder / "trees"),
    "sst-binary": lambda folder: write_trees(folder / "trees"),
    "synthetic": lambda folder: None,
    "table": lambda folder: write_table(folder / "table.csv"),
    "targets": lambda folder: write_table(folder / "table.csv"),
    "tweets": lambda folder: write_semeval(folder / "tweets"),
    "treebank": lambda folder: write_treebank(folder / "treebank"),
    "sentences": lambda folder: write_sentences(folder / "sentences.txt"),
    "broad-mixture": lambda folder: write_sentences(folder / "sentences.txt"),
    "snli": lambda folder: write_inference(folder / "snli"),
    "multinli": lambda folder: write_inference(folder / "multinli", "multinli"),
    "sick": lambda folder: write_sick(folder / "sick"),
    "semeval2010-task8": lambda folder: write_task8(folder / "task8"),
    "books": lambda folder: write_books(folder / "books"),
    "word-vectors": lambda folder: write_vectors(folder / "vectors.txt"),
    "ag-news": lambda folder: write_news(folder / "news"),
    "documents": lambda folder: write_documents(folder / "documents.csv"),
    "query-pairs": lambda folder: write_query_pairs(folder / "query-pairs.csv"),
    "text-pairs": lambda folder: write_pairs(folder / "pairs.csv"),
    "pairs": lambda folder: write_pairs(folder / "pairs.csv"),
    "pair-mixture": lambda folder: write_pairs(folder / "pairs.csv"),
    "graded-pairs": lambda folder: write_pairs(folder / "pairs.csv"),
}
"""For each corpus, what writes a sample of it. A new corpus needs a line here."""

_TINY = {"corpus.sentences": 120, "words.size": 12, "encoder.size": 10, "encoder.dropout": 0, "task.dropout": 0}
_TINY |= {
    "task.phrases": 1,
    "train.batch_size": 7,
    "encoder.matrices": 30,
    "encoder.nodes": 6,
    "encoder.operator_size": 12,
}
_TINY |= {"task.hidden": [16], "task.bits": 12, "words.frozen": "false"}
_TINY |= {"train.precision": "float32", "encoder.bound": 6, "encoder.keys": 4}
_TINY |= {"task.size": 12, "task.latent": 4, "task.word_dropout": 0}
_TINY |= {
    "words.typos": 0,
    "words.hidden": 6,
    "words.filters": [3, 4, 5],
    "words.pieces": 300,
    "words.character_size": 4,
}
_TINY |= {"encoder.length": 150, "encoder.features": 8, "corpus.without": "null"}


UNTAUGHT = ("task.answers.", "task.same.difference.")
"""The weights of a matcher that need contrasts to learn from, which its tiny recipes lack."""


def tiny_settings(recipe):
    """Those that make the recipe's parts tiny, and take the randomness out of a step."""
    own = recipe.settings()
    return [f"{key}={value}" for key, value in _TINY.items() if own.get(key, []) != []]


def tiny_recipe(name, folder, *settings):
    """The recipe at a tiny size, with no randomness in a step, on a sample written in `folder`."""
    shrunk = tiny_settings(full := load_recipe(name))
    if full.task["name"] == "linear-head":
        # The shipped model's sizes are its own.
        shrunk = ["task.fine_tune=false"]
    paths = {"source": SOURCES[full.corpus["name"]](folder)}
    if "ner" in full.task:
        shrunk += [*feature_settings(folder), "task.tags=false"]
    if full.task["name"].startswith("distill"):
        shrunk += teaching_settings(folder) + (["task.parser=null"] if "parser" in full.task else [])
    if full.task["name"] == "match":
        shrunk += ["start_from=null", "teacher=none", "train.freeze=[]", "task.parser=null", "task.high=5"]
        # Under shrinkage, the direct path learns from a teacher's pairs alone.
        shrunk += ["task.shrinkage=0"]
    if "auto" in full.encoder:
        paths["lexicon"] = write_nrc(folder / "lexicon.txt")
    if "manu" in full.encoder and full.corpus["name"] != "sst":
        paths["treebank"] = write_trees(folder / "treebank")
    if full.words["name"] == "morphemes":
        paths["morphology"] = write_morphology(folder / "morphology.tsv")
    return load_recipe(name, [*shrunk, *settings], vectors="none", **paths)


def learn_from_tallies(model, shards):
    """Count, or fit with no fine-tuning."""
    tallies = [model.task.tally(model.backbone, rows) for rows in shards]
    if "fitting" in model.abilities:
        model.task.fine_tune = None
        model.task.fit(tallies, [], 0)
    else:
        model.task.settle(tallies)


def tiny_model(cluster, name, folder, *settings):
    """The tiny recipe, its model before any step, and shards that it can read. One with no gradient has learned."""
    recipe = tiny_recipe(name, folder, *settings)
    planner = Planner(cluster, recipe, folder)
    model = planner.build(recipe)
    if model.abilities & {"counting", "fitting"}:
        learn_from_tallies(model, planner.shards.split("train").tables())
    model.save(folder / "start")
    return recipe, model, planner.shards_for(recipe, folder / "start")


def built(cluster, recipe):
    """The recipe's model before any step."""
    return Planner(cluster, recipe, Path()).build(recipe)
