"""A model of each family, through `embed` and `serve`."""

import numpy as np
import pyarrow.parquet as pq
import pytest

import semcomp
from support.samples import tiny_model
from support.servers import Server, refusal

TEXTS = ["The film is not good.", "dull"]
ENCODERS = ["sst/dcnn", "sst/rl-spinn", "sst/merge-gated", "tweets/dag-lstm", "books/skip-thought", "sst/bpe"]
PARSER = "treebank/pcfg"
FOR_PAIRS = ["sick/tree-lstm", "snli/features", "snli/esim"]


@pytest.fixture(scope="module")
def models(cluster, tmp_path_factory):
    """Each recipe's folder, and its model."""
    folders = {
        name: tmp_path_factory.mktemp("family") for name in [*ENCODERS, "tweets/pmi-lexicon", *FOR_PAIRS, PARSER]
    }
    return {name: (folder / "start", tiny_model(cluster, name, folder)[1]) for name, folder in folders.items()}


@pytest.fixture(scope="module")
def family_server(models, transformer, tmp_path_factory):
    named = [f"{name}={folder}" for name, (folder, _) in models.items()]
    others = [f"my/bert={transformer[0]}#prefix=q:+", "starter-embed-2", "exact=starter-embed-2"]
    options = ["--standalone", "--set=exact.precision=float32"]
    with Server(tmp_path_factory.mktemp("families"), *named, *others, *options) as started:
        yield started


@pytest.mark.parametrize("name", [*ENCODERS, "sick/tree-lstm"])
def test_embed(cli, models, name, tmp_path):
    (tmp_path / "texts.txt").write_text("\n".join(TEXTS))
    cli.json("embed", models[name][0], tmp_path / "texts.txt", tmp_path / "out")
    found = pq.read_table(tmp_path / "out")["embedding"].to_pylist()
    np.testing.assert_allclose(found, models[name][1].encode(TEXTS), atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("name", [*ENCODERS, "tweets/pmi-lexicon"])
def test_serve(family_server, models, name):
    model = models[name][1]
    labelled = family_server.data("/v1/predict", model=name, input=TEXTS) if model.labels else []
    for found, own in zip(labelled, model.predict(TEXTS) if model.labels else [], strict=True):
        assert found["probabilities"] == pytest.approx(own["probabilities"], abs=1e-5)
        assert found.get("tree") == own.get("tree") and ("tree" in found) == (
            name in ("sst/merge-gated", "sst/rl-spinn", "sst/bpe")
        )
        assert found.get("known") == own.get("known")
    response = family_server.post("/v1/embeddings", model=name, input=TEXTS, normalize=False)
    if name in ENCODERS:
        np.testing.assert_allclose(
            [one["embedding"] for one in response.json()["data"]], model.encode(TEXTS), atol=1e-5
        )
    else:
        assert "gives no vector" in refusal(response, 400)["message"]
        kind = family_server.get(f"/info?model={name}").json()["model_type"]
        assert list(kind["classifier"]["id2label"].values()) == model.labels


@pytest.mark.slow
def test_a_baseline_gives_its_own_vectors_after_its_prefix(family_server, transformer):
    found = family_server.data("/v1/embeddings", model="my/bert", input=TEXTS, truncate=True, normalize=False)
    expected = transformer[1].encode([f"q: {text}" for text in TEXTS])
    np.testing.assert_allclose([item["embedding"] for item in found], expected, atol=2e-5)
    assert family_server.get("/v1/models/my/bert").json()["abilities"] == ["vectors"]
    assert "vectors alone" in refusal(family_server.post("/v1/predict", model="my/bert", input="good"), 400)["message"]
    long = family_server.post("/embed", model="my/bert", inputs="a " * 29, truncate=False)
    assert "28 tokens" in refusal(long, 400)["message"]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "precision"), [("starter-embed-2", "int16"), ("exact", "float32")])
