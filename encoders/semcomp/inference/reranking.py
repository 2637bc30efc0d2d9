"""What a model's vectors, or its verdicts on pairs, say of each text's relevance to a query."""

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from semcomp.errors import UserError
from semcomp.inference.decisions import Prediction
from semcomp.inference.embedder import Embedder, unit_length
from semcomp.inference.matching.matcher import sigmoid

RELEVANT = ("relevant", "entailment", "entails", "paraphrase", "duplicate", "match", "yes", "true", "positive")
"""The labels that mean a match, in any letter case. So does 1 beside 0 alone."""


UNREAD = -10_000.0
"""The logit of a text that a matcher cannot read, or whose query it cannot."""


class Relevance(NamedTuple):
    """For each text, the model's own figure, and that figure on a scale from 0 to 1."""

    raw: Any
    scaled: Any
    of_matcher: bool = False


def _relevant_label(labels: Sequence[str]) -> str | None:
    named = {label.lower(): label for label in labels}
    return "1" if set(named) == {"0", "1"} else next((named[name] for name in RELEVANT if name in named), None)


def _grades(model: Embedder) -> bool:
    """A cross-encoder has no task."""
    if "matching" in model.abilities:
        return True
    task = getattr(model, "task", None)
    return not model.labels if task is None else "score" in task.columns


def reranks_in_pairs(model: Embedder) -> bool:
    """Otherwise it does by its vectors."""
    if "pairs" in model.abilities and (_grades(model) or _relevant_label(model.labels)):
        return True
    if "pairs" in model.abilities and "vectors" not in model.abilities:
        raise UserError(
            f"None of this model's labels means a match; train it with 0 and 1, or one of {', '.join(RELEVANT)}."
        )
    return False


def _entails(model: Embedder) -> bool:
    return not _grades(model) and str(_relevant_label(model.labels)).lower().startswith("entail")


def in_pairs(model: Embedder, query: list[str], texts: Sequence[list[str]]) -> list[list[str]]:
    """The query comes first, except under entailment, where the text is the premise and the query the hypothesis."""
    entails = _entails(model)
    return [tokens for text in texts for tokens in ((text, query) if entails else (query, text))]


def verdicts(model: Any, texts: Sequence[list[str]]) -> list[Prediction]:
    """On each two neighbours, as `in_pairs` orders them. A ranking has a place for every text, readable or not."""
    if "matching" in model.abilities:
        logits = np.nan_to_num(model.matcher.logits(texts, "relevance").astype(np.float64), nan=UNREAD)
        return [{"logit": logit, "score": score} for logit, score in zip(logits, sigmoid(logits), strict=True)]
    return model.predict_pair_tokens(texts, **({"abstain": False} if hasattr(model, "task") else {}))


def pair_scores(model: Embedder, texts: Sequence[list[str]], of_queries: bool) -> np.ndarray:
    """For each two neighbours, how nearly they mean the same, or how well the second answers the first.

    Under entailment, two texts mean the same as far as each entails the other: the mean of the two log-odds.
    """
    if "matching" in model.abilities:
        return cast(Any, model).matcher.logits(texts, "relevance" if of_queries else "same", abstain=False)
    if not _entails(model):
        return relevance(model, verdicts(model, texts)).raw
    backward = relevance(model, verdicts(model, texts[::-1])).raw[::-1]
    return backward if of_queries else (backward + relevance(model, verdicts(model, texts)).raw) / 2


def relevance(model: Embedder, values: Any) -> Relevance:
    """`values` are the vectors of the query and then of the texts, or the verdicts on their pairs."""
    if isinstance(values, np.ndarray):
        directions = unit_length(values)
        cosines = (directions[1:] * directions[0]).sum(axis=1).clip(-1, 1)
        return Relevance(cosines, (1 + cosines) / 2)
    if "logit" in values[0]:
        logits, scores = (np.array([verdict[key] for verdict in values]) for key in ("logit", "score"))
        return Relevance(logits, scores, "matching" in model.abilities)
    if _grades(model):
        grades, ends = np.array([verdict["score"] for verdict in values]), list(map(float, values[0]["probabilities"]))
        return Relevance(grades, ((grades - min(ends)) / (max(ends) - min(ends))).clip(0, 1))
    label = _relevant_label(model.labels)
    chances = np.array([verdict["probabilities"][label] for verdict in values])
    others = np.array([sum(p for name, p in verdict["probabilities"].items() if name != label) for verdict in values])
    return Relevance(np.log(chances.clip(1e-38)) - np.log(others.clip(1e-38)), chances)
