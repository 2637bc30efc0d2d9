"""Scoring a model on a split of a corpus."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from semcomp.config import ComponentSpec
from semcomp.errors import UserError, unknown
from semcomp.io.paths import AnyPath, Location, as_path
from semcomp.io.shards import SPLITS, read_shard
from semcomp.model import Model
from semcomp.serialization.config import read_config
from semcomp.serialization.loading import load_model
from semcomp.serialization.reference import ModelReference
from semcomp.tasks.task import Outcomes, joined
from semcomp_platform.corpora.prepare import prepare
from semcomp_platform.corpora.tables.labels import are_indices
from semcomp_platform.data.derived import ColumnStage, declared_columns
from semcomp_platform.recipes.resources import RecipeResources
from semcomp_platform.recipes.schema import NONE
from semcomp_platform.runtime.cluster import Cluster
from semcomp_platform.runtime.mapping import Pool, map_shards
from semcomp_platform.runtime.storage_checks import require_readable, shards_home
from semcomp_platform.scoring.result import Result, Subject
from semcomp_platform.scoring.scored_rows import ScoredRows, with_known_labels
from semcomp_platform.scoring.task_result import named, task_result
from semcomp_platform.scoring.trained_rows import is_own_source, is_users, trained_mask

log = logging.getLogger(__name__)


def corpus_result(
    cluster: Cluster,
    model: Location,
    corpus: ComponentSpec | str,
    source: Location | None = None,
    *,
    split: str | None = None,
    raw_text: bool = False,
    pool: Pool | None = None,
    rival: AnyPath | None = None,
    recorded: Mapping[str, Any] | None = None,
) -> Result:
    """The task's metrics on `split`. With `raw_text`, the corpus's own tokens and trees are set aside.

    Of a user's table, it is scored on the rows that neither it nor the `rival` learned from. The table is
    split as it was for the model, or for the one that `recorded` its data.
    """
    if split not in (None, "all", *SPLITS):
        raise unknown("split", str(split), ["all", *SPLITS])
    path = read_config(model)[0]
    require_readable(cluster, path / "config.json", "MODEL")
    loaded = load_model(path)
    if "parses" in loaded.abilities and raw_text:
        raise UserError("A parser is scored on the treebank's own tokens; leave --raw-text out.")
    # A run on a cluster keeps its shards beside its model.
    home = shards_home(cluster, path.parent if (path.parent / "shards").is_dir() else None)
    tokenizer, recorded = loaded.config.tokenizer, recorded or loaded.about.get("data")
    shards = prepare(cluster, corpus, source, tokenizer=tokenizer, home=home, recorded=recorded)
    if are_indices(loaded.config.labels, shards.manifest.get("class_names", ())):
        log.info("The model's labels are numbers, so it is scored on those and not on their names.")
        shards = prepare(cluster, corpus, source, tokenizer=tokenizer, home=home, by_index=True, recorded=recorded)
    trained_on, models = is_own_source(loaded.about, shards), [path, rival] if rival else [path]
    # A table with no splits of its own is scored whole, unless a model was trained on it.
    is_new = not any(is_own_source(read_config(one)[1]["about"], shards) for one in models)
    split = split or ("all" if "test" in shards.manifest["made_splits"] and is_new else "test")
    if not len(shards.split(split)):
        raise UserError(f"The corpus has no {split} rows (it has {shards.rows}); choose others with --split.")
    unused = {name: NONE for part in loaded.components for name in part.training_resources}
    resources, parts = RecipeResources(loaded.about | unused, shards), asdict(loaded.config)
    if misfit := loaded.task.misfit([*shards.columns, *(one.name for one in declared_columns(parts, resources))]):
        raise UserError(f"This model's task {misfit}.")
    log.info("Scoring every row." if split == "all" else f"Scoring the {split} rows.")
    name = shards.manifest["corpus"]["name"]
    if source and not trained_on:
        name += f":{as_path(source).name}"
    trained = np.any([trained_mask(shards, split, one) for one in models], axis=0) if is_users(shards) else None
    anew = raw_text or bool(loaded.parser and loaded.about.get("reparse"))
    shards = ColumnStage(cluster, home, resources).for_model(shards, path, split, reparse=anew)
    rows = ScoredRows.of(split, shards.split(split), loaded.config.labels, trained)
    name = named(name, split) + (".raw" if raw_text else "")
    subject = Subject.of(ModelReference(path, False))
    return task_result(name, subject, loaded, rows, outcomes_of(cluster, path, rows, pool))


def outcomes_of(cluster: Cluster, model: AnyPath, scored: ScoredRows, pool: Pool | None = None) -> Outcomes:
    """Every one of the `readable` rows scored once, by a pool of actors."""
    pool = pool or Pool()
    work = _Score(model, pool.device, scored.labels if scored.unknown else ())
    return joined(map_shards(cluster, work, scored.rows.files, "Scoring", pool, rows=len(scored)))


@dataclass
class _Score:
    path: AnyPath
    device: str
    labels: Sequence[str]

    @cached_property
    def model(self) -> Model:
        return load_model(self.path).to(self.device)

    def __call__(self, shard: AnyPath) -> Outcomes:
        return self.model.outcomes(with_known_labels(read_shard(shard), self.labels))
