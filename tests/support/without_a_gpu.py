"""Checks of the Triton kernels that need a process of their own, because Triton picks its mode on import."""

import random
import sys
from collections import Counter
from unittest import mock

import torch
import triton
from torch.utils._python_dispatch import TorchDispatchMode

from semcomp.engine.cuda import batch, passes
from semcomp.engine.fused import run_fused
from semcomp.models.phrase_lexicon.dag_cell import DAGCell
from semcomp.structure.trees import Forest, balanced
from support.engine_checks import FUSED_CELLS, ODD, check, check_dags, results
from support.random_trees import chain, random_tree


def fused(*arguments):
    return run_fused(batch.CudaBatch, *arguments, False)


def mixed(*arguments):
    return run_fused(batch.CudaBatch, *arguments, True)


def interpret():
    chance = random.Random(0)
    for trees in [ODD["a leaf"], ODD["leaves"], ODD["a DAG"], [balanced(40)], [chain(100)]]:
        check(fused, trees)
    check(fused, [random_tree(5, chance)], width=40, size=150)
    with mock.patch.object(batch, "MAX_PROGRAMS", 3):
        for _ in range(4):
            check(fused, [random_tree(chance.randint(1, 12), chance) for _ in range(chance.randint(1, 7))])
    for kind in FUSED_CELLS.values():
        check(fused, [random_tree(6, chance), *ODD["a DAG"]], kind=kind)
    check(fused, [balanced(3)], kind=FUSED_CELLS["s-lstm"], width=40, size=150)
    check(fused, [balanced(3)], kind=FUSED_CELLS["rntn"], width=40, size=70)
    check_dags(fused, [5, 1, 3])
    # The interpreter cannot multiply bfloat16, so float16 stands in for it.
    with mock.patch.object(batch, "_HALF", torch.float16):
        assert check(mixed, [random_tree(9, chance)], "bfloat16") > 1e-5


class Counting(TorchDispatchMode):
    def __init__(self, counts):
        super().__init__()
        self.counts = counts

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        self.counts[str(operation)] += 1
        return operation(*args, **kwargs or {})


def compile_for_gpus():
    """Triton's whole compiler runs on the real arguments, down to machine code; only the launch is left out."""
    from triton.backends.compiler import GPUTarget

    real = type(passes.trees_up).run

    def launches(path, tree, size=150, **cell):
        counts = Counter()

        def compile_only(kernel, *args, **kwargs):
            assert real(kernel, *args, **kwargs | {"warmup": True}).asm["cubin"]
            counts[kernel.__name__] += 1

        with mock.patch.object(type(passes.trees_up), "run", compile_only), Counting(counts):
            results(path, Forest.of([tree]), width=300, size=size, **cell)
        return counts

    for device, (capability, path) in enumerate([(75, fused), (90, fused), (90, mixed)]):
        driver = mock.Mock()
        driver.get_current_device.return_value = device
        driver.get_current_target.return_value = GPUTarget("cuda", capability, 32)
        triton.runtime.driver.set_active(driver)
        shallow, deep = launches(path, balanced(2)), launches(path, chain(200))
        assert shallow == deep and (deep["leaves"], deep["trees_up"], deep["trees_down"]) == (2, 1, 1)
    for kind in [*FUSED_CELLS.values(), DAGCell]:
        assert launches(fused, balanced(2), 30, kind=kind)["trees_down"] == 1


if __name__ == "__main__":
    {"interpret": interpret, "compile": compile_for_gpus}[sys.argv[1]]()
