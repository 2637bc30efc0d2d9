"""The labels that a model gave to its held-out rows, for a server to show beside its traffic."""

from itertools import islice
from typing import Any

from semcomp.inference.monitoring import KEY, PredictionCounts
from semcomp.io.shards import Split
from semcomp.model import Model
from semcomp.sentences import row_batches
from semcomp.tasks.task import Outcomes

_JUDGED_BATCHES = 10
"""Of dev's rows, so many are judged for whether they can be read."""


def held_out_counts(model: Model, dev: Split, outcomes: Outcomes) -> dict[str, Any]:
    """An entry of the model's `about`, or none. The model has its coverage, and the `outcomes` are those of `dev`."""
    counts = PredictionCounts.of_outcomes(outcomes, model.labels, model.config.task.get("threshold"))
    if not (counts.rows and {"labels", "pairs"} & model.abilities):
        return {}
    sample = list(islice(row_batches(next(dev.tables())), _JUDGED_BATCHES))
    counts.abstentions["unreadable"] = round(counts.rows * model.unreadable_rows(sample) / sum(map(len, sample)))
    return {KEY: counts.stored()}
