"""The shift-reduce machine that the SPINNs share."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

from semcomp.config import Config
from semcomp.engine.transfer import select_rows, to_device
from semcomp.engine.tree_lstm import TreeLSTMCell
from semcomp.models.dropout import Dropout
from semcomp.models.encoder import Encoder
from semcomp.models.shift_reduce.thin_stack import ThinStack
from semcomp.sentences import Sentences
from semcomp.structure.transitions import Flags, Stacks
from semcomp.structure.trees import Forest, Indices

Policy = Callable[[Indices, Tensor | None], Flags]
"""Where to reduce, given the nodes about to be made and the tracker's states."""


class MachineConfig(Config):
    size: int = Field(150, ge=1, description="The dimensions of a node's vector.")
    tracker: int = Field(40, ge=0, description="The size of the tracker's state.")
    dropout: float = Field(0.0, ge=0, lt=1, description="On the word vectors.")


class Trace(NamedTuple):
    """The trees and their nodes' vectors; then for each step that had a choice, the tracker's state, the sentence, and
    whether it reduced."""

    forest: Forest
    nodes: Tensor
    tracked: Tensor
    owners: Indices
    reduced: Flags

    def log_probabilities(self, logits: Tensor) -> Tensor:
        """[sentences] of all the choices that each made, where a reduction has the log-odds `logits`."""
        each = logsigmoid(torch.where(to_device(self.reduced, logits), logits, -logits))
        return each.new_zeros(len(self.forest)).index_add(0, to_device(self.owners, each), each)


def following(forest: Forest) -> Policy:
    return lambda nodes, tracked: forest.left[nodes] >= 0


class Machine(Encoder):
    """Bowman et al. (2016). A shift pushes a word's leaf, and a reduction pushes the parent of the top two nodes.

        tracker:  e_t = LSTM([h_buffer; h_top; h_under], e_{t-1})
        parent:   [i; o; u; f_l; f_r] = U [h_under; h_top] + V e_t + b, and the rest as in `TreeLSTMCell`

    e is [tracker] and V is [5 size, tracker]. An empty place is all zeros. The leaves are the Tree-LSTM's, where the
    paper's are linear.
    """

    def __init__(self, config: MachineConfig, width: int) -> None:
        super().__init__()
        self.size, self.dropout, self.cell = config.size, Dropout(config.dropout), TreeLSTMCell(width, config.size)
        self.tracker = nn.LSTMCell(3 * config.size, config.tracker) if config.tracker else None
        if config.tracker:
            self.from_tracker = nn.Linear(config.tracker, 5 * config.size, bias=False)

    def run(self, words: Tensor, sentences: Sentences, policy: Policy) -> Trace:
        """All sentences take their t-th step together. Whatever `policy` says, only legal transitions are taken."""
        stacks = Stacks(sentences.lengths)
        memory = ThinStack(self.cell.leaf(self.dropout(words)).float(), len(sentences.tokens) - len(sentences))
        # Each ends with the row of zeros, for the index -1.
        token_rows, node_rows = np.append(1 + sentences.tokens, 0), np.zeros(len(stacks.left) + 1, np.int64)
        state, tracked, steps = None, [], []
        while active := stacks.active:
            (token, top, under), nodes = stacks.view(), stacks.nodes
            rows = np.stack([token_rows[token], node_rows[top], node_rows[under]], axis=1)
            if self.tracker:
                if state and len(state[0]) > active:
                    state = state[0][:active], state[1][:active]
                state = self.tracker(memory.read(rows)[:, :, : self.size].flatten(1), state)
                tracked.append(state[0])
            owners, free = stacks.sentences, stacks.free()
            reduce = stacks.take(policy(nodes, state[0] if state else None))
            steps.append((owners, free, reduce))
            node_rows[nodes] = rows[:, 0]
            if len(at := np.flatnonzero(reduce)):
                context = self.from_tracker(select_rows(state[0], at)) if state else None
                right, left = memory.read(rows[at, 1:]).unbind(1)
                first = memory.write(self.cell.compose(left, right, context).float())
                node_rows[nodes[at]] = first + np.arange(len(at))
        owners, free, reduce = map(np.concatenate, zip(*steps, strict=True))
        states = torch.cat(tracked) if tracked else words.new_empty(len(free), 0)
        chosen = select_rows(states, np.flatnonzero(free))
        return Trace(stacks.forest, memory.read(node_rows[:-1])[:, : self.size], chosen, owners[free], reduce[free])
