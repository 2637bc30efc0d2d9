"""The engine on a GPU, against the node-by-node reference. Triton compiles anew for each size, so there are few."""

import random

import numpy as np
import pytest
import torch

from semcomp import engine
from semcomp.engine.levels import run_levels
from semcomp.engine.tree_lstm import TreeLSTMCell
from semcomp.structure.trees import Forest, balanced
from semcomp.training.optim.rows import step_rows
from support.engine_checks import FUSED_CELLS, ODD, check, check_dags, mixed
from support.random_trees import random_tree

CELLS = {"tree-lstm": TreeLSTMCell} | FUSED_CELLS
every_cell = pytest.mark.parametrize("kind", CELLS.values(), ids=CELLS)
SMALL = {"width": 20, "size": 19}


def random_batches():
    """The largest has more trees than there are programs."""
    chance = random.Random(0)
    return [[random_tree(chance.randint(2, 12), chance) for _ in range(count)] for count in (1, 6, 300)]


def test_the_fused_path_is_taken(device):
    cell, words = TreeLSTMCell(**SMALL).to(device), torch.ones(1, SMALL["width"], device=device)
    nodes = engine.run(cell, words, np.array([0, 0]), Forest.of([balanced(2)]))
    assert "Fused" in nodes.grad_fn.name(), "Triton or a C compiler is missing."


@every_cell
def test_random_trees(device, kind, record_property):
    record_property("error", max(check(engine.run, own, device=device, kind=kind, **SMALL) for own in random_batches()))


@every_cell
@pytest.mark.parametrize("name", ODD)
def test_odd_structures(device, kind, name, record_property):
    record_property("error", check(engine.run, ODD[name], device=device, kind=kind, **SMALL))


@pytest.mark.parametrize(("path", "precision"), [(engine.run, "float32"), (mixed, "bfloat16"), (run_levels, "float32")])
def test_states_wider_than_a_tile(device, path, precision, record_property):
    errors = [check(path, trees, precision, device, width=300, size=150) for trees in random_batches()[:2]]
    record_property("error", max(errors))


@pytest.mark.parametrize("path", [engine.run, run_levels])
def test_dags(device, path):
    check_dags(path, [1, 40, 7, 300], size=37, device=device)


def test_a_tables_update_repeats_to_the_bit(device):
    """Every worker makes this update by itself, from all the workers' rows."""
    torch.manual_seed(0)
    rows, values, tables = torch.randint(50, (1, 20_000)), torch.randn(20_000, 300), []
    gradient = torch.sparse_coo_tensor(rows, values, (50, 300), check_invariants=True).to(device)
    for _ in range(10):
        step_rows(table := torch.zeros(50, 300, device=device), table.new_zeros(50), gradient, 1, 0.1)
        tables.append(table)
    assert tables[0].any() and all(torch.equal(table, tables[0]) for table in tables)
