"""The settings of the training loop."""

import math
from typing import Literal

from pydantic import Field

from semcomp.config import Config


class TrainConfig(Config):
    batch_size: int = Field(32, ge=1, description="Rows in a step, over all workers together.")
    group_by_length: bool = Field(False, description="Batch rows of like length together, so that less is padding.")
    epochs: int = Field(10, ge=1, description="The most passes over the training rows.")
    max_steps: int | None = Field(None, ge=1, description="Stop after so many steps, even within an epoch.")
    optimizer: Literal["adagrad", "adam", "sgd"] = Field("adam", description="For the dense weights.")
    learning_rate: float = Field(1e-3, gt=0, description="For the dense weights.")
    encoder_learning_rate: float | None = Field(None, gt=0, description="For its dense weights, if not learning_rate.")
    word_learning_rate: float = Field(0.1, ge=0, description="For tables with sparse gradients, by row-wise AdaGrad.")
    word_epsilon: float = Field(1e-8, gt=0, description="Added to a row's sum of squares; it slows rows with less.")
    weight_decay: float = Field(0.0, ge=0, description="On the dense weights.")
    clip: float | None = Field(None, gt=0, description="The largest norm of the dense gradient.")
    schedule: Literal["constant", "linear", "cosine"] = Field("constant", description="How both rates fall to 0.")
    schedule_words: bool = Field(True, description="Whether word_learning_rate follows the warm-up and the schedule.")
    warmup_steps: int = Field(0, ge=0, description="Over so many first steps, both rates rise from 0.")
    freeze: list[str] = Field([], description="Parts that do not learn: words, encoder, task, or a path in one.")
    averaging: float = Field(0.0, ge=0, lt=1, description="The decay of an EMA of the dense weights.")
    precision: Literal["float32", "bfloat16"] = Field("float32", description="Of products, if the device has it.")
    evaluate_every: int | None = Field(None, ge=1, description="Steps between dev scores.")
    evaluate_epochs: int = Field(1, ge=1, description="Epochs between dev scores, unless evaluate_every is set.")
    checkpoint_every: int | None = Field(2000, ge=1, description="Steps between checkpoints, beside those at dev.")
    patience: int | None = Field(3, ge=1, description="Stop after this many dev scores without a better one.")
    metric: str | None = Field(None, description="The dev metric that picks the weights; by default the task's first.")
    seed: int = Field(0, ge=0, lt=2**32, description="Of the first weights, the batches and every other random draw.")

    def rate_factor(self, step: int, total_steps: int | None) -> float:
        """What multiplies the learning rates at `step`, counted from 0."""
        if step < self.warmup_steps:
            return (step + 1) / self.warmup_steps
        if self.schedule == "constant" or total_steps is None:
            return 1
        done = min(1, (step - self.warmup_steps) / max(total_steps - self.warmup_steps, 1))
        return 1 - done if self.schedule == "linear" else (1 + math.cos(math.pi * done)) / 2

    def total_steps(self, epoch_steps: int) -> int:
        """The most steps that a run can take."""
        return min(self.epochs * epoch_steps, self.max_steps or self.epochs * epoch_steps)

    def steps_between_scores(self, epoch_steps: int) -> int:
        return self.evaluate_every or self.evaluate_epochs * epoch_steps
