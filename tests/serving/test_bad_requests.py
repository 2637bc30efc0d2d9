"""Any bad request gets a 4xx in OpenAI's form, and harms no other."""

import http.client
import json

import pytest
import requests
from hypothesis import given, settings
from hypothesis import strategies as st

from support.servers import refusal

ROUTES = ["/v1/embeddings", "/v1/predict", "/v1/similarity", "/v1/phrases", "/embed"]


@pytest.mark.parametrize(
    ("path", "body", "status", "code", "param"),
    [
        ("/v1/embeddings", {}, 400, "invalid_input", "input"),
        ("/v1/embeddings", {"input": []}, 400, "invalid_input", "input"),
        ("/v1/embeddings", {"input": ["a", None]}, 400, "invalid_input", "input"),
        ("/v1/embeddings", {"input": ["a", ""]}, 400, "blank_text", "input[1]"),
        ("/embed", {"inputs": ["a", " \n\u200b"]}, 400, "blank_text", "inputs[1]"),
        ("/v1/embeddings", {"input": "a", "dimensions": 0}, 400, "invalid_input", "dimensions"),
        ("/v1/embeddings", {"input": "a", "encoding_format": "hex"}, 400, "invalid_input", "encoding_format"),
        ("/v1/embeddings", {"input": ["a", "a " * 513], "truncate": False}, 400, "context_length_exceeded", "input[1]"),
        ("/v1/embeddings", {"input": "a" * 131_073}, 400, "context_length_exceeded", "input[0]"),
        ("/v1/embeddings", {"input": ["a"] * 2049}, 413, "too_many_texts", "input"),
        ("/v1/embeddings", {"input": ["a " * 500] * 1201}, 413, "too_many_tokens", "input"),
        ("/v1/embeddings", {"input": "a", "user": "a" * (8 << 20)}, 413, "body_too_large", None),
        ("/v1/predict", {"input": ["a " * 500] * 17}, 413, "too_many_tokens", "input"),
        ("/v1/predict", {"input": [["a premise", "a hypothesis"]]}, 400, "unsupported_model", "model"),
        ("/v1/predict", {"input": [["a", "b"], "c"]}, 400, "invalid_input", "input"),
        ("/v1/predict", {"input": [["a", "b", "c"]]}, 400, "invalid_input", "input"),
        ("/v1/embeddings", {"input": [["a", "b"]]}, 400, "invalid_input", "input"),
        ("/v1/similarity", {"source": "", "input": "a"}, 400, "blank_text", "source"),
        ("/v1/similarity", {"source": "a", "input": ["a", ""]}, 400, "blank_text", "input[1]"),
        ("/embed", {"inputs": [""]}, 400, "blank_text", "inputs[0]"),
        ("/v1/predict", {"input": "a " * 513}, 400, "context_length_exceeded", "input[0]"),
        ("/v1/predict", {"input": "a", "treshold": 0.5}, 400, "invalid_input", "treshold"),
        ("/v1/embeddings", {"input": "a", "threshold": 0.5}, 400, "invalid_input", "threshold"),
        ("/v1/embeddings", {"input": [[1, 2], "a"]}, 400, "invalid_input", "input"),
        ("/v1/embeddings", {"input": [[1, 2], [1 << 40]]}, 400, "token_ids", "input[1]"),
        ("/v1/embeddings", {"input": [1, None]}, 400, "token_ids", "input[0]"),
        ("/embed", {"inputs": [1, 2]}, 400, "token_ids", "inputs"),
        ("/v1/absent", {}, 404, "route_not_found", None),
        ("/v1/models", {}, 405, "method_not_allowed", None),
    ],
)
def test_a_refusal_names_its_cause_and_encodes_nothing(server, path, body, status, code, param):
    before = server.total("tokens_total")
    error = refusal(server.post(path, **body), status)
    assert (error["code"], error["param"]) == (code, param) and server.total("tokens_total") == before


def test_truncation_cuts_only_the_long_text(server, starter):
    found = server.data("/v1/embeddings", input=["good", "not " * 1000, "a" * 200_000], truncate=True, normalize=False)
    for item, vector in zip(found, starter.encode(["good", "not " * 512, "a" * (1 << 16)]), strict=True):
        assert item["embedding"] == pytest.approx(vector, abs=2e-5)


@pytest.mark.parametrize("long", ["good " * 513, "good " * 30_000])
def test_auto_truncate_cuts_unless_the_request_says_not_to(server, long):
    for options in ({}, {"truncate": None}):
        assert (
            server.post("/v1/embeddings", model="touchy", input=long, **options).json()["usage"]["total_tokens"] == 512
        )
    assert server.post("/embed", model="touchy", inputs=long).ok
    refused = server.post("/embed", model="touchy", inputs=long, truncate=False)
    assert refusal(refused, 400)["code"] == "context_length_exceeded"


