"""No request, and no connection, holds up the others."""

import socket
from contextlib import ExitStack, suppress

import numpy as np
import pytest

from support.needs import eventually
from support.servers import refusal


def test_short_requests_and_health_pass_a_large_one_and_its_work_stops_when_its_client_leaves(guarded):
    def counted(name, **labels):
        return guarded.total(name, model="touchy", **labels)

    before, left = counted("tokens_total"), counted("errors_total", code="hung_up")
    with guarded.send("/v1/embeddings", model="touchy", input=["wait wait a"] * 80):
        eventually(lambda: counted("tokens_total") > before)
        for _ in range(3):
            assert guarded.post("/v1/embeddings", model="touchy", input="good").ok and guarded.get("/health").ok
    eventually(lambda: counted("errors_total", code="hung_up") == left + 1)
    # The piece that was running ends before this does.
    assert guarded.post("/v1/embeddings", model="touchy", input="good").ok
    stopped = counted("tokens_total")
    for _ in range(3):
        assert guarded.post("/v1/embeddings", model="touchy", input="good").ok
    assert counted("tokens_total") == stopped + 3 < before + 240 and counted("queued_requests") == 0


def test_a_large_request_does_not_wait_for_the_whole_of_another(server):
    before = server.total("tokens_total", model="touchy")
    with server.send("/v1/embeddings", model="touchy", input=["wait" + " good" * 15] * 250):
        eventually(lambda: server.total("tokens_total", model="touchy") > before)
        assert len(server.data("/v1/embeddings", model="touchy", input=["good " * 130] * 2)) == 2
        assert server.total("tokens_total", model="touchy") - before < 250 * 16
    eventually(lambda: server.total("queued_requests") == 0)


def test_a_client_that_hangs_up_while_queued_costs_nothing(guarded):
    """On Ray, a second batch is already on its way to the replica."""
    started = 1 if guarded.standalone else 2
    before, left = guarded.total("tokens_total", model="touchy"), guarded.total("errors_total", code="hung_up")
    with ExitStack() as clients:
        for _ in range(started + 1):
            clients.enter_context(guarded.send("/v1/embeddings", model="touchy", input="wait " * 25))
        eventually(lambda: guarded.total("queued_requests", model="touchy") == 1)
    assert guarded.post("/v1/embeddings", model="touchy", input="good").ok
    assert guarded.total("tokens_total", model="touchy") - before == 25 * started + 1
    assert guarded.total("errors_total", code="hung_up") - left == started + 1


def test_a_full_queue_gives_429(guarded):
    responses = guarded.at_once([{"model": "touchy", "input": "wait wait wait"}] * 12)
    turned_away = [response for response in responses if not response.ok]
    assert 0 < len(turned_away) <= 12 - 3
    for response in turned_away:
        assert refusal(response, 429)["code"] == "queue_full" and int(response.headers["Retry-After"]) > 0
    assert guarded.post("/v1/embeddings", model="touchy", input="good").ok


def test_a_queue_that_is_full_of_large_requests_takes_a_short_one(guarded):
    large = {"model": "touchy", "input": ["wait " * 3 + "good " * 30] * 80}
    with ExitStack() as clients:

        def fills():
            """One at a time, for of those that arrive together the queue takes three, and then two leave it to run."""
            clients.enter_context(guarded.send("/v1/embeddings", **large))
            return guarded.total("queued_requests", model="touchy") >= 3

        eventually(fills)
        assert guarded.post("/v1/embeddings", model="touchy", input="good").ok
    eventually(lambda: guarded.total("queued_requests") == 0)


def test_one_model_does_not_wait_for_another(server):
    slow, *quick = server.at_once([{"model": "touchy", "input": "wait " * 20}] + [{"input": "good"}, {"input": []}] * 8)
    assert slow.ok and [response.status_code for response in quick] == [200, 400] * 8
    assert max(response.elapsed for response in quick) < slow.elapsed


def test_a_request_in_pieces_is_answered_and_refused_as_a_whole_one_is(server):
    """That model's batches have 16 tokens."""
    texts = [" ".join(["good"] * (1 + index % 5) + ["bad"] * (index % 3)) for index in range(30)]

    def ask(path, **body):
        return server.post(path, model="touchy", **body)

    alone = np.array([ask("/embed", inputs=text).json()[0] for text in texts])
    whole = ask("/v1/embeddings", input=texts).json()
    np.testing.assert_allclose([item["embedding"] for item in whole["data"]], alone, atol=1e-6)
    assert whole["usage"]["total_tokens"] == len(" ".join(texts).split())
    cosines = [item["similarity"] for item in ask("/v1/similarity", source=texts[1], input=texts).json()["data"]]
    ranks = ask("/rerank", query=texts[1], texts=texts, raw_scores=True).json()
    for found in (cosines, [rank["score"] for rank in sorted(ranks, key=lambda rank: rank["index"])]):
        np.testing.assert_allclose(found, alone @ alone[1], atol=1e-6)
    assert [item["tokens"] for item in ask("/v1/predict", input=texts).json()["data"]] == list(map(str.split, texts))

    before, blank = server.total("tokens_total"), [*texts, " "]
    assert refusal(ask("/v1/similarity", source="good", input=blank), 400)["param"] == "input[30]"
    assert refusal(ask("/rerank", query="good", texts=blank), 400)["param"] == "texts[30]"
    assert server.total("tokens_total") == before


@pytest.mark.slow
def test_a_connection_that_sends_no_request_is_closed_and_one_that_has_is_kept(standalone_server, ray_server):
    """Both servers are asked together, so that they share the wait."""
    with ExitStack() as stack:
        used, silent = [], []
        for server in (standalone_server, ray_server):
            used.append(stack.enter_context(server.send("/embed", inputs="good")))
            for sent in (b"", b"POST /embed HTTP/1.1\r\nHost: "):
                silent.append(stack.enter_context(socket.create_connection(("127.0.0.1", server.port), timeout=60)))
                silent[-1].sendall(sent)
        for connection in silent:
            with suppress(ConnectionResetError):
                assert connection.recv(1) == b""
        for connection in used:
            assert connection.getresponse().read()
            connection.request("GET", "/health")
            assert connection.getresponse().status == 200
