"""The encoder role-binding against its equations, and the task that teaches it."""

import numpy as np
import pyarrow as pa
import pytest
import torch
from scipy.special import expit, log_softmax

from semcomp.sentences import Sentences
from semcomp.syntax.words import written
from semcomp.tasks.distillation.syntactic import SyntacticContrasts
from semcomp.tasks.distillation.teacher import teacher_matrix
from support.parses import PARSES, parse
from support.samples import tiny_model
from support.untrained import untrained

SETTINGS = {"name": "role-binding", "size": 3, "bound": 4, "keys": 2, "scaled": 5, "lead": 3, "weight": 0.7}


def by_the_equations(weights, x):
    def lstm(side, inputs):
        w, u, b, d = (weights[f"context.{side}.{name}_l0"] for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh"))
        h, c = np.zeros((2, 3))
        for one in inputs:
            i, f, g, o = np.split(w @ one + u @ h + b + d, 4)
            c = expit(f) * c + expit(i) * np.tanh(g)
            yield (h := expit(o) * np.tanh(c))

    rms = np.sqrt((x**2).mean(axis=1, keepdims=True) + 1e-6)
    u, f, g = np.split(x / rms @ weights["from_word.weight"].T + weights["from_word.bias"], [3, 7], axis=1)
    h = np.hstack([u, list(lstm("ahead", u)), list(lstm("back", u[::-1]))[::-1]])
    q, k, r, p, s = np.split(h @ weights["from_state.weight"].T + weights["from_state.bias"], [2, 4, 8, 12], axis=1)
    c, b, logs = np.zeros(6), np.zeros(4), []
    for t in range(n := len(x)):
        biases = [weights["distances"][np.clip(j - t, -8, 8) + 8] - max(abs(j - t) - 24, 0) for j in range(n)]
        logs.append(log_softmax(k @ q[t] + biases))
        c += min(1, (3 / (t + 1)) ** 0.5) * x[t] * (1 + np.append(s[t], 0))
        b += rms[t] * f[t] * (np.tanh(r[t]) + np.tanh(p[t]) * (np.exp(logs[t]) @ (rms * g))) / n**0.5
    return np.concatenate([c / np.linalg.norm(c), 0.7 * b / np.sqrt(b @ b + 16)]), logs


def test_it_follows_its_equations_in_a_batch_of_any_lengths():
    encoder, chance = untrained(SETTINGS).backbone.encoder.double(), np.random.default_rng(0)
    weights = {name: weight.numpy() for name, weight in encoder.state_dict().items()}
    sentences = Sentences.of([list(chance.choice(list("abcdefg"), length)) for length in (5, 1, 40, 3, 12, 5, 33)])
    table = chance.normal(size=(len(sentences.words), 6))
    links = [chance.integers(-1, length, length) for length in sentences.lengths]
    encoded, loss = encoder(torch.from_numpy(table), sentences), 0
    for index, tokens in enumerate(np.split(sentences.tokens, sentences.offsets[1:-1])):
        vector, logs = by_the_equations(weights, table[tokens])
        np.testing.assert_allclose(encoded.vectors[index].detach(), vector, atol=1e-6)
        loss -= sum(logs[place][link] for place, link in enumerate(links[index]) if link >= 0)
    assert encoded.link_loss(np.concatenate(links)).item() == pytest.approx(loss)


def test_the_loss_is_the_teachers_on_short_texts_and_their_cosines(cluster, tmp_path):
    settings = ["task.contrast=0", "task.longest=6", "task.similarities=7"]
    _, model, shards = tiny_model(cluster, "distill/roles", tmp_path, *settings)
    rows = next(shards.split("train").tables())
    short = np.array([len(tokens) <= 6 for tokens in rows["tokens"].to_pylist()])
    assert 0 < short.sum() < len(rows) and (teacher_matrix(rows).any(axis=1) == short).all()

    def unit(vectors):
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    v, t = unit(model.encode_tokens(rows.filter(short)["tokens"].to_pylist())), teacher_matrix(rows)[short]
    expected = (1 - (unit(v[:, :12]) * unit(t @ model.task.basis.numpy()[:, :12])).sum(axis=1)).sum()
    expected += 7 * ((v @ v.T - t @ t.T) ** 2).mean(axis=1).sum()
    assert model.loss(model.task.read(rows)).total.item() == pytest.approx(expected, rel=1e-4)
    assert model.loss(model.task.read(rows.filter(~short))).total == 0
    assert model.task.metrics(model.outcomes(rows))["count"] == short.sum()
    model.task.config = model.task.config.model_copy(update={"retrieval": 1})
    assert model.loss(model.task.read(rows.filter(~short))).total > 0


@pytest.mark.slow
def test_it_learns_the_contrasts_and_the_links_of_parses(cluster, tmp_path):
    _, model, shards = tiny_model(cluster, "distill/roles", tmp_path, "task.edits=0", "task.draws=0", "task.links=0.1")
    rows = next(shards.split("train").tables())[: len(PARSES)]
    rows = rows.append_column("dependencies", pa.array([written(parse(name)) for name in PARSES]))
    rows = rows.append_column("contrasts", SyntacticContrasts({}).compute(rows))
    before, optimizer = (
        model.task.metrics(model.outcomes(rows)),
        torch.optim.Adam(model.backbone.encoder.parameters(), 0.03),
    )
    for model.task.step in range(80):
        optimizer.zero_grad()
        model.train().loss(model.task.read(rows)).total.backward()
        optimizer.step()
    after = model.task.metrics(model.eval().outcomes(rows))
    assert after["roles_accuracy"] > before["roles_accuracy"] + 0.3
    assert after["polarity_accuracy"] > before["polarity_accuracy"]
