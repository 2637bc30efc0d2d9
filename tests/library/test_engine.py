"""Every path of the engine against the node-by-node reference, in values and gradients."""

import os
import platform
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from importlib.util import find_spec

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax

from semcomp import engine
from semcomp.engine.cpu import batch, processor, threads
from semcomp.engine.levels import run_levels
from semcomp.engine.losses import softmax_losses
from semcomp.engine.tree_lstm import TreeLSTMCell
from semcomp.structure.schedule import Schedule
from semcomp.structure.trees import Forest, Tree, balanced
from support.engine_checks import FUSED_CELLS, ODD, check, mixed, results
from support.plugin import TanhCell
from support.random_trees import random_tree
from support.reference import run_reference

needs_triton = pytest.mark.skipif(not find_spec("triton"), reason="needs Triton, which is built for Linux only")


def on_three_threads(*arguments):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batch, "_WORK_PER_THREAD", 1)
        patch.setattr(torch, "get_num_threads", lambda: 3)
        return engine.run(*arguments)


def by_onednn(*arguments):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SEMCOMP_BFLOAT16", "onednn")
        return mixed(*arguments)


PATHS = {
    "any cell": (engine.run, {"kind": lambda width, size: TanhCell(width), "width": 5, "size": 5}),
    "levels": (run_levels, {}),
    "fused": (engine.run, {}),
    "threads": (on_three_threads, {}),
    "bfloat16": (mixed, {"precision": "bfloat16"}),
    "onednn": (by_onednn, {"precision": "bfloat16"}),
}
PATHS |= {
    f"{name} {way}": (PATHS[way][0], PATHS[way][1] | {"kind": kind})
    for name, kind in FUSED_CELLS.items()
    for way in ("fused", "threads", "bfloat16")
}
every_path = pytest.mark.parametrize(("path", "options"), PATHS.values(), ids=PATHS)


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
    monkeypatch.setenv("SEMCOMP_BFLOAT16", "off")
    check(mixed, [balanced(9)], "float32")


@pytest.mark.parametrize(
    ("features", "amx", "products"),
    [
        ({"avx512bf16", "amx-bf16"}, True, "onednn"),
        ({"avx512bf16", "amx-bf16"}, False, None),
        ({"avx512bf16", "sse4a"}, False, "avx512"),
        ({"avx2", "sse4a"}, False, None),
    ],
)
def test_the_bfloat16_products_follow_the_processor(features, amx, products):
    assert processor.best_for(features, amx) == products


@pytest.mark.skipif("avx512bf16" not in processor.FEATURES, reason="needs a processor with bfloat16")
def test_onednn_rounds_as_the_own_tiles_do_and_is_not_called_when_it_is_off(monkeypatch):
    forest, shape = Forest.of(ODD["wide levels"]), {"width": 75, "size": 45}
    assert processor.onednn() and processor._uses_amx() <= ("amx-bf16" in processor.FEATURES)
    monkeypatch.setenv("SEMCOMP_BFLOAT16", "avx512")
    leaves = forest.left < 0
    own, theirs, exact = (results(path, forest, **shape)[0][leaves] for path in (mixed, by_onednn, engine.run))
    assert (own - theirs).abs().max() < 1e-5 < 1e-4 < (exact - theirs).abs().max()
    monkeypatch.setenv("SEMCOMP_BFLOAT16", "onednn")
    nodes = mixed(TreeLSTMCell(3, 2), torch.ones(1, 3), np.array([0, 0]), Forest.of([balanced(2)]))
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)
    assert processor.bfloat16_products() != "onednn"
    with pytest.raises(RuntimeError, match="turned off"):
        nodes.sum().backward()


@pytest.mark.parametrize("path", [engine.run, on_three_threads])
@pytest.mark.parametrize("kind", [TreeLSTMCell, FUSED_CELLS["s-lstm"]])
def test_a_tree_gets_the_same_vectors_without_gradients_and_in_any_batch(path, kind):
    cell, words, forest = kind(9, 20), torch.randn(60, 9), Forest.of(ODD["wide levels"][::-1] * 2)
    leaf_words = np.random.default_rng(0).integers(60, size=(forest.left < 0).sum())
    expected = engine.run(cell, words, leaf_words, forest)
    with torch.no_grad():
        assert torch.equal(path(cell, words, leaf_words, forest), expected)
        assert torch.equal(path(cell, words, leaf_words[:30], Forest.of([forest[0]])), expected[:59])


