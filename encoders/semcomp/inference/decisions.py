"""Thresholding a prediction's probabilities: several labels, or abstention."""

from numbers import Real
from typing import Any

from semcomp.errors import UserError

Prediction = dict[str, Any]


def check_threshold(threshold: object) -> None:
    if threshold is not None and (
        isinstance(threshold, bool) or not isinstance(threshold, Real) or not 0 <= float(threshold) <= 1
    ):
        raise UserError(f"The threshold cannot be {threshold!r}; give a probability from 0 to 1.")


def decided(prediction: Prediction, threshold: float) -> Prediction:
    """Its `labels` are those whose probability reaches the threshold; its `label` is None unless the likeliest does."""
    if not (probabilities := prediction.get("probabilities")):
        raise UserError("This model gives no probabilities, so a threshold means nothing to it; leave that out.")
    ranked = sorted(probabilities, key=probabilities.get, reverse=True)
    reached = [label for label in ranked if probabilities[label] >= threshold]
    return prediction | ({"labels": reached} if "labels" in prediction else {"label": next(iter(reached), None)})
