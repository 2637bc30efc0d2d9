"""The built-in parser."""

from functools import cache

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import semcomp
from semcomp.parsers import chart, spans
from semcomp.parsers.parser import split_sentences
from semcomp.registry import PARSERS
from semcomp.structure.brackets import read_tree, write_tree
from semcomp.structure.trees import Forest, Tree
from semcomp_platform.corpora.prepare import prepare


def test_it_recovers_the_trees_of_unseen_sentences(cluster, trained):
    rows = next(prepare(cluster, "synthetic").split("dev").tables()).to_pylist()
    forest = semcomp.load(trained).parser.parse([row["tokens"] for row in rows])
    assert np.mean([forest[i] == Tree(row["left"], row["right"]) for i, row in enumerate(rows)]) > 0.95


@given(
    st.lists(
        st.lists(st.sampled_from(["a", "B", ".", "!", ")", "7", "é"]), min_size=1, max_size=15), min_size=1, max_size=4
    )
)
def test_any_tokens_get_a_tree_in_post_order_whatever_their_neighbours(texts):
    parser = PARSERS.build({"name": "built-in", "bits": 6})
    for weights in (parser.gaps, parser.pairs):
        weights[:] = np.random.default_rng(0).normal(size=weights.shape)
    forest = parser.parse(texts)
    for index, tokens in enumerate(texts):
        tree = forest[index]
        assert read_tree(write_tree(tokens, tree, ["X"] * len(tree.left)))[:2] == (tokens, tree)
        assert parser.parse([tokens])[0] == tree


def test_a_sentence_keeps_the_quotes_and_brackets_that_close_it():
    assert split_sentences(["a", "!", "''", "b", "?", "c"]) == [["a", "!", "''"], ["b", "?"], ["c"]]


def best_spans_by_recursion(codes, gaps, pairs, widest):
    """The spans of the best tree that has no phrase wider than `widest` except at the last four tokens."""
    padded = chart._padded(codes, np.arange(len(codes)))
    scores = gaps[chart._gap_rows(padded, len(gaps) - 1)].sum(axis=1).reshape(-1, 4, 4)

    def band(start, stop):
        return np.searchsorted([1, 2, 6], stop - start)

    @cache
    def best(start, stop):
        if stop - start == 1:
            return 0, [(start, stop)]
        if stop - start > widest and stop <= len(codes) - 4:
            return -np.inf, []

        def children(split):
            roles = scores[split, 2, band(start, split)] + scores[split, 3, band(split, stop)]
            return best(start, split)[0] + best(split, stop)[0] + roles

        split = max(range(start + 1, stop), key=children)
        own = scores[start, 0, band(start, stop)] + scores[stop, 1, band(start, stop)]
        own += pairs[list(chart._pair_cells(padded[2], start, stop, len(pairs) - 1))].sum()
        return children(split) + own, [*best(start, split)[1], *best(split, stop)[1], (start, stop)]

    return best(0, len(codes))[1]


@given(st.integers(1, 36), st.integers(1, 40), st.integers(0, 1000))
def test_the_chart_finds_the_best_tree_that_its_width_allows(length, widest, seed):
    random = np.random.default_rng(seed)
    # Small whole numbers have exact sums, and make ties, which go to the first split.
    gaps, pairs = (random.integers(-3, 4, shape).astype(np.float32) for shape in ((64, chart.ROLES), 256))
    codes = np.frombuffer(random.integers(2**32, size=3 * length).tobytes(), np.int64).reshape(-1, 3)
    left, right = np.full((2, 2 * length - 1), -1)
    chart.decode(codes, np.arange(length), np.array([0, length]), gaps, pairs, widest, left, right, 0, 1)
    found = Forest(left, right, np.array([0, len(left)]))[0].spans()
    assert found == best_spans_by_recursion(codes, gaps, pairs, widest)


def test_a_long_stretch_has_wide_phrases_only_at_its_end():
    parser, words = semcomp.load("starter").parser, ["the", "film", "was", "and", "of", "good", "not", ","]
    for tokens in np.random.default_rng(0).choice(words, (3, 2000)).tolist():
        tree = parser.parse([tokens])[0]
        assert tree.spans()[-1] == (0, 2000)
        assert all(stop > 1996 for start, stop in tree.spans() if stop - start > spans.WIDEST_PHRASE)
