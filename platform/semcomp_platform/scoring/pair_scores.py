"""Sets that only compare two texts, for a transformer that cannot do that with one vector a text.

A cross-encoder has no vectors, and a model with prompts or routes has another for a query than for a document.
"""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from semcomp.errors import UserError
from semcomp.inference.embedder import for_side, reads_alike, unit_length
from semcomp.serialization.reference import ModelReference
from semcomp_platform.evaluations.evaluation import Evaluation
from semcomp_platform.runtime.cluster import Cluster
from semcomp_platform.runtime.mapping import Pool, map_shards

PART_PAIRS = 1024

Pair = tuple[str, str]

log = logging.getLogger(__name__)


@dataclass
class PairScores:
    """Stands for an evaluation's `Vectors`."""

    scores: Mapping[Pair, float]

    def cosines(self, first: Iterable[str], second: Iterable[str]) -> np.ndarray:
        return np.array([self.scores[pair] for pair in zip(first, second, strict=True)])


@dataclass
class _Score:
    found: ModelReference
    device: str

    @cached_property
    def model(self) -> Any:
        return self.found.open(self.device)

    def __call__(self, pairs: list[Pair]) -> tuple[list[float], int]:
        """Each pair's logit or cosine, and how many were cut."""
        model, queries, documents = self.model, for_side(self.model, "query"), for_side(self.model, "document")
        split = [(queries.tokenizer(first), documents.tokenizer(second)) for first, second in pairs]
        cut = [first[1] or second[1] for first, second in split]
        texts = [tokens for both in split for tokens, _ in both]
        if "vectors" in model.abilities:
            directions = unit_length(model.encode_tokens(texts))
            return (directions[::2] * directions[1::2]).sum(axis=1).tolist(), sum(cut)
        cut = [over or model.overflows(*both) for over, *both in zip(cut, texts[::2], texts[1::2], strict=True)]
        return [verdict["logit"] for verdict in model.predict_pair_tokens(texts)], sum(cut)


def scored_in_pairs(
    cluster: Cluster, found: ModelReference, jobs: Mapping[str, tuple[Evaluation, pl.DataFrame, Any]], pool: Pool
) -> tuple[dict[str, PairScores], dict[str, str]]:
    """The scores for those of the jobs that the model's plain vectors cannot serve, and the refusals of others."""
    scores, refusals = dict[str, PairScores](), dict[str, str]()
    if not found.is_baseline:
        return scores, refusals
    model = found.open()
    for name, (evaluation, rows, _) in jobs.items():
        if "vectors" in model.abilities:
            if not evaluation.of_queries or (
                reads_alike(model, None, "query") and reads_alike(model, None, "document")
            ):
                continue
        elif not evaluation.compared:
            try:
                model.require("vectors")
            except UserError as error:
                refusals[name] = str(error)
            continue
        elif model.labels:
            refusals[name] = f"{found.name} is a cross-encoder with labels, and no one score; use it with predict."
            continue
        pairs = sorted({pair for columns in evaluation.compared for pair in rows.select(columns).rows()})
        parts = [pairs[start : start + PART_PAIRS] for start in range(0, len(pairs), PART_PAIRS)]
        made = map_shards(cluster, _Score(found, pool.device), parts, "Scoring pairs", pool, rows=len(pairs))
        if cut := sum(count for _, count in made):
            log.warning(f"{cut:,} pairs were cut to the model's limit of tokens.")
        scores[name] = PairScores(dict(zip(pairs, (score for some, _ in made for score in some), strict=True)))
    return scores, refusals
