"""The chains, under each kind of pooling, against their equations."""

import numpy as np
import pytest
import torch

from semcomp.models.recurrent.packing import run_rows
from support.equations import assert_close, bilstm, encode, lstm, lstm_step, relu, sigmoid, softmax


def products(w, name, x, h):
    return (w[f"{name}.weight_{side}_l0"] @ v + w[f"{name}.bias_{side}_l0"] for side, v in (("ih", x), ("hh", h)))


def rnn(w, xs):
    h = np.zeros(4)
    for x in xs:
        yield (h := np.tanh(sum(products(w, "rnn", x, h))))


def gru(w, xs):
    h = np.zeros(4)
    for x in xs:
        (r_x, z_x, n_x), (r_h, z_h, n_h) = (np.split(product, 3) for product in products(w, "gru", x, h))
        keep = sigmoid(z_x + z_h)
        yield (h := keep * h + (1 - keep) * np.tanh(n_x + sigmoid(r_x + r_h) * n_h))


def bigru(w, xs):
    backward = {name.removesuffix("_reverse"): weight for name, weight in w.items() if name.endswith("_reverse")}
    return np.hstack([list(gru(w, xs)), list(gru(backward, xs[::-1]))[::-1]])


def peephole_lstm(w, xs):
    h = c = np.zeros(4)
    p_i, p_f, p_o = w["lstm.peepholes"]
    for x in xs:
        i, f, u, o = np.split(w("lstm.from_word", x) + w("lstm.from_state", h), 4)
        c = sigmoid(f + p_f * c) * c + sigmoid(i + p_i * c) * np.tanh(u)
        yield (h := sigmoid(o + p_o * c) * np.tanh(c))


def nse(w, xs):
    memory, h, c = np.array([w("from_word", x) for x in xs]), np.zeros(4), np.zeros(4)
    for o in lstm(w, "read", xs):
        z = softmax(memory @ o)
        h, c = lstm_step(w, "write", relu(w("compose", o, z @ memory)), h, c)
        memory = memory * (1 - z[:, None]) + np.outer(z, h)
        yield h


def attended(w, states, context=0):
    return softmax([w("pooling.query", np.tanh(w("pooling.keys", h) + context))[0] for h in states]) @ states


CHAINS = {
    "nse": nse,
    "rnn": rnn,
    "gru": gru,
    "bigru": bigru,
    "peephole-lstm": peephole_lstm,
    "lstm": lambda w, xs: lstm(w, "lstm", xs),
    "bilstm": lambda w, xs: bilstm(w, "lstm", xs),
}
POOLS = {
    "last": lambda w, states: np.r_[states[-1, :4], states[0, 4:]],
    "mean": lambda w, states: states.mean(axis=0),
    "max": lambda w, states: states.max(axis=0),
    "attention": attended,
    "inner-attention": lambda w, states: attended(w, states, w("pooling.from_mean", states.mean(axis=0))),
}


@pytest.mark.parametrize("pooling", POOLS)
@pytest.mark.parametrize("name", CHAINS)
def test_a_chain(name, pooling):
    encoded, w, inputs = encode({"name": name, "size": 4, "pooling": pooling})
    states = [np.array(list(CHAINS[name](w, xs))) for xs in inputs]
    assert_close(encoded.tokens, np.vstack(states))
    assert_close(encoded.vectors, [POOLS[pooling](w, own) for own in states])


def test_the_combined_chain():
    encoded, w, inputs = encode({"name": "combined", "size": 8, "cell": "lstm", "pooling": "last"})
    for vector, xs in zip(encoded.vectors, inputs, strict=True):
        one, both = np.array(list(lstm(w, "one.lstm", xs))), np.array(list(bilstm(w, "both.lstm", xs)))
        assert_close(vector, np.r_[one[-1], both[-1, :4], both[0, 4:]])


@pytest.mark.parametrize("bidirectional", [False, True])
def test_an_lstm_learns_as_pytorchs_layer_would(bidirectional):
    torch.manual_seed(0)
    layer, lengths = torch.nn.LSTM(5, 4, bidirectional=bidirectional), np.array([3, 1, 6, 3])
    rows = torch.randn(13, 5, requires_grad=True)
    start = [torch.randn(1 + bidirectional, 4, 4, requires_grad=True) for _ in range(2)]
    states, (h, c) = run_rows(layer, rows, lengths, start)
    alone = [layer(own, (start[0][:, i], start[1][:, i])) for i, own in enumerate(rows.split(lengths.tolist()))]
    theirs = [torch.cat([one[0] for one in alone]), *(torch.stack([one[1][k] for one in alone], 1) for k in (0, 1))]
    weights, inputs = [torch.randn_like(one) for one in theirs], [rows, *start, *layer.parameters()]
    torch.testing.assert_close([states, h, c], theirs)
    torch.testing.assert_close(*(torch.autograd.grad(own, inputs, weights) for own in ([states, h, c], theirs)))


def test_a_residual_nse_adds_what_it_read():
    encoded, w, inputs = encode({"name": "nse", "size": 4, "residual": True})
    assert_close(encoded.tokens, np.vstack([np.add(list(nse(w, xs)), list(lstm(w, "read", xs))) for xs in inputs]))
