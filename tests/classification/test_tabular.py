"""Categories, numbers and dates as a linear model's columns."""

import math
from datetime import UTC, datetime

import numpy as np
import pytest

from semcomp.features.cells import category_in, date_in, number_in
from semcomp.features.ngrams import hashed
from semcomp.features.tabular import Feature


def dense(feature, *cells):
    return feature(cells).matrix.toarray()


@pytest.mark.parametrize("cell", ["1250.5", "$1,250.50", "1.250,5", "1 250,5 €", "1.2505e3", "1250.5%"])
def test_a_number_is_read_in_any_display_format(cell):
    assert number_in(cell) == 1250.5 == -number_in(f"({cell})")


def test_what_only_has_digits_is_no_number():
    assert all(math.isnan(number_in(cell)) for cell in ["1.2.3", "v2", "inf", "1e999", "2026-01-31", ""])


@pytest.mark.parametrize("cell", ["2026-02-01", "2026/02/01", "01/02/2026", "1 Feb 2026", "2026-02-01T02:00+02:00"])
def test_a_date_is_read_in_any_form(cell):
    assert date_in(cell, day_first=True) == datetime(2026, 2, 1, tzinfo=UTC)


def test_a_column_shows_whether_its_day_comes_first():
    assert [Feature.fit([first, "01/02/2026"]).kind for first in ("31/01/2026", "01/31/2026")] == [
        "day-first dates",
        "dates",
    ]


def test_spellings_of_a_category_are_one():
    assert category_in(" Pro  Plan") == category_in("pro plan") and category_in("3") == category_in("3.0")
    assert category_in("N/A") == ""


def test_a_fraction_is_the_same_in_32_bits():
    feature = Feature.fit(["0.1", "0.2", "0.7"] * 5)
    np.testing.assert_allclose(*dense(feature, "0.2", str(float(np.float32(0.2)))), atol=1e-5)


def test_an_outlier_leaves_the_other_numbers_apart():
    feature = Feature.fit([*map(str, range(100)), "1e12"])
    low, near, high, top, beyond = dense(feature, "10", "11", "90", "1e12", "1e15")
    assert 5 * np.linalg.norm(low - near) < np.linalg.norm(low - high) * 2 and (top == beyond).all()


def test_an_unseen_value_is_like_those_seen_once_or_else_like_the_mean():
    once, unseen = dense(Feature.fit(["a", "a", "b", "b", "c"]), "c", "new")
    assert (once == unseen).all() and once.sum() == 1
    cells = ["a", "a", "a", "a", "b", "b"]
    feature = Feature.fit(cells)
    np.testing.assert_allclose(dense(feature, "new", "", None), [dense(feature, *cells).mean(axis=0)] * 3, atol=1e-6)


def test_a_rare_long_number_is_not_kept_even_as_a_hash_or_a_knot():
    feature = Feature.fit(["card 4111111111111111"] * 4 + ["gold"] * 2)
    assert np.isin(hashed(["card 4111111111111111", "gold"]), feature.values).tolist() == [False, True]
    accounts = np.random.default_rng(0).integers(10**11, 10**12, 50)
    assert not np.isin(Feature.fit(list(map(str, accounts))).knots, accounts).any()
