"""A large request as a series of pieces, between which others can pass."""

from collections.abc import Callable, Generator
from itertools import chain
from typing import Any

import numpy as np

from semcomp.inference.reranking import Relevance
from semcomp.text.passages import split_evenly
from semcomp_serving.batching.work import Answer, Work

Room = Callable[[Work], int]
"""The greatest cost that a piece of this work should have just now."""


def is_divisible(work: Work) -> bool:
    return len(work.texts) - work.shared > _step(work)


def pieces(work: Work, room: Room) -> Generator[Work, Answer, Answer]:
    """Yields each piece, is sent its answer, and returns the whole request's.

    Every text is tokenized before any is computed, so a request that is refused has encoded nothing. If the model is
    replaced on the way, the request starts again, so that no answer mixes two models.
    """
    while True:
        if not (read := (yield from _stage(work._replace(stage="tokenize"), room))):
            continue
        shared, texts = read[0].values[: work.shared], _rows(work, read)
        passages = [[] if tokens is None else [tokens] for tokens in texts]
        owners, blocks = _blocks(work, texts)
        if blocks:
            rest = work._replace(stage="passages", texts=work.texts[: work.shared] + blocks)
            if not (read := (yield from _stage(_after(rest, read[-1]), room))):
                continue
            for owner, found in zip(owners, _rows(work, read), strict=True):
                passages[owner] += found
            passages = [found or [[]] for found in passages]
        rest = work._replace(stage="compute", texts=[*shared, *chain.from_iterable(passages)])
        if done := (yield from _stage(_after(rest, read[-1]), room)):
            values = _joined([one.values for one in done])
            return read[-1]._replace(values=_pooled(values, passages) if blocks else values)


def _after(work: Work, answer: Answer) -> Work:
    return work._replace(counted=answer.tokens, revision=answer.revision)


def _rows(work: Work, answers: list[Answer]) -> list[Any]:
    return [row for answer in answers for row in answer.values[work.shared :]]


def _blocks(work: Work, tokenized: list[Any]) -> tuple[list[int], list[str]]:
    """The long texts in blocks, each after its text's index. The replica splits any that is still too long."""
    long = (index for index, tokens in enumerate(tokenized) if tokens is None)
    found = [(index, block) for index in long for block in split_evenly(work.texts[work.shared + index].strip())]
    return [index for index, _ in found], [block for _, block in found]


def _pooled(values: Any, passages: list[list[Any]]) -> Any:
    """A text's vector is the mean of its passages', weighted by their tokens. Its relevance is that of the best."""
    counts = np.array([len(found) for found in passages])
    starts = counts.cumsum() - counts
    if isinstance(values, Relevance):
        raw, scaled = (np.maximum.reduceat(scores, starts) for scores in (values.raw, values.scaled))
        return values._replace(raw=raw, scaled=scaled)
    lengths = np.array([max(1, len(tokens)) for found in passages for tokens in found], np.float32)
    shares = lengths / np.add.reduceat(lengths, starts).repeat(counts)
    return np.add.reduceat(values * shares[:, None], starts)


def _step(work: Work) -> int:
    return 2 if work.operation == "pairs" else 1


def _stage(work: Work, room: Room) -> Generator[Work, Answer, list[Answer]]:
    """The answers to all its pieces, or none if the model was replaced."""
    shared, rest, step = work.texts[: work.shared], work.texts[work.shared :], _step(work)
    answers, start = list[Answer](), 0
    while start < len(rest):
        stop, left = start, room(work)
        while stop < len(rest):
            left -= work._replace(texts=shared + rest[stop : stop + step]).weight
            if left < 0 and stop > start:
                break
            stop += step
        answer = yield work._replace(texts=shared + rest[start:stop], skipped=start)
        if work.revision not in (None, answer.revision):
            return []
        answers.append(answer)
        work, start = _after(work, answer), stop
    return answers


def _joined(parts: list[Any]) -> Any:
    if isinstance(parts[0], Relevance):
        raw, scaled, _ = zip(*parts, strict=True)
        return parts[0]._replace(raw=np.concatenate(raw), scaled=np.concatenate(scaled))
    return np.concatenate(parts) if isinstance(parts[0], np.ndarray) else list(chain.from_iterable(parts))
