"""How a candidate's signals become its score and its relevance, for each kind of model."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcomp.features.languages import Shares
from semcomp.inference.embedder import Embedder
from semcomp.search.ranking.general import is_adapted, is_english
from semcomp.search.ranking.keywords import Signals

VERBATIM_SCORE, VERBATIM_RELEVANCE = 10, 0.8
"""What a passage gains by having the query's identifier, which is more than all else gives; and its least relevance."""
FEEDBACK, FEEDBACK_SOFTNESS = 10, 0.3
"""So many of the first candidates speak for those like them, each by the softmax of its score over that."""


class Weights(NamedTuple):
    """The `score` is a weighted sum of signals, and `relevance` the sigmoid of another."""

    score: Mapping[str, float]
    feedback: float
    relevance: Mapping[str, float]


ADAPTED = Weights(
    {"similarity": 1, "general": 1, "keywords": 0.15, "coverage": 0.28, "lead": 0.18, "length": -0.11, "rare": 0.8},
    0.6,
    {"bias": -3.6, "general": 14.7, "covered": 7.5, "size": -1, "typos": -2},
)
UNADAPTED = Weights(
    {"similarity": 1, "keywords": 0.15, "coverage": 0.23, "lead": 0.18, "length": -0.1, "rare": 0.8},
    0,
    {"bias": -3.6, "similarity": 14.7, "covered": 7.5, "size": -1, "typos": -2},
)
TRANSFORMER = Weights(
    {"similarity": 1, "keywords": 0.04, "coverage": 0.08, "length": -0.03, "rare": 0.3},
    0,
    {"bias": -5.7, "similarity": 20.9, "covered": 5.7, "size": -1.3, "typos": -2},
)
ADAPTED_NOT_ENGLISH = Weights(
    {"similarity": 1, "keywords": 0.7, "coverage": 0.35, "length": -0.07, "rare": 0.6},
    0,
    {"bias": -5.4, "margin": 13.7, "covered": 9.9, "terms": -1.3, "typos": -2},
)
NOT_ENGLISH = Weights(
    {"similarity": 1, "keywords": 2.2, "coverage": 0.35, "rare": 0.6},
    0,
    {"bias": -7.2, "covered": 16.5, "terms": 0.8, "typos": -2},
)
TRANSFORMER_NOT_ENGLISH = NOT_ENGLISH._replace(relevance=ADAPTED_NOT_ENGLISH.relevance)
"""It may know the language or not. If not, all passages are near any query, and none has a `margin`."""


def weights_for(model: Embedder, languages: Shares) -> Weights:
    if is_adapted(model):
        return ADAPTED if is_english(languages) else ADAPTED_NOT_ENGLISH
    if hasattr(type(model), "task"):
        return UNADAPTED if is_english(languages) else NOT_ENGLISH
    return TRANSFORMER if is_english(languages) else TRANSFORMER_NOT_ENGLISH


def _sum(weights: Mapping[str, float], signals: Signals) -> NDArray[np.float64]:
    return np.sum([weight * signals[name] for name, weight in weights.items()], axis=0, dtype=np.float64)


def fused(weights: Weights, signals: Signals, vectors: NDArray[np.float32]) -> NDArray[np.float64]:
    """With pseudo-relevance feedback: a candidate gains its mean cosine with the first ones, itself left out."""
    scores = _sum(weights.score, signals)
    first = np.argsort(-scores, kind="stable")[:FEEDBACK]
    shares, cosines = np.exp((scores[first] - scores.max()) / FEEDBACK_SOFTNESS), (vectors @ vectors[first].T).clip(0)
    cosines[first, np.arange(len(first))] = 0
    return scores + weights.feedback * cosines @ shares / shares.sum() + VERBATIM_SCORE * signals["verbatim"]


def relevance(weights: Weights, signals: Signals) -> NDArray[np.float64]:
    """A passage with the query's identifier, or with a rare term that is all of it, is relevant in any case."""
    fitted = 1 / (1 + np.exp(-_sum(weights.relevance, signals).clip(-30, 30)))
    sure = np.maximum(signals["verbatim"] > 0, signals["rare"] * signals["covered"]) * (signals["typos"] == 0)
    return np.maximum(fitted, VERBATIM_RELEVANCE * sure)