@pytest.mark.parametrize("path", [*ROUTES, "/"])
def test_an_option_changes_the_answer_or_is_refused_and_a_harmless_one_does_neither(server, path):
    body = {"input": "not bad", "inputs": "not bad", "source": "good"}
    plain = server.post(path, **body).json()
    changing = {"dimensions": 3, "encoding_format": "base64", "prompt_name": "query", "truncation_direction": "Left"}
    changing |= {"raw_scores": True, "parameters": {"normalize": False}, "normalize": path == "/v1/phrases"}
    for name, value in (changing | {"normalise": False, "input_type": "query"}).items():
        response = server.post(path, **body, **{name: value})
        assert response.json() != plain if response.ok else refusal(response, 400)["param"] == name
    harmless = {"user": "ann", "encoding_format": "float", "truncation_direction": "right", "raw_scores": False}
    harmless |= {"prompt_name": None, "dimensions": None, "parameters": {}, "options": {"wait_for_model": True}}
    assert server.post(path, **body, **harmless, request_id="7").json() == plain


@pytest.mark.parametrize(
    "body", [b"", b"{", b"[]", b"\xff\xfe", b'{"input": "\\ud80"}', b'{"input":' + b"[" * 99_999], ids=range(6)
)
def test_a_body_that_is_not_json(server, body):
    assert refusal(server.request("POST", "/v1/embeddings", data=body), 400)["code"] == "invalid_json"


def test_half_a_surrogate_pair_is_read_as_python_reads_it(server, starter):
    [found] = server.data("/v1/predict", input=["A fine day \ud83d"])
    assert found["tokens"] == starter.tokenizer("A fine day \ud83d")[0] == ["A", "fine", "day", "\ufffd"]


def test_a_large_body_is_refused_before_it_is_sent_or_as_it_comes(server):
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=10)
    connection.request("POST", "/v1/embeddings", headers={"Content-Length": str(1 << 40)})
    assert connection.getresponse().status == 413
    connection.close()
    refusal(server.request("POST", "/v1/embeddings", data=(b" " * 65536 for _ in range(129))), 413)


@pytest.mark.parametrize("headers", [{}, {"Connection": "close"}])
def test_an_answer_with_no_body_arrives(server, headers):
    response = server.request("HEAD", "/", headers)
    assert response.ok and int(response.headers["Content-Length"]) > 0 and not response.content


def test_odd_headers_and_no_content_type_change_nothing(server):
    odd = {"X-Request-Id": b"\xff", "serve_multiplexed_model_id": "a", "X-Request-Timeout-Seconds": "0.000001"}
    assert server.request("POST", "/v1/embeddings", headers=odd, data='{"input": "good"}').status_code == 200


ANY = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=6,
)
TEXTS = st.text() | st.lists(st.text(), max_size=4)
GOOD = {"model": st.sampled_from(["starter", "touchy"]), "truncate": st.booleans(), "dimensions": st.integers(1, 200)}
GOOD |= {"encoding_format": st.sampled_from(["float", "base64"]), "normalize": st.booleans()}
BODIES = st.fixed_dictionaries({"input": TEXTS, "inputs": TEXTS, "source": st.text()}, optional=GOOD)
FAULTS = st.dictionaries(
    st.sampled_from(["input", "inputs", "source", "parameters", "prompt_name", *GOOD]), ANY, max_size=2
)


@settings(max_examples=400)
@given(st.sampled_from(ROUTES), st.binary() | st.builds(lambda a, b: json.dumps(a | b).encode(), BODIES, FAULTS))
def test_no_generated_body_gets_a_5xx(standalone_server, path, body):
    if not (response := standalone_server.request("POST", path, data=body)).ok:
        assert response.status_code < 500 and refusal(response, response.status_code)


@settings(max_examples=100)
@given(
    st.sampled_from(["GET", "POST", "PUT"]), st.sampled_from(["/", "/v1/models/", "/static-offline-docs/"]), st.binary()
)
def test_no_generated_path_gets_a_5xx(server, method, start, rest):
    if not (response := server.request(method, start + requests.utils.quote(rest))).ok:
        assert response.status_code < 500 and refusal(response, response.status_code)


def test_the_neighbours_of_a_bad_request_succeed(server):
    texts = ["good", "poison", "", "bad"] * 6
    before = server.total("batch_texts_count", model="touchy")
    responses = server.at_once([{"model": "touchy", "input": text} for text in ["wait wait", *texts]])[1:]
    assert [response.status_code for response in responses] == [200, 422, 400, 200] * 6
    assert server.total("batch_texts_count", model="touchy") - before < 13
    for text, response in zip(texts[::4] + texts[3::4], responses[::4] + responses[3::4], strict=True):
        assert response.json()["data"] == server.data("/v1/embeddings", model="touchy", input=text)


@pytest.mark.parametrize("given", ["", "Bearer", "Bearer sesam", "Basic sesame", "sesame", b"Bearer \xff"])
def test_the_key_guards_every_models_route(guarded, given):
    read = [("GET", path) for path in ("/v1/models", "/v1/models/touchy", "/info")]
    for method, path in [*read, *(("POST", path) for path in [*ROUTES, "/"])]:
        assert refusal(guarded.request(method, path, {"Authorization": given}), 401)["code"] == "invalid_api_key"
    assert guarded.request("GET", "/health", {"Authorization": given}).ok
