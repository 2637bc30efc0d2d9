"""Every path of the engine against the node-by-node reference, in values and gradients."""

import os
import platform
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from semcomp import engine
from semcomp.engine.cpu import batch, threads
from semcomp.engine.levels import run_levels
from semcomp.engine.reference import run_reference
from semcomp.engine.tree_lstm import TreeLSTMCell
from semcomp.structure.schedule import Schedule
from semcomp.structure.trees import Forest, Tree, balanced
from support.engine_checks import FUSED_CELLS, ODD, check, results
from support.plugin import TanhCell
from support.samples import random_tree

cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
needs_triton = pytest.mark.skipif(not find_spec("triton"), reason="needs Triton, which is built for Linux only")


def mixed(cell, words, *structure):
    with torch.autocast(words.device.type, torch.bfloat16):
        return engine.run(cell, words, *structure)


def on_three_threads(*arguments):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batch, "_WORK_PER_THREAD", 1)
        patch.setattr(torch, "get_num_threads", lambda: 3)
        return engine.run(*arguments)


PATHS = {
    "any cell": (engine.run, {"kind": lambda width, size: TanhCell(width), "width": 5, "size": 5}),
    "levels": (run_levels, {}),
    "fused": (engine.run, {}),
    "threads": (on_three_threads, {}),
    "bfloat16": (mixed, {"precision": "bfloat16"}),
    "cuda": (engine.run, {"device": "cuda"}),
    "cuda bfloat16": (mixed, {"device": "cuda", "precision": "bfloat16"}),
}
PATHS |= {
    f"{name} {way}": (PATHS[way][0], PATHS[way][1] | {"kind": kind})
    for name, kind in FUSED_CELLS.items()
    for way in ("fused", "threads", "bfloat16", "cuda")
}
every_path = pytest.mark.parametrize(
    ("path", "options"), [pytest.param(*PATHS[name], id=name, marks=[cuda] * ("cuda" in name)) for name in PATHS]
)


@every_path
@given(st.lists(st.integers(1, 12), min_size=1, max_size=6), st.integers(2, 140), st.integers(2, 70), st.randoms())
def test_random_trees_and_widths(path, options, leaves, width, size, chance):
    if "precision" in options:
        # Errors are shares of a tensor's largest number, and a lone word's few gradients may all be near zero.
        width, size = width + 14, size + 14
    check(path, [random_tree(count, chance) for count in leaves], **{"width": width, "size": size} | options)


@every_path
@pytest.mark.parametrize("name", ODD)
def test_odd_structures(path, options, name):
    check(path, ODD[name], **options)


def test_bfloat16_is_used_only_where_the_processor_has_it(monkeypatch):
    assert (check(mixed, [balanced(9)], "bfloat16") > 1e-4) == engine.has_bfloat16(torch.device("cpu"))
    monkeypatch.setattr(engine, "HAS_BFLOAT16", False)
    check(mixed, [balanced(9)], "float32")


def test_threads_change_no_vector_and_repeat_their_gradients_exactly(monkeypatch):
    forest = Forest.of(ODD["wide levels"] * 2)
    with_openmp = results(on_three_threads, forest)
    assert torch.equal(with_openmp[0], results(engine.run, forest)[0])
    monkeypatch.setattr(threads, "_parallel", None)
    torch.testing.assert_close(results(on_three_threads, forest), with_openmp, rtol=0, atol=0)


def test_batches_in_flight_share_no_memory_and_a_graph_can_be_used_twice():
    cell, forest, leaf_words = TreeLSTMCell(20, 30), Forest.of([balanced(300)]), np.arange(300)
    inputs = [torch.randn(300, 20, requires_grad=True) for _ in range(6)]
    with ThreadPoolExecutor(3) as pool:
        outputs = list(pool.map(lambda words: engine.run(cell, words, leaf_words, forest).sum(), inputs))
    for words, output in zip(inputs, outputs, strict=True):
        expected = torch.autograd.grad(run_levels(cell, words, leaf_words, forest).sum(), words)
        for _ in range(2):
            torch.testing.assert_close(torch.autograd.grad(output, words, retain_graph=True), expected)


