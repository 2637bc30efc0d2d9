"""The neural tree indexer."""

import numpy as np
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import layer_norm

from semcomp import engine
from semcomp.engine.transfer import select_rows
from semcomp.models.attentive.attention import Sides, align, local_inference, words_first
from semcomp.models.attentive.encoder import MatchingConfig, PairEncoder, pooled
from semcomp.models.encoder import Encoded
from semcomp.models.recurrent.packing import run_chain, run_rows
from semcomp.models.recursive.s_lstm import SLSTMCell
from semcomp.sentences import Sentences
from semcomp.structure.trees import Forest


class NTIConfig(MatchingConfig):
    normalize: bool = Field(False, description="Layer normalisation of the nodes, whose products else start near 0.")


class NTI(PairEncoder):
    """NTI-SLSTM-LSTM with full tree matching (Munkhdalai and Yu 2016). This is the premise's half.

        ā = the nodes of an S-LSTM over a balanced tree, whose leaves read LSTM(a)
        z_i = Σ_j softmax_j(ā_i · b̄_j) b̄_j        m_i = ReLU(F [ā_i; z_i] + f)        u = the last state of LSTM'(m)

    F is [size, 2 size]. Chosen here: the scores are plain products; a sentence is halved, and not padded to a power of
    two; and LSTM' takes the words first, and then the other nodes, children before parents. `enhanced` gives F
    ā_i − z_i and ā_i ∗ z_i as well, and `normalize` gives each ā_i a mean of 0 and a deviation of size^(−1/8).
    """

    Config = NTIConfig

    def __init__(self, config: NTIConfig, width: int) -> None:
        super().__init__(config, size := config.size)
        self.config, self.read, self.cell = config, nn.LSTM(width, size), SLSTMCell(size, size)
        self.infer, self.match = nn.Linear((4 if config.enhanced else 2) * size, size), nn.LSTM(size, size)

    def forward(self, words: Tensor, sentences: Sentences) -> Encoded:
        forest, lengths = Forest.balanced(sentences.lengths), 2 * sentences.lengths - 1
        leaves = run_chain(self.read, self.dropout(words), sentences)
        nodes = select_rows(engine.run(self.cell, leaves, np.arange(len(leaves)), forest), words_first(forest))
        if self.config.normalize:
            nodes = layer_norm(nodes.float(), [self.size]) * self.size**-0.125
        aligned, scores = align(Sides(lengths, words), nodes, nodes)
        inferred = self.dropout(self.infer(local_inference(nodes, aligned, self.config.enhanced)).relu())
        return Encoded(pooled(run_rows(self.match, inferred, lengths)[0], lengths, self.config.pooling), scores=scores)
