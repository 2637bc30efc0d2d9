"""A large request as a series of pieces, between which others can pass."""

from collections.abc import Callable, Generator
from itertools import chain
from typing import Any

import numpy as np

from semcomp_serving.batching.work import Answer, Relevance, Work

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
        texts = [*read[0].values[: work.shared], *chain.from_iterable(one.values[work.shared :] for one in read)]
        _, tokens, revision = read[-1]
        if done := (yield from _stage(work._replace(stage="compute", texts=texts, revision=revision), room)):
            return Answer(_joined([one.values for one in done]), tokens, revision)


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
        work, start = work._replace(counted=answer.tokens, revision=answer.revision), stop
    return answers


def _joined(parts: list[Any]) -> Any:
    if isinstance(parts[0], Relevance):
        return Relevance(*map(np.concatenate, zip(*parts, strict=True)))
    return np.concatenate(parts) if isinstance(parts[0], np.ndarray) else list(chain.from_iterable(parts))
