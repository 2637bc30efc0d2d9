"""Everything before a run's first step: the shards, the untrained model and the run's record."""

import logging
from typing import Any

from semcomp.errors import UserError
from semcomp.io.cache import cache_folder
from semcomp.io.files import digest
from semcomp.io.hub import on_hub
from semcomp.io.paths import AnyPath
from semcomp.io.shards import Shards, Split
from semcomp.model import Model
from semcomp.registry import TASKS, WORDS
from semcomp.serialization.config import read_config
from semcomp.serialization.loading import load_model
from semcomp.serialization.reference import find_model
from semcomp.tasks.active import ActiveLearner
from semcomp_platform.corpora.prepare import prepare
from semcomp_platform.data.derived import ColumnStage
from semcomp_platform.data.sources.directory import find_vectors
from semcomp_platform.data.sources.hub_datasets import pinned_dataset
from semcomp_platform.data.splits import starts_with_split
from semcomp_platform.recipes.effects import corpus_to_read
from semcomp_platform.recipes.loader import is_built_in
from semcomp_platform.recipes.resources import FINGERPRINTED, MODELS, RecipeResources
from semcomp_platform.recipes.schema import Recipe
from semcomp_platform.registry import CORPORA
from semcomp_platform.runtime.cluster import Cluster
from semcomp_platform.runtime.storage_checks import shards_home
from semcomp_platform.scoring.scored_rows import ScoredRows, part_of
from semcomp_platform.scoring.trained_rows import TrainedRows
from semcomp_platform.train.build import ModelBuilder
from semcomp_platform.train.checks import check_components, check_inputs
from semcomp_platform.train.job import TrainJob
from semcomp_platform.train.resuming import recorded_data
from semcomp_platform.train.run_folder import RunFolder

log = logging.getLogger(__name__)


