"""The LSTM."""

from torch import nn

from semcomp.models.recurrent.encoder import ChainConfig, ChainEncoder


class LSTM(ChainEncoder):
    """Hochreiter and Schmidhuber (1997), with the forget gate of Gers et al. (2000).

        [i; f; u; o] = W x_t + U h_{t-1} + b
        c_t = σ(f) c_{t-1} + σ(i) tanh(u)        h_t = σ(o) tanh(c_t)

    W is [4 size, width] and U is [4 size, size].
    """

    def __init__(self, config: ChainConfig, width: int) -> None:
        super().__init__(config)
        self.lstm = nn.LSTM(width, config.size)

    @property
    def layer(self) -> nn.Module:
        return self.lstm
