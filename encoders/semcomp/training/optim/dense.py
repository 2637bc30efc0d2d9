"""PyTorch's fused updates, through its functional API. Its optimiser classes take seconds to import its compiler."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor
from torch.optim.adagrad import adagrad
from torch.optim.adamw import adamw
from torch.optim.sgd import sgd

_MOMENTS = {"adagrad": ("sum",), "adam": ("exp_avg", "exp_avg_sq"), "sgd": ()}


class DenseUpdate:
    """AdaGrad, AdamW or SGD with PyTorch's defaults. The state has its names, and numbers the weights as it does."""

    def __init__(self, kind: str, groups: Sequence[Sequence[Tensor]], weight_decay: float = 0.0) -> None:
        self.kind, self.groups, self.weight_decay = kind, groups, weight_decay
        self.weights = [weight for group in groups for weight in group]
        # PyTorch fuses AdaGrad on the CPU alone in some supported releases.
        self.fused = kind != "adagrad" or all(weight.is_cpu for weight in self.weights)
        self.states = {id(weight): self._first_state(weight) for weight in self.weights}

    def _first_state(self, weight: Tensor) -> dict[str, Tensor]:
        moments = {name: torch.zeros_like(weight) for name in _MOMENTS[self.kind]}
        step = torch.zeros((), dtype=torch.float32, device=weight.device if self.fused else "cpu")
        return moments | {"step": step} if moments else {}

    @torch.no_grad()
    def step(self, rates: Sequence[float]) -> None:
        """A rate for each group. A weight with no gradient is left as it is."""
        for group, rate in zip(self.groups, rates, strict=False):
            if moved := [(weight, weight.grad) for weight in group if weight.grad is not None]:
                self._move([weight for weight, _ in moved], [gradient for _, gradient in moved], rate)

    def _move(self, weights: list[Tensor], gradients: list[Tensor], rate: float) -> None:
        def kept(name: str) -> list[Tensor]:
            return [self.states[id(weight)][name] for weight in weights]

        common: dict = {"lr": rate, "weight_decay": self.weight_decay, "fused": self.fused, "maximize": False}
        if self.kind == "adagrad":
            adagrad(weights, gradients, kept("sum"), kept("step"), lr_decay=0, eps=1e-10, **common)
        elif self.kind == "adam":
            common |= {"amsgrad": False, "beta1": 0.9, "beta2": 0.999, "eps": 1e-8}
            adamw(weights, gradients, kept("exp_avg"), kept("exp_avg_sq"), [], kept("step"), **common)
        else:
            sgd(weights, gradients, [None] * len(weights), momentum=0, dampening=0, nesterov=False, **common)

    def state(self) -> dict[str, Tensor]:
        states = enumerate(self.states.values())
        return {f"dense.{index}.{name}": tensor for index, state in states for name, tensor in state.items()}

    def restore(self, state: Mapping[str, Tensor]) -> None:
        """A weight that has never had a gradient may have no state."""
        for name, tensor in self.state().items():
            tensor.copy_(state.get(name, torch.zeros(())))
