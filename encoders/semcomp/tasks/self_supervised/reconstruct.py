"""Training an autoencoder."""

from collections.abc import Sequence

import pyarrow as pa

from semcomp.config import Config
from semcomp.errors import UserError
from semcomp.models.backbone import Backbone
from semcomp.sentences import Sentences
from semcomp.tasks.gradient import GradientTask
from semcomp.tasks.task import Loss, Metrics, Outcomes


class Reconstruct(GradientTask):
    """The loss is the encoder's own reconstruction error, for each sentence."""

    def __init__(self, config: Config, size: int, labels: Sequence[str]) -> None:
        super().__init__()

    def attach(self, backbone: Backbone) -> None:
        if not backbone.encoder.reconstructs:
            raise UserError("The task reconstruct needs an autoencoder; choose one, or the task seq2seq.")

    def read(self, rows: pa.Table) -> Sentences:
        return Sentences.from_rows(rows)

    def loss(self, backbone: Backbone, batch: Sentences) -> Loss:
        return Loss(backbone(batch).errors().sum(), len(batch))

    def outcomes(self, backbone: Backbone, batch: Sentences) -> Outcomes:
        return {"losses": backbone(batch).errors().double().cpu().numpy()}

    def metrics(self, outcomes: Outcomes) -> Metrics:
        return {"loss": float(outcomes["losses"].mean()), "count": len(outcomes["losses"])}
