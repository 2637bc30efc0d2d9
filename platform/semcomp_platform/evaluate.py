"""Scoring a model on a split of a corpus."""

import logging
from dataclasses import dataclass
from functools import cached_property

from semcomp.errors import UserError, unknown
from semcomp.folder import load_model
from semcomp.folder_config import read_config
from semcomp.model import Model
from semcomp.registry import Part
from semcomp.shards import SPLITS, Shards, Split, read_shard
from semcomp.storage import Location, Place
from semcomp.tasks.task import Metrics, Outcomes, joined
from semcomp_platform.cluster import Cluster
from semcomp_platform.parsing import parse_shards
from semcomp_platform.parts import Pool, map_parts
from semcomp_platform.prepare import prepare
from semcomp_platform.sharing import require_readable, shards_home

log = logging.getLogger(__name__)


def evaluate(
    cluster: Cluster,
    model: Location,
    corpus: Part | str,
    source: Location | None = None,
    *,
    split: str | None = None,
    raw_text: bool = False,
) -> Metrics:
    """The task's metrics on `split`. With `raw_text`, the corpus's own tokens and trees are set aside."""
    if split not in (None, "all", *SPLITS):
        raise unknown("split", str(split), ["all", *SPLITS])
    path = read_config(model)[0]
    require_readable(cluster, path / "config.json", "MODEL")
    loaded = load_model(path)
    # A run on a cluster keeps its shards beside its model.
    home = shards_home(cluster, path.parent) if (path.parent / "shards").is_dir() else None
    shards = prepare(cluster, corpus, source, tokenizer=loaded.blueprint.tokenizer, home=home)
    split = split or _default_split(loaded, shards)
    if not len(shards.split(split)):
        raise UserError(f"The corpus has no {split} rows (it has {shards.rows}); choose others with --split.")
    if missing := [name for name in loaded.task.columns if name not in shards.columns]:
        raise UserError(f"This model is scored on {missing[0]!r}, which the corpus lacks; choose another with --on.")
    log.info("Scoring every row." if split == "all" else f"Scoring the {split} rows.")
    if raw_text or (loaded.parser and (loaded.about.get("reparse") or "left" not in shards.columns)):
        shards = parse_shards(cluster, shards, path, split, home)
    return loaded.task.metrics(outcomes_of(cluster, path, shards.split(split)))


def outcomes_of(cluster: Cluster, model: Place, split: Split) -> Outcomes:
    """Every row scored once, by a pool of actors."""
    return joined(map_parts(cluster, _Score(model), split.files, "Scoring", Pool()))


def _default_split(model: Model, shards: Shards) -> str:
    """Test, except that a table with no splits of its own is scored whole unless the model was trained on it."""
    trained_on = model.about.get("data", {}).get("source_digest") == shards.manifest["source_digest"]
    return "all" if "test" in shards.manifest["made_splits"] and not trained_on else "test"


@dataclass
class _Score:
    path: Place

    @cached_property
    def model(self) -> Model:
        return load_model(self.path)

    def __call__(self, shard: Place) -> Outcomes:
        return self.model.outcomes(read_shard(shard))
