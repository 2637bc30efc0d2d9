"""Candidates against a search of all pairs, and groups from a known relation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from semcomp_platform.batch.deduplication import candidates
from semcomp_platform.batch.deduplication.candidates import NEIGHBOURS, RADIUS, Search, distinct, in_tasks
from semcomp_platform.batch.deduplication.marking import KEPT, kept_in_place, with_first_rows
from semcomp_platform.batch.deduplication.sketching import BITS, SKETCH


def sketched(bits, literals):
    sketches = np.zeros(len(bits), SKETCH)
    sketches["row"] = sketches["copy_key"] = np.arange(len(bits))
    sketches["content"] = np.random.default_rng(0).integers(1 << 60, size=len(bits))
    sketches["bits"], sketches["literals"] = np.packbits(bits, axis=1), literals
    return sketches


def found(sketches, references=None):
    return distinct(*(Search(task, references).pairs() for task in in_tasks(sketches)))


@pytest.mark.parametrize("references", [None, 700])
def test_candidates_are_the_near_rows_with_the_same_literals(references, monkeypatch):
    monkeypatch.setattr(candidates, "TASK_ROWS", 200)
    chance, topics = np.random.default_rng(0), np.random.default_rng(1).permutation(1500) // 3
    bits = (chance.random((500, BITS)) < 0.5)[topics] ^ (chance.random((1500, BITS)) < 0.04)
    literals = np.where(chance.random(1500) < 0.2, 1, np.where(topics < 350, 0, topics))
    apart = BITS / 2 - 2 * (bits - 0.5) @ (bits - 0.5).T
    near = np.argwhere(np.triu((apart <= RADIUS) & (literals[:, None] == literals), 1))
    expected = {(a, b) for a, b in near.tolist() if references is None or a < references <= b}
    pairs = set(map(tuple, found(sketched(bits, literals), references).tolist()))
    assert pairs <= expected and len(pairs) >= 0.98 * len(expected) > 300


def test_a_template_gives_each_row_few_candidates_and_hides_no_copy():
    chance = np.random.default_rng(0)
    bits = chance.random((2000, BITS)) < 0.02
    bits[-2:] ^= chance.random((2, BITS)) < 0.1
    sketches = sketched(bits, 0)
    sketches["content"][-1] = sketches["content"][3]
    sketches["shingles"][[7, -2]], sketches["minima"][[7, -2]] = 40, chance.integers(256, size=128)
    pairs = found(sketches).tolist()
    assert len(pairs) <= 2000 * NEIGHBOURS and [3, 1999] in pairs and [7, 1998] in pairs
    assert not len(found(sketched(bits, np.arange(2000))))


def grouped(pairs, rows, relation):
    def confirm(some):
        return np.array([relation(*pair) for pair in some.tolist()], bool)

    pairs = distinct(np.array(pairs, np.int32).reshape(-1, 2))
    return kept_in_place(with_first_rows(pairs, pairs[confirm(pairs)], rows, confirm), rows).tolist()


def test_a_group_that_is_linked_only_by_neighbours_keeps_its_first_row():
    assert grouped([(row, row + 1) for row in range(999)], 1000, lambda *_: True) == [KEPT] + [0] * 999


@given(st.lists(st.integers(0, 12), min_size=2, max_size=30))
def test_no_chain_drifts(places):
    def near(first, second):
        return abs(places[first] - places[second]) <= 1

    marks = grouped([(row, row + 1) for row in range(len(places) - 1)], len(places), near)
    assert all(kept < row and marks[kept] == KEPT and near(kept, row) for row, kept in enumerate(marks) if kept != KEPT)
