"""Learning from synthetic books, and using what was learned, by the command line."""

from collections import Counter

import numpy as np
import pytest
import torch
from scipy.stats import spearmanr

import semcomp
from semcomp.io.shards import Shards
from semcomp.text.tokens import tokenized
from semcomp_platform.evaluations.pooling import pooled
from support.books import ANIMALS, story, write_books
from support.samples import tiny_model

SMALL = [
    "--vectors=none",
    "--set=words={frozen: false, size: 8}",
    "--set=encoder={size: 16, pooling: max}",
    "--set=task.size=24",
]
SMALL += ["--set=train={epochs: 50, batch_size: 50, max_steps: 240, learning_rate: 0.02, word_learning_rate: 0.3}"]


@pytest.fixture(scope="module")
def books(tmp_path_factory):
    return write_books(tmp_path_factory.mktemp("books"), sentences=200)


@pytest.fixture(scope="module")
def run(cli, books, tmp_path_factory):
    def run(*arguments):
        return cli.json("run", *arguments, "--source", books, "--out", tmp_path_factory.mktemp("run") / "run")

    return run


@pytest.fixture(scope="module")
def skip_thought(run):
    # The recipe's slow encoder and falling rate are for thousands of steps.
    rates = "--set=train={max_steps: 320, encoder_learning_rate: null, schedule: constant}"
    return run("books/skip-thought", *SMALL, rates)["model"]


@pytest.mark.slow
def test_skip_thought_learns_what_comes_next(cli, skip_thought):
    texts = [f"The hen saw a {animal}." for animal in ANIMALS]
    results = cli.json("generate", skip_thought, *texts, "--how=beam")["results"]
    assert [one["tokens"][1] for one in results if one["side"] == "after"] == ANIMALS
    assert "give it one" in cli.refusal("generate", skip_thought)
    assert "no decoder" in cli.refusal("generate", "starter")


@pytest.mark.slow
def test_a_supervised_recipe_starts_from_it(cluster, skip_thought, tmp_path):
    settings = ["encoder={name: bigru, size: 16, pooling: max}", "words.size=8", f"start_from={skip_thought}"]
    own, donor = tiny_model(cluster, "sst/gru", tmp_path, *settings)[1], semcomp.load(skip_thought)
    np.testing.assert_array_equal(*(one.states(["the good film"])[0]["vectors"] for one in (own, donor)))


@pytest.mark.slow
def test_nearest_neighbours(cli, skip_thought, tmp_path):
    texts = list(dict.fromkeys(story(9, 60)))
    (tmp_path / "texts.txt").write_text("\n".join(["", *texts]))
    cli.json("embed", skip_thought, tmp_path / "texts.txt", out := tmp_path / "out")
    (found,) = cli.json("neighbours", skip_thought, out, texts[7], "--top=3")["neighbours"]
    vectors = semcomp.load(skip_thought).encode(texts)
    cosines = vectors @ vectors[7] / np.linalg.norm(vectors, axis=1) / np.linalg.norm(vectors[7])
    assert [(one["row"], one["text"]) for one in found] == [(at + 2, texts[at]) for at in np.argsort(-cosines)[:3]]
    assert [one["cosine"] for one in found] == pytest.approx(np.sort(cosines)[:-4:-1], abs=1e-5)
    assert "not made by this model" in cli.refusal("neighbours", "starter", out, "a")


@pytest.mark.slow
def test_expansion_finds_a_linear_map(cli, skip_thought, tmp_path):
    words = semcomp.load(skip_thought).backbone.words
    wider = words([*words.rows, "cat"]).detach().numpy() @ np.random.default_rng(0).normal(size=(8, 10)) + 3
    lines = [" ".join(map(str, [word, *row])) for word, row in zip([*words.rows, "lynx"], wider, strict=True)]
    (vectors := tmp_path / "vectors.txt").write_text("\n".join(lines))
    assert cli.json("expand", skip_thought, vectors, tmp_path / "more")["words"] == 1
    found = semcomp.load(tmp_path / "more").encode(["The lynx fed a dog."])
    np.testing.assert_allclose(found, semcomp.load(skip_thought).encode(["The cat fed a dog."]), atol=1e-3)
    assert "too few" in cli.refusal("expand", skip_thought, vectors, tmp_path / "less", "--fit=5")


@pytest.mark.slow
def test_a_vae_samples_and_interpolates_and_a_collapse_is_reported(cli, run):
    result = run("books/vae", *SMALL, "--set=task={latent: 4, annealing: 200}")
    dev = result["dev"]
    assert dev["kl"] > 2 and dev["shuffled_loss"] > dev["reconstruction_loss"] + 0.2 and "warnings" not in result
    assert len({one["text"] for one in cli.json("generate", result["model"], "--count=8")["results"]}) > 1
    lines = cli("interpolate", result["model"], "The cat saw a dog.", "The owl fed a hen with good music.").stdout
    assert [line.split()[0] for line in lines.splitlines()] == ["0.00", "0.25", "0.50", "0.75", "1.00"]
    assert "collapsed" in run("books/vae", "--preset=no-remedy", *SMALL, "--set=train.max_steps=40")["warnings"][0]


