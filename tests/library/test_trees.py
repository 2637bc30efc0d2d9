import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from semcomp import UserError
from semcomp.structure.brackets import read_tree, split_trees, write_tree
from semcomp.structure.trees import Forest, balanced
from support.random_trees import chain, random_tree


def shape(text):
    tokens, tree, _ = read_tree(text)
    return nested(tokens, tree)


def nested(tokens, tree):
    words, nodes = iter(tokens), []
    for left, right in zip(*tree, strict=True):
        nodes.append(next(words) if left < 0 else (nodes[left], nodes[right]))
    return nodes[-1]


def test_labels_follow_the_nodes_children_first():
    tokens, tree, labels = read_tree("(3 (2 not) (1 bad))")
    assert (tokens, tree, labels) == (["not", "bad"], ([-1, -1, 0], [-1, -1, 1]), ["2", "1", "3"])


def test_a_no_break_space_stays_inside_its_token():
    assert read_tree("(2 (2 2\u00a01\\/2) (2 hours))").tokens == ["2\u00a01/2", "hours"]


def test_escapes_are_undone():
    assert read_tree(r"(X (A -LRB-) (B a\/b) (C \*\*) (D -RRB-))").tokens == ["(", "a/b", "**", ")"]


TOKENS = st.one_of(
    st.sampled_from(["word(s)", ":)", "(", "-LRB-", "\\/", "a\\", "*", "-NONE-"]),
    st.text("ab()\\/*-LRB\u00a0", min_size=1, max_size=7),
)


@given(st.lists(TOKENS, min_size=1, max_size=9), st.randoms())
def test_writing_then_reading_gives_the_same_tree(tokens, chance):
    tree = random_tree(len(tokens), chance)
    labels = [chance.choice("01234") for _ in tree.left]
    assert read_tree(write_tree(tokens, tree, labels)) == (tokens, tree, labels)


def test_unary_chains_collapse_and_wide_nodes_become_binary():
    text = "(S (NP (N (N a))) (V b) (NP (N c)))"
    assert shape(text) == ("a", ("b", "c"))
    assert read_tree(text).labels == ["NP", "V", "NP", None, "S"]


def test_an_outer_bracket_goes_only_when_it_has_one_child():
    assert read_tree("( (S (A a) (B b)) )") == read_tree("(S (A a) (B b))")
    assert shape("( (S (A a) (B b)) (P .) )") == (("a", "b"), ".")


def test_trees_may_span_lines_or_share_one():
    lines = ["\n", "(S\n", "  (A a)\n", "  (B b)) (C c)\n"]
    assert [(line, shape(text)) for line, text in split_trees(lines, "f")] == [(2, ("a", "b")), (4, "c")]


def test_traces_and_function_tags_are_pruned():
    pruned = read_tree("(S (NP-SBJ-1 (NP (-NONE- *T*-1))) (VP=2 (V go) (ADVP-TMP (R now))))")
    assert pruned == read_tree("(S (V go) (ADVP now))")


@pytest.mark.parametrize("bad", ["(())", "(S (A a)", "(S (A a)))", "words (S (A a))", "(S (-NONE- *))"])
def test_a_broken_tree_names_its_file_and_line(bad):
    with pytest.raises(UserError, match=r"trees\.txt, line 2"):
        for line, text in split_trees(["(A a)\n", bad + "\n"], "trees.txt"):
            read_tree(text, f"trees.txt, line {line},")


def test_a_chain_thousands_deep_is_written_and_read():
    tree = chain(3000)
    assert read_tree(write_tree(["w"] * 3000, tree, ["2"] * 5999)).tree == tree


def test_a_balanced_tree_halves_every_span():
    def halved(words):
        middle = (len(words) + 1) // 2
        return words[0] if len(words) == 1 else (halved(words[:middle]), halved(words[middle:]))

    for size in range(1, 20):
        assert nested(range(size), balanced(size)) == halved(range(size))


def test_a_forest_gives_back_its_trees_and_their_spans():
    trees = [balanced(3), balanced(1), random_tree(9, random.Random(0))]
    forest = Forest.of(trees)
    assert [forest[index] for index in range(3)] == trees
    starts, stops = forest.spans
    assert list(zip(starts[:6], stops[:6], strict=True)) == [(0, 1), (1, 2), (0, 2), (2, 3), (0, 3), (3, 4)]


def test_groups_of_trees_are_joined_from_the_left():
    forest = Forest.of([balanced(2), balanced(1), balanced(2), balanced(3)]).joined([3, 1])
    assert nested("abcde", forest[0]) == ((("a", "b"), "c"), ("d", "e"))
    assert forest[1] == balanced(3)


@pytest.mark.parametrize(
    "text",
    [
        "( (S (NP (N cats)) (V sleep))\n (ID TALES,3.14))",
        "(ROOT (METADATA (AUTHOR Anon) (YEAR 1400)) (S (NP (N cats)) (V sleep)) (ID a))",
        "( (S (CODE <P_12>) (NP (N cats)) (CODE (SYM A1) (. .)) (V sleep)))",
        "( (S (WNP-1 0) (C 0) (NP-SBJ *pro*) (NP (N cats) (CP *ICH*-2)) (V sleep) (NP *T*-1)))",
    ],
)
def test_metadata_and_bare_traces_are_no_words(text):
    tokens, tree, labels = read_tree(text)
    assert tokens == ["cats", "sleep"] and (tree.left, tree.right, labels[:2]) == (
        [-1, -1, 0],
        [-1, -1, 1],
        ["NP", "V"],
    )


def test_words_that_only_look_like_metadata_stay():
    assert read_tree("( (S (NP (ID x) (NN ID)) (CD 0) (SYM *)))").tokens == ["x", "ID", "0", "*"]
    assert read_tree("(S (ID x) (2 *T*))").tokens == ["x", "*T*"]
