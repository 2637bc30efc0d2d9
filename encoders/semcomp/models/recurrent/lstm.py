"""The LSTM, in one direction or both."""

from torch import nn

from semcomp.models.recurrent.encoder import ChainConfig, ChainEncoder


class LSTM(ChainEncoder):
    """Hochreiter and Schmidhuber (1997), with the forget gate of Gers et al. (2000).

        [i; f; u; o] = W x_t + U h_{t-1} + b
        c_t = σ(f) c_{t-1} + σ(i) tanh(u)        h_t = σ(o) tanh(c_t)

    W is [4 size, width] and U is [4 size, size].
    """

    def __init__(self, config: ChainConfig, width: int, directions: int = 1) -> None:
        super().__init__(config, directions)
        self.lstm = nn.LSTM(width, config.size, bidirectional=directions == 2)

    @property
    def layer(self) -> nn.Module:
        return self.lstm


class BiLSTM(LSTM):
    """Two of `LSTM`, which has the equations, reading in opposite directions (Graves and Schmidhuber 2005).

        h_t = [LSTM(x_1 … x_t); LSTM'(x_n … x_t)]

    A token's state and the sentence's vector are [2 size].
    """

    def __init__(self, config: ChainConfig, width: int) -> None:
        super().__init__(config, width, directions=2)
