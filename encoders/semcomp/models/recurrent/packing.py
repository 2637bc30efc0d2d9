"""Back-to-back sentences in the time-major layout of PyTorch's recurrent layers, without ever padding them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import linear
from torch.nn.utils.rnn import PackedSequence

from semcomp.engine.transfer import select_rows, to_device
from semcomp.models import cudnn
from semcomp.models.recurrent.steps import lstm_step
from semcomp.sentences import Sentences
from semcomp.structure.trees import Indices, offsets_of

Step = Callable[[Tensor, Sequence[Tensor], Sequence[Tensor]], tuple[Sequence[Tensor], Sequence[Tensor]]]


def by_step(lengths: Indices) -> tuple[Indices, Indices, Indices]:
    """The sentences, longest first; their rows, a step at a time in that order; and how many each step has."""
    step = np.arange(lengths.sum()) - np.repeat(offsets_of(lengths)[:-1], lengths)
    return np.argsort(-lengths, kind="stable"), np.lexsort((-np.repeat(lengths, lengths), step)), np.bincount(step)


def run_rows(layer: nn.Module, rows: Tensor, lengths: Indices, *start: Any) -> tuple[Tensor, Any]:
    """The layer's output at every row, [rows, directions × size], and its last state for each sentence."""
    if _learns_by_steps(layer, rows):
        return _lstm_by_steps(layer, rows, np.arange(len(rows)), lengths, *start)
    sentences, order, sizes = by_step(lengths)
    packed = PackedSequence(select_rows(rows, order), torch.from_numpy(sizes), to_device(sentences, rows))
    outputs, last = cudnn.run_recurrent(layer, packed, *start)
    return select_rows(outputs.data, np.argsort(order)), last


def run_chain(layer: nn.Module, words: Tensor, sentences: Sentences) -> Tensor:
    """The same outputs, from a row for each distinct word."""
    if _learns_by_steps(layer, words):
        return _lstm_by_steps(layer, words, sentences.tokens, sentences.lengths)[0]
    return run_rows(layer, select_rows(words, sentences.tokens), sentences.lengths)[0]


def _learns_by_steps(layer: nn.Module, rows: Tensor) -> bool:
    """On a CPU, PyTorch's layer fills a gradient as large as the whole batch's at every step, which is slow."""
    plain = type(layer) is nn.LSTM and layer.num_layers == 1 and layer.bias and not layer.proj_size
    return plain and not cudnn.on_gpu(rows) and torch.is_grad_enabled()


def _lstm_by_steps(
    layer: Any, words: Tensor, tokens: Indices, lengths: Indices, start: Sequence[Tensor] | None = None
) -> tuple[Tensor, tuple[Tensor, Tensor]]:
    """As `nn.LSTM`, with one product for each of `words` however often it is among the `tokens`."""
    sentences, forward, sizes = by_step(lengths)
    offsets = offsets_of(lengths)
    backward = np.repeat(offsets[:-1] + offsets[1:] - 1, lengths)[forward] - forward
    ends = to_device(offsets_of(sizes)[lengths - 1] + np.argsort(sentences), words)
    outputs, last_h, last_c = [], [], []
    for direction, (order, (w, u, b, b_u)) in enumerate(zip((forward, backward), layer.all_weights, strict=False)):
        gates = select_rows(linear(words, w, b + b_u), tokens[order])
        zeros = u.new_zeros(len(lengths), layer.hidden_size)
        state = [one[direction][to_device(sentences, words)] for one in start] if start else [zeros, zeros]
        steps = []
        for x in gates.split(sizes.tolist()):
            state = [one[: len(x)] for one in state] if len(x) < len(state[0]) else state
            steps.append(state := lstm_step(x, linear(state[0], u), state))
        h, c = map(torch.cat, zip(*steps, strict=True))
        outputs.append(select_rows(h, np.argsort(order)))
        last_h.append(h.index_select(0, ends))
        last_c.append(c.index_select(0, ends))
    return torch.cat(outputs, dim=1), (torch.stack(last_h), torch.stack(last_c))


def scan(step: Step, rows: Tensor, lengths: Indices, state: Sequence[Tensor], fixed: Sequence[Tensor]) -> list[Tensor]:
    """A recurrence that no layer has. `step(rows, state, fixed)` gives the next state and its outputs.

    Each tensor of `state` and `fixed` has a row for each sentence, and each output has one for each of `rows`.
    """
    sentences, order, sizes = by_step(lengths)
    state, fixed = ([select_rows(one, sentences) for one in group] for group in (state, fixed))
    outputs = []
    for x in select_rows(rows, order).split(sizes.tolist()):
        if len(x) < len(state[0]):
            state, fixed = ([one[: len(x)] for one in group] for group in (state, fixed))
        state, output = step(x, state, fixed)
        outputs.append(output)
    return [select_rows(torch.cat(steps), np.argsort(order)) for steps in zip(*outputs, strict=True)]
