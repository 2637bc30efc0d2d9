"""The update of a model's weights."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from semcomp.training.config import TrainConfig
from semcomp.training.optim.dense import DenseUpdate
from semcomp.training.optim.rows import step_rows


class Optimizer:
    """PyTorch's optimiser for the dense weights, and row-wise AdaGrad for tables with sparse gradients.

    A table keeps one accumulator a row, and a step costs only the rows that its batch touched.
    """

    def __init__(self, model: nn.Module, config: TrainConfig, total_steps: int | None = None) -> None:
        self.config, self.total_steps = config, total_steps
        self.learning_rate = config.learning_rate
        sparse = {id(part.weight) for part in model.modules() if isinstance(part, nn.Embedding) and part.sparse}
        learning = [weight for weight in model.parameters() if weight.requires_grad]
        self.tables: list[Tensor] = [weight for weight in learning if id(weight) in sparse]
        self.dense: list[Tensor] = [weight for weight in learning if id(weight) not in sparse]
        self.squares = [table.new_zeros(len(table)) for table in self.tables]
        self.averages = [weight.detach().clone() for weight in self.dense] if config.averaging else []
        groups = [self.dense]
        if config.encoder_learning_rate:
            apart = {id(weight) for name, weight in model.named_parameters() if name.startswith("backbone.")}
            groups = [[one for one in self.dense if (id(one) in apart) == of_backbone] for of_backbone in (False, True)]
        self.update = DenseUpdate(config.optimizer, groups, config.weight_decay)

    @torch.no_grad()
    def step(self, scale: float, number: int) -> None:
        """Take the run's step `number`, counted from 0, along the gradients times `scale`; then clear them."""
        factor = self.config.rate_factor(number, self.total_steps)
        if gradients := [weight.grad for weight in self.dense if weight.grad is not None]:
            if scale != 1:
                torch._foreach_mul_(gradients, scale)
            if self.config.clip:
                nn.utils.clip_grad_norm_(self.dense, self.config.clip)
            rates = self.learning_rate, self.config.encoder_learning_rate or self.learning_rate
            self.update.step([rate * factor for rate in rates])
        for table, squares in zip(self.tables, self.squares, strict=True):
            if table.grad is not None:
                rate = self.config.word_learning_rate * (factor if self.config.schedule_words else 1)
                step_rows(table, squares, table.grad, scale, rate, self.config.word_epsilon)
        if self.averages:
            # The average forgets faster at first, so that the random start leaves no trace in a short run.
            torch._foreach_lerp_(self.averages, self.dense, 1 - min(self.config.averaging, number / (number + 9)))
        for weight in self.dense + self.tables:
            weight.grad = None

    @contextmanager
    def averaged(self) -> Iterator[None]:
        """Inside this block the model holds the moving average of its weights, if one is kept."""
        self._swap()
        try:
            yield
        finally:
            self._swap()

    @torch.no_grad()
    def _swap(self) -> None:
        for weight, average in zip(self.dense, self.averages, strict=False):
            held = weight.clone()
            weight.copy_(average)
            average.copy_(held)

    def _accumulators(self) -> dict[str, Tensor]:
        kinds = {"squares": self.squares, "averages": self.averages}
        return {f"{kind}.{index}": tensor for kind in kinds for index, tensor in enumerate(kinds[kind])}

    def state(self) -> dict[str, Tensor]:
        return self._accumulators() | self.update.state()

    def restore(self, state: Mapping[str, Tensor]) -> None:
        for name, tensor in self._accumulators().items():
            tensor.copy_(state[name])
        self.update.restore(state)
