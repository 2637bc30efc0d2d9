"""Choosing a sentence word by word."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from semcomp.config import Config
from semcomp.decoding.vocabulary import END, UNKNOWN
from semcomp.structure.trees import Indices

Next = Callable[[Indices, Sequence[Tensor]], tuple[Tensor, Sequence[Tensor]]]
"""From each row's last word and its state, the log probabilities of the next word, and the next state."""


class Decoding(Config):
    how: Literal["greedy", "sample", "beam"] = "greedy"
    count: int = Field(1, ge=1, le=1000, description="Results for each text.")
    beam: int = Field(5, ge=1, le=1000)
    temperature: float = Field(1.0, gt=0, description="Of sampling.")
    longest: int = Field(50, ge=1, le=512, description="A sentence is ended after so many words.")
    seed: int = Field(0, ge=0, lt=2**32)


class Hypothesis(NamedTuple):
    """`log_probability` is the model's own, of the words and the end, whatever the temperature."""

    ids: list[int]
    log_probability: float


def _allowed(scores: Tensor, written: int, prefix: Sequence[int], longest: int) -> Tensor:
    """No sentence is empty, and the unknown word is written only where the prefix has it."""
    if written < len(prefix) or written >= len(prefix) + longest:
        forced = prefix[written] if written < len(prefix) else END
        return scores.masked_fill(torch.arange(scores.shape[1]) != forced, -torch.inf)
    return scores.index_fill(1, torch.tensor([UNKNOWN] if written else [UNKNOWN, END]), -torch.inf)


def single(
    advance: Next, state: Sequence[Tensor], search: Decoding, random: torch.Generator, prefix: Sequence[int] = ()
) -> Hypothesis:
    """Greedy, or sampled."""
    ids, total = [END], 0.0
    while len(ids) == 1 or ids[-1] != END:
        scores, state = advance(np.array(ids[-1:]), state)
        scores = _allowed(scores.double().cpu(), len(ids) - 1, prefix, search.longest)[0]
        if search.how == "sample":
            ids.append(int(((scores - scores.max()) / search.temperature).softmax(0).multinomial(1, generator=random)))
        else:
            ids.append(int(scores.argmax()))
        total += float(scores[ids[-1]])
    return Hypothesis(ids[1:-1], total)


def beam(advance: Next, state: Sequence[Tensor], search: Decoding, prefix: Sequence[int] = ()) -> list[Hypothesis]:
    """The likeliest `count` that the beam finds. Scores only fall, so it stops when nothing in it can join them."""
    paths, totals, ended = np.full((1, 1), END), torch.zeros(1, dtype=torch.float64), list[Hypothesis]()
    while len(paths):
        scores, state = advance(paths[:, -1], state)
        scores = totals[:, None] + _allowed(scores.double().cpu(), paths.shape[1] - 1, prefix, search.longest)
        ends = zip(paths[:, 1:].tolist(), scores[:, END].tolist(), strict=True)
        ended += [Hypothesis(*end) for end in ends if end[1] > -np.inf]
        ended = sorted(ended, key=lambda one: -one.log_probability)[: search.count]
        scores[:, END] = -torch.inf
        totals, best = scores.flatten().topk(min(search.beam, scores.numel()))
        hopeful = totals > (ended[-1].log_probability if len(ended) == search.count else -np.inf)
        totals, (rows, ids) = totals[hopeful], np.divmod(best[hopeful].numpy(), scores.shape[1])
        paths, state = np.column_stack([paths[rows], ids]), [one[rows] for one in state]
    return ended
