"""Graded relatedness of two sentences."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
import pyarrow as pa
import torch
from pydantic import Field, model_validator
from torch import Tensor

from semcomp.engine.transfer import to_device
from semcomp.errors import UserError
from semcomp.metrics.scores import pearson, spearman
from semcomp.models.backbone import Backbone
from semcomp.models.encoder import Encoded
from semcomp.sentences import SECOND, Sentences
from semcomp.tasks.pairs.pair_task import Comparison, ComparisonConfig, PairBatch, PairFeature, PairTask
from semcomp.tasks.task import Metrics, Outcomes, Prediction


class RelatednessConfig(ComparisonConfig):
    parts: list[PairFeature] = Field(["distance", "product"], min_length=1)
    hidden: list[Annotated[int, Field(ge=1)]] = Field([50])
    activation: Literal["relu", "tanh", "sigmoid"] = "sigmoid"
    low: float = Field(1, description="The corpus's lowest score.")
    high: float = Field(5, description="The corpus's highest score.")
    grades: int = Field(5, ge=2, le=101, description="Evenly spaced, from `low` to `high`.")

    @model_validator(mode="after")
    def _is_a_scale(self) -> Self:
        if self.low >= self.high:
            raise UserError(f"task.low is {self.low:g} and task.high is {self.high:g}; make task.low the lower.")
        return self


class Relatedness(PairTask):
    """Tai, Socher and Manning (2015). A score of 3.4 is learned as 0.6 of the grade 3 and 0.4 of the grade 4.

        p = softmax(`Comparison`(u, v))        score = Σ_g g p_g        loss = KL(that mixture ‖ p)

    With its default parts the score is the same whichever sentence comes first.
    """

    Config = RelatednessConfig
    columns = ("tokens", f"{SECOND}tokens", "score")
    headlines = ("mse",)

    def __init__(self, config: RelatednessConfig, size: int, labels: Sequence[str]) -> None:
        self.grades = np.linspace(config.low, config.high, config.grades)
        super().__init__([f"{grade:.10g}" for grade in self.grades])
        self.compare = Comparison(config, size, config.grades)

    def targets(self, rows: pa.Table) -> np.ndarray:
        scores, (low, second), high = rows["score"].to_numpy(), self.grades[:2], self.grades[-1]
        if len(outside := scores[(scores < low) | (scores > high)]):
            remedy = "set task.low and task.high to the ends of the data's scale"
            raise UserError(f"The data has the score {outside[0]:g}, outside {low:g} to {high:g}; {remedy}.")
        return (1 - np.abs(scores[:, None] - self.grades) / (second - low)).clip(0).astype(np.float32)

    def logits(self, encoded: Encoded, sentences: Sentences) -> Tensor:
        return self.compare(encoded.vectors)

    def losses(self, logits: Tensor, batch: PairBatch) -> Tensor:
        return super().losses(logits, batch) - torch.special.entr(to_device(batch.targets, logits)).sum(dim=1)

    def _scores(self, logits: Tensor) -> np.ndarray:
        return logits.double().softmax(dim=1).cpu().numpy() @ self.grades

    def outcomes(self, backbone: Backbone, batch: PairBatch) -> Outcomes:
        logits = self.logits(backbone(batch.sentences), batch.sentences)
        losses = self.losses(logits, batch).double().cpu().numpy()
        return {"gold": batch.rows["score"].to_numpy(), "said": self._scores(logits), "losses": losses}

    def metrics(self, outcomes: Outcomes) -> Metrics:
        """A correlation with a constant is given as 0, so that training can go on from it."""
        gold, said = outcomes["gold"], outcomes["said"]
        metrics = {measure.__name__: float(np.nan_to_num(measure(gold, said))) for measure in (pearson, spearman)}
        metrics["mse"] = float(np.mean((gold - said) ** 2))
        return metrics | {"loss": float(outcomes["losses"].mean()), "count": len(gold)}

    def verdicts(self, logits: Tensor) -> list[Prediction]:
        """The label is the likeliest grade."""
        scores = self._scores(logits).tolist()
        return [{"score": score} | verdict for score, verdict in zip(scores, super().verdicts(logits), strict=True)]
