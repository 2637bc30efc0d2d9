"""What tasks share that judge a pair of sentences, and the network that compares two vectors."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from semcomp.config import Config
from semcomp.engine.transfer import to_device
from semcomp.metrics.scores import share
from semcomp.models.backbone import Backbone
from semcomp.models.dropout import Dropout
from semcomp.models.encoder import Encoded
from semcomp.sentences import SECOND, STATES, Sentences, sentence_rows
from semcomp.tasks.classification.labels import Labels, confidence_of
from semcomp.tasks.gradient import GradientTask
from semcomp.tasks.task import Loss, Metrics, Outcomes, Prediction

PairFeature = Literal["first", "second", "distance", "product"]


class ComparisonConfig(Config):
    parts: list[PairFeature] = Field(
        ["first", "second", "distance", "product"],
        min_length=1,
        description="The features of the two vectors that are classified.",
    )
    hidden: list[Annotated[int, Field(ge=1)]] = Field([300], description="The width of each hidden layer.")
    activation: Literal["relu", "tanh", "sigmoid"] = Field("relu", description="Of the hidden layers.")
    dropout: float = Field(0.0, ge=0, lt=1, description="On each layer's input.")


class Comparison(nn.Module):
    """A perceptron over the chosen parts of [u; v; |u − v|; u ∗ v] (Mou et al. 2016; Conneau et al. 2017)."""

    def __init__(self, config: ComparisonConfig, size: int, outputs: int) -> None:
        super().__init__()
        self.parts, self.activation, self.dropout = config.parts, config.activation, Dropout(config.dropout)
        widths = [len(config.parts) * size, *config.hidden, outputs]
        self.layers = nn.ModuleList(map(nn.Linear, widths[:-1], widths[1:]))

    def forward(self, vectors: Tensor) -> Tensor:
        """[2 pairs, size], with all the u before the v, → [pairs, outputs]"""
        u, v = vectors.chunk(2)
        parts = {"first": u, "second": v, "distance": (u - v).abs(), "product": u * v}
        x = torch.cat([parts[name] for name in self.parts], dim=1)
        for depth, layer in enumerate(self.layers):
            x = layer(self.dropout(getattr(torch, self.activation)(x) if depth else x))
        return x


class PairBatch(NamedTuple):
    """All the first sentences and then all the second; what each pair should get; and the rows themselves."""

    sentences: Sentences
    targets: np.ndarray
    rows: pa.Table


class PairTask(GradientTask):
    """Both sentences go through the one encoder in one batch."""

    takes_pairs = True

    def __init__(self, labels: Sequence[str]) -> None:
        super().__init__()
        self.labels = Labels(labels)

    @abstractmethod
    def targets(self, rows: pa.Table) -> np.ndarray:
        """Each pair's label, or its distribution over the labels."""

    @abstractmethod
    def logits(self, encoded: Encoded, sentences: Sentences) -> Tensor:
        """[pairs, labels]"""

    def read(self, rows: pa.Table) -> PairBatch:
        sentences = Sentences.from_rows(sentence_rows(rows, "tokens", "left", "right", STATES))
        return PairBatch(sentences, self.targets(rows), rows)

    def losses(self, logits: Tensor, batch: PairBatch) -> Tensor:
        return cross_entropy(logits, to_device(batch.targets, logits), reduction="none")

    def loss(self, backbone: Backbone, batch: PairBatch) -> Loss:
        losses = self.losses(self.logits(backbone(batch.sentences), batch.sentences), batch)
        return self.total(backbone, losses)

    def total(self, backbone: Backbone, losses: Tensor) -> Loss:
        """Each sentence is charged its pair's loss."""
        backbone.attribute(losses.repeat(2))
        return Loss(losses.sum(), len(losses))

    def verdicts(self, logits: Tensor) -> list[Prediction]:
        return self.labels.verdicts(logits)

    def predict(self, backbone: Backbone, sentences: Sentences) -> list[Prediction]:
        verdicts = self.verdicts(self.logits(encoded := backbone(sentences), sentences))
        for i, verdict in enumerate(verdicts):
            first, second = sentences[i], sentences[len(verdicts) + i]
            verdict |= {"tokens": first, f"{SECOND}tokens": second}
            if encoded.scores is not None:
                verdict["alignment"] = encoded.scores[i, : len(second), : len(first)].softmax(dim=1).tolist()
        return verdicts


class PairLabelling(PairTask):
    """Under cross-entropy. Where a corpus marks its pairs as `matched` or not, each kind has its own accuracy too."""

    columns = ("tokens", f"{SECOND}tokens", "label")

    def targets(self, rows: pa.Table) -> np.ndarray:
        return self.labels.ids(rows["label"])

    def outcomes(self, backbone: Backbone, batch: PairBatch) -> Outcomes:
        logits = self.logits(backbone(batch.sentences), batch.sentences)
        outcomes = {"gold": batch.targets, "chosen": logits.argmax(dim=1).cpu().numpy()}
        outcomes["confidence"] = confidence_of(logits)
        if "matched" in batch.rows.schema.names:
            outcomes["matched"] = batch.rows["matched"].cast(pa.int8()).fill_null(-1).to_numpy()
        return outcomes | {"losses": self.losses(logits, batch).double().cpu().numpy()}

    def metrics(self, outcomes: Outcomes) -> Metrics:
        right = outcomes["gold"] == outcomes["chosen"]
        metrics = {"accuracy": float(right.mean())}
        if "matched" in outcomes:
            for name, mark in (("matched", 1), ("mismatched", 0)):
                metrics |= share(f"{name}_accuracy", right & (rows := outcomes["matched"] == mark), rows)
        metrics["macro_f1"] = self.labels.macro_f1(outcomes["gold"], outcomes["chosen"])
        return metrics | {"loss": float(outcomes["losses"].mean()), "count": len(right)}


class ClassifyPairs(PairLabelling):
    """p = softmax(`Comparison`(u, v)). With the part `second` alone, it is the hypothesis-only baseline."""

    Config = ComparisonConfig

    def __init__(self, config: ComparisonConfig, size: int, labels: Sequence[str]) -> None:
        super().__init__(labels)
        self.compare = Comparison(config, size, len(labels))

    def logits(self, encoded: Encoded, sentences: Sentences) -> Tensor:
        return self.compare(encoded.vectors)
