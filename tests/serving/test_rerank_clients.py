"""Reranking in Cohere's and Jina's form, from their clients."""

import pytest

from support.servers import refusal

QUERY, TEXTS = "a good film", ["a bad film", "good film", "bad", "good good"]


@pytest.fixture
def expected(standalone_guarded):
    """The model is an index's own."""
    ranks = standalone_guarded.post("/rerank", query=QUERY, texts=TEXTS).json()
    return [(rank["index"], pytest.approx(rank["score"])) for rank in ranks]


def test_coheres_clients(standalone_guarded, expected):
    import cohere

    older, newer = (kind("sesame", base_url=standalone_guarded.url) for kind in (cohere.Client, cohere.ClientV2))
    results = newer.rerank(model="first", query=QUERY, documents=TEXTS, top_n=3, max_tokens_per_doc=4000).results
    assert [(one.index, one.relevance_score) for one in results] == expected[:3]
    documents = [{"text": text, "id": str(index)} for index, text in enumerate(TEXTS)]
    results = older.rerank(query=QUERY, documents=documents, return_documents=True).results
    assert [(int(one.document.id), one.relevance_score) for one in results] == expected
    assert [one.document.text for one in results] == [TEXTS[one.index] for one in results]
    with pytest.raises(cohere.NotFoundError) as refused:
        newer.rerank(model="rerank-v3.5", query=QUERY, documents=TEXTS)
    assert "one of first, touchy" in refused.value.body["message"]


def test_llama_indexs_client_for_jina(standalone_guarded, expected):
    from llama_index.core.schema import NodeWithScore, TextNode
    from llama_index.postprocessor.jinaai_rerank import JinaRerank

    nodes, options = [NodeWithScore(node=TextNode(text=text)) for text in TEXTS], {"api_key": "sesame"}
    options["base_url"] = f"{standalone_guarded.url}/v1"
    found = JinaRerank(2, "touchy", **options).postprocess_nodes(nodes, query_str=QUERY)
    assert [(TEXTS.index(one.text), one.score) for one in found] == expected[:2]
    with pytest.raises(RuntimeError, match="one of first, touchy"):
        JinaRerank(**options).postprocess_nodes(nodes, query_str=QUERY)


def test_what_is_read_of_a_document(guarded):
    def scores(documents, **options):
        results = guarded.post("/v1/rerank", query=QUERY, documents=documents, **options).json()["results"]
        return [one["relevance_score"] for one in sorted(results, key=lambda one: one["index"])]

    whole, start = scores(["good bad bad", "good"])
    assert 0 <= whole != start <= 1
    assert scores([{"a": "good", "b": "bad bad", "text": "film"}], rank_fields=["a", "b"]) == pytest.approx([whole])
    assert scores(["good bad bad", "good"], max_tokens_per_doc=1) == pytest.approx([start, start])
    documents = [" ", {"text": "bad", "id": 1 << 70}, {"text": None}]
    results = guarded.post("/v1/rerank", query=QUERY, documents=documents, return_documents=True).json()["results"]
    assert [one["document"] for one in results] == [documents[1], {"text": " "}, documents[2]]
    assert [one["relevance_score"] for one in results[1:]] == [0, 0]


@pytest.mark.parametrize(
    ("body", "status", "param"),
    [
        ({"documents": []}, 400, "documents"),
        ({"documents": "good"}, 400, "documents"),
        ({"documents": ["good", {"image": "a.png"}]}, 400, "documents[1]"),
        ({"documents": ["", "good " * 600], "truncate": False}, 400, "documents[1]"),
        ({"documents": ["good"] * 2049}, 413, "documents"),
        ({"query": ""}, 400, "query"),
        ({"top_n": 0}, 400, "top_n"),
        ({"return_embeddings": True}, 400, "return_embeddings"),
    ],
)
def test_it_names_what_it_refuses(standalone_guarded, body, status, param):
    response = standalone_guarded.post("/v2/rerank", **{"query": "good", "documents": ["bad"]} | body)
    assert refusal(response, status)["param"] == param
