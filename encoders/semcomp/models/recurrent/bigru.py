"""The bidirectional GRU."""

from torch import nn

from semcomp.models.recurrent.encoder import ChainConfig, ChainEncoder


class BiGRU(ChainEncoder):
    """Two of `GRU`, which has the equations, reading in opposite directions. It is Kiros et al.'s (2015) bi-skip.

    A token's state and the sentence's vector are [2 size].
    """

    def __init__(self, config: ChainConfig, width: int) -> None:
        super().__init__(config, directions=2)
        self.gru = nn.GRU(width, config.size, bidirectional=True)

    @property
    def layer(self) -> nn.Module:
        return self.gru
