"""Replicas come, go, die and change under load."""

import os
import shutil
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
import requests

from support.needs import eventually, free_port, needs, running
from support.servers import refusal
from support.touchy import save_touchy

HEAVY = {"model": "touchy", "input": "wait " + "good " * 12}


@pytest.mark.slow
@pytest.mark.parametrize(("fixture", "model"), [("ray_server", "touchy"), ("ray_guarded", "first")])
def test_replicas_go_from_one_to_two_and_back_and_the_counts_are_right(request, fixture, model):
    """The first model's replicas are the gateways, which do the counting."""
    server = request.getfixturevalue(fixture)

    def has(replicas):
        # A scrape is costly, and Serve decides no more often.
        time.sleep(0.5)
        return server.total("replicas", model=model) == replicas

    eventually(lambda: has(1))
    names = ["requests_total", "request_seconds_count", "queue_seconds_count", "batch_texts_sum", "tokens_total"]
    before = [server.total(name, model=model) for name in names]
    with server.under_load(3, **HEAVY | {"model": model}) as responses:
        eventually(lambda: has(2))
        enough = len(responses) + 20
        eventually(lambda: len(responses) > enough)
    counts = [server.total(name, model=model) - old for name, old in zip(names, before, strict=True)]
    assert counts == [len(responses)] * 4 + [13 * len(responses)]
    with server.under_load(1, pause=0.2, model=model, input="good") as light:
        eventually(lambda: has(1))
    assert {response.status_code for response in responses + light} == {200}


@pytest.mark.slow
@pytest.mark.parametrize("victim", ["ServeReplica:semcomp:touchy", "ServeReplica:semcomp:gateway"])
def test_with_a_replica_killed_every_request_gets_an_answer_or_a_clean_error(ray_server, victim):
    with ray_server.under_load(2, **HEAVY) as responses:
        eventually(lambda: len(responses) > 3)
        for process in (killed := ray_server.processes(victim)):
            process.kill()
        later = len(responses) + 6
        eventually(lambda: any(response.ok for response in responses[later:]))
    assert killed
    for response in responses:
        assert response.ok or (refusal(response, 503) and response.headers["Retry-After"])


def test_an_answer_of_many_chunks_arrives_whole(server):
    response = server.post("/v1/phrases", input=["a good film is not dull at all"] * 1024, encoding_format="base64")
    assert len(response.json()["data"]) == 1024 and len(response.content) > 6 << 20


def test_a_model_is_replaced_without_dropping_a_request(server):
    (old,) = server.data("/v1/embeddings", model="touchy", input="good", normalize=False)
    with server.under_load(2, model="touchy", input="good", normalize=False) as responses:
        eventually(lambda: responses)
        # The file still opens, so only its checksum shows the damage.
        with (server.folder / "touchy/weights.safetensors").open("r+b") as weights:
            weights.seek(-100, os.SEEK_END)
            weights.write(bytes(100))
        enough = len(responses) + 60
        eventually(lambda: len(responses) > enough)
        new = save_touchy(server.folder / "touchy", size=9).encode(["good"])[0]
        eventually(lambda: responses[-1].json()["revision"] != responses[0].json()["revision"])
    vectors = {response.json()["revision"]: response.json()["data"][0]["embedding"] for response in responses}
    assert list(vectors.values()) == [old["embedding"], pytest.approx(new)]


def test_health_is_200_only_while_the_models_answer(guarded):
    assert guarded.get("/health").json() == {"status": "ok"}
    refusal(guarded.post("/v1/embeddings", model="touchy", input="sulk"), 500)
    try:
        refusal(guarded.get("/health"), 503)
        assert [guarded.total("model_up", model=name) for name in ("first", "touchy")] == [1, 0]
    finally:
        assert guarded.post("/v1/embeddings", model="touchy", input="cheer").ok
    assert guarded.get("/health").ok


@pytest.mark.slow
def test_health_is_503_while_a_process_is_frozen(ray_server, ray_guarded):
    """One server has its gateway frozen and the other a replica, so that they share the wait."""
    frozen = ray_server.processes("ServeReplica:semcomp:gateway") + ray_guarded.processes("ServeReplica:semcomp:touchy")
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        for process in frozen:
            process.suspend()
            stack.callback(process.resume)
        for response in pool.map(lambda server: server.get("/health"), (ray_server, ray_guarded)):
            refusal(response, 503)
    eventually(lambda: ray_server.get("/health").ok and ray_guarded.get("/health").ok)


@needs("prometheus")
@pytest.mark.slow
def test_prometheus_scrapes_counts_that_equal_the_requests_sent(standalone_server, tmp_path):
    server = standalone_server
    job = f"{{job_name: semcomp, static_configs: [{{targets: ['127.0.0.1:{server.port}']}}]}}"
    (tmp_path / "config").write_text(f"global: {{scrape_interval: 1s}}\nscrape_configs: [{job}]\n")
    port = free_port()

    def query(expression):
        try:
            response = requests.get(f"http://127.0.0.1:{port}/api/v1/query", {"query": expression}, timeout=10)
        except requests.ConnectionError:
            return []
        return response.json()["data"]["result"] if response.ok else []

    def statuses():
        found = query('sum by (status) (semcomp_requests_total{model="starter",route="/v1/predict"})')
        return Counter({one["metric"]["status"]: int(one["value"][1]) for one in found})

    options = [f"--config.file={tmp_path}/config", f"--storage.tsdb.path={tmp_path}/data"]
    with running(tmp_path / "log", shutil.which("prometheus"), *options, f"--web.listen-address=127.0.0.1:{port}"):
        before = Counter(
            {
                s: server.total("requests_total", model="starter", route="/v1/predict", status=s)
                for s in ("200", "400", "413")
            }
        )
        server.at_once([{"input": "good"}] * 23 + [{"input": ""}] * 4, "/v1/predict")
        eventually(lambda: statuses() == before + Counter({"200": 23, "400": 4}))
        assert [one["value"][1] for one in query("semcomp_model_up")] == ["1", "1"]
