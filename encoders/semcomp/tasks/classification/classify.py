"""A linear layer over an encoder's vectors, which learns with the encoder."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from semcomp.component import Context
from semcomp.config import Config
from semcomp.engine.losses import softmax_losses
from semcomp.engine.transfer import to_device
from semcomp.io.files import read_json, write_json
from semcomp.linear.layers import Floats
from semcomp.models.backbone import Backbone
from semcomp.models.dropout import Dropout
from semcomp.models.encoder import Encoded
from semcomp.sentences import Sentences
from semcomp.structure.trees import Indices
from semcomp.tasks.classification.labelling import Labelling
from semcomp.tasks.classification.targets import Number, OneLabel, SeveralLabels, Target, stored_target, target_of
from semcomp.tasks.gradient import GradientTask
from semcomp.tasks.task import Loss, Metrics, Outcomes, Prediction

FILE = "target.json"

log = logging.getLogger(__name__)


class ClassifyConfig(Config):
    dropout: float = Field(0.0, ge=0, lt=1, description="On the vectors that are classified.")
    phrases: float = Field(1.0, ge=0, le=1, description="The share of labelled phrases drawn into each step's loss.")


class Classify(Labelling, GradientTask):
    """p = softmax(W v + b), under cross-entropy. On the corpus `targets`, W v + b may instead be the logits of several
    labels or a standardised number. Those are of whole texts alone, and the model's folder then has `target.json`.
    """

    Config = ClassifyConfig
    headlines = (*Labelling.headlines, "r2")

    def __init__(self, config: ClassifyConfig, size: int, labels: Sequence[str]) -> None:
        super().__init__(labels)
        self.target: Target = OneLabel(labels) if labels else Number()
        self.phrases = config.phrases
        self.dropout = Dropout(config.dropout)
        self.output = nn.Linear(size, self.target.outputs)

    @property
    def _one_label(self) -> bool:
        return isinstance(self.target, OneLabel)

    def setup(self, context: Context) -> None:
        if SeveralLabels.column in next(context.train.tables()).schema.names:
            self.target, unlabelled = target_of(context.train, self.target.names)
            if unlabelled:
                log.warning(
                    f"{unlabelled:,} rows have no label and go unused; a teacher of table/classify labels them."
                )

    def save(self, folder: Path) -> None:
        if not self._one_label:
            write_json(folder / FILE, self.target.stored())

    def restore(self, folder: Path) -> None:
        if (folder / FILE).exists():
            self.target = stored_target(read_json(folder / FILE), self.target.names)

    def read(self, rows: pa.Table) -> Any:
        """None if no row has a target."""
        if self.training and not len(rows := self.target.labelled(rows)):
            return None
        return super().read(rows) if self._one_label else (Sentences.from_rows(rows), self.target.read(rows))

    def _scores(self, backbone: Backbone, sentences: Sentences) -> Floats:
        return self.logits(backbone(sentences)).detach().float().cpu().numpy()

    def outcomes(self, backbone: Backbone, batch: Any) -> Outcomes:
        if self._one_label:
            return super().outcomes(backbone, batch)
        return self.target.outcomes(self._scores(backbone, batch[0]), batch[1])

    def metrics(self, outcomes: Outcomes) -> Metrics:
        return super().metrics(outcomes) if self._one_label else self.target.metrics(outcomes)

    def predict(self, backbone: Backbone, sentences: Sentences) -> list[Prediction]:
        if self._one_label:
            return super().predict(backbone, sentences)
        return self.target.predictions(self._scores(backbone, sentences), sentences)

    def logits(self, encoded: Encoded, at_nodes: bool = False) -> Tensor:
        return self.output(self.dropout(encoded.nodes if at_nodes else encoded.vectors))

    def loss(self, backbone: Backbone, batch: Any) -> Loss:
        if not self._one_label:
            scores = self.logits(backbone(batch[0])).float()
            backbone.attribute(losses := self.target.losses(scores, to_device(batch[1], scores)))
            return Loss(losses.sum(), len(losses))
        nodes, gold, roots = batch.items(self.phrases)
        at_nodes, totals = nodes is not None and backbone.encoder.follows_trees, []
        for encoded, losses in self._losses(backbone, batch.sentences, nodes, gold):
            totals.append(losses.sum())
            if encoded.loss:
                backbone.attribute(losses[to_device(roots, losses)] if at_nodes else losses)
        return Loss(sum(totals[1:], totals[0]), len(gold))

    def _losses(
        self, backbone: Backbone, sentences: Sentences, nodes: Indices | None, gold: Indices
    ) -> Iterator[tuple[Encoded, Tensor]]:
        """Each run of the encoder, and the losses of the items that it labels."""
        if nodes is not None and backbone.encoder.follows_trees and type(self).logits is Classify.logits:
            vectors = self.dropout((encoded := backbone(sentences)).nodes)
            if len(nodes) < len(vectors):
                vectors = vectors.index_select(0, to_device(nodes, vectors))
            yield encoded, softmax_losses(self.output, vectors, gold)
            return
        for encoded, logits in self.passes(backbone, sentences, nodes):
            labels, gold = gold[: len(logits)], gold[len(logits) :]
            yield encoded, cross_entropy(logits, to_device(labels, logits), reduction="none")
