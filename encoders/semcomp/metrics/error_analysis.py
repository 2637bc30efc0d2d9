"""A model's errors in a form that can be read at any number of labels.

It takes outcomes of three kinds: `gold` and `chosen`, a label's index for each row; `gold_sets` and `chosen_sets`,
[rows, labels] of booleans; or `gold_value` and `chosen_value`. `losses` rank the rows.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from semcomp.metrics.scores import f1, label_counts
from semcomp.metrics.selection import Outcomes

LISTED = 20
THRESHOLDS = (0.5, 0.7, 0.8, 0.9, 0.95, 0.99)
LONGEST_TEXT = 300


def _by_label(names: Sequence[str], right: np.ndarray, true: np.ndarray, said: np.ndarray) -> list[dict[str, Any]]:
    """The lowest F1 first. A label that was never given has no precision, and one that is never true no recall."""
    rows = [
        {"label": name, "precision": r / s if s else None, "recall": r / t if t else None}
        | {"f1": float(f1(r, t, s)), "count": t}
        for name, r, t, s in zip(names, right.tolist(), true.tolist(), said.tolist(), strict=True)
        if t + s
    ]
    return sorted(rows, key=lambda row: (row["f1"], -row["count"]))


def _confusions(names: Sequence[str], counts: np.ndarray) -> list[dict[str, Any]]:
    """From [true, chosen] counts of mistakes."""
    commonest = np.argsort(-counts.ravel(), kind="stable")[: min(LISTED, np.count_nonzero(counts))]
    pairs = zip(*np.unravel_index(commonest, counts.shape), strict=True)
    return [{"label": names[true], "taken_for": names[said], "count": int(counts[true, said])} for true, said in pairs]


def label_errors(names: Sequence[str], gold: np.ndarray, chosen: np.ndarray) -> dict[str, Any]:
    """Among several labels a row, a confusion is a label that was missed beside one that was given wrongly."""
    if gold.ndim == 2:
        mistakes = (gold & ~chosen).T.astype(np.float64) @ (chosen & ~gold)
    else:
        counts = np.bincount(gold * len(names) + chosen, minlength=len(names) ** 2).reshape(len(names), -1)
        mistakes = counts - np.diag(counts.diagonal())
    by_label = _by_label(names, *label_counts(gold, chosen, len(names)))
    return {"labels": by_label, "confusions": _confusions(names, mistakes)}


def _sides(outcomes: Outcomes) -> tuple[np.ndarray, np.ndarray] | None:
    found = (end for end in ("", "_sets", "_value") if {f"gold{end}", f"chosen{end}"} <= outcomes.keys())
    return next(((outcomes[f"gold{end}"], outcomes[f"chosen{end}"]) for end in found), None)


def wrong_rows(
    names: Sequence[str], outcomes: Outcomes, texts: Iterable[str], most: int, least_loss: float = 0
) -> list[dict[str, Any]]:
    """The misclassified rows with the highest losses, the worst first."""
    if (sides := _sides(outcomes)) is None or "losses" not in outcomes:
        return []

    def named(value: Any) -> Any:
        if value.ndim:
            return [names[index] for index in np.flatnonzero(value).tolist()]
        return float(value) if value.dtype.kind == "f" else names[value]

    (gold, chosen), losses = sides, outcomes["losses"]
    wrong = np.flatnonzero((gold != chosen).reshape(len(gold), -1).any(axis=1) & (losses >= least_loss))
    places = dict.fromkeys(wrong[np.argsort(-losses[wrong], kind="stable")[:most]].tolist(), "")
    places |= {place: text for place, text in enumerate(texts) if place in places}
    return [
        {"text": text, "label": named(gold[place]), "predicted": named(chosen[place])}
        | ({"confidence": float(outcomes["confidence"][place])} if "confidence" in outcomes else {})
        for place, text in places.items()
    ]


def _thresholds(confidence: np.ndarray, right: np.ndarray) -> list[dict[str, float]]:
    return [
        {"threshold": threshold, "coverage": float(kept.mean()), "accuracy": float(right[kept].mean())}
        for threshold in THRESHOLDS
        if (kept := confidence >= threshold).any()
    ]


def error_analysis(names: Sequence[str], outcomes: Outcomes, texts: Iterable[str]) -> dict[str, Any]:
    """Those of `labels`, `confusions`, `worst` and `thresholds` that the outcomes allow."""
    if (sides := _sides(outcomes)) is None:
        return {}
    gold, chosen = sides
    found = {} if gold.dtype.kind == "f" else label_errors(names, gold, chosen)
    found["worst"] = [row | {"text": row["text"][:LONGEST_TEXT]} for row in wrong_rows(names, outcomes, texts, LISTED)]
    if "confidence" in outcomes:
        found["thresholds"] = _thresholds(outcomes["confidence"], gold == chosen)
    return found
