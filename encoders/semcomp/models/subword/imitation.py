"""Pretraining a composer to mimic pretrained vectors from misspelt words, before the task's training."""

import logging
from collections.abc import Mapping
from random import Random
from typing import Any

import numpy as np
import torch

from semcomp.embeddings.pretrained import Vectors
from semcomp.text.edits.noise import misspelt
from semcomp.training.config import TrainConfig
from semcomp.training.optim.optimizer import Optimizer

BATCH = 256
MISSPELT = 0.85
RATE = 0.005

log = logging.getLogger(__name__)


def imitate(composer: Any, pretrained: Vectors, counts: Mapping[str, int], steps: int) -> None:
    """After Pinter et al. (2017), on ‖c(misspelt w) − v(w)‖². Words are drawn in proportion to (count + 1)^¾."""
    log.info(f"Teaching the composer {len(pretrained):,} word vectors, in {steps:,} steps.")
    words, targets = list(pretrained), torch.from_numpy(np.stack(list(pretrained.values())))
    shares = np.cumsum([(counts.get(word, 0) + 1) ** 0.75 for word in words]).tolist()
    random, optimizer = Random(int(torch.randint(2**62, ()))), Optimizer(composer, TrainConfig(clip=5))
    for step in range(steps):
        optimizer.learning_rate = RATE * min(10 * (step + 1) / steps, 1 - step / steps)
        rows = random.choices(range(len(words)), cum_weights=shares, k=BATCH)
        vectors = composer.composed([misspelt(words[row], MISSPELT, random) for row in rows])
        (vectors - targets[rows]).square().sum(dim=1).mean().backward()
        optimizer.step(1, step)
