"""A batch of requests, run through a model."""

import logging
import time
from collections.abc import Sequence, Set
from typing import Any, Literal, cast

import numpy as np

from semcomp.errors import UserError
from semcomp.explanations.explain import explained
from semcomp.inference.abilities import Ability, needed
from semcomp.inference.decisions import decided
from semcomp.inference.embedder import Embedder
from semcomp.inference.reranking import in_pairs, relevance, reranks_in_pairs, verdicts
from semcomp.model import Model
from semcomp_serving.batching.tokenizing import as_read, tokenized, tokens_of
from semcomp_serving.batching.work import RERANK, Answer, Done, Operation, Work
from semcomp_serving.config import Limits
from semcomp_serving.errors import ApiError

log = logging.getLogger(__name__)

Texts = list[list[str]]
Step = Operation | Literal["rerank"]
"""Here a reranking is one by a model of pairs."""
_PLAIN = "<e1>a</e1> <e2>b</e2>"
"""Any model can take this, even one that needs marks."""


def run_batch(
    model: Embedder, revision: str, works: Sequence[Work], limits: Limits, abilities: Set[Ability] | None = None
) -> Done:
    """Requests for the same operation go through the model together. One that is refused, or fails, does so alone.

    `abilities` are the model's, which take longer to work out than a short text does to encode.
    """
    began = time.perf_counter()
    outcomes = dict[int, Answer | ApiError](_plain_singles(model, revision, works, limits))
    abilities = abilities or model.abilities
    groups: dict[Step, dict[int, Texts]] = {}
    for index, work in enumerate(works):
        if index in outcomes:
            continue
        if work.revision not in (None, revision):
            outcomes[index] = Answer([], 0, revision)
            continue
        operation = cast(Operation, "vectors" if work.operation == RERANK else work.operation)
        try:
            if work.operation == RERANK:
                operation = _reranking(model)
            if (ability := needed(operation, abilities)) not in abilities:
                _require(model, ability)
            texts, tokens = (work.texts, 0) if work.stage == "compute" else tokenized(model, work, operation, limits)
            if work.explain:
                outcomes[index] = _explained(model, revision, work, tokens)
                continue
        except Exception as error:
            outcomes[index] = error if isinstance(error, ApiError) else _failure(model, operation, error)
            continue
        if work.only_tokenizes:
            outcomes[index] = Answer(texts, tokens, revision)
            continue
        if work.operation == RERANK and operation == "pairs":
            groups.setdefault(RERANK, {})[index] = in_pairs(model, texts[0], texts[1:])
        else:
            groups.setdefault(operation, {})[index] = texts
    for step, group in groups.items():
        for index, outcome in _together(model, revision, step, group).items():
            outcomes[index] = _finished(model, works[index], outcome) if isinstance(outcome, Answer) else outcome
    return Done([outcomes[index] for index in range(len(works))], time.perf_counter() - began)


def _plain_singles(model: Embedder, revision: str, works: Sequence[Work], limits: Limits) -> dict[int, Answer]:
    """By index, the answers to requests for one text's vector that the model can give with no tokenizer."""
    singles = [
        index
        for index, work in enumerate(works)
        if work.operation == "vectors" and work.stage == "whole" and len(work.texts) == 1 and not work.side
    ]
    if not singles or not isinstance(model, Model):
        return {}
    vectors, counts = model.encode_plain([works[index].texts[0] for index in singles], limits.tokens)
    return {
        index: Answer(vectors[row : row + 1], count, revision)
        for row, (index, count) in enumerate(zip(singles, counts.tolist(), strict=True))
        if count and np.isfinite(vectors[row]).all()
    }


def _explained(model: Embedder, revision: str, work: Work, counted: int) -> Answer | ApiError:
    if not isinstance(model, Model):
        return ApiError(400, "unsupported_model", "A transformer gives no explanation; leave explain out.", "explain")
    if work.stage == "tokenize":
        return Answer(work.texts, counted, revision)
    texts, paired = [tokens_of(model, text)[0] for text in work.texts], work.operation == "pairs"
    answer = Answer(_values(model, cast(Operation, work.operation), texts), sum(map(len, texts)), revision)
    if isinstance(finished := _finished(model, work, answer), ApiError):
        return finished
    given = [as_read(model, item) for item in work.texts]
    items = list(zip(given[::2], given[1::2], strict=True)) if paired else given
    return finished._replace(
        values=[dict(explained(model, *both)) for both in zip(items, finished.values, strict=True)]
    )


def _finished(model: Embedder, work: Work, answer: Answer) -> Answer | ApiError:
    if work.operation == RERANK:
        return answer._replace(values=relevance(model, answer.values))
    if work.threshold is None:
        return answer
    try:
        return answer._replace(values=[decided(result, work.threshold) for result in answer.values])
    except UserError as error:
        return ApiError(400, "unsupported_model", str(error), "threshold")


def _reranking(model: Embedder) -> Operation:
    try:
        return "pairs" if reranks_in_pairs(model) else "vectors"
    except UserError as error:
        raise ApiError(400, "unsupported_model", str(error), "model") from None


def _require(model: Embedder, ability: Ability) -> None:
    try:
        model.require(ability)
    except UserError as error:
        raise ApiError(400, "unsupported_model", str(error), "model") from None


def _values(model: Embedder, operation: Step, texts: Texts) -> Any:
    if operation == "labels":
        return cast(Model, model).predict_tokens(texts)
    if operation == RERANK:
        return verdicts(model, texts)
    if operation == "pairs":
        return cast(Model, model).predict_pair_tokens(texts)
    if operation == "phrases":
        return cast(Model, model).phrases_of_tokens(texts)
    if not all(texts):
        vectors = np.zeros((len(texts), model.size), np.float32)
        if rows := [row for row, tokens in enumerate(texts) if tokens]:
            vectors[rows] = _values(model, operation, [texts[row] for row in rows])
        return vectors
    if not np.isfinite(vectors := model.encode_tokens(texts)).all():
        raise FloatingPointError
    return vectors


def _together(model: Embedder, revision: str, operation: Step, group: dict[int, Texts]) -> dict[int, Answer | ApiError]:
    outcomes: dict[int, Answer | ApiError] = {}
    try:
        values = _values(model, operation, [tokens for texts in group.values() for tokens in texts])
    except Exception as error:
        if len(group) == 1:
            return dict.fromkeys(group, _failure(model, operation, error))
        for index, texts in group.items():
            outcomes |= _together(model, revision, operation, {index: texts})
        return outcomes
    start = 0
    for index, texts in group.items():
        stop = start + len(texts) // (2 if operation in ("pairs", RERANK) else 1)
        outcomes[index], start = Answer(values[start:stop], sum(map(len, texts)), revision), stop
    return outcomes


def _failure(model: Embedder, operation: Step, error: Exception) -> ApiError:
    """Only the kind of the error is told or logged, for its message may quote a text."""
    kind = type(error).__name__
    log.warning(f"A request failed with {kind}.")
    try:
        _values(model, operation, [model.tokenizer(_PLAIN)[0]] * 2)
    except Exception:
        log.exception("The model fails on a plain text too.")
        return ApiError(500, "model_failed", f"The model fails on every text ({kind}); see the server's log.")
    if "MemoryError" in kind:
        return ApiError(503, "out_of_memory", "The model ran out of memory; try again, or send fewer texts.")
    return ApiError(422, "unprocessable_text", f"The model fails on one of these texts ({kind}); remove that one.")
