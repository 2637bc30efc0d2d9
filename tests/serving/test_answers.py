"""The routes, through the clients that people use."""

import base64

import numpy as np
import openai
import pytest
from huggingface_hub import InferenceClient
from jsonschema import validate

from semcomp_serving.http.schemas import Explanation
from support.reviews import REVIEW
from support.servers import refusal

TEXTS = ["Not bad at all.", "The plot is dull, but the cast is very funny.", "Don’t go. Café 🙂!"]


def assert_close(found, expected):
    np.testing.assert_allclose(np.array(found, np.float32), expected, atol=2e-5)


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.fixture
def client(server):
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key="unused", max_retries=0) as made:
        yield made


@pytest.mark.parametrize("options", [{}, {"encoding_format": "float", "user": "someone"}])
def test_the_openai_client_gets_encodes_vectors_at_length_1(client, starter, options):
    answer = client.embeddings.create(model="starter", input=TEXTS, **options)
    assert_close([item.embedding for item in answer.data], unit(starter.encode(TEXTS)))
    assert [item.index for item in answer.data] == [0, 1, 2] and answer.model == "starter"
    assert answer.usage.prompt_tokens == answer.usage.total_tokens == 5 + 12 + 7
    alone = client.embeddings.create(model="starter", input=TEXTS[1], **options).data
    assert_close([item.embedding for item in alone], unit(starter.encode(TEXTS[1:2])))


@pytest.mark.parametrize("options", [{}, {"dimensions": 7}])
def test_normalize_false_gives_what_encode_gives(client, starter, options):
    answer = client.embeddings.create(model="starter", input=TEXTS, extra_body={"normalize": False}, **options)
    assert_close([item.embedding for item in answer.data], starter.encode(TEXTS)[:, : options.get("dimensions")])


def test_dimensions_truncates_and_renormalises(client, starter):
    answer = client.embeddings.create(model="starter", input=TEXTS, dimensions=7)
    assert_close([item.embedding for item in answer.data], unit(starter.encode(TEXTS)[:, :7]))
    with pytest.raises(openai.BadRequestError, match=f"{starter.size} numbers"):
        client.embeddings.create(model="starter", input=TEXTS, dimensions=starter.size + 1)


def test_models_are_listed_and_an_unknown_one_is_a_404_that_names_them(client, starter):
    assert [model.id for model in client.models.list()] == ["starter", "touchy"]
    assert client.models.retrieve("starter").dimensions == starter.size
    with pytest.raises(openai.NotFoundError, match="starter, touchy"):
        client.embeddings.create(model="text-embedding-3-small", input="a")


@pytest.mark.parametrize("path", ["", "/embed"])
def test_hugging_faces_client_gets_vectors_as_from_its_own_server(server, starter, path, monkeypatch):
    # In offline mode the client refuses loopback too.
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    client = InferenceClient(server.url + path, token="unused")
    assert_close(client.feature_extraction(TEXTS), unit(starter.encode(TEXTS)))
    assert_close(client.feature_extraction(TEXTS[0], normalize=False, truncate=True), starter.encode(TEXTS[:1]))


def test_predict_labels_every_phrase(server, starter):
    for found, expected in zip(server.data("/v1/predict", input=TEXTS), starter.predict(TEXTS), strict=True):
        assert found["tree"] == expected["tree"] and len(found["phrases"]) == 2 * len(found["tokens"]) - 1
        for phrase, own in zip(found["phrases"], expected["phrases"], strict=True):
            assert phrase == own | {"probabilities": pytest.approx(own["probabilities"], abs=1e-5)}
    assert "phrases" not in server.data("/v1/predict", model="touchy", input="good film")[0]


def test_similarity_is_the_cosine(server, starter):
    vectors = unit(starter.encode(TEXTS))
    found = server.data("/v1/similarity", source=TEXTS[0], input=TEXTS)
    assert_close([item["similarity"] for item in found], vectors @ vectors[0])
    vectors = unit(vectors[:, :7])
    found = server.data("/v1/similarity", source=TEXTS[0], input=TEXTS, dimensions=7)
    assert_close([item["similarity"] for item in found], vectors @ vectors[0])
    assert server.data("/v1/similarity", model="touchy", source="unheard", input="good")[0]["similarity"] == 0


def test_every_phrase_has_its_vector(server, starter):
    for text, found in zip(TEXTS, server.data("/v1/phrases", input=TEXTS, encoding_format="base64"), strict=True):
        vectors = {one["text"]: np.frombuffer(base64.b64decode(one["embedding"]), "<f4") for one in found["phrases"]}
        assert_close(vectors[" ".join(found["tokens"])], starter.encode([text])[0])
        words = [[token] for token in found["tokens"]]
        assert_close([vectors[word] for (word,) in words], starter.encode_tokens(words))
    assert "builds no tree" in refusal(server.post("/v1/phrases", model="touchy", input="good"), 400)["message"]


def test_phrases_are_cut_and_scaled_on_request(server, starter):
    raw = starter.phrases(TEXTS[:1])[0]["vectors"][:, :7]
    for normalize, expected in ((None, raw), (True, unit(raw))):
        (found,) = server.data("/v1/phrases", input=TEXTS[0], dimensions=7, normalize=normalize)
        assert_close([one["embedding"] for one in found["phrases"]], expected)


def test_info_gives_the_limits_that_hold(server):
    info = server.get("/info").json()
    assert info["model_id"] == "starter" and list(info["model_type"]) == ["embedding"] and not info["auto_truncate"]
    assert info["model_sha"] == server.post("/v1/embeddings", input="good").json()["revision"]
    for more, statuses in ((0, [200, 200]), (1, [400, 413])):
        bodies = ["a " * (info["max_input_length"] + more), ["a"] * (info["max_client_batch_size"] + more)]
        assert [server.post("/embed", inputs=inputs, truncate=False).status_code for inputs in bodies] == statuses
    other = server.get("/info?model=touchy").json()
    assert (other["model_id"], other["auto_truncate"], other["max_batch_tokens"]) == ("touchy", True, 16)
    refusal(server.get("/info?model=absent"), 404)