def test_the_words_get_their_gradient_before_the_weights_do():
    table, cell, order = torch.nn.Embedding(2, 3), TreeLSTMCell(3, 2), []
    for name, weight in {"words": table.weight, "cell": cell.from_word.weight}.items():
        weight.register_post_accumulate_grad_hook(lambda _, name=name: order.append(name))
    engine.run(cell, table(torch.arange(2)), np.arange(2), Forest.of([balanced(2)])).sum().backward()
    assert order == ["words", "cell"]


@given(st.integers(1, 70), st.integers(1, 40), st.integers(2, 17), st.sampled_from([1, 300]))
def test_the_fused_softmax_has_the_losses_and_gradients_of_its_equations(count, size, labels, scale):
    torch.manual_seed(0)
    layer, vectors = torch.nn.Linear(size, labels), (scale * torch.randn(count, size)).requires_grad_()
    gold, pull = np.random.default_rng(0).integers(labels, size=count), torch.randn(count)
    losses = softmax_losses(layer, vectors, gold)
    assert ("SoftmaxLosses" in losses.grad_fn.name()) == (labels <= 16)
    x, weight, bias = (one.detach().double().numpy() for one in (vectors, layer.weight, layer.bias))
    logs = log_softmax(x @ weight.T + bias, axis=1)
    d_logits = (np.exp(logs) - np.eye(labels)[gold]) * pull.numpy()[:, None]
    expected = -logs[np.arange(count), gold], d_logits @ weight, d_logits.T @ x, d_logits.sum(axis=0)
    found = losses.detach(), *torch.autograd.grad(losses, [vectors, layer.weight, layer.bias], pull)
    for own, wanted in zip(found, expected, strict=True):
        np.testing.assert_allclose(own, wanted, rtol=0, atol=2e-5 * scale * max(1, np.abs(wanted).max()))


def test_the_fused_softmax_refuses_a_label_out_of_range_and_hides_no_nan():
    layer = torch.nn.Linear(1, 3)
    with pytest.raises(IndexError):
        softmax_losses(layer, torch.ones(1, 1), np.array([3]))
    assert softmax_losses(layer, torch.tensor([[0], [torch.nan]]), np.array([0, 1])).isnan().tolist() == [False, True]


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
from semcomp.native.lanes import LANES
check(engine.run, ODD["wide levels"], width=37, size=21)
print(LANES)
"""


@pytest.mark.slow
def test_a_warm_start_compiles_nothing():
    check(engine.run, ODD["wide levels"])
    log = python("-c", SOME_CHECKS, NUMBA_DEBUG_CACHE="1")
    assert "data loaded" in log and "data saved" not in log


EDITED_KERNEL = """
import ctypes
import numpy as np
from semcomp.engine.cpu.gates import row_kernel
from semcomp.engine.kernel import get, put

def written(gates, state, at):
    put(state, 0, at, FACTOR * get(gates, 0, at))

def made(factor):
    def closure(gates, state, at):
        put(state, 0, at, factor * get(gates, 0, at))
    return closure

def run(kernel):
    gates, state = np.ones(21, np.float32), np.zeros(22, np.float32)
    call = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 3)(row_kernel(kernel).address)
    call(gates.ctypes.data, state.ctypes.data, 21)
    return state.tolist()
"""


def test_a_kernel_is_compiled_again_once_its_file_or_its_closure_has_changed(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    for factor in (2, 30):
        (tmp_path / "edited.py").write_text(EDITED_KERNEL.replace("FACTOR", str(factor)))
        monkeypatch.delitem(sys.modules, "edited", raising=False)
        edited = import_module("edited")
        assert edited.run(edited.written) == [factor] * 21 + [0]
    assert [edited.run(edited.made(factor))[0] for factor in (3, 4)] == [3, 4]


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
