"""Leases, each holder standing for a machine."""

import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from semcomp import UserError
from semcomp.io import lease
from semcomp_platform.runtime.signals import handler_restored


@pytest.fixture
def of(tmp_path, monkeypatch):
    monkeypatch.setattr(lease, "RENEWAL", 0.05)
    monkeypatch.setattr(lease, "EXPIRY", 1.5)
    return lambda holder, name="out": lease.Lease(tmp_path / name, tmp_path, f".{name}", holder)


def test_a_living_holder_keeps_others_out_of_its_folder_alone(of, tmp_path):
    with of("a").held(wait=False), of("b", "out.2").held(wait=False):
        with pytest.raises(UserError, match=r"Another command, on \S+, is writing"), of("b").held(wait=False):
            pass
        assert of("a").file.exists() and not of("b").file.exists()
    assert not list(tmp_path.iterdir())


def test_a_dead_holders_lease_is_taken_over(of):
    (dead := of("a").file).write_text('{"format_version": 1, "host": "gone", "renewed": 1e18}')
    with of("b").held(wait=False):
        assert not dead.exists()


def test_of_those_that_claim_at_once_one_holds_at_a_time(of):
    start, inside = threading.Barrier(4), []

    def claim(holder):
        start.wait()
        with of(holder).held(wait=True):
            inside.append(holder)
            time.sleep(0.05)
            together = list(inside)
            inside.remove(holder)
        return together

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(claim, "abcd")) == [["a"], ["b"], ["c"], ["d"]]


def test_a_holder_that_was_taken_for_dead_stops_even_as_a_background_job(of):
    with (
        handler_restored(signal.SIGINT),
        pytest.raises(UserError, match="lost its lease"),
        (held := of("a")).held(False),
    ):
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        for _ in range(3000):
            held.file.unlink(missing_ok=True)
            time.sleep(0.01)
        pytest.fail("It was not interrupted.")
