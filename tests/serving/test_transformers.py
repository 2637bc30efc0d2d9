"""A served transformer keeps its head, and its prompts for queries and documents."""

import numpy as np
import pytest

from semcomp.inference.embedder import unit_length
from support.servers import in_process, refusal
from support.transformer import save_cross_encoder, save_prompted

QUERY, TEXTS = "a good film", ["the film is good", "bad", "not a dull film"]


def by_index(response):
    return [rank["score"] for rank in sorted(response.json(), key=lambda rank: rank["index"])]


def test_a_cross_encoder_ranks_with_its_head(tmp_path):
    oracle = save_cross_encoder(tmp_path)
    logits = oracle.predict([(QUERY, text) for text in TEXTS], activation_fn=lambda logits: logits)
    with in_process(tmp_path) as post:
        raw, scaled = (by_index(post("/rerank", query=QUERY, texts=TEXTS, raw_scores=raw)) for raw in (True, False))
        np.testing.assert_allclose([raw, scaled], [logits, 1 / (1 + np.exp(-logits))], atol=1e-5)
        assert post("/v1/predict", input=[[QUERY, TEXTS[0]]]).json()["data"][0]["score"] == pytest.approx(scaled[0])
        assert "cross-encoder" in refusal(post("/v1/embeddings", input="good"), 400)["message"]
        assert refusal(post("/v1/predict", input=[[QUERY, "bad"]], explain=True), 400)["param"] == "explain"

        # Each of these fits alone, and the pair does not.
        half = "good " * (oracle.max_seq_length // 2)
        assert "for a pair" in refusal(post("/v1/predict", input=[[half, half]]), 400)["message"]
        assert "for a pair" in refusal(post("/rerank", query=half, texts=[half], truncate=False), 400)["message"]
        parts = [(word + " ") * 16 for word in ("good", "bad")]
        [whole], alone = (
            by_index(post("/rerank", query=QUERY, texts=texts, raw_scores=True))
            for texts in (["\n\n".join(parts)], parts)
        )
        assert whole == pytest.approx(max(alone), abs=1e-5)


def test_queries_and_documents_take_their_own_prompts(tmp_path):
    oracle = save_prompted(tmp_path)
    query, documents = unit_length(oracle.encode_query([QUERY])), unit_length(oracle.encode_document(TEXTS))
    with in_process(tmp_path) as post:
        ranks = by_index(post("/rerank", query=QUERY, texts=TEXTS, raw_scores=True))
        found = post("/v1/similarity", source=QUERY, input=TEXTS, input_type="document").json()["data"]
        np.testing.assert_allclose([ranks, [one["similarity"] for one in found]], [documents @ query[0]] * 2, atol=1e-5)
        np.testing.assert_allclose(post("/embed", inputs=QUERY, prompt_name="query").json(), query, atol=1e-5)
        found = post("/v1/embeddings", input=TEXTS, input_type="search_document").json()["data"]
        np.testing.assert_allclose([one["embedding"] for one in found], documents, atol=1e-5)
        np.testing.assert_allclose(post("/embed", inputs=TEXTS).json(), unit_length(oracle.encode(TEXTS)), atol=1e-5)
