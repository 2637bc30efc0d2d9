"""The plain recurrent network."""

from torch import nn

from semcomp.models.recurrent.encoder import ChainConfig, ChainEncoder


class RNN(ChainEncoder):
    """Elman (1990).

        h_t = tanh(W x_t + U h_{t-1} + b)

    W is [size, width] and U is [size, size].
    """

    def __init__(self, config: ChainConfig, width: int) -> None:
        super().__init__(config)
        self.rnn = nn.RNN(width, config.size)

    @property
    def layer(self) -> nn.Module:
        return self.rnn
