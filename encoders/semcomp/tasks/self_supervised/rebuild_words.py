"""Learning to give words their pretrained vectors."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from torch import Tensor
from torch.nn.functional import cosine_similarity

from semcomp.component import Context
from semcomp.config import Config
from semcomp.engine.transfer import to_device
from semcomp.errors import UserError
from semcomp.models.backbone import Backbone
from semcomp.sentences import Sentences, flattened
from semcomp.tasks.gradient import GradientTask
from semcomp.tasks.task import Loss, Metrics, Outcomes

log = logging.getLogger(__name__)


class WordBatch(NamedTuple):
    words: Sentences
    vectors: np.ndarray


class RebuildWords(GradientTask):
    """The context-insensitive training of Luong et al. (2013). For a word whose vector in the corpus is r:

    loss = ‖v − r‖² / ‖r‖²
    """

    columns = ("tokens", "vector")

    def __init__(self, config: Config, size: int, labels: Sequence[str]) -> None:
        super().__init__()
        self.size = size

    def setup(self, context: Context) -> None:
        """Reading a shard refuses vectors of the wrong width."""
        lone = all((self.read(rows).words.lengths == 1).all() for rows in context.train.tables())
        encoder = context.model.backbone.encoder
        if lone and not encoder.reads_spelling and any(True for _ in encoder.parameters()):
            log.warning("Each row is one word, so the encoder cannot learn to join words; set encoder=average.")

    def read(self, rows: pa.Table) -> WordBatch:
        vectors = flattened(rows["vector"])[0].to_numpy().reshape(len(rows), -1)
        if (width := vectors.shape[1]) != self.size:
            remedy = f"set words.size={width} or, if the encoder has a size of its own, encoder.size to match"
            raise UserError(f"The corpus's vectors have width {width}, the model's {self.size}; {remedy}.")
        return WordBatch(Sentences.from_rows(rows), vectors.copy())

    def _compared(self, backbone: Backbone, batch: WordBatch) -> tuple[Tensor, Tensor]:
        made = backbone(batch.words).vectors.float()
        given = to_device(batch.vectors, made)
        losses = (made - given).square().sum(dim=1) / given.square().sum(dim=1).clamp(1e-12)
        backbone.attribute(losses)
        return losses, cosine_similarity(made.detach(), given)

    def loss(self, backbone: Backbone, batch: WordBatch) -> Loss:
        return Loss(self._compared(backbone, batch)[0].sum(), len(batch.words))

    def outcomes(self, backbone: Backbone, batch: WordBatch) -> Outcomes:
        losses, cosines = (values.double().cpu().numpy() for values in self._compared(backbone, batch))
        return {"losses": losses, "cosines": cosines}

    def metrics(self, outcomes: Outcomes) -> Metrics:
        losses, cosines = outcomes["losses"], outcomes["cosines"]
        return {"cosine": float(cosines.mean()), "loss": float(losses.mean()), "count": len(losses)}
