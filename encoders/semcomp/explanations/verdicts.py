"""What a prediction says, whether it has one label, several or a number."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from semcomp.inference.decisions import unread

POLARITY = {"very negative": -1, "negative": -1, "neutral": 0, "positive": 1, "very positive": 1}
LEAST_FALL = 0.01
"""A phrase decided an answer only if the probability falls by so much without it."""
NO_ONE_PHRASE = "No one phrase decided it."


def verdict_of(prediction: Mapping[str, Any]) -> dict[str, Any]:
    return {key: prediction[key] for key in ("label", "labels", "score", "probabilities") if key in prediction}


def likeliest(prediction: Mapping[str, Any]) -> str:
    return str(max(prediction["probabilities"], key=prediction["probabilities"].get))


def allies(prediction: Mapping[str, Any]) -> list[str]:
    """The likeliest label and, among grades of sentiment, the other of its sign."""
    label, names = likeliest(prediction), prediction["probabilities"]
    if "labels" in prediction or not all(name.lower() in POLARITY for name in names):
        return [label]
    return [name for name in names if POLARITY[name.lower()] == POLARITY[label.lower()]]


class Support(NamedTuple):
    """How far a prediction gives some answer: by the probability of `labels` or, if there are none, by its score."""

    labels: list[str]

    def of(self, prediction: Mapping[str, Any]) -> float:
        if not self.labels:
            return float(prediction["score"])
        return float(sum(prediction["probabilities"][label] for label in self.labels))


def support_for(prediction: Mapping[str, Any]) -> Support | None:
    """None for a parser's. A graded pair has labels too, and its score is its answer."""
    scored = isinstance(prediction.get("score"), int | float)
    if prediction.get("probabilities") and not (scored and "second_tokens" in prediction):
        return Support(allies(prediction))
    return Support([]) if scored else None


def decisive(explanation: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The reasons to show. Where a text makes its point several times, the answer is as sure without any one."""
    return [one for one in explanation["reasons"] if not explanation["about"] or one["effect"] >= LEAST_FALL]


def in_words(verdict: Mapping[str, Any]) -> str:
    """As in `positive 81%`."""
    if unread(verdict):
        return "(abstained)"
    chances = verdict.get("probabilities")
    if "labels" in verdict and chances:
        return ", ".join(f"{label} {chances[label]:.0%}" for label in verdict["labels"]) or "(no labels)"
    if chances and "label" in verdict:
        return f"{verdict['label'] or '(abstained)'} {max(chances.values()):.0%}"
    return format(verdict["score"], ".4g") if "score" in verdict else str(verdict.get("label", ""))
