"""Thresholding a prediction's probabilities, and abstention: under a threshold, or on a text that cannot be read."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

from semcomp.errors import UserError

Prediction = dict[str, Any]


def check_threshold(threshold: object) -> None:
    if threshold is not None and (
        isinstance(threshold, bool) or not isinstance(threshold, Real) or not 0 <= float(threshold) <= 1
    ):
        raise UserError(f"The threshold cannot be {threshold!r}; give a probability from 0 to 1.")


def no_probabilities() -> UserError:
    return UserError("This model gives no probabilities, so a threshold means nothing to it; leave that out.")


def abstained(prediction: Prediction, reason: str) -> Prediction:
    """With no answer for the text or its phrases. The probabilities stay, as they do under a threshold."""
    blanks: Prediction = {"label": None, "labels": [], "score": None, "tree": None}
    if "phrases" in prediction:
        blanks["phrases"] = [phrase | {"label": None} for phrase in prediction["phrases"]]
    return prediction | {key: blank for key, blank in blanks.items() if key in prediction} | {"reason": reason}


def unread(prediction: Mapping[str, Any]) -> str | None:
    """The reason, if the model could not read the text."""
    answered = prediction.get("labels") or any(prediction.get(key) is not None for key in ("label", "score"))
    return None if answered else prediction.get("reason")


def decided(prediction: Prediction, threshold: float) -> Prediction:
    """Its `labels` are those whose probability reaches the threshold; its `label` is None unless the likeliest does."""
    if not (probabilities := prediction.get("probabilities")):
        raise no_probabilities()
    if unread(prediction):
        return prediction
    ranked = sorted(probabilities, key=probabilities.get, reverse=True)
    reached = [label for label in ranked if probabilities[label] >= threshold]
    return prediction | ({"labels": reached} if "labels" in prediction else {"label": next(iter(reached), None)})
