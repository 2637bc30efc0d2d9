"""The relation between two marked entities."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Literal, NamedTuple, get_args

import numpy as np
import pyarrow as pa
import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, embedding_bag

from semcomp.config import Config
from semcomp.engine.transfer import to_device
from semcomp.errors import UserError
from semcomp.models.backbone import Backbone
from semcomp.models.dropout import Dropout
from semcomp.sentences import Sentences
from semcomp.structure.paths import paths_between, subtrees
from semcomp.structure.trees import Indices, offsets_of, ranges
from semcomp.tasks.classification.labels import confidence_of
from semcomp.tasks.gradient import GradientTask
from semcomp.tasks.relations.labels import RelationLabels
from semcomp.tasks.task import Loss, Metrics, Outcomes, Prediction
from semcomp.text.marks import validate_marks

Input = Literal["top", "path", "entities", "neighbours", "between"]


class RelationsConfig(Config):
    inputs: list[Input] = Field(list(get_args(Input)), min_length=1, description="What the classifier is given.")
    neighbours: int = Field(1, ge=1, le=8, description="How many words on each side of each entity.")
    hidden: list[PositiveInt] = Field([], description="The widths of any layers before the softmax.")
    dropout: float = Field(0.0, ge=0, lt=1, description="On the classifier's inputs.")
    other: str = Field("Other", description="The label for no relation, which macro_f1 leaves out.")


class Mentions(NamedTuple):
    """Parsed sentences, each with its `entities`, [2, 2], as starts and stops among the batch's tokens.

    Those that are `swapped` have e2 first. `notes` are what the task's `notes` gave, for e1 and then for e2.
    """

    sentences: Sentences
    entities: Indices
    swapped: np.ndarray
    notes: list[list[str]]


class Relations(GradientTask):
    """Socher et al. (2012): p = softmax(W x + b), where x joins these `inputs`.

    top:         the encoder's vector for the smallest constituent that holds both entities
    path:        log(1 + n) of the steps down from there to each entity, of the path's height and length, and of the
                 words between; and whether the second entity comes first
    entities:    the mean word vector of each
    neighbours:  the vectors of the words before and after each; zeros beyond the text
    between:     the mean vector of the words between them

    Where the labels come in both directions, a text with e2 first is read with its marks exchanged, and its labels
    are then mirrored. So a model that has only ever seen e1 first gets both orders right.
    """

    Config = RelationsConfig
    columns = ("tokens", "label", "entities")
    gives_labels = True

    def __init__(self, config: RelationsConfig, size: int, labels: Sequence[str]) -> None:
        super().__init__()
        self.config, self.labels = config, RelationLabels(labels, config.other)

    def width(self, backbone: Backbone) -> int:
        words = backbone.words.size
        widths = {"top": backbone.encoder.size, "path": 6, "entities": 2 * words, "between": words}
        widths["neighbours"] = 4 * self.config.neighbours * words
        return sum(widths[name] for name in self.config.inputs)

    def attach(self, backbone: Backbone) -> None:
        if not backbone.encoder.needs_trees:
            raise UserError("Relations are read from a parse tree; choose an encoder such as rvnn or tree-lstm.")
        widths = [self.width(backbone), *self.config.hidden]
        layers = [layer for below, above in pairwise(widths) for layer in (nn.Linear(below, above), nn.ReLU())]
        self.head = nn.Sequential(Dropout(self.config.dropout), *layers, nn.Linear(widths[-1], len(self.labels)))

    def validate(self, tokens: Sequence[str]) -> str | None:
        return validate_marks(tokens)

    def notes(self, sentences: Sentences) -> list[list[str]]:
        """For each sentence, whatever a subclass knows of its entities beyond their words."""
        return []

    def _mentions(self, sentences: Sentences, notes: list[list[str]]) -> Mentions:
        assert sentences.entities is not None
        entities = sentences.entities + sentences.offsets[:-1, None, None]
        swapped = (entities[:, 1, 0] < entities[:, 0, 0]) & (self.labels.mirrors is not None)
        return Mentions(sentences, np.where(swapped[:, None, None], entities[:, ::-1], entities), swapped, notes)

    def read(self, rows: pa.Table) -> tuple[Mentions, Indices]:
        notes = rows["notes"].to_pylist() if "notes" in rows.schema.names else []
        return self._mentions(Sentences.from_rows(rows), notes), self.labels.ids(rows["label"])

    def _runs(self, batch: Mentions) -> dict[str, Indices]:
        """The runs of tokens whose means are inputs, as [sentences, runs, 2]."""
        entities, offsets, reach = batch.entities, batch.sentences.offsets, np.arange(self.config.neighbours)
        places = np.concatenate([entities[..., :1] - 1 - reach, entities[..., 1:] + reach], axis=2)
        neighbours = places.reshape(len(places), -1, 1) + np.arange(2)
        return {
            "entities": entities,
            "neighbours": neighbours.clip(offsets[:-1, None, None], offsets[1:, None, None]),
            "between": np.stack([entities[..., 1].min(axis=1), entities[..., 0].max(axis=1)], axis=1)[:, None],
        }

    def inputs(self, backbone: Backbone, batch: Mentions) -> Tensor:
        (words, sentences), runs = backbone.embedded(batch.sentences), self._runs(batch)
        tops, steps = paths_between(sentences.trees, batch.entities)
        parts = []
        for name in self.config.inputs:
            if name == "top":
                constituents = replace(sentences.phrases(tops), forest=subtrees(sentences.trees, tops))
                parts.append(backbone.over(words, constituents).vectors)
            elif name == "path":
                counts = np.column_stack([steps, steps.max(axis=1), steps.sum(axis=1), np.diff(runs["between"][:, 0])])
                backwards = batch.entities[:, 1, 0] < batch.entities[:, 0, 0]
                parts.append(to_device(np.column_stack([np.log1p(counts), backwards]).astype(np.float32), words))
            else:
                starts, stops = runs[name].reshape(-1, 2).T
                tokens, offsets = sentences.tokens[ranges(starts, stops)], offsets_of(stops - starts)[:-1]
                means = embedding_bag(to_device(tokens, words), words, to_device(offsets, words), mode="mean")
                parts.append(means.view(len(sentences), -1))
        return torch.cat(parts, dim=1)

    def logits(self, backbone: Backbone, batch: Mentions) -> Tensor:
        logits = self.head(self.inputs(backbone, batch))
        if not batch.swapped.any():
            return logits
        order = np.where(batch.swapped[:, None], np.asarray(self.labels.mirrors), np.arange(len(self.labels)))
        return logits.gather(1, to_device(order, logits))

    def loss(self, backbone: Backbone, batch: tuple[Mentions, Indices]) -> Loss:
        logits, gold = self.logits(backbone, batch[0]), batch[1]
        return Loss(cross_entropy(logits, to_device(gold, logits), reduction="sum"), len(gold))

    def outcomes(self, backbone: Backbone, batch: tuple[Mentions, Indices]) -> Outcomes:
        logits, gold = self.logits(backbone, batch[0]), batch[1]
        losses = cross_entropy(logits, to_device(gold, logits), reduction="none").double().cpu().numpy()
        chosen = logits.argmax(dim=1).cpu().numpy()
        return {"gold": gold, "chosen": chosen, "confidence": confidence_of(logits), "losses": losses}

    def metrics(self, outcomes: Outcomes) -> Metrics:
        gold, chosen = outcomes["gold"], outcomes["chosen"]
        scores = {"macro_f1": self.labels.macro_f1(gold, chosen), "accuracy": float(np.mean(gold == chosen))}
        return scores | {"loss": float(outcomes["losses"].mean()), "count": len(gold)}

    def predict(self, backbone: Backbone, sentences: Sentences) -> list[Prediction]:
        assert sentences.entities is not None
        batch = self._mentions(sentences, self.notes(sentences))
        tops = paths_between(sentences.trees, batch.entities).tops
        wholes = np.column_stack(sentences.trees.spans)[tops] - sentences.offsets[:-1, None]
        results = self.labels.verdicts(self.logits(backbone, batch))
        for index, result in enumerate(results):
            tokens, runs = sentences[index], [*sentences.entities[index].tolist(), wholes[index].tolist()]
            *entities, whole = ({"text": " ".join(tokens[a:b]), "start": a, "stop": b} for a, b in runs)
            result |= {"tokens": tokens, "entities": entities, "constituent": whole}
        return results
