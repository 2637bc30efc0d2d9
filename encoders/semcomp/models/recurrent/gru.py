"""The gated recurrent unit."""

from torch import nn

from semcomp.models.recurrent.encoder import ChainConfig, ChainEncoder


class GRU(ChainEncoder):
    """Cho et al. (2014), in PyTorch's form, where the reset gate comes after the product.

        [r; z; n] = W x_t + b        [r'; z'; n'] = U h_{t-1} + b'
        h_t = σ(z + z') h_{t-1} + (1 − σ(z + z')) tanh(n + σ(r + r') n')

    W is [3 size, width] and U is [3 size, size].
    """

    def __init__(self, config: ChainConfig, width: int) -> None:
        super().__init__(config)
        self.gru = nn.GRU(width, config.size)

    @property
    def layer(self) -> nn.Module:
        return self.gru
