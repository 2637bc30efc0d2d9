"""Back-to-back sentences in the time-major layout of PyTorch's recurrent layers, without ever padding them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from semcomp.engine.transfer import to_device
from semcomp.models.cudnn import run_recurrent
from semcomp.sentences import Sentences
from semcomp.structure.trees import Indices, offsets_of

Step = Callable[[Tensor, Sequence[Tensor], Sequence[Tensor]], tuple[Sequence[Tensor], Sequence[Tensor]]]


def by_step(lengths: Indices) -> tuple[Indices, Indices, Indices]:
    """The sentences, longest first; their rows, a step at a time in that order; and how many each step has."""
    step = np.arange(lengths.sum()) - np.repeat(offsets_of(lengths)[:-1], lengths)
    return np.argsort(-lengths, kind="stable"), np.lexsort((-np.repeat(lengths, lengths), step)), np.bincount(step)


def run_rows(layer: nn.Module, rows: Tensor, lengths: Indices, *start: Any) -> tuple[Tensor, Any]:
    """The layer's output at every row, [rows, directions × size], and its last state for each sentence."""
    sentences, order, sizes = by_step(lengths)
    packed = PackedSequence(
        rows.index_select(0, to_device(order, rows)), torch.from_numpy(sizes), to_device(sentences, rows)
    )
    outputs, last = run_recurrent(layer, packed, *start)
    return outputs.data.index_select(0, to_device(np.argsort(order), rows)), last


def run_chain(layer: nn.Module, words: Tensor, sentences: Sentences) -> Tensor:
    """The same outputs, from a row for each distinct word."""
    return run_rows(layer, words.index_select(0, to_device(sentences.tokens, words)), sentences.lengths)[0]


def scan(step: Step, rows: Tensor, lengths: Indices, state: Sequence[Tensor], fixed: Sequence[Tensor]) -> list[Tensor]:
    """A recurrence that no layer has. `step(rows, state, fixed)` gives the next state and its outputs.

    Each tensor of `state` and `fixed` has a row for each sentence, and each output has one for each of `rows`.
    """
    sentences, order, sizes = by_step(lengths)
    state, fixed = ([one.index_select(0, to_device(sentences, rows)) for one in own] for own in (state, fixed))
    outputs = []
    for x in rows.index_select(0, to_device(order, rows)).split(sizes.tolist()):
        if len(x) < len(state[0]):
            state, fixed = ([one[: len(x)] for one in own] for own in (state, fixed))
        state, output = step(x, state, fixed)
        outputs.append(output)
    return [torch.cat(own).index_select(0, to_device(np.argsort(order), rows)) for own in zip(*outputs, strict=True)]
