"""The DAG-LSTM."""

from itertools import product

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import pad

from semcomp import engine
from semcomp.engine.transfer import select_rows, to_device
from semcomp.lexical.phrase_lexicon import GRADES, LONGEST, SOURCES, PhraseLexicon, PhraseLexiconConfig, one_hot
from semcomp.models.dropout import Dropout
from semcomp.models.encoder import Encoded, Encoder
from semcomp.models.phrase_lexicon.dag_cell import DAGCell
from semcomp.models.pooling import Pooling, last
from semcomp.models.recurrent.encoder import ChainConfig
from semcomp.sentences import Sentences
from semcomp.structure.dags import with_shortcuts

SCALE = 4.0
"""Scales an n-gram's vector, which is then about as long as a word's."""

_KINDS = np.kron(np.eye(LONGEST), SCALE * one_hot(np.array([*product(range(-1, GRADES), repeat=len(SOURCES))])))
"""A row for each length, and each grade or none from each source."""


class DAGConfig(PhraseLexiconConfig, ChainConfig):
    size: int = Field(64, ge=1)
    shortest: int = Field(1, ge=1, le=LONGEST)


class DAGLSTM(Encoder):
    """Zhu, Sobhani and Guo (2016). A word takes one LSTM step from the state before it. A known n-gram takes one from
    the state before its first word, which thus forks.

        step:   [i; o; u; f] = W x + U h + b                    c' = σ(i) tanh(u) + σ(f) c
        merge:  [i; o; u; f_l; f_r] = M [h_l; h_r] + b'         c' = σ(i) tanh(u) + σ(f_l) c_l + σ(f_r) c_r
        both:   h' = σ(o) tanh(c')

    The paths that end at a word are merged two at a time: the word's own on the left, and then from the shortest.
    An n-gram's x is its one-hot grade from each source, and meets columns of W that are its length's own. U is
    [4 size, size] and M is [5 size, 2 size]. The paper was not at hand, only its slides; that vector, and one path
    for an n-gram that both sources know, are choices made here.
    """

    Config = DAGConfig
    gives_states = True
    known: PhraseLexicon

    def __init__(self, config: DAGConfig, width: int) -> None:
        super().__init__()
        self.size, self.known, self.dropout = config.size, PhraseLexicon(config), Dropout(config.dropout)
        self.cell = DAGCell(width + _KINDS.shape[1] + 1, config.size)
        self.pooling = None if config.pooling == "last" else Pooling(config.pooling, self.size)

    def forward(self, words: Tensor, sentences: Sentences) -> Encoded:
        found = self.known.find(sentences, self.training)
        shape = (LONGEST, *[GRADES + 1] * len(SOURCES))
        kinds = np.ravel_multi_index((np.arange(LONGEST), *np.moveaxis(found + 1, 2, 0)), shape)
        shortcuts = np.where((found >= 0).any(axis=2), len(words) + kinds, -1)
        paths = with_shortcuts(sentences.offsets, sentences.tokens, shortcuts, len(words) + len(_KINDS))

        inputs = torch.block_diag(self.dropout(words), to_device(_KINDS.astype(np.float32), words))
        nodes = engine.run(self.cell, pad(pad(inputs, (0, 1), value=1), (0, 0, 0, 1)), paths.leaves, paths.forest)
        states = select_rows(nodes, paths.states)
        return Encoded((self.pooling or last)(states, sentences.lengths), tokens=states, known=found)
