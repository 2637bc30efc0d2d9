"""Back-to-back sentences in the time-major layout of PyTorch's recurrent layers, without ever padding them."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from semcomp.models.encoder import beside
from semcomp.sentences import Sentences


def run_chain(layer: nn.Module, words: Tensor, sentences: Sentences) -> Tensor:
    """The layer's output at every token, [tokens, directions × size], in the order of `sentences.tokens`."""
    lengths = sentences.lengths
    step = np.arange(len(sentences.tokens)) - np.repeat(sentences.offsets[:-1], lengths)
    order = np.lexsort((-np.repeat(lengths, lengths), step))
    inputs = words.index_select(0, beside(sentences.tokens[order], words))
    outputs = layer(PackedSequence(inputs, torch.from_numpy(np.bincount(step))))[0]
    return outputs.data.index_select(0, beside(np.argsort(order), words))
