"""The routes that 0.1.0 documented. Like `tests/release`, these hold for every later release."""

import base64

import numpy as np
import pytest
import requests

from release.stored import assert_matches, expected
from support.servers import refusal

STARTER = expected("shipped")["starter"]
TEXTS, VECTORS = STARTER["question"]["texts"], np.array(STARTER["outputs"]["encode"])


def directions(vectors):
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).tolist()


def listing(server, route, **body):
    answer = server.post(route, model="starter", **body).json()
    assert_matches(answer, {"object": "list", "model": "starter"})
    assert answer["revision"] and answer["usage"]["total_tokens"] == answer["usage"]["prompt_tokens"] > 0
    assert [one["index"] for one in answer["data"]] == list(range(len(answer["data"])))
    return answer["data"]


def test_embeddings(server):
    """Only their directions are held."""
    plain = listing(server, "/v1/embeddings", input=TEXTS)
    assert_matches(directions(np.array([one["embedding"] for one in plain])), directions(VECTORS))
    [packed] = listing(server, "/v1/embeddings", input=TEXTS[0], encoding_format="base64", dimensions=8)
    assert packed["object"] == "embedding"
    assert_matches(np.frombuffer(base64.b64decode(packed["embedding"]), "<f4"), directions(VECTORS[0, :8]))


def test_predict(server):
    assert_matches(listing(server, "/v1/predict", input=TEXTS), STARTER["outputs"]["predict"])


def test_phrases(server):
    [found], [before] = listing(server, "/v1/phrases", input=TEXTS[:1]), STARTER["outputs"]["phrases"]
    assert_matches(found, {"tokens": before["tokens"], "phrases": before["phrases"]})
    assert_matches([one["embedding"] for one in found["phrases"]], before["vectors"])


def test_similarity(server):
    found, units = listing(server, "/v1/similarity", source=TEXTS[0], input=TEXTS), np.array(directions(VECTORS))
    assert_matches([one["similarity"] for one in found], (units @ units[0]).tolist())


@pytest.mark.parametrize("route", ["/embed", "/"])
def test_text_embeddings_inference(server, route):
    assert_matches(server.post(route, inputs=TEXTS).json(), directions(VECTORS))
    assert_matches(server.post(route, inputs=TEXTS, normalize=False).json(), VECTORS.tolist())
    assert_matches(server.post(route, inputs=TEXTS, dimensions=8).json(), directions(VECTORS[:, :8]))


def test_models(server):
    facts = {"id": "starter", "object": "model", "owned_by": "semcomp", "ready": True, "max_tokens": 512}
    facts |= {"dimensions": VECTORS.shape[1], "labels": STARTER["outputs"]["labels"]}
    for found in (server.get("/v1/models").json()["data"][0], server.get("/v1/models/starter").json()):
        assert_matches(found, facts)
        assert found["revision"] and found["created"] and {"vectors", "labels", "phrases"} <= set(found["abilities"])


def test_health_and_pages(server):
    assert server.get("/health").json()["status"] == "ok"
    for page in map(server.get, ("/", "/docs")):
        assert page.ok and page.headers["content-type"].startswith("text/html")


def test_errors_truncation_and_metrics(server):
    long = "good " * 513
    refusal(server.post("/v1/embeddings", input=long, truncate=False), 400)
    refusal(server.post("/v1/embeddings", input=["good"] * 2049), 413)
    assert server.post("/v1/embeddings", input=long, truncate=True).json()["usage"]["total_tokens"] == 512
    assert server.total("requests_total", model="starter", route="/v1/embeddings", status="200")
    series = ["errors_total", "tokens_total", "request_seconds_count", "queue_seconds_count", "batch_texts_count"]
    assert [name for name in [*series, "model_up", "replicas"] if not server.total(name, model="starter")] == []
    assert "semcomp_queued_requests{" in server.get("/metrics").text


def test_the_key_guards_the_models_alone(guarded):
    """That server has its key from `SEMCOMP_API_KEY`."""
    refusal(requests.post(f"{guarded.url}/v1/embeddings", json={"input": "good"}, timeout=100), 401)
    assert guarded.post("/v1/embeddings", input="good").ok
    assert all(requests.get(guarded.url + route, timeout=100).ok for route in ("/health", "/metrics", "/docs", "/"))
