"""Labels for sentences and, where the corpus has them, for every phrase."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from semcomp.config import Config
from semcomp.errors import UserError
from semcomp.models.backbone import Backbone
from semcomp.models.dropout import Dropout
from semcomp.models.encoder import beside
from semcomp.sentences import Sentences, cut_by_tokens, flattened
from semcomp.structure.brackets import write_tree
from semcomp.structure.trees import Indices
from semcomp.tasks.task import Loss, Metrics, Outcomes, Prediction, Task


class ClassifyConfig(Config):
    dropout: float = Field(0.0, ge=0, lt=1, description="On the vectors that are classified.")
    phrases: float = Field(1.0, ge=0, le=1, description="The share of labelled phrases drawn into each step's loss.")


class Labelled(NamedTuple):
    """The index of each sentence's label and, if the corpus labels phrases, of each node's; -1 where it has none."""

    sentences: Sentences
    labels: Indices
    phrases: Indices | None


class Classify(Task):
    """p = softmax(W v + b), under cross-entropy. An encoder without trees reads each phrase as a sentence."""

    Config = ClassifyConfig
    columns = ("tokens", "label")
    gives_labels = True

    def __init__(self, config: ClassifyConfig, size: int, labels: Sequence[str]) -> None:
        super().__init__()
        if len(labels) < 2:
            raise UserError(f"The corpus has only the labels {list(labels)}; give examples of two or more.")
        self.labels = list(labels)
        self.label_set = pa.array(self.labels, pa.string())
        self.phrases = config.phrases
        self.dropout = Dropout(config.dropout)
        self.output = nn.Linear(size, len(labels))

    def _ids(self, labels: pa.Array | pa.ChunkedArray) -> Indices:
        ids = pc.index_in(labels, self.label_set)
        if ids.null_count > labels.null_count:
            ids = pc.coalesce(ids, pc.index_in(pc.utf8_lower(labels), pc.utf8_lower(self.label_set)))
        if ids.null_count > labels.null_count:
            stranger = labels.filter(ids.is_null()).drop_null()[0].as_py()
            raise UserError(f"The data has the label {stranger!r}, but the model's are {self.labels}; use those.")
        return np.array(ids.fill_null(-1), np.int64)

    def _sentence_logits(self, backbone: Backbone, sentences: Sentences) -> Tensor:
        return self.output(self.dropout(backbone(sentences).vectors))

    def _phrase_logits(self, backbone: Backbone, sentences: Sentences, nodes: Indices) -> Tensor:
        if backbone.encoder.needs_trees:
            logits = self.output(self.dropout(backbone(sentences).nodes))
            return logits if len(nodes) == len(logits) else logits.index_select(0, beside(nodes, logits))
        starts, stops = sentences.trees.spans
        runs = cut_by_tokens((stops - starts)[nodes])
        return torch.cat([self._sentence_logits(backbone, sentences.phrases(nodes[run])) for run in runs])

    def read(self, rows: pa.Table) -> Labelled:
        phrases = self._ids(flattened(rows["phrase_labels"])[0]) if "phrase_labels" in rows.schema.names else None
        return Labelled(Sentences.from_rows(rows), self._ids(rows["label"]), phrases)

    def _logits(self, backbone: Backbone, batch: Labelled, share: float) -> tuple[Tensor, Indices, Indices]:
        """The logits and gold labels of each row's labelled phrases, then its root; and where the roots are."""
        sentences, labels, phrases = batch
        if phrases is None:
            return self._sentence_logits(backbone, sentences), labels, np.arange(len(labels))
        gold = np.where(torch.rand(len(phrases)).numpy() < share, phrases, -1) if share < 1 else phrases.copy()
        gold[roots := sentences.trees.roots] = labels
        nodes = np.flatnonzero(gold >= 0)
        return self._phrase_logits(backbone, sentences, nodes), gold[nodes], nodes.searchsorted(roots)

    def loss(self, backbone: Backbone, batch: Labelled) -> Loss:
        logits, gold, _ = self._logits(backbone, batch, self.phrases)
        return Loss(cross_entropy(logits, beside(gold, logits), reduction="sum"), len(gold))

    def outcomes(self, backbone: Backbone, batch: Labelled) -> Outcomes:
        logits, gold, roots = self._logits(backbone, batch, 1.0)
        losses = cross_entropy(logits, beside(gold, logits), reduction="none").double().cpu().numpy()
        chosen = logits.argmax(dim=1).cpu().numpy()
        firsts = np.concatenate(([0], roots[:-1] + 1))
        outcomes = {"gold": gold[roots], "chosen": chosen[roots], "losses": np.add.reduceat(losses, firsts)}
        if batch.phrases is not None:
            outcomes["phrases"] = roots + 1 - firsts
            outcomes["phrases_right"] = np.add.reduceat((chosen == gold).astype(np.int64), firsts)
        return outcomes

    def metrics(self, outcomes: Outcomes) -> Metrics:
        gold, chosen = outcomes["gold"], outcomes["chosen"]
        items = int(outcomes["phrases"].sum()) if "phrases" in outcomes else len(gold)
        metrics = {"root_accuracy" if "phrases" in outcomes else "accuracy": float(np.mean(gold == chosen))}
        if items > len(gold):
            metrics |= {"phrase_accuracy": int(outcomes["phrases_right"].sum()) / items, "phrase_count": items}
        right, true, said = (np.bincount(x, minlength=len(self.labels)) for x in (gold[gold == chosen], gold, chosen))
        met = true + said > 0
        macro_f1 = float(np.mean(2 * right[met] / (true + said)[met]))
        return metrics | {"macro_f1": macro_f1, "loss": float(outcomes["losses"].sum()) / items, "count": len(gold)}

    def phrase_probabilities(self, backbone: Backbone, sentences: Sentences) -> Tensor:
        """[nodes, labels] for every node of the sentences' trees."""
        return self._phrase_logits(backbone, sentences, np.arange(len(sentences.trees.left))).softmax(dim=1)

    def _verdicts(self, vectors: Tensor) -> list[Prediction]:
        return [
            {"label": self.labels[row.index(max(row))], "probabilities": dict(zip(self.labels, row, strict=True))}
            for row in self.output(vectors).softmax(dim=1).tolist()
        ]

    def predict(self, backbone: Backbone, sentences: Sentences) -> list[Prediction]:
        encoded = backbone(sentences)
        results = [verdict | {"tokens": sentences[i]} for i, verdict in enumerate(self._verdicts(encoded.vectors))]
        if encoded.nodes is None:
            return results
        forest, verdicts = sentences.trees, self._verdicts(encoded.nodes)
        for i, result in enumerate(results):
            nodes = slice(forest.offsets[i], forest.offsets[i + 1])
            result["phrases"] = [span | own for span, own in zip(sentences.spans(i), verdicts[nodes], strict=True)]
            result["tree"] = write_tree(result["tokens"], forest[i], [verdict["label"] for verdict in verdicts[nodes]])
        return results
