"""A server with no key, on loopback, is not for other sites' pages."""

import pytest

from semcomp_serving.http.sites import allowed_names
from support.servers import refusal


def statuses(server, headers):
    posted = server.request("POST", "/v1/embeddings", headers, json={"input": "good"})
    return {posted.status_code, *(server.request("GET", path, headers).status_code for path in ("/", "/v1/models"))}


def test_another_sites_host_or_origin_is_refused(server):
    for host in ("evil.example", "localhost.evil.example:80", "127.0.0.1.evil.example", "[", "example.com"):
        assert statuses(server, {"Host": host}) == statuses(server, {"Origin": f"http://{host}"}) == {403}
    assert statuses(server, {"Origin": "null"}) == statuses(server, {"Origin": "http://192.0.2.1"}) == {403}
    assert "allowed_hosts" in refusal(server.request("GET", "/metrics", {"Host": "evil.example"}), 403)["message"]


def test_its_own_page_a_listed_proxy_and_a_probe_are_answered(server):
    for host in (f"localhost:{server.port}", "[::1]:8000", "app.localhost", "models.example.com", "192.0.2.1:8000"):
        assert statuses(server, {"Host": host, "Origin": f"https://{host}"}) == {200}
    assert statuses(server, {"Origin": "https://models.example.com"}) == {200}


def test_a_key_is_guard_enough(guarded):
    assert statuses(guarded, {"Host": "proxy.example", "Origin": "https://proxy.example"}) == {200}


@pytest.mark.parametrize("host", ["127.0.0.2", "localhost", "::", "0.0.0.0"])
def test_by_default_only_loopback_is_guarded_and_a_list_holds_anywhere(host):
    assert allowed_names(None, host, keyed=False) == (None if host in ("::", "0.0.0.0") else {host})
    assert allowed_names(["https://A.example:8443"], host, keyed=True) == {host, "a.example"}


def test_a_pattern_is_no_host(cli):
    assert "in full" in cli.refusal("serve", "starter", "--set", "allowed_hosts=a.example,*.example")