def test_each_example_in_the_openapi_document_gets_a_whole_answer(server, starter):
    """Swagger UI shows a body's example, and under its schema those of the fields."""
    paths, answers = server.get("/openapi.json").json()["paths"], {}
    for path in [path for path in paths if "post" in paths[path]]:
        body = paths[path]["post"]["requestBody"]["content"]["application/json"]
        fields = body["schema"]["properties"].items()
        by_field = {name: own["examples"][0] if "examples" in own else own["default"] for name, own in fields}
        answers[path], again = (server.post(path, **example) for example in (body["example"], by_field))
        assert answers[path].ok and answers[path].json() == again.json()
    expected = starter.encode(["Not bad at all."])
    assert_close([answers["/v1/embeddings"].json()["data"][0]["embedding"]], unit(expected))
    assert_close(answers["/embed"].json(), unit(expected))
    assert_close([answers["/v1/phrases"].json()["data"][0]["phrases"][-1]["embedding"]], expected)
    assert 0 < answers["/v1/similarity"].json()["data"][0]["similarity"] < 1
    (example,) = paths["/v1/models/{name}"]["get"]["parameters"][0]["examples"].values()
    assert server.get(f"/v1/models/{example['value']}").ok


def test_answers_are_as_the_openapi_document_says(server):
    document = server.get("/openapi.json").json()
    body = {"input": TEXTS, "inputs": TEXTS, "source": "good", "query": "good", "texts": TEXTS, "documents": TEXTS}
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            if path != "/metrics":
                schema = operation["responses"]["200"]["content"]["application/json"]["schema"]
                response = server.request(method, path.format(name="starter"), json=body if method == "post" else None)
                assert response.ok and schema
                validate(response.json(), schema | {"components": document["components"]})
    assert {"/v1/embeddings", "/v1/predict", "/v1/similarity", "/v1/phrases", "/health"} <= document["paths"].keys()


def test_rerank_orders_texts_by_cosine(server, starter):
    cosines = starter.similarity("A fine film.", TEXTS)
    order = np.argsort(-cosines).tolist()
    ranks = server.post("/rerank", query="A fine film.", texts=TEXTS).json()
    assert [list(rank) for rank in ranks] == [["index", "score"]] * 3 and [rank["index"] for rank in ranks] == order
    assert_close([rank["score"] for rank in ranks], (1 + cosines[order]) / 2)
    ranks = server.post("/rerank", query="A fine film.", texts=TEXTS, raw_scores=True, return_text=True).json()
    assert [rank["text"] for rank in ranks] == [TEXTS[index] for index in order]
    assert_close([rank["score"] for rank in ranks], cosines[order])
    for count in (2, 5):
        ranks = server.post("/rerank", query="A fine film.", texts=TEXTS, top_n=count).json()
        assert [rank["index"] for rank in ranks] == order[:count]


@pytest.mark.parametrize(
    ("body", "status", "param"),
    [
        ({"query": " "}, 400, "query"),
        ({"texts": ["good", ""]}, 400, "texts[1]"),
        ({"texts": []}, 400, "texts"),
        ({"texts": "good"}, 400, "texts"),
        ({"texts": ["good " * 600], "truncate": False}, 400, "texts[0]"),
        ({"query": "good " * 600}, 400, "query"),
        ({"top_n": 0}, 400, "top_n"),
        ({"top_k": 1}, 400, "top_k"),
        ({"return_documents": True}, 400, "return_documents"),
        ({"max_tokens_per_doc": 5}, 400, "max_tokens_per_doc"),
        ({"texts": ["good"] * 2049}, 413, "texts"),
        ({"truncation_direction": "Left"}, 400, "truncation_direction"),
    ],
)
def test_rerank_names_what_it_refuses(server, body, status, param):
    assert refusal(server.post("/rerank", **{"query": "good", "texts": ["bad"]} | body), status)["param"] == param


def test_an_explanation_is_the_librarys_whole_or_in_pieces(server, starter):
    for texts in (["It isn’t “good” 👍"], [REVIEW, "good", REVIEW[:200]]):
        found = server.data("/v1/predict", input=texts, explain=True, threshold=0.99)
        for own, expected in zip(found, starter.predict(texts, 0.99, explain=True), strict=True):
            assert own["label"] == expected["label"]
            own, expected = own["explanation"], expected["explanation"]
            assert own["turns"] == expected["turns"] and own["token_spans"] == expected["token_spans"]
            assert own["token_effects"] == pytest.approx(expected["token_effects"], abs=1e-4)
            assert set(own) == set(Explanation.model_fields) - {"columns"}
    assert "limit of 16 texts" in server.post("/v1/predict", input=["a"] * 17, explain=True).json()["error"]["message"]
    blank = server.post("/v1/predict", input=[REVIEW, REVIEW, " "], explain=True).json()["error"]
    assert (blank["code"], blank["param"]) == ("blank_text", "input[2]")


def test_an_explanation_says_when_the_limit_on_characters_cut_its_text(server):
    texts = ["good", "good" + " " * 131_072 + "bad"]
    whole, cut = (one["explanation"] for one in server.data("/v1/predict", input=texts, explain=True, truncate=True))
    assert (whole["cut"], whole["notes"]) == (False, [])
    assert (cut["cut"], cut["notes"]) == (True, ["The model read the first 131,072 characters alone."])
