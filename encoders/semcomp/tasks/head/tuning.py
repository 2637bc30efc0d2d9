"""A linear layer that starts at each label's centroid and learns by gradient, alone or with the backbone under it.

On few rows the centroids are a better guess than any margin, and a short descent keeps near them.
"""

from collections.abc import Callable, Iterator
from copy import deepcopy

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from semcomp.models.backbone import Backbone
from semcomp.optim.config import TrainConfig
from semcomp.optim.dense import DenseUpdate
from semcomp.optim.optimizer import Optimizer
from semcomp.sentences import Sentences, row_batches
from semcomp.structure.trees import Indices, offsets_of
from semcomp.tasks.head.solver import Floats, Linear
from semcomp.tasks.head.targets import Target

FROZEN_EPOCHS, FULL_BATCH = 10, 128
ENCODER_RATE = 2e-3
HEAD_RATE, WORD_RATE = 6e-3, 0.04
"""At the full batch, and less in proportion at a smaller. The words' is a share of their root mean square."""
WORD_DROPOUT = 0.2


def lengths_of(rows: pa.Table) -> Indices:
    return pc.list_value_length(rows["tokens"]).to_numpy().astype(np.int64)


@torch.no_grad()
def unit_vectors(backbone: Backbone, sentences: Sentences) -> Floats:
    return normalize(backbone(sentences).vectors.float()).cpu().numpy()


def vectors_of(backbone: Backbone, rows: pa.Table) -> Floats:
    """Rows of like length go together, so that little is padding."""
    order, vectors = np.argsort(lengths_of(rows), kind="stable"), np.empty((0, backbone.encoder.size), np.float32)
    parts = [unit_vectors(backbone, Sentences.from_rows(batch)) for batch in row_batches(rows.take(order))]
    return np.concatenate([vectors, *parts])[np.argsort(order)]


def _batches(lengths: Indices, size: int, epochs: int, random: np.random.Generator) -> Iterator[Indices]:
    for _ in range(epochs):
        order = np.argsort(lengths * random.uniform(0.85, 1.15, len(lengths)))
        yield from (order[start : start + size] for start in random.permutation(np.arange(0, len(order), size)))


def _descend(
    vectors: Floats,
    target: Target,
    targets: Floats,
    batches: list[Indices],
    encode: Callable[[Indices], Tensor],
    step: Callable[[int], None] = lambda number: None,
) -> Linear:
    """`vectors` are those that `encode` gives at first. `step` moves whatever lies under it."""
    mean, sharpness = torch.from_numpy(vectors.mean(axis=0)), target.sharpness
    weight = nn.Parameter(normalize((torch.from_numpy(vectors) - mean).T @ torch.from_numpy(targets), dim=0))
    bias = nn.Parameter(torch.from_numpy(target.link(targets.mean(axis=0)) / sharpness))
    importance = torch.from_numpy(np.sqrt(target.rarity(targets).max(axis=1)))
    update, rate = DenseUpdate("adam", [[weight, bias]]), HEAD_RATE * _batch_size(len(vectors)) / FULL_BATCH
    for number, batch in enumerate(batches):
        losses = target.losses(sharpness * ((encode(batch) - mean) @ weight + bias), torch.from_numpy(targets[batch]))
        (losses * importance[batch]).mean().backward()
        update.step([rate * (1 - number / len(batches))])
        weight.grad = bias.grad = None
        step(number)
    return Linear(*((sharpness * own).detach().numpy() for own in (weight, bias - mean @ weight)))


def _batch_size(rows: int) -> int:
    return int(np.clip(rows // 64, FULL_BATCH // 4, FULL_BATCH))


@torch.inference_mode(False)
@torch.enable_grad()
def descend_on_vectors(vectors: Floats, target: Target, rows: Indices, targets: Floats, seed: int) -> Linear:
    own, random = vectors[rows], np.random.default_rng(seed)
    batches = list(_batches(np.ones(len(rows), np.int64), _batch_size(len(rows)), FROZEN_EPOCHS, random))
    return _descend(own, target, targets, batches, lambda batch: torch.from_numpy(own[batch]))


def _with_dropout(sentences: Sentences, random: np.random.Generator) -> Sentences:
    """A text that would lose every word keeps them all, as does one with a tree."""
    if sentences.forest is not None:
        return sentences
    kept, owners = random.random(len(sentences.tokens)) >= WORD_DROPOUT, sentences.owners
    kept |= (np.bincount(owners, kept) == 0)[owners]
    return Sentences(sentences.words, sentences.tokens[kept], offsets_of(np.bincount(owners[kept])))


def can_learn(backbone: Backbone) -> bool:
    return any(weight.requires_grad for weight in backbone.parameters())


@torch.inference_mode(False)
@torch.enable_grad()
def fine_tune(
    backbone: Backbone, rows: pa.Table, vectors: Floats, target: Target, targets: Floats, epochs: int, seed: int
) -> tuple[Backbone, Linear]:
    """A fine-tuned copy of the backbone, which gives `vectors` now, and the layer that was trained with it."""
    tuned, random = deepcopy(backbone, {id(backbone.parser): backbone.parser}).train(), np.random.default_rng(seed)
    batches = list(_batches(lengths_of(rows), _batch_size(len(rows)), epochs, random))
    rows = rows.select([name for name in ("tokens", "left", "right") if name in rows.schema.names]).combine_chunks()
    tables = [part.weight.detach() for part in tuned.modules() if isinstance(part, nn.Embedding)]
    spread = float(tables[0].square().mean().sqrt()) if tables else 1
    word_rate = WORD_RATE * spread * _batch_size(len(rows)) / FULL_BATCH
    rates = {"learning_rate": ENCODER_RATE, "word_learning_rate": word_rate, "word_epsilon": 1e-14}
    optimizer = Optimizer(tuned, TrainConfig.model_validate({"optimizer": "adam", "weight_decay": 0, **rates}))

    def encode(batch: Indices) -> Tensor:
        return normalize(tuned(_with_dropout(Sentences.from_rows(rows.take(batch)), random)).vectors)

    def step(number: int) -> None:
        optimizer.learning_rate = ENCODER_RATE * (1 - number / len(batches))
        optimizer.step(1, number)

    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        layer = _descend(vectors, target, targets, batches, encode, step)
    return tuned.eval(), layer
