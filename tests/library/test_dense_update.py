"""The dense weights move as under PyTorch's optimiser classes, whose state is what checkpoints hold."""

import subprocess
import sys

import pytest
import torch

from semcomp.training.optim.dense import DenseUpdate

CLASSES = {"adagrad": torch.optim.Adagrad, "adam": torch.optim.AdamW, "sgd": torch.optim.SGD}


@pytest.mark.parametrize("kind", CLASSES)
def test_it_goes_on_from_pytorchs_state_with_the_same_steps(kind):
    torch.manual_seed(0)
    theirs = [torch.randn(3, size, requires_grad=True) for size in (1, 2, 5)]
    optimizer = CLASSES[kind]([{"params": theirs[:2]}, {"params": theirs[2:]}], weight_decay=0.1, fused=True)

    def their_step(rates, idle):
        for index, weight in enumerate(theirs):
            weight.grad = None if index == idle else torch.randn_like(weight)
        for group, rate in zip(optimizer.param_groups, rates, strict=True):
            group["lr"] = rate
        optimizer.step()

    def their_state():
        state = optimizer.state_dict()["state"]
        return {f"dense.{index}.{name}": state[index][name] for index in state for name in state[index]}

    their_step([0.1, 0.2], idle=1)
    ours = [weight.detach().clone().requires_grad_() for weight in theirs]
    (update := DenseUpdate(kind, [ours[:2], ours[2:]], 0.1)).restore(their_state())
    for rates, idle in [([0.3, 0.1], None), ([0.2, 0.4], 2), ([0.1, 0.1], 0)]:
        their_step(rates, idle)
        for own, other in zip(ours, theirs, strict=True):
            own.grad = other.grad
        update.step(rates)
    torch.testing.assert_close(ours, theirs, rtol=0, atol=0)
    torch.testing.assert_close(update.state(), their_state(), rtol=0, atol=0)


def test_it_leaves_pytorchs_compiler_alone():
    code = f"""
import sys, torch
from semcomp.training.optim.dense import DenseUpdate
(weight := torch.ones(2, requires_grad=True)).sum().backward()
for kind in {list(CLASSES)}:
    DenseUpdate(kind, [[weight]]).step([0.1])
assert "torch._dynamo" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
