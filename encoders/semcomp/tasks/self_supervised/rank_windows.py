"""Learning word vectors from their neighbours in running text."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pydantic import Field
from torch import Tensor, nn

from semcomp.component import Context
from semcomp.config import Config
from semcomp.embeddings.table import commonest_first, folded
from semcomp.errors import UserError
from semcomp.features.ngrams import chained, hashed
from semcomp.io.files import read_json, write_json
from semcomp.models.backbone import Backbone
from semcomp.models.convolutional.windows import gathered, windows
from semcomp.sentences import Sentences
from semcomp.structure.trees import Indices
from semcomp.tasks.gradient import GradientTask
from semcomp.tasks.task import Loss, Metrics, Outcomes
from semcomp.text.rare_words import ENOUGH_ROWS

FILE = "rivals.json"


class RankWindowsConfig(Config):
    reach: int = Field(2, ge=1, le=16, description="Words on each side of a window's middle.")
    size: int = Field(100, ge=1, description="Of the hidden layer.")
    vocabulary: int = Field(10_000, ge=2, description="Rivals are drawn from so many of the commonest words.")


class Windows(NamedTuple):
    """Indices into `words`, for each window: its `middles` are the true word and the rival, and -1 is no word."""

    words: list[str]
    around: Indices
    middles: Indices
    owners: Indices
    sentences: int


class RankWindows(GradientTask):
    """The context-sensitive training of Luong et al. (2013), after Collobert and Weston (2008). It trains the words.

        s = u · tanh(W [x_{t−n}; …; x_{t+n}] + b)        loss = max(0, 1 − s(window) + s(with a rival in the middle))

    A rival is a negative sample. Its rank is log-uniform, as real words' nearly are, so frequency alone is no cue.
    A hash of the window draws it, so scores can be repeated. A window whose rival is its own word is left out.
    """

    Config = RankWindowsConfig

    def __init__(self, config: RankWindowsConfig, size: int, labels: Sequence[str]) -> None:
        super().__init__()
        self.config, self.rivals = config, list[str]()

    def attach(self, backbone: Backbone) -> None:
        if not (width := backbone.words.size) or any(True for _ in backbone.encoder.parameters()):
            raise UserError("The task rank-windows trains word vectors, and no encoder; set encoder=average.")
        hidden = self.config.size
        self.around = nn.Linear(width, 2 * self.config.reach * hidden, bias=False)
        self.middle, self.score = nn.Linear(width, hidden), nn.Linear(hidden, 1, bias=False)

    def setup(self, context: Context) -> None:
        counts = context.readable(context.train.token_counts("tokens"))
        if not counts:
            raise UserError(f"No word is in {ENOUGH_ROWS} training rows, so none can be a rival; give more text.")
        self.rivals = commonest_first(folded(counts))[: self.config.vocabulary]

    def save(self, folder: Path) -> None:
        write_json(folder / FILE, self.rivals)

    def restore(self, folder: Path) -> None:
        self.rivals = read_json(folder / FILE)

    def read(self, rows: pa.Table) -> Windows:
        sentences, reach = Sentences.from_rows(rows), self.config.reach
        places = windows(sentences.offsets, np.r_[-reach:0, 1 : reach + 1])
        around = np.where(places < 0, -1, sentences.tokens[places])
        keys = np.append(hashed(lower := [word.lower() for word in sentences.words]), 0)
        mixed = keys[sentences.tokens]
        for column in [*keys[around].T, keys[-1:]]:
            mixed = chained(mixed, column)
        ranks = ((len(self.rivals) + 1) ** (mixed % 2**32 / 2**32)).astype(np.int64) - 1
        rivals = [self.rivals[rank] for rank in ranks.tolist()]
        kept = np.array([rival != lower[token] for rival, token in zip(rivals, sentences.tokens.tolist(), strict=True)])
        rows_of = {word: row for row, word in enumerate(sentences.words)}
        middles = np.stack([sentences.tokens, [rows_of.setdefault(rival, len(rows_of)) for rival in rivals]], axis=1)
        return Windows(list(rows_of), around[kept], middles[kept], sentences.owners[kept], len(sentences))

    def _margins(self, backbone: Backbone, batch: Windows) -> Tensor:
        x, sides = backbone.words(batch.words), batch.around.shape[1]
        terms = self.around(x[: batch.around.max(initial=0) + 1]).float().view(-1, self.config.size)
        context = gathered(terms, np.where(batch.around < 0, -1, batch.around * sides + np.arange(sides))).sum(dim=1)
        hidden = (gathered(self.middle(x).float(), batch.middles) + context[:, None]).tanh()
        return self.score(hidden[:, 0] - hidden[:, 1]).float()[:, 0]

    def loss(self, backbone: Backbone, batch: Windows) -> Loss:
        return Loss((1 - self._margins(backbone, batch)).relu().sum(), len(batch.owners))

    def outcomes(self, backbone: Backbone, batch: Windows) -> Outcomes:
        margins = self._margins(backbone, batch).double().cpu().numpy()
        each = {"windows": np.ones(len(margins)), "right": margins > 0, "losses": (1 - margins).clip(0)}
        return {name: np.bincount(batch.owners, values, batch.sentences) for name, values in each.items()}

    def metrics(self, outcomes: Outcomes) -> Metrics:
        count = max(int(outcomes["windows"].sum()), 1)
        right, loss = (float(outcomes[name].sum()) / count for name in ("right", "losses"))
        return {"window_accuracy": right, "loss": loss, "window_count": count, "count": len(outcomes["windows"])}
