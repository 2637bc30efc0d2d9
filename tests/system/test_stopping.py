"""Commands that are stopped or killed, and the signals of a program that calls the API."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from semcomp.io.scratch import RECORD, clear_leftovers
from semcomp_jobs.stopping import interrupted_by_signals
from support.command import Command
from support.samples import write_table
from support.untrained import untrained

SEMCOMP = [sys.executable, "-m", "semcomp_jobs"]
ENDLESS = ["--set", "train.epochs=99999", "--set", "train.patience=null"]

cli = Command()


def own_environment(**more):
    """None of the shared cluster's settings may help."""
    return {
        key: value for key, value in os.environ.items() if not key.startswith(("RAY_", "GLOO_", "SEMCOMP_RAY"))
    } | more


@pytest.fixture
def temporary():
    """With a short name, for Ray's sockets lie under it."""
    with tempfile.TemporaryDirectory(prefix="t") as folder:
        yield Path(folder)


@contextmanager
def started(arguments, temporary, until):
    """The command and its descendants, once a line of its messages starts with `until`."""

    def by_default():
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)

    options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True, "preexec_fn": by_default}
    family = []
    with psutil.Popen(
        [*SEMCOMP, *map(str, arguments)], env=own_environment(TMPDIR=str(temporary)), **options
    ) as process:
        try:
            assert any(line.startswith(until) for line in process.stderr)
            family += process.children(recursive=True)
            yield process, family
        finally:
            for one in [process, *family]:
                with suppress(psutil.NoSuchProcess):
                    one.kill()


def living(family):
    return [one for one in family if one.is_running() and one.status() != psutil.STATUS_ZOMBIE]


def stop(process, number):
    """Ctrl-C goes to the whole group. `timeout` signals the command, and then its group."""
    if number != signal.SIGINT:
        process.send_signal(number)
    os.killpg(process.pid, number)


def last_words(process, family, temporary, number):
    rest = process.communicate(timeout=120)[1]
    assert process.returncode == 128 + number and not re.search(r"Traceback|PC: @|\*\*\*", rest), rest
    assert not living(family) and not list(temporary.glob("semcomp-*"))
    last = rest.splitlines()[-1]
    assert last.startswith("Interrupted; " if number == signal.SIGINT else f"Stopped by {number.name}; ")
    return last


@pytest.mark.slow
@pytest.mark.parametrize(("number", "where"), [(signal.SIGHUP, []), (signal.SIGINT, ["--ray"])], ids=["here", "ray"])
def test_a_stopped_run_says_how_to_go_on_and_does(tmp_path, temporary, number, where):
    write_table(tmp_path / "rows.csv", 60)
    run = ["run", "table/average", "--source", tmp_path / "rows.csv", "--out", tmp_path / "run"]
    with started([*run, *ENDLESS, *where], temporary, "Epoch 2,") as (process, family):
        stop(process, number)
        assert "--resume" in last_words(process, family, temporary, number)
    assert len(family) > 3 if where else not family
    for model in ("run", "run/model"):
        assert re.search("has not finished.*--resume", cli.refusal("predict", tmp_path / model, "good"))
    (draft := tmp_path / "run/.model.0123abcd.draft").mkdir()
    resumed = cli(*run, "--resume", "--set", "train.max_steps=1")
    assert resumed.exit_code == 0 and not draft.exists()
    step = int(re.search(r"goes on from step ([\d,]+)\.", resumed.stderr)[1].replace(",", ""))
    assert step > 0 and f'"steps": {step},' in (tmp_path / "run/metrics.json").read_text()


@pytest.mark.slow
def test_a_stopped_sweep_says_how_to_go_on(tmp_path, temporary):
    write_table(tmp_path / "rows.csv", 60)
    sweep = ["sweep", "table/average", "--source", tmp_path / "rows.csv", "--out", tmp_path / "sweep", "--parallel=1"]
    with started([*sweep, *ENDLESS], temporary, "Running") as (process, family):
        while not list(tmp_path.glob("sweep/trials/*/*/checkpoints/best-*")):
            assert process.poll() is None
            time.sleep(0.2)
        family += process.children(recursive=True)
        stop(process, signal.SIGTERM)
        assert "--resume" in last_words(process, family, temporary, signal.SIGTERM)
    assert re.search("sweep.*has not finished.*--resume", cli.refusal("predict", tmp_path / "sweep", "good"))


