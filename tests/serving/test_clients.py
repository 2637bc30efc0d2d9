"""Whatever OpenAI's API takes, from the frameworks' own clients at their defaults."""

import time

import numpy as np
import pytest
import tiktoken

from semcomp.inference.embedder import unit_length
from semcomp.model import Model
from semcomp.text.passages import passages
from semcomp_serving.batching.replica import Replica
from semcomp_serving.errors import ApiError
from semcomp_serving.http import token_ids
from support.needs import eventually
from support.servers import in_process, openai_vocabulary, refusal
from support.touchy import save_touchy

SHORT = ["Not bad at all.", "Don’t go. Café 🙂!"]
LONG = "The plot is dull, and so is the cast. " * 60 + "The music is a joy to hear. " * 70


def covering(model, text):
    parts = [passage.tokens for passage in passages(None, text, model.tokenizer)]
    return np.average(model.encode_tokens(parts), axis=0, weights=[*map(len, parts)])


@pytest.fixture(scope="module")
def expected(starter):
    return unit_length(np.array([*starter.encode(SHORT), covering(starter, LONG)]))


@pytest.fixture
def averaging(tmp_path):
    model = save_touchy(tmp_path)
    model.config.encoder["name"] = "average"
    model.save(tmp_path)
    return tmp_path


@pytest.fixture
def url(standalone_server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    monkeypatch.setenv("HAYSTACK_TELEMETRY_ENABLED", "false")
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", openai_vocabulary())
    return f"{standalone_server.url}/v1"


@pytest.mark.parametrize("options", [{}, {"check_embedding_ctx_length": False}], ids=["ids", "text"])
def test_langchain(url, expected, options):
    from langchain_openai import OpenAIEmbeddings

    client = OpenAIEmbeddings(model="starter", base_url=url, **options)
    np.testing.assert_allclose(client.embed_documents([*SHORT, LONG]), expected, atol=2e-5)
    np.testing.assert_allclose(client.embed_query(SHORT[0]), expected[0], atol=2e-5)


def test_llama_index(url, expected):
    from llama_index.embeddings.openai import OpenAIEmbedding

    client = OpenAIEmbedding(model_name="starter", api_base=url)
    np.testing.assert_allclose(client.get_text_embedding_batch([*SHORT, LONG]), expected, atol=2e-5)


def test_haystack(url, expected):
    from haystack import Document
    from haystack.components.embedders import OpenAIDocumentEmbedder

    client = OpenAIDocumentEmbedder(model="starter", api_base_url=url)
    *documents, blank = client.run([Document(content=text) for text in [*SHORT, LONG, "\n"]])["documents"]
    np.testing.assert_allclose([one.embedding for one in documents], expected, atol=2e-5)
    assert blank.embedding == [0] * expected.shape[1]


def test_the_largest_request_that_openai_takes(averaging):
    """Of its tokens, the last text has 8,192 and all have 300,000. Only the last word tells two of the texts apart."""
    texts = ["good " * 142 + "film"] * 2023 + ["a"] * 23 + [" film" * 8191 + end for end in (" good", " bad")]
    with in_process(averaging) as post:
        answer = post("/v1/embeddings", input=texts).json()
    assert len(answer["data"]) == 2048 and answer["usage"]["total_tokens"] == len(" ".join(texts).split()) > 300_000
    assert answer["data"][-1]["embedding"] != answer["data"][-2]["embedding"]


def test_every_route_for_vectors_covers_a_long_text(server, starter, expected):
    answer = server.post("/v1/embeddings", input=LONG, normalize=False).json()
    np.testing.assert_allclose(answer["data"][0]["embedding"], covering(starter, LONG), atol=2e-5)
    assert answer["usage"]["total_tokens"] == 60 * 11 + 70 * 8
    np.testing.assert_allclose(server.post("/embed", inputs=[*SHORT, LONG]).json(), expected, atol=2e-5)
    cosines = [one["similarity"] for one in server.data("/v1/similarity", source=LONG, input=[*SHORT, LONG])]
    np.testing.assert_allclose(cosines, expected @ expected[2], atol=2e-5)
    best = starter.similarity(SHORT[0], [one.text for one in passages(None, LONG, starter.tokenizer)]).max()
    [rank] = server.post("/rerank", query=SHORT[0], texts=[LONG], raw_scores=True).json()
    assert rank["score"] == pytest.approx(best, abs=2e-5)


def test_a_short_request_passes_between_the_passages_of_one_text(guarded):
    before = guarded.total("tokens_total", model="touchy")
    with guarded.send("/v1/embeddings", model="touchy", input=("wait" + " good" * 300 + ". ") * 60):
        eventually(lambda: guarded.total("tokens_total", model="touchy") > before)
        assert guarded.post("/v1/embeddings", model="touchy", input="good").ok
        assert guarded.total("tokens_total", model="touchy") - before < 60 * 300
    eventually(lambda: guarded.total("queued_requests") == 0)
    assert guarded.post("/v1/embeddings", model="touchy", input="good").ok


def test_a_large_body_has_time_in_proportion(averaging, monkeypatch):
    encode = Model.encode_tokens
    with in_process(averaging, seconds=0.25) as post:
        monkeypatch.setattr(Replica, "run_inline", lambda *_: None)
        monkeypatch.setattr(Model, "encode_tokens", lambda *given: time.sleep(0.5) or encode(*given))
        assert post("/v1/embeddings", input="good", user=" " * (2 << 20)).status_code == 200
        assert "0.2 seconds" in refusal(post("/v1/embeddings", input="good"), 503)["message"]


def test_token_ids_may_be_cut_anywhere_and_must_be_openais(url, standalone_server):
    encoding = tiktoken.get_encoding(token_ids.ENCODING)
    ids = encoding.encode("Unputdownable: 1234567 cafés 🙂🙂, 日本語の文章 and    more.\n\n" * 3)
    assert len(token_ids._decoded([ids[start : start + 20] for start in range(len(ids))])) == len(ids)
    berts = [101, 1996, 5436, 2003, 10634, 1010, 2021, 1996, 3459, 2003, 2200, 6057, 1012, 2009, 2003, 2025, 2919, 102]
    assert "not those of" in refusal(standalone_server.post("/v1/embeddings", input=berts), 400)["message"]


def test_the_vocabulary_is_never_downloaded(tmp_path, monkeypatch):
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(tiktoken, "get_encoding", lambda _: pytest.fail("This would download it."))
    token_ids._encoding.cache_clear()
    for _ in ("absent", "damaged"):
        with pytest.raises(ApiError) as refused:
            token_ids._decoded([[1, 2]])
        assert "check_embedding_ctx_length=False" in refused.value.message
        (tmp_path / token_ids._CACHED_AS).write_text("damaged")
