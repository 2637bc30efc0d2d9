"""Scoring a model on a split of a corpus."""

import logging
from dataclasses import dataclass
from functools import cached_property

from semcomp.embedder import Found
from semcomp.errors import UserError, unknown
from semcomp.folder import load_model
from semcomp.folder_config import read_config
from semcomp.model import Model
from semcomp.registry import Part
from semcomp.sentences import SECOND
from semcomp.shards import SPLITS, Shards, Split, read_shard
from semcomp.storage import Location, Place, place
from semcomp.tasks.task import Outcomes, joined
from semcomp_platform.cluster import Cluster
from semcomp_platform.parsing import parse_shards
from semcomp_platform.parts import Pool, map_parts
from semcomp_platform.prepare import prepare
from semcomp_platform.scoring.result import Result, Subject
from semcomp_platform.scoring.task_result import named, task_result
from semcomp_platform.sharing import require_readable, shards_home
from semcomp_platform.teaching import taught

log = logging.getLogger(__name__)


def corpus_result(
    cluster: Cluster,
    model: Location,
    corpus: Part | str,
    source: Location | None = None,
    *,
    split: str | None = None,
    raw_text: bool = False,
    pool: Pool | None = None,
) -> Result:
    """The task's metrics on `split`. With `raw_text`, the corpus's own tokens and trees are set aside."""
    if split not in (None, "all", *SPLITS):
        raise unknown("split", str(split), ["all", *SPLITS])
    path = read_config(model)[0]
    require_readable(cluster, path / "config.json", "MODEL")
    loaded = load_model(path)
    if loaded.task.parses and raw_text:
        raise UserError("A parser is scored on the treebank's own tokens; leave --raw-text out.")
    # A run on a cluster keeps its shards beside its model.
    home = shards_home(cluster, path.parent) if (path.parent / "shards").is_dir() else None
    shards = prepare(cluster, corpus, source, tokenizer=loaded.blueprint.tokenizer, home=home)
    split = split or _default_split(loaded, shards)
    if not len(shards.split(split)):
        raise UserError(f"The corpus has no {split} rows (it has {shards.rows}); choose others with --split.")
    if missing := [name for name in loaded.task.columns if name not in shards.columns]:
        raise UserError(f"This model is scored on {missing[0]!r}, which the corpus lacks; choose another with --on.")
    if loaded.task.gives_labels and f"{SECOND}tokens" in shards.columns:
        raise UserError("This model labels single texts, and the corpus has pairs; try --on labelled-pairs.")
    log.info("Scoring every row." if split == "all" else f"Scoring the {split} rows.")
    name = shards.manifest["corpus"]["name"]
    if source and not _trained_on(loaded, shards):
        name += f":{place(source).name}"
    anew = raw_text or bool(loaded.parser and loaded.about.get("reparse"))
    if anew or (loaded.parser and not shards.parsed):
        shards = parse_shards(cluster, shards, path, split, home, keep=not anew)
    if loaded.task.distills:
        shards = taught(cluster, shards, loaded.about["teacher"])
    rows, name = shards.split(split), named(name, split) + ".raw" * raw_text
    return task_result(name, Subject.of(Found(path, False)), loaded, rows, outcomes_of(cluster, path, rows, pool))


def outcomes_of(cluster: Cluster, model: Place, split: Split, pool: Pool | None = None) -> Outcomes:
    """Every row scored once, by a pool of actors."""
    work = _Score(model, "cuda" if pool and pool.gpus else "cpu")
    return joined(map_parts(cluster, work, split.files, "Scoring", pool or Pool()))


def _trained_on(model: Model, shards: Shards) -> bool:
    return model.about.get("data", {}).get("source_digest") == shards.manifest["source_digest"]


def _default_split(model: Model, shards: Shards) -> str:
    """Test, except that a table with no splits of its own is scored whole unless the model was trained on it."""
    return "all" if "test" in shards.manifest["made_splits"] and not _trained_on(model, shards) else "test"


@dataclass
class _Score:
    path: Place
    device: str

    @cached_property
    def model(self) -> Model:
        return load_model(self.path).to(self.device)

    def __call__(self, shard: Place) -> Outcomes:
        return self.model.outcomes(read_shard(shard))