def embedding(tmp_path):
    untrained().save(tmp_path / "model")
    (tmp_path / "texts.txt").write_text("a good film\n" * 40_000)
    return ["embed", tmp_path / "model", tmp_path / "texts.txt", tmp_path / "out"]


@pytest.mark.slow
def test_a_stopped_embedding_says_how_to_go_on(tmp_path, temporary):
    with started(embedding(tmp_path), temporary, "Embedding") as (process, family):
        process.terminate()
        assert "same command again" in last_words(process, family, temporary, signal.SIGTERM)
    assert not list(tmp_path.glob(".*"))


@pytest.mark.slow
def test_the_next_command_clears_up_after_one_that_was_killed(tmp_path, temporary, monkeypatch):
    with started([*embedding(tmp_path), "--ray"], temporary, "Embedding") as (process, family):
        while not any("ray::" in " ".join(one.cmdline()) for one in living(family)):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.5)
            family[:] = process.children(recursive=True)
        monkeypatch.setattr(tempfile, "tempdir", str(temporary))
        clear_leftovers()
        (record,) = temporary.glob(f"semcomp-*/{RECORD}")
        # Ray's agents give up by themselves after a while; stopped, they cannot.
        recorded = [one for one in living(family) if f"[{one.pid}, " in record.read_text()]
        assert len(recorded) > 3
        for one in recorded:
            with suppress(psutil.NoSuchProcess):
                one.suspend()
        process.kill()
        process.wait()
        assert living(recorded) and record.exists()
        subprocess.run([*SEMCOMP, "predict", "absent", "text"], env=own_environment(TMPDIR=str(temporary)))
        assert not living(recorded) and not record.parent.exists()


CALLER = """
import signal
from concurrent.futures import ThreadPoolExecutor
import semcomp_platform as platform

def handlers():
    return [signal.getsignal(number) for number in signal.valid_signals()], signal.pthread_sigmask(signal.SIG_BLOCK, [])

heard = []
signal.signal(signal.SIGTERM, lambda *_: heard.append(1))
before, options = handlers(), {"source": "rows.csv", "settings": {"train.epochs": 1}}
with ThreadPoolExecutor(1) as pool:
    run = pool.submit(platform.run, "table/average", "run", **options).result()
    assert pool.submit(platform.embed, run, ["a film"], "out", ray=True).result()["rows"] == 1
platform.sweep("table/average", "sweep", trials=1, **options)
assert handlers() == before
signal.raise_signal(signal.SIGTERM)
assert heard
"""


@pytest.mark.slow
def test_the_api_leaves_signals_alone_and_works_off_the_main_thread(tmp_path):
    write_table(tmp_path / "rows.csv", 60)
    done = subprocess.run(
        [sys.executable, "-Xfaulthandler", "-c", CALLER],
        cwd=tmp_path,
        env=own_environment(),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


@pytest.fixture
def usual_handlers():
    before = {number: signal.signal(number, signal.SIG_DFL) for number in (signal.SIGTERM, signal.SIGHUP)}
    yield
    for number, handler in before.items():
        signal.signal(number, handler)


def test_a_signal_that_is_swallowed_comes_again_and_none_cuts_the_clearing_up_short(usual_handlers):
    steps = []
    with pytest.raises(KeyboardInterrupt), interrupted_by_signals([]):
        try:
            with suppress(KeyboardInterrupt):
                signal.raise_signal(signal.SIGTERM)
            time.sleep(30)
        finally:
            signal.raise_signal(signal.SIGHUP)
            steps.append("cleared up")
    assert steps


def test_nohup_is_heeded_and_handlers_are_put_back(usual_handlers):
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    with interrupted_by_signals(received := []):
        signal.raise_signal(signal.SIGHUP)
    assert not received and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