def test_huge_inputs_saturate_and_a_nan_is_not_hidden():
    words = torch.tensor([[1e6], [-1e6], [float("nan")], [0]])
    arguments = TreeLSTMCell(1, 20), words, np.arange(4), Forest.of([balanced(2)] * 2)
    torch.testing.assert_close(engine.run(*arguments), run_reference(*arguments), equal_nan=True)


@pytest.mark.parametrize("name", FUSED_CELLS)
def test_a_fused_cell_takes_the_fused_path(name):
    nodes = engine.run(FUSED_CELLS[name](3, 2), torch.ones(1, 3), np.array([0, 0]), Forest.of([balanced(2)]))
    assert "Fused" in nodes.grad_fn.name()


def test_a_subclass_with_other_equations_leaves_the_fused_path():
    class Halved(TreeLSTMCell):
        def compose(self, left, right):
            return super().compose(left, right) / 2

    check(engine.run, [balanced(4)], kind=Halved)


def test_a_schedule_shares_words_and_sorts_each_parts_nodes_by_height():
    forest, leaf_words = Forest.of([balanced(3), balanced(2)]), np.array([0, 1, 0, 1, 1])
    schedule = Schedule.of(forest, leaf_words, 2)
    assert schedule.levels.tolist() == [0, 2, 4, 5]
    assert schedule.slots.tolist() == [0, 1, 2, 0, 4, 1, 1, 3]
    assert schedule.children.tolist() == [[0, 1], [1, 1], [2, 0]]
    parts = map(Schedule.of(forest, leaf_words, 2, parts=2).part, (0, 1))
    assert [(levels.tolist(), nodes) for levels, nodes in parts] == [([2, 3, 4], slice(0, 5)), ([4, 5], slice(5, 8))]


@pytest.mark.parametrize(
    ("tree", "leaf_words", "width"),
    [
        (Tree([2, -1, -1], [1, -1, -1]), [0, 0], 3),
        (balanced(2), [0], 3),
        (balanced(2), [0, 9], 3),
        (balanced(1), [0], 2),
    ],
)
def test_a_broken_batch_is_refused_before_any_kernel_reads_it(tree, leaf_words, width):
    with pytest.raises(ValueError, match=r"must|range"):
        engine.run(TreeLSTMCell(3, 2), torch.zeros(1, width), np.array(leaf_words), Forest.of([tree]))


def python(*arguments, **env):
    result = subprocess.run([sys.executable, *arguments], env=os.environ | env, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


SOME_CHECKS = """
from support.engine_checks import ODD, check
from semcomp import engine
from semcomp.engine.cpu.lanes import LANES
check(engine.run, ODD["wide levels"], width=37, size=21)
print(LANES)
"""


@pytest.mark.slow
def test_a_warm_start_compiles_nothing():
    check(engine.run, ODD["wide levels"])
    log = python("-c", SOME_CHECKS, NUMBA_DEBUG_CACHE="1")
    assert "data loaded" in log and "data saved" not in log


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86 processor")
@pytest.mark.slow
def test_the_kernels_hold_on_the_narrowest_vectors(tmp_path):
    oldest = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    assert python("-c", SOME_CHECKS, **oldest) == "4\n"


@needs_triton
@pytest.mark.slow
def test_the_triton_kernels_in_the_interpreter():
    python("-m", "support.without_a_gpu", "interpret", TRITON_INTERPRET="1")


@needs_triton
@pytest.mark.slow
def test_the_triton_kernels_compile_and_their_launches_do_not_grow_with_depth(tmp_path):
    python("-m", "support.without_a_gpu", "compile", TRITON_CACHE_DIR=str(tmp_path))