def test_a_shipped_embedder_is_served_in_its_precision(family_server, name, precision):
    model = semcomp.load("starter-embed-2", precision=precision)
    asked = [TEXTS, ["Don’t go. Café 🙂!"], [TEXTS[0], "<b>bold</b> move", TEXTS[1]], TEXTS * 1024]
    asked += [[text] for text in (*TEXTS, "Don't go, it's 9:30!", "a &amp; b", "good " * 400)]
    bodies = [{"model": name, "input": texts, "normalize": False} for texts in asked]
    for texts, response in zip(asked, family_server.at_once(bodies), strict=True):
        found = [item["embedding"] for item in response.json()["data"]]
        np.testing.assert_allclose(found, model.encode(texts), atol=2e-5)
        assert response.json()["usage"]["total_tokens"] == sum(len(model.tokenizer(text)[0]) for text in texts)
    for text, code in (("", "blank_text"), ("a " * 600, "context_length_exceeded")):
        response = family_server.post("/v1/embeddings", model=name, input=text, truncate=False)
        assert refusal(response, 400)["code"] == code


@pytest.mark.slow
@pytest.mark.parametrize("name", FOR_PAIRS)
def test_pairs_are_served_and_requests_that_share_a_batch_get_their_own(family_server, models, name):
    model, asked = models[name][1], [[TEXTS, TEXTS[::-1], ["good", "bad"]][start:] for start in range(3)] * 3
    responses = family_server.at_once([{"model": name, "input": pairs} for pairs in asked], "/v1/predict")
    for pairs, response in zip(asked, responses, strict=True):
        for index, (found, own) in enumerate(zip(response.json()["data"], model.predict(pairs), strict=True)):
            close = {key: pytest.approx(own[key], abs=1e-5) for key in {"probabilities", "score"} & own.keys()}
            np.testing.assert_allclose(found.pop("alignment", 0), own.pop("alignment", 0), atol=1e-5)
            assert found == own | close | {"index": index}
    assert "[[a, b]]" in refusal(family_server.post("/v1/predict", model=name, input=TEXTS), 400)["message"]
    blank = family_server.post("/v1/predict", model=name, input=[TEXTS, ["a", " "]])
    assert refusal(blank, 400)["param"] == "input[1][1]"
    response = family_server.post("/v1/embeddings", model=name, input=TEXTS)
    assert response.ok if name == "sick/tree-lstm" else "starter-embed" in refusal(response, 400)["message"]


@pytest.mark.slow
def test_a_parser_is_served(family_server, models):
    (own,) = models[PARSER][1].predict([text := "It saw the dull film."])
    assert family_server.data("/v1/predict", model=PARSER, input=text) == [own | {"index": 0}]


@pytest.mark.slow
@pytest.mark.parametrize("name", FOR_PAIRS)
def test_a_pair_model_reranks_by_its_own_verdicts(family_server, models, name):
    model, query, texts = models[name][1], "The cast is funny.", [*TEXTS, "good"]
    if name.startswith("sick"):
        raw = np.array([own["score"] for own in model.predict([(query, text) for text in texts])])
        scaled = (raw - 1) / 4
    else:
        verdicts = model.predict([(text, query) for text in texts])
        scaled = np.array([own["probabilities"]["entailment"] for own in verdicts])
        raw = np.log(scaled / (1 - scaled))
    bodies = [{"model": name, "query": query, "texts": texts, "raw_scores": own} for own in (True, False)]
    for response, expected in zip(family_server.at_once(bodies, "/rerank"), (raw, scaled), strict=True):
        scores = {rank["index"]: rank["score"] for rank in response.json()}
        assert list(scores.values()) == sorted(scores.values(), reverse=True)
        assert [scores[index] for index in range(3)] == pytest.approx(expected, abs=1e-4)
    many = family_server.post("/rerank", model=name, query=query, texts=texts * 200).json()
    scores = {rank["index"]: rank["score"] for rank in many}
    assert [scores[index] for index in range(600)] == pytest.approx(np.tile(scaled, 200), abs=1e-4)
    long = family_server.post("/rerank", model=name, query="good " * 500, texts=["bad"] * 1200)
    assert refusal(long, 413)["code"] == "too_many_tokens"


@pytest.mark.slow
def test_a_model_with_no_vectors_and_no_pairs_cannot_rerank(family_server):
    response = family_server.post("/rerank", model="tweets/pmi-lexicon", query="good", texts=TEXTS)
    assert refusal(response, 400)["code"] == "unsupported_model"
