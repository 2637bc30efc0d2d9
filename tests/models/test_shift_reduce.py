"""The SPINNs against their equations, the Tree-LSTM, and the exact policy gradient."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from semcomp.structure.brackets import read_tree, write_tree
from semcomp.structure.transitions import Stacks
from semcomp.structure.trees import Tree
from support.equations import (
    TEXTS,
    TREES,
    Weights,
    assert_close,
    build,
    encode,
    lstm_step,
    sigmoid,
    tree_lstm_leaf,
    tree_lstm_parent,
)

SIZES = {"size": 4, "tracker": 3}


def machine(w, xs, tree=None):
    """With a stack of states. Gives each step's new vector, whether it reduced, and the choices' log probability."""
    buffer, stack, empty = [tree_lstm_leaf(w, x) for x in xs], [], [np.zeros(4)]
    e, vectors, reductions, chance = (np.zeros(3), np.zeros(3)), [], [], 0
    while buffer or len(stack) > 1:
        *_, under, top = empty, empty, *stack
        e = lstm_step(w, "tracker", np.r_[[*buffer, empty][0][0], top[0], under[0]], *e)
        reduce = not buffer
        if buffer and len(stack) > 1:
            p = sigmoid(w("transition", e[0])[0]) if "transition.weight" in w else 0.5
            reduce = tree.left[len(vectors)] >= 0 if tree else p > 0.5
            chance += np.log(p if reduce else 1 - p)
        if reduce:
            stack[-2:] = [tree_lstm_parent(w, under, top, w("from_tracker", e[0]))]
        else:
            stack.append(buffer.pop(0))
        vectors.append(stack[-1][0])
        reductions.append(reduce)
    return vectors, reductions, chance


def test_spinn_on_given_trees():
    encoded, w, inputs = encode({"name": "spinn-pi", **SIZES})
    assert_close(encoded.nodes, np.vstack([machine(w, xs, tree)[0] for xs, tree in zip(inputs, TREES, strict=True)]))


@pytest.mark.parametrize("name", ["spinn", "rl-spinn"])
def test_outside_training_it_takes_its_own_likeliest_transitions(name):
    encoder, words, sentences = build({"name": name, **SIZES}, trees=None)
    with torch.no_grad():
        encoder.transition.bias.zero_()
        encoder.transition.bias -= encoder.logits(encoder.run(words, sentences, encoder.likeliest()).tracked).mean()
        encoded = encoder(words, sentences)
    inputs = np.split(words.numpy()[sentences.tokens], sentences.offsets[1:-1])
    runs = [machine(Weights(encoder), xs) for xs in inputs]
    assert_close(encoded.nodes, np.vstack([run[0] for run in runs]))
    assert (encoded.forest.left >= 0).tolist() == [step for run in runs for step in run[1]]
    words_and_joins = "".join("SR"[int(step)] for step in runs[0][1])
    assert "SSS" in words_and_joins and "RS" in words_and_joins


def test_in_training_spinn_follows_the_trees_and_pays_for_their_transitions():
    encoder, words, sentences = build({"name": "spinn", "transition_weight": 2, **SIZES})
    inputs = np.split(words.numpy()[sentences.tokens], sentences.offsets[1:-1])
    runs = [machine(Weights(encoder), xs, tree) for xs, tree in zip(inputs, TREES, strict=True)]
    encoded = encoder.train()(words, sentences)
    assert_close(encoded.nodes.detach(), np.vstack([run[0] for run in runs]))
    assert encoded.loss(torch.zeros(len(TEXTS))).item() == pytest.approx(-2 * sum(run[2] for run in runs), rel=1e-5)


def test_with_no_tracker_spinn_is_the_tree_lstm_in_values_and_gradients():
    tree_lstm, words, sentences = build({"name": "tree-lstm", "size": 4})
    spinn, results = build({"name": "spinn-pi", "size": 4, "tracker": 0})[0], []
    spinn.load_state_dict(tree_lstm.state_dict())
    pull = torch.randn(len(sentences.trees.left), 4)
    for encoder in (tree_lstm, spinn):
        nodes = encoder(words.requires_grad_(), sentences).nodes
        results.append([nodes, *torch.autograd.grad(nodes, [words, *encoder.parameters()], pull)])
    torch.testing.assert_close(*results)


def test_the_thin_stacks_gradient_is_right_through_the_tracker():
    encoder, words, sentences = build({"name": "spinn-pi", **SIZES})
    pull, direction = torch.randn(len(TEXTS), 4), torch.randn_like(words)
    (gradient,) = torch.autograd.grad(encoder(words.requires_grad_(), sentences).vectors, words, pull)

    def value(step):
        moved = words.detach().double() + step * direction
        inputs = np.split(moved.numpy()[sentences.tokens], sentences.offsets[1:-1])
        roots = [machine(Weights(encoder), xs, tree)[0][-1] for xs, tree in zip(inputs, TREES, strict=True)]
        return (pull.numpy() * roots).sum()

    assert (gradient * direction).sum().item() == pytest.approx((value(1e-3) - value(-1e-3)) / 2e-3, rel=1e-3)


@given(st.lists(st.integers(1, 15), min_size=1, max_size=6), st.sampled_from([0, 0.5, 1]))
def test_whatever_is_wanted_the_transitions_make_a_tree_over_the_words_in_order(lengths, eagerness):
    stacks, chance = Stacks(np.array(lengths)), np.random.default_rng(0)
    while stacks.active:
        stacks.take(chance.random(stacks.active) < eagerness)
    for index, length in enumerate(lengths):
        tokens, tree = [str(word) for word in range(length)], stacks.forest[index]
        assert read_tree(write_tree(tokens, tree, ["x"] * len(tree.left)), "")[:2] == (tokens, tree)


def all_trees(leaves):
    if leaves == 1:
        yield Tree([-1], [-1])
    for cut in range(1, leaves):
        for a in all_trees(cut):
            for b in all_trees(leaves - cut):
                moved = ([child + len(a.left) * (child >= 0) for child in side] for side in b)
                roots = len(a.left) - 1, 2 * leaves - 3
                yield Tree(*([*own, *other, root] for own, other, root in zip(a, moved, roots, strict=True)))


def test_the_mean_reinforce_gradient_is_the_exact_one_over_all_trees():
    text, trees, samples = list("abcd"), list(all_trees(4)), 40_000
    encoder, words, sentences = build({"name": "rl-spinn", **SIZES}, [text] * len(trees), trees)
    weights = {name: weight for name, weight in encoder.named_parameters() if not name.startswith("baseline")}

    def losses(vectors):
        return (30 * vectors.sum(dim=1)).sin()

    def gradient(total):
        return dict(zip(weights, torch.autograd.grad(total, list(weights.values())), strict=True))

    trace = encoder.run(words, sentences, lambda nodes, _: sentences.trees.left[nodes] >= 0)
    chances = encoder.chances(trace).exp()
    assert len(trees) == 5 and chances.sum().item() == pytest.approx(1)
    exact = gradient((chances * losses(trace.nodes[trace.forest.roots])).sum())

    encoded = encoder.train()(words, build("average", [text] * samples, None)[2])
    each = losses(encoded.vectors)
    sampled = gradient((each.sum() + encoded.loss(each)) / samples)
    # The transition layer's gradient comes from REINFORCE alone.
    assert exact["transition.bias"].abs() > 0.05
    for name in weights:
        assert (sampled[name] - exact[name]).norm() < 0.06 * exact[name].norm(), name
