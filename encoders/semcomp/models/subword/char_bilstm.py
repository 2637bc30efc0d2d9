"""A word from a BiLSTM over its characters."""

from collections.abc import Sequence

from pydantic import Field
from torch import Tensor, nn

from semcomp.engine.transfer import to_device
from semcomp.models.recurrent.packing import run_rows
from semcomp.models.subword.characters import ROWS, characters
from semcomp.models.subword.composer import Composer, ComposerConfig


class CharBiLSTMConfig(ComposerConfig):
    character_size: int = Field(32, ge=1, description="The dimensions of a character's vector.")
    hidden: int = Field(128, ge=1, description="Of each direction.")


class CharBiLSTM(Composer):
    """Ling et al. (2015), without peepholes. s_f and s_b are the last states of an LSTM in each direction.

        c(w) = D_f s_f + D_b s_b + b

    Each D is [size, hidden].
    """

    Config = CharBiLSTMConfig

    def __init__(self, config: CharBiLSTMConfig, size: int, units: None) -> None:
        super().__init__(config, size, units)
        self.characters = nn.Embedding(ROWS, config.character_size)
        self.lstm = nn.LSTM(config.character_size, config.hidden, bidirectional=True)
        self.output = nn.Linear(2 * config.hidden, size)

    def compose(self, words: Sequence[str]) -> Tensor:
        rows, lengths = characters(words)
        _, (last, _) = run_rows(self.lstm, self.characters(to_device(rows, self.output.weight)), lengths)
        return self.output(last.transpose(0, 1).flatten(1))