class Planner:
    """Prepares a recipe's data once, for any number of runs that share its corpus, tokenizer, vectors and parser."""

    def __init__(self, cluster: Cluster, recipe: Recipe, out: AnyPath, like: AnyPath | None = None) -> None:
        """A table is split as it was for the run `like`, if that had the same one."""
        check_components(recipe)
        home = shards_home(cluster, out)
        takes_vectors = WORDS.find(recipe.words["name"]).takes_vectors
        self.vectors = vectors = find_vectors(recipe.vectors) if takes_vectors else None
        self.resources = RecipeResources(values := recipe.values())
        if not RunFolder(out).checkpointed:
            check_inputs(recipe, vectors, self.resources)
        before = recorded_data(out)
        self.dataset = _dataset(recipe.source, before.get("dataset"))
        source = self.dataset or recipe.source or (vectors if CORPORA.find(recipe.corpus["name"]).is_vectors else None)
        corpus = corpus_to_read(recipe)
        recorded = before or (recorded_data(like) if like else {})
        shards = prepare(cluster, corpus, source, tokenizer=recipe.tokenizer, home=home, recorded=recorded)
        if _began_by_index(before, shards):
            shards = prepare(
                cluster, corpus, source, tokenizer=recipe.tokenizer, home=home, by_index=True, recorded=before
            )
        self.shards = shards
        self._require("train")
        if not issubclass(TASKS.find(recipe.task["name"]), ActiveLearner):
            self._require("dev")
        self.inputs: dict[str, Any] = {"data": _data(shards, self.dataset)}
        self.inputs["vectors"] = vectors and {"file": vectors.name, "fingerprint": digest([vectors])}
        self.resources.shards = shards
        records = self.resources.record(values)
        self.inputs |= {name: record for name, record in records.items() if name in FINGERPRINTED}
        self.models = {name: records[name] for name in MODELS if name in records}
        for name, model in self.models.items():
            self.inputs[name] = {"model": model, "fingerprint": self.resources[name].digest()}
        self.columns = ColumnStage(cluster, home, self.resources)
        self.build = ModelBuilder(shards, vectors, self.columns)
        self.trained_rows = TrainedRows(shards, recipe.start_from)

    def _require(self, split: str) -> None:
        if not (rows := self.shards.rows).get(split):
            raise UserError(f"The corpus leaves no {split} rows to use (it has {rows}); give it more rows.")

    def pinned(self, recipe: Recipe) -> Recipe:
        """The recipe with the vectors that `auto` found. A copy in the cache keeps the name that fetches it.

        A dataset or a model on the Hub gains its commit.
        """
        recipe = recipe.model_copy(update={"source": self.dataset or recipe.source, **self.models})
        if self.vectors and self.vectors.is_relative_to(cache_folder()):
            return recipe
        return recipe.model_copy(update={"vectors": str(self.vectors or "none")})

    def shards_for(self, recipe: Recipe, model: AnyPath) -> Shards:
        reparse = recipe.reparse and bool(read_config(model)[1]["model"]["parser"])
        return self.columns.for_model(self.shards, model, reparse=reparse)

    def _misdescribed(self, recipe: Recipe) -> bool:
        """A built-in recipe's description names the public corpus."""
        return "other_source" in self.inputs["data"] and is_built_in(recipe.description)

    def scored(self, shards: Shards, split: str, model: AnyPath) -> ScoredRows:
        labels = read_config(model)[1]["model"]["labels"]
        return ScoredRows.of(split, shards.split(split), labels, self.trained_rows.masks.get(split))

    def job(
        self, recipe: Recipe, folder: RunFolder, test: bool, scale: dict[str, int], tested_later: bool = True
    ) -> TrainJob:
        """Unless the model may be `tested_later`, test rows that the corpus cut from train are there to learn from."""
        if tested_later:
            self._require("dev")
        folder.check_same(recipe := self.pinned(recipe), self.inputs)
        if folder.record.exists():
            log.info(f"The run in {folder.path} goes on from step {folder.step:,}.")
        model: Model | None
        if not (trained := folder.trained):
            self.trained_rows.require_fresh(test)
        if not folder.checkpointed:
            model = self.build(recipe)
        else:
            # A finished run keeps no untrained model; the trained one serves to load the checkpoint into.
            model = None if (folder.start / "config.json").is_file() else load_model(folder.model)
        folder.begin(recipe, self.inputs | scale)
        if model is not None:
            model.save(folder.start)
        shards = self.shards_for(recipe, folder.start)

        if test and not shards.rows.get("test") and shards.rows.get("dev"):
            log.info("The corpus has no test rows, so only dev is scored.")
        about = {
            "title": recipe.title,
            "description": "" if self._misdescribed(recipe) else recipe.description,
            "data": self.inputs["data"],
            "vectors": self.vectors and self.vectors.name,
            "reparse": recipe.reparse,
            "start_from": recipe.start_from and find_model(recipe.start_from).digest()[:20],
            "training": recipe.train.model_dump(mode="json"),
        }
        about |= self.resources.record(recipe.values()) | self.build.privacy(recipe)
        none, held = Split([], []), shards.split("test")
        spare = held if not test and not tested_later and "test" in shards.manifest["made_splits"] else none
        if held and not (test or spare or tested_later):
            log.info("The test rows are neither scored nor learned from.")
        try:
            dev = self.scored(shards, "dev", folder.start)
            tested = self.scored(shards, "test", folder.start) if test else ScoredRows.of("test", none, [], None)
            chosen = part_of(dev.rows, dev.for_choices, folder.start / "dev") if dev else none
            copies = part_of(dev.rows, ~(dev.counted | dev.lacking), folder.start / "copies")
            if spare:
                spare = part_of(spare, ~self.scored(shards, "test", folder.start).lacking, folder.start / "spare")
            splits = shards.split("train"), chosen, copies + spare, dev, tested
            job = TrainJob(folder.start, folder.path, recipe.train, *splits, about)
            if not trained:
                job.learner.check()
        except UserError:
            if not trained:
                folder.undo_begin()
            raise
        self.trained_rows.save(folder.path, spare if job.task.learns_by == "fitting" else none)
        return job


def _dataset(source: str | None, recorded: str | None) -> str | None:
    """A source on the Hub, at its commit. A run that is resumed keeps its own, unless a revision is given."""
    if not on_hub(source):
        return None
    return recorded if recorded and recorded.partition("@")[0] == source else pinned_dataset(source)


def _began_by_index(before: dict[str, Any], shards: Shards) -> bool:
    """Whether a run that is resumed has the numbers of this source's labels, and not their names."""
    same_source = before.get("source_digest") == shards.manifest["source_digest"]
    return bool(before and same_source and shards.manifest.get("class_names") and not before["class_names"])


def _data(shards: Shards, dataset: str | None) -> dict[str, Any]:
    facts = {key: shards.manifest[key] for key in ("corpus", "credit", "fingerprint", "source_digest")}
    # Whether each file that has a split lies under a name that starts with it.
    named = [name for name, split in shards.manifest.get("tables", {}).items() if split]
    facts["plain_splits"] = all(starts_with_split(name.partition("/")[0]) for name in named)
    facts |= {"class_names": shards.manifest.get("class_names", [])}
    facts["table_version"] = shards.manifest.get("table_version", 0)
    facts["corpus"] = facts["corpus"] | shards.manifest.get("settled", {})
    if dataset:
        facts |= {"dataset": dataset, "credit": f"The dataset `{dataset}` on the Hugging Face Hub."}
    dropped = {name: split["dropped"] for name, split in shards.manifest["splits"].items()}
    return facts | {"rows": shards.rows, "dropped": dropped, "subset": shards.manifest["subset"]}
