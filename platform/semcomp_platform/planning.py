"""Everything before a run's first step: the shards, the untrained model and the run's record."""

import logging
from typing import Any

from semcomp.embedder import Found
from semcomp.errors import UserError
from semcomp.files import digest
from semcomp.folder import load_model
from semcomp.folder_config import read_config
from semcomp.model import Model
from semcomp.registry import TASKS, WORDS
from semcomp.shards import Shards
from semcomp.storage import Place
from semcomp_platform.assembly import Assembler
from semcomp_platform.cluster import Cluster
from semcomp_platform.corpora import CORPORA
from semcomp_platform.job import Job
from semcomp_platform.morphology import morphology_files
from semcomp_platform.parsing import parse_shards
from semcomp_platform.places import cache_folder, find_vectors
from semcomp_platform.prepare import prepare
from semcomp_platform.recipe import Recipe
from semcomp_platform.run_folder import RunFolder
from semcomp_platform.sharing import shards_home
from semcomp_platform.teaching import taught

log = logging.getLogger(__name__)


class Planner:
    """Prepares a recipe's data once, for any number of runs that share its corpus, tokenizer, vectors and parser."""

    def __init__(self, cluster: Cluster, recipe: Recipe, out: Place) -> None:
        self.cluster, self.home = cluster, shards_home(cluster, out)
        self.vectors = vectors = (
            find_vectors(recipe.vectors) if WORDS.find(recipe.words["name"]).takes_vectors else None
        )
        source = recipe.source or (vectors if CORPORA.find(recipe.corpus["name"]).is_vectors else None)
        self.shards = shards = prepare(cluster, recipe.corpus, source, tokenizer=recipe.tokenizer, home=self.home)
        if empty := [name for name in ("train", "dev") if not shards.rows.get(name)]:
            raise UserError(f"The corpus leaves no {empty[0]} rows to use (it has {shards.rows}); give it more rows.")
        self.inputs: dict[str, Any] = {"data": _data(shards)}
        self.inputs["vectors"] = vectors and {"file": vectors.name, "fingerprint": digest([vectors])}
        if WORDS.find(recipe.words["name"]).segments:
            files = morphology_files(recipe.morphology)
            self.inputs["morphology"] = {"files": [file.name for file in files], "fingerprint": digest(files)}
        if TASKS.find(recipe.task["name"]).distills:
            self.shards = taught(cluster, shards, recipe.teacher)
        self.assemble = Assembler(self.shards, vectors)

    def pinned(self, recipe: Recipe) -> Recipe:
        """The recipe with the vectors that `auto` found. A copy in the cache keeps the name that fetches it."""
        if self.vectors and self.vectors.is_relative_to(cache_folder()):
            return recipe
        return recipe.model_copy(update={"vectors": str(self.vectors or "none")})

    def shards_for(self, recipe: Recipe, model: Place) -> Shards:
        if read_config(model)[1]["model"]["parser"] and (recipe.reparse or not self.shards.parsed):
            return parse_shards(self.cluster, self.shards, model, home=self.home, keep=not recipe.reparse)
        return self.shards

    def job(self, recipe: Recipe, folder: RunFolder, test: bool, team: dict[str, int]) -> Job:
        folder.check_same(recipe := self.pinned(recipe), self.inputs)
        model: Model | None
        if not folder.trained:
            model = self.assemble(recipe)
        else:
            # A finished run keeps no untrained model; the trained one serves to load the checkpoint into.
            model = None if (folder.start / "config.json").is_file() else load_model(folder.model)
        folder.begin(recipe, self.inputs | team)
        if model is not None:
            model.save(folder.start)
        shards = self.shards_for(recipe, folder.start)

        scored = {name: shards.split(name) for name in ["dev", *["test"] * test] if shards.rows.get(name)}
        if test and "test" not in scored:
            log.info("The corpus has no test rows, so only dev is scored.")
        about = {
            "title": recipe.title,
            "description": recipe.description,
            "data": self.inputs["data"],
            "vectors": self.vectors and self.vectors.name,
            "reparse": recipe.reparse,
            "start_from": recipe.start_from and Found(read_config(recipe.start_from)[0], False).digest()[:20],
            "training": recipe.train.model_dump(mode="json"),
        }
        if known := self.assemble.sources(recipe).credits(recipe.encoder):
            about["known"] = known
        if TASKS.find(recipe.task["name"]).distills:
            about["teacher"] = recipe.teacher
        if "morphology" in self.inputs:
            about["morphology"] = self.inputs["morphology"]
        return Job(folder.start, folder.path, recipe.train, shards.split("train"), scored, about)


def _data(shards: Shards) -> dict[str, Any]:
    facts = {key: shards.manifest[key] for key in ("corpus", "credit", "fingerprint", "source_digest")}
    dropped = {name: split["dropped"] for name, split in shards.manifest["splits"].items()}
    return facts | {"rows": shards.rows, "dropped": dropped, "subset": shards.manifest.get("subset")}
