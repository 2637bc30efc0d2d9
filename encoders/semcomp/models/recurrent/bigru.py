"""The bidirectional GRU."""

from semcomp.models.recurrent.encoder import ChainConfig
from semcomp.models.recurrent.gru import GRU


class BiGRU(GRU):
    """Two of `GRU`, which has the equations, reading in opposite directions. It is Kiros et al.'s (2015) bi-skip.

    A token's state and the sentence's vector are [2 size].
    """

    def __init__(self, config: ChainConfig, width: int) -> None:
        super().__init__(config, width, directions=2)
