"""The server as a process. These tests end the shared servers, so this file's name puts it last."""

import os
import re
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from support.needs import eventually, needs
from support.servers import Server, refusal
from support.touchy import save_touchy

LOOPBACK = {"127.0.0.1", "::1", "::ffff:127.0.0.1"}


def test_it_listens_on_loopback_alone(server):
    sockets = [one for process in [server.process, *server.processes()] for one in process.net_connections()]
    listening = [one.laddr for one in sockets if one.status == psutil.CONN_LISTEN]
    assert server.port in {address.port for address in listening} and {address.ip for address in listening} <= LOOPBACK


def test_standalone_is_one_process_that_has_not_imported_ray(standalone_server):
    """Ray's first import loads `_raylet`."""
    libraries = " ".join(one.path for one in standalone_server.process.memory_maps())
    assert "libtorch" in libraries and "_raylet" not in libraries and not standalone_server.processes()


def test_texts_are_not_logged(server):
    texts = ["xyzzy good", "xyzzy poison", "xyzzy " * 600, ["xyzzy", 1]]
    statuses = [server.post("/v1/embeddings", model="touchy", input=text, truncate=False).status_code for text in texts]
    assert statuses == [200, 422, 400, 400]
    files = [server.folder / "stderr"]
    if not server.standalone:
        refusal(server.post("/v1/embeddings", model="touchy", input="xyzzy die"), 503)
        folder = re.search(r"--log_dir=(\S+)", " ".join(server.processes("raylet/raylet")[0].cmdline()))[1]
        files += filter(Path.is_file, Path(folder).rglob("*"))
    logs = b"".join(file.read_bytes() for file in files)
    assert b"A request failed with RuntimeError" in logs and b"xyzzy" not in logs


def assert_drains(server, number):
    eventually(lambda: server.get("/health").ok)
    family = server.processes()
    with ThreadPoolExecutor(4) as pool:
        answers = [pool.submit(server.post, "/v1/embeddings", model="touchy", input="wait " * 14) for _ in range(3)]
        eventually(lambda: any(answer.done() for answer in answers))
        os.killpg(server.process.pid, number)
        eventually(lambda: server.post("/v1/embeddings", input=[]).status_code != 400)
        refusal(server.post("/v1/embeddings", input="good"), 503)
        refusal(server.get("/health"), 503)
        assert not all(answer.done() for answer in answers)
    assert [answer.result().status_code for answer in answers] == [200] * 3
    assert server.process.wait(60) == 0 and not [one for one in family if alive(one)]


def alive(process):
    return process.is_running() and process.status() != psutil.STATUS_ZOMBIE


def test_sigterm_drains_and_leaves_no_process(server):
    assert_drains(server, signal.SIGTERM)
    assert "Traceback" not in (server.folder / "stderr").read_text()


def test_sigint_does_too(guarded):
    assert_drains(guarded, signal.SIGINT)
    assert "KeyboardInterrupt" not in (guarded.folder / "stderr").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("options", [["--standalone"], []], ids=["alone", "ray"])
def test_a_damaged_model_ends_in_one_sentence(tmp_path, options):
    save_touchy(tmp_path / "touchy")
    (tmp_path / "touchy/weights.safetensors").write_bytes(b"damaged")
    process = Server(tmp_path, "touchy", *options).process
    process.communicate()
    log = (tmp_path / "stderr").read_text()
    assert process.returncode == 2 and "incomplete or damaged" in log.splitlines()[-1] and "Traceback" not in log


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent"], "not a model folder"),
        (["starter", "starter"], "NAME=PATH"),
        (["starter", "--set", "max_replica=2"], "did you mean 'max_replicas'"),
        (["starter", "--set", "startr.cpus=2"], "did you mean 'starter'"),
        (["starter", "--set", "limits.texts=0"], "limits.texts"),
        (["starter", "--set", "min_replicas=3", "--set", "max_replicas=2"], "min_replicas above"),
        (["starter", "--set", "precision=int4"], "precision"),
        (["starter", "--standalone", "--address", "auto"], "leave out --address"),
        (["starter", "--standalone", "--set", "max_replicas=2"], "one process"),
        (["starter", "--standalone", "--set", "gateways=2"], "one process"),
    ],
)
def test_mistakes_are_refused_before_anything_is_served(cli, arguments, cause):
    assert cause in cli.refusal("serve", "--port=0", *arguments)


@pytest.mark.slow
def test_more_than_the_cluster_has_is_refused_before_anything_is_served(cli, ray_cluster):
    assert "lower cpus" in cli.refusal("serve", "--port=0", "starter", "--set", f"cpus={sys.maxsize}")
    assert "99 GPUs" in cli.refusal("serve", "--port=0", "starter", "--set", "gpus=1", "--set", "min_replicas=99")


def test_a_port_in_use_and_a_blank_key_are_refused(cli, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as held:
        for options in ([], ["--standalone"]):
            assert "--port" in cli.refusal("serve", "starter", "--port", held.getsockname()[1], *options)
    monkeypatch.setenv("SEMCOMP_API_KEY", " ")
    assert "SEMCOMP_API_KEY" in cli.refusal("serve", "starter")


@needs("strace")
@pytest.mark.parametrize("options", [["--standalone"], pytest.param([], marks=pytest.mark.slow)], ids=["alone", "ray"])
def test_it_contacts_loopback_alone(tmp_path, options):
    """A server of its own, for strace slows one too much for the other tests."""
    save_touchy(tmp_path / "touchy")
    strace = ["strace", "-f", "--seccomp-bpf", "-qq", "-o", "calls", "-e", "trace=connect"]
    with Server(tmp_path, "touchy", *options, under=strace) as server:
        assert server.data("/v1/embeddings", input="good") and server.get("/health").ok and server.get("/metrics").ok
        server.process.children()[0].terminate()
        assert server.process.wait(90) == 0
    calls = (tmp_path / "calls").read_text(errors="replace")
    addresses = set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', calls))
    assert addresses <= LOOPBACK and "htons(53)" not in calls and bool(addresses) != server.standalone


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
def test_a_signal_that_lands_on_another_thread_stops_it(tmp_path):
    """Linux gives a signal that is sent to a thread's id to that thread first."""
    save_touchy(tmp_path / "touchy")
    with Server(tmp_path, "touchy", "--standalone") as server:
        assert server.get("/health").ok
        os.kill(max(thread.id for thread in server.process.threads()), signal.SIGTERM)
        assert server.process.wait(30) == 0
