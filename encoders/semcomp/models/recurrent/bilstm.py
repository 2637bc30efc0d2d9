"""The bidirectional LSTM."""

from torch import nn

from semcomp.models.recurrent.encoder import ChainConfig, ChainEncoder


class BiLSTM(ChainEncoder):
    """Two of `LSTM`, which has the equations, reading in opposite directions (Graves and Schmidhuber 2005).

        h_t = [LSTM(x_1 … x_t); LSTM'(x_n … x_t)]

    A token's state and the sentence's vector are [2 size].
    """

    def __init__(self, config: ChainConfig, width: int) -> None:
        super().__init__(config, directions=2)
        self.lstm = nn.LSTM(width, config.size, bidirectional=True)

    @property
    def layer(self) -> nn.Module:
        return self.lstm