@pytest.mark.slow
def test_seq2seq_learns_a_users_pairs(cli, tmp_path):
    rows = [f"{one},{one.split()[1]} {one.split()[2]}" for one in story(0, 400)]
    (tmp_path / "pairs.csv").write_text("\n".join(["sentence1,sentence2", *rows]))
    given = ["--source", tmp_path / "pairs.csv", "--out", tmp_path / "run"]
    assert cli.json("run", "books/seq2seq", "--preset=pairs", *SMALL, *given)["test"]["perplexity"] < 1.1
    assert cli.json("generate", tmp_path / "run", "The owl fed a cat.")["results"][0]["text"] == "owl fed"


@pytest.fixture(scope="module")
def counted(cli, books, tmp_path_factory):
    out = tmp_path_factory.mktemp("counted") / "run"
    return cli.json("run", "phrases/mitchell-lapata", "--set=task.window=2", "--source", books, "--out", out)["model"]


def test_count_vectors_equal_a_plain_count(counted, cli, books):
    model, near = semcomp.load(counted), Counter()
    words = model.backbone.words
    shards = Shards(cli.json("prepare", "books", "--source", books)["folder"])
    for tokens in tokenized(model.tokenizer, next(shards.split("train").tables())["text"].to_pylist()):
        ids = words.ranks(tokens[:-1]).tolist()
        near.update((t, c) for i, t in enumerate(ids) for j, c in enumerate(ids) if 0 < abs(i - j) <= 2)
    counts = np.array([[near[t, c] for c in words.contexts] for t in range(1, max(words.forms.values()) + 1)], float)
    ratios = counts / counts.sum(axis=1, keepdims=True) / (counts.sum(axis=0) / counts.sum())
    np.testing.assert_allclose(words.matrix.toarray()[1:], ratios, rtol=1e-5)
    assert words.forms["chased"] == words.forms["chase"] and words.forms["the"] not in words.contexts


@pytest.mark.parametrize("name", ["no-composition", "add", "weighted-add", "kintsch", "multiply", "combined"])
def test_the_six_composition_functions(counted, name):
    model = semcomp.load(counted)
    encoder, table = model.backbone.encoder, model.backbone.words.matrix.toarray()[1:]
    encoder.config = encoder.config.model_copy(update={"composition": name, "neighbours": 3})
    encoder.attach(model.backbone.words)
    u, v = model.encode(["owl", "dog"])
    near = sorted(table, key=lambda x: -x @ v / np.linalg.norm(x))[1:4]
    expected = {"no-composition": v, "add": u + v, "weighted-add": 0.05 * u + 0.95 * v, "multiply": u * v}
    expected |= {
        "combined": 0.95 * v + 0.05 * u * v,
        "kintsch": u + v + max(near, key=lambda x: x @ u / np.linalg.norm(x)),
    }
    found = torch.tensor(np.array([model.encode(["owl, zzz dog"])[0], expected[name]]))
    torch.testing.assert_close(*(found / found.norm(dim=1, keepdim=True)))


def test_ratings_of_words_with_no_vector_are_counted_apart(cli, counted, tmp_path):
    items = [(verb, noun, "feed", 1 + at % 7) for at, noun in enumerate(ANIMALS) for verb in ("chase", "saw", "erupt")]
    lines = [f"p {' '.join(map(str, item))} {'high' if item[3] > 3 else 'low'}\r\r\n" for item in items]
    (tmp_path / "ML2008.txt").write_bytes("".join(["participant verb noun landmark input hilo\r\r\n", *lines]).encode())
    result = cli.json("evaluate", counted, "--on=mitchell-lapata", "--source", tmp_path)
    model, items = semcomp.load(counted), [item for item in items if item[0] != "erupt"]
    a, b = (torch.tensor(model.encode([f"{item[1]} {item[at]}" for item in items])) for at in (0, 2))
    assert (result["count"], result["coverage"]) == (12, pytest.approx(2 / 3))
    assert result["spearman"] == pytest.approx(spearmanr(torch.cosine_similarity(a, b), [i[3] for i in items])[0])


@pytest.mark.parametrize("shape", [(6, 9), (1, 2), (7, 3)])
def test_dynamic_pooling(shape):
    distances = np.random.default_rng(0).random(shape)
    cells = [[slice(i * n // 3, max((i + 1) * n // 3, i * n // 3 + 1)) for i in range(3)] for n in shape]
    np.testing.assert_array_equal(pooled(distances, 3), [[distances[a, b].min() for b in cells[1]] for a in cells[0]])


def test_paraphrases_are_found_by_pooling(cli, cluster, tmp_path):
    rows = []
    for at, (one, other) in enumerate(zip(story(1, 120), story(2, 120), strict=True)):
        rows.append(f"{at % 2}\t{at}\t{at}\t{one}\t{one.replace('The', 'A') if at % 2 else other}\n")
    for split, own in (("train", rows[:80]), ("test", rows[80:])):
        (tmp_path / f"msr_paraphrase_{split}.txt").write_text("".join(["Quality\n", *own]))
    tiny_model(cluster, "books/recursive-autoencoder", tmp_path, "preset=greedy")
    assert cli.json("evaluate", tmp_path / "start", "--on=mrpc-pooling", "--source", tmp_path)["accuracy"] > 0.8
