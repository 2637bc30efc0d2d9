"""Several classifiers of pairs, whose probabilities are averaged."""

import math
from collections.abc import Sequence
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn

from semcomp.errors import UserError
from semcomp.models.backbone import Backbone
from semcomp.models.encoder import Encoded
from semcomp.sentences import Sentences
from semcomp.tasks.pairs.pair_task import Comparison, ComparisonConfig, PairBatch, PairLabelling
from semcomp.tasks.task import Loss


class EnsembleConfig(ComparisonConfig):
    members: list[Annotated[int, Field(ge=1)]] = Field(
        min_length=1, description="The vector is cut in this proportion."
    )


class Ensemble(PairLabelling):
    """p = the mean over m of softmax(`Comparison`_m(u_m, v_m)), where u_m and v_m are member m's part of the vectors.

    Each member learns from its own cross-entropy, as if it were alone; the training loss is their mean.
    """

    Config = EnsembleConfig

    def __init__(self, config: EnsembleConfig, size: int, labels: Sequence[str]) -> None:
        super().__init__(labels)
        unit, left_over = divmod(size, sum(config.members))
        if left_over:
            raise UserError(f"Vectors of {size} dimensions cannot be cut as {config.members}; change task.members.")
        self.widths = [unit * share for share in config.members]
        self.members = nn.ModuleList(Comparison(config, width, len(labels)) for width in self.widths)

    def _each(self, encoded: Encoded) -> list[Tensor]:
        return [member(part) for member, part in zip(self.members, encoded.vectors.split(self.widths, 1), strict=True)]

    def logits(self, encoded: Encoded, sentences: Sentences) -> Tensor:
        return torch.stack(self._each(encoded)).log_softmax(dim=2).logsumexp(dim=0) - math.log(len(self.members))

    def loss(self, backbone: Backbone, batch: PairBatch) -> Loss:
        losses = [self.losses(logits, batch) for logits in self._each(backbone(batch.sentences))]
        return self.total(backbone, torch.stack(losses).mean(dim=0))
