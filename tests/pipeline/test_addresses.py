"""An address at which no head answers, and the port that is kept for Serve."""

import socket
import threading
from contextlib import ExitStack, nullcontext
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest.mock import MagicMock

import pytest

from semcomp import UserError
from semcomp_jobs import client
from semcomp_jobs.commands.serve import _on_ray, server_settings
from semcomp_platform.runtime import head
from semcomp_platform.runtime.cluster import Cluster


@pytest.fixture(autouse=True)
def _impatient(monkeypatch):
    for module in (head, client):
        monkeypatch.setattr(module, "SECONDS", 0.2)


def refusal(address):
    with pytest.raises(UserError) as refused:
        Cluster(address)._connect(address, {})
    return str(refused.value)


@pytest.mark.parametrize(("listening", "cause"), [(False, "(Connection refused)"), (True, "(it timed out)")])
def test_a_dead_head_is_named(cli, listening, cause):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        if listening:
            held.listen()
        address = f"127.0.0.1:{held.getsockname()[1]}"
        for said in (refusal(address), cli.refusal("job", "status", "--address", address)):
            assert f"{address} does not answer {cause}" in said


def test_a_dashboard_is_no_head():
    class Dashboard(BaseHTTPRequestHandler):
        default_request_version = "HTTP/1.1"

    with HTTPServer(("127.0.0.1", 0), Dashboard) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        address = f"127.0.0.1:{server.server_port}"
        assert "is a web server" in refusal(address)
        for wrong in (f"http://{address}", "127.0.0.1", "127.0.0.1:port"):
            assert "not the address of a Ray head" in refusal(wrong)


def test_the_port_is_held_until_serve_is_up_and_no_longer(monkeypatch):
    def serving(config, host, port, lasting):
        with pytest.raises(OSError, match="in use"), socket.socket() as rival:
            rival.bind((host, port))
        return nullcontext()

    cluster = MagicMock(private=True, may_grow=False, capacity=lambda: [(1, 0)])
    monkeypatch.setattr("semcomp_platform.runtime.cluster.Cluster", lambda _: nullcontext(cluster))
    monkeypatch.setattr("semcomp_serving.ray.server.serving", serving)
    with ExitStack() as stack, socket.socket() as rival:
        port, _ = _on_ray(stack, server_settings(["starter"], []), "127.0.0.1", 0, None)
        rival.bind(("127.0.0.1", port))
