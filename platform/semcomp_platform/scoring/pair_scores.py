"""Sets that only compare two texts, for a model that does not do that with one vector a text.

One that reads both together has no vectors, and a transformer with prompts or routes has another for a query than for
a document.
"""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from semcomp.errors import UserError
from semcomp.inference.abilities import Ability
from semcomp.inference.embedder import Embedder, for_side, reads_alike, unit_length
from semcomp.inference.reranking import pair_scores, reranks_in_pairs
from semcomp.registry import ENCODERS, TASKS
from semcomp.serialization.config import read_config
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
    of_queries: bool

    @cached_property
    def model(self) -> Any:
        return self.found.open(self.device)

    def __call__(self, pairs: list[Pair]) -> tuple[list[float], int]:
        """Each pair's score or cosine, and how many were cut."""
        model, queries, documents = self.model, for_side(self.model, "query"), for_side(self.model, "document")
        split = [(queries.tokenizer(first), documents.tokenizer(second)) for first, second in pairs]
        cut = [first[1] or second[1] for first, second in split]
        texts = [tokens for both in split for tokens, _ in both]
        if not all(texts):
            text = [text for pair in pairs for text in pair][[*map(bool, texts)].index(False)]
            raise UserError(f"The model finds no word in {text[:80]!r}; remove it.")
        if "vectors" in model.abilities:
            directions = unit_length(model.encode_tokens(texts))
            return (directions[::2] * directions[1::2]).sum(axis=1).tolist(), sum(cut)
        if self.found.is_baseline:
            cut = [over or model.overflows(*both) for over, *both in zip(cut, texts[::2], texts[1::2], strict=True)]
        return pair_scores(model, texts, self.of_queries).tolist(), sum(cut)


def abilities_in(config: Mapping[str, Any]) -> set[Ability]:
    """`config` is a model folder's, or empty for a baseline."""
    if not config:
        return {"vectors"}
    encoder, task = (config["model"][part]["name"] for part in ("encoder", "task"))
    return ENCODERS.find(encoder).abilities() | TASKS.find(task).abilities()


def _needs_pairs(model: Embedder, evaluation: Evaluation) -> bool:
    if evaluation.needs != "vectors":
        return False
    if "vectors" in model.abilities:
        return evaluation.of_queries and not (
            reads_alike(model, None, "query") and reads_alike(model, None, "document")
        )
    if not evaluation.compared:
        model.require("vectors")
    return reranks_in_pairs(model)


def scored_in_pairs(
    cluster: Cluster, found: ModelReference, jobs: Mapping[str, tuple[Evaluation, pl.DataFrame, Any]], pool: Pool
) -> tuple[dict[str, PairScores], dict[str, str]]:
    """The scores for those of the jobs that the model's plain vectors cannot serve, and the refusals of others."""
    scores, refusals = dict[str, PairScores](), dict[str, str]()
    if not found.is_baseline and "vectors" in abilities_in(read_config(found.where)[1]):
        return scores, refusals
    model = found.open()
    for name, (evaluation, rows, _) in jobs.items():
        try:
            if not _needs_pairs(model, evaluation):
                continue
        except UserError as error:
            refusals[name] = str(error)
            continue
        pairs = sorted({pair for columns in evaluation.compared for pair in rows.select(columns).rows()})
        parts = [pairs[start : start + PART_PAIRS] for start in range(0, len(pairs), PART_PAIRS)]
        score = _Score(found, pool.device, evaluation.of_queries)
        made = map_shards(cluster, score, parts, "Scoring pairs", pool, rows=len(pairs))
        if cut := sum(count for _, count in made):
            log.warning(f"{cut:,} pairs were cut to the model's limit of tokens.")
        scores[name] = PairScores(dict(zip(pairs, (one for some, _ in made for one in some), strict=True)))
    return scores, refusals
