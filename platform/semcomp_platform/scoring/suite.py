"""Evaluations on a cluster: the distinct sentences of all of them are encoded once, and then each is scored."""

import logging
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from semcomp.errors import UserError
from semcomp.inference.embedder import Embedder
from semcomp.io.files import fingerprint
from semcomp.io.paths import AnyPath
from semcomp.serialization.config import read_config, read_train_hashes
from semcomp.serialization.reference import ModelReference
from semcomp.text.hashing.overlap import overlap
from semcomp_platform.evaluations.evaluation import Evaluation, Vectors, texts_in
from semcomp_platform.evaluations.retrieval import Search
from semcomp_platform.runtime.cluster import Cluster
from semcomp_platform.runtime.mapping import Pool, map_shards
from semcomp_platform.scoring.bootstrap import replicate
from semcomp_platform.scoring.pair_scores import scored_in_pairs
from semcomp_platform.scoring.result import Result, Subject
from semcomp_platform.scoring.searching import searched

PART_TEXTS = 2048

log = logging.getLogger(__name__)


class EvaluationJob(NamedTuple):
    """An evaluation with its rows, and how many were left out for each reason."""

    evaluation: Evaluation
    rows: pl.DataFrame
    dropped: dict[str, int]

    @classmethod
    def of(cls, evaluation: Evaluation) -> "EvaluationJob":
        rows = evaluation.read()
        texts = pl.col(r"^text\d*$").fill_null("").str.replace_all(r"[\s\p{Cf}]", "")
        kept = rows.filter(pl.all_horizontal(texts != ""))
        if len(evaluation.scored(kept)) < 2:
            raise UserError(f"{evaluation.source} has under two {evaluation.split} rows; give --source more.")
        dropped = evaluation.dropped | {"blank text": len(rows) - len(kept)}
        return cls(evaluation, kept, {reason: count for reason, count in dropped.items() if count})


def run_evaluations(
    cluster: Cluster, found: ModelReference, jobs: Mapping[str, EvaluationJob], pool: Pool, index: AnyPath | None = None
) -> dict[str, Result | str]:
    """Each job's result, or why it has none. Searches are put to the `index` that the model is of, if one is given."""
    paired, refusals = scored_in_pairs(cluster, found, jobs, pool)
    jobs = {name: job for name, job in jobs.items() if name not in refusals}
    watched = [name for name, job in jobs.items() if job.evaluation.needs != "vectors"]
    searches = {name: job.evaluation for name, job in jobs.items() if isinstance(job.evaluation, Search)}
    encoding = {name: job for name, job in jobs.items() if name not in (*watched, *searches, *paired)}
    texts = sorted({text for job in encoding.values() for text in texts_in(job.rows)})
    parts: list[EvaluationJob | list[str]] = [jobs[name] for name in watched]
    parts += [texts[start : start + PART_TEXTS] for start in range(0, len(texts), PART_TEXTS)]
    if parts:
        log.info(f"Encoding {len(texts):,} distinct texts.")
    size = sum(len(job.rows) for job in jobs.values())
    made = map_shards(cluster, _Encode(found, pool.device), parts, "Encoding", pool, rows=size)
    given, encoded, speed = dict(zip(watched, made, strict=False)) | paired, made[len(watched) :], {}
    if encoded:
        arrays, cuts, seconds = zip(*encoded, strict=True)
        if sum(cuts):
            log.warning(f"{sum(cuts):,} texts were cut to the model's limit of tokens.")
        speed = {} if pool.gpus else {"speed": {"texts": len(texts), "cpu_seconds": round(sum(seconds), 3)}}
        vectors = Vectors(texts, np.concatenate(arrays))
        given |= {name: vectors.only(texts_in(job.rows)) for name, job in encoding.items()}
    given |= {name: searched(cluster, found, search, jobs[name].rows, pool, index) for name, search in searches.items()}

    order = sorted(jobs, key=lambda name: -len(jobs[name].rows))
    verdicts = map_shards(cluster, _score, [(jobs[name], given[name]) for name in order], "Scoring", rows=size)
    subject, seen = Subject.of(found), None if found.is_baseline else read_train_hashes(*read_config(found.where))
    results = dict[str, Result | str](refusals)
    for name, (evaluation, rows, dropped) in jobs.items():
        if isinstance(verdict := verdicts[order.index(name)], str):
            results[name] = verdict
            continue
        metrics, replicates, details = verdict
        scored, headline = evaluation.scored(rows), [one for one in evaluation.headline if one in metrics]
        details |= {"dropped": dropped, **({} if name in (*searches, *paired) else speed)}
        if evaluation.split == "test" and len(scored) < (evaluation.whole or 0):
            details["subset"] = f"{len(scored):,} of the set's {evaluation.whole:,} items"
        if evaluation.caveat:
            details["caveat"] = evaluation.caveat
        facts = fingerprint(scored.rows()), *overlap(seen, texts_in(scored)), details
        results[name] = Result(name, evaluation.suite, subject, metrics, headline, replicates, *facts)
    return results


@dataclass
class _Encode:
    found: ModelReference
    device: str

    @cached_property
    def model(self) -> Embedder:
        model = self.found.open(self.device)
        if "vectors" in model.abilities:
            model.encode(["a few words to load the kernels"])
        return model

    def __call__(self, part: EvaluationJob | list[str]) -> Any:
        """On one thread, so that neither the vectors' last digits nor the speed depend on the number of workers."""
        import torch

        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            return self._encode(self.model, part)
        finally:
            torch.set_num_threads(threads)

    @staticmethod
    def _encode(model: Embedder, part: EvaluationJob | list[str]) -> Any:
        if isinstance(part, EvaluationJob):
            return part.evaluation.observe(model, part.rows)
        began = time.process_time()
        tokens, cut = zip(*map(model.tokenizer, part), strict=True)
        if not all(tokens):
            raise UserError(f"The model finds no word in {part[[*map(bool, tokens)].index(False)][:80]!r}; remove it.")
        return model.encode_tokens(tokens), sum(cut), time.process_time() - began


def _score(part: tuple[EvaluationJob, Any]) -> tuple[dict, dict, dict] | str:
    """A refusal comes back as its message, so that the other jobs go on."""
    from threadpoolctl import threadpool_limits

    (evaluation, rows, _), given = part
    try:
        if isinstance(given, Vectors):
            given.require_sound()
        with threadpool_limits(1), np.errstate(all="ignore"):
            items = evaluation.judge(rows, given)
            metrics = evaluation.metrics(items)
    except UserError as error:
        return str(error)
    if undefined := [name for name, value in metrics.items() if not np.isfinite(value)]:
        return f"There is no {undefined[0]}, for the model or the data gives every item the same value; check both."
    return metrics, replicate(evaluation.metrics, items), evaluation.details(rows, items, given)
