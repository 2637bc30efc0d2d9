"""Which way a metric points, and the one that checkpoints and trials are chosen by."""

import logging
import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import cache
from typing import Literal

import numpy as np

from semcomp.errors import unknown

Metrics = dict[str, float]
Outcomes = dict[str, np.ndarray]
"""Named arrays with an entry for each row scored. Workers' outcomes are joined before any metric is computed."""
Direction = Literal["max", "min"]

_LOWER = re.compile(r"(.*_)?(loss|mse|rmse|mae|mape|error|error_rate|perplexity|nll|cross_entropy|wer|cer)")
_HIGHER = re.compile(r"(.*_)?(accuracy|f1|precision|recall|auc|pearson|spearman|cosine|r2|mrr|bleu)")

log = logging.getLogger(__name__)


def figures(metrics: Mapping[str, object]) -> list[str]:
    """The names that are scores, and not counts of what was scored."""
    return [name for name in metrics if not name.endswith("count")]


@cache
def _assumed(metric: str) -> Direction:
    log.warning(f"The task's directions do not say which way {metric} points, so higher is taken for better.")
    return "max"


def direction(directions: Mapping[str, Direction], metric: str) -> Direction:
    return known_direction(directions, metric) or _assumed(metric)


def known_direction(directions: Mapping[str, Direction | None], metric: str) -> Direction | None:
    """By a task's `directions`, or else by the field's usual names, alone or after a prefix as in `root_accuracy`."""
    for pattern in (metric, *directions):
        if pattern in directions and fnmatchcase(metric, pattern):
            if directions[pattern] not in ("max", "min", None):
                raise unknown("direction", str(directions[pattern]), ("max", "min"))
            return directions[pattern]
    if _LOWER.fullmatch(metric):
        return "min"
    return "max" if _HIGHER.fullmatch(metric) else None


def selection_metric(directions: Mapping[str, Direction], metrics: Metrics, name: str | None) -> tuple[str, float]:
    """The metric that choices go by, by default the first, and its value with the sign that makes higher better."""
    if (name := name or next(iter(metrics))) not in metrics:
        raise unknown("train.metric", name, metrics)
    return name, -metrics[name] if direction(directions, name) == "min" else metrics[name]
