"""A softmax over an encoder's vectors."""

from collections.abc import Iterator, Sequence

from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from semcomp.config import Config
from semcomp.engine.losses import softmax_losses
from semcomp.engine.transfer import to_device
from semcomp.models.backbone import Backbone
from semcomp.models.dropout import Dropout
from semcomp.models.encoder import Encoded
from semcomp.sentences import Sentences
from semcomp.structure.trees import Indices
from semcomp.tasks.classification.labelling import Labelled, Labelling
from semcomp.tasks.gradient import GradientTask
from semcomp.tasks.task import Loss


class ClassifyConfig(Config):
    dropout: float = Field(0.0, ge=0, lt=1, description="On the vectors that are classified.")
    phrases: float = Field(1.0, ge=0, le=1, description="The share of labelled phrases drawn into each step's loss.")


class Classify(Labelling, GradientTask):
    """p = softmax(W v + b), under cross-entropy."""

    Config = ClassifyConfig

    def __init__(self, config: ClassifyConfig, size: int, labels: Sequence[str]) -> None:
        super().__init__(labels)
        self.phrases = config.phrases
        self.dropout = Dropout(config.dropout)
        self.output = nn.Linear(size, len(labels))

    def logits(self, encoded: Encoded, at_nodes: bool = False) -> Tensor:
        return self.output(self.dropout(encoded.nodes if at_nodes else encoded.vectors))

    def loss(self, backbone: Backbone, batch: Labelled) -> Loss:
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
            own, gold = gold[: len(logits)], gold[len(logits) :]
            yield encoded, cross_entropy(logits, to_device(own, logits), reduction="none")
