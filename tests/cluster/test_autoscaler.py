"""Each command starts with no worker node, gets its own from the autoscaler, and lets them go."""

import json
import subprocess
from contextlib import contextmanager

import pyarrow.parquet as pq
import pytest

from cluster.autoscaled import ADDRESS, MOST_NODES, Autoscaled
from cluster.conftest import Laptop
from cluster.machines import missing, until
from support.samples import write_trees

RECIPE = ["sst/tree-lstm", "--source=sst", "--vectors=none", "--set=encoder.size=24", "--set=words.size=16"]
WAITING = "Waiting for the autoscaler to give"


class Driver(Laptop):
    def __init__(self, cluster):
        super().__init__(cluster["laptop"])
        self.nodes = cluster.nodes

    @contextmanager
    def running(self, *command):
        assert not self.nodes()
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        yield self.machine.start("semcomp", *command, f"--address={ADDRESS}", "--json", **pipes)
        until(lambda: not self.nodes(), 90)

    def finished(self, *command):
        with self.running(*command) as process:
            return outcome(process)


def outcome(process):
    output, log = process.communicate(timeout=400)
    assert process.returncode == 0 and WAITING in log, log
    return json.loads(output), log


@pytest.fixture(scope="module")
def driver():
    if lacking := missing():
        pytest.skip(f"the test cluster needs {lacking}")
    with Autoscaled() as cluster:
        write_trees(cluster["laptop"].disk / "sst", 1000)
        yield Driver(cluster)


def test_a_run_gets_its_nodes_and_another_for_one_that_is_lost(driver):
    settings = ["--set=train.epochs=6", "--set=train.checkpoint_every=10", "--set=train.patience=null"]
    with driver.running("run", *RECIPE, *settings, "--workers=2", "--out=run") as process:
        until(lambda: process.poll() is not None or (driver.disk / "run/checkpoints/last.safetensors").exists(), 300)
        (lost := driver.nodes()[0]).suspend()
        for one in [*lost.children(recursive=True), lost]:
            one.kill()
        result, log = outcome(process)
    assert f"{WAITING} 2 CPUs and 0 GPUs" in log and "going on from the last checkpoint with 2 workers." in log
    assert result["training"]["epochs"] == 6 and result["test"]["count"] == 100


def test_a_sweep(driver):
    space = ["--set=search=null", "--set=search={train.learning_rate: [0.01, 0.05]}", "--set=train.epochs=1"]
    result, _ = driver.finished("sweep", *RECIPE, *space, "--trials=2", "--out=sweep", "--no-test")
    assert [trial["status"] for trial in result["trials"]] == ["finished", "finished"]


def test_embedding(driver):
    (driver.disk / "lines.txt").write_text("".join(f"line {number}\n" for number in range(11_000)))
    result, log = driver.finished("embed", "starter-embed", "lines.txt", "vectors", "--workers=2")
    assert result["rows"] == 11_000 and f"{WAITING} 2 CPUs" in log
    assert pq.read_table(driver.disk / "vectors")["embedding"].null_count == 0


def test_an_evaluation(driver):
    result, _ = driver.finished("evaluate", "starter-embed", "--on=sst5", "--source=sst")
    assert result["count"] == 100


def test_a_server(driver):
    with driver.running("serve", "starter-embed") as process:
        url = json.loads(process.stdout.readline())["url"]
        try:
            key = "{'Authorization': 'Bearer ' + os.environ['SEMCOMP_API_KEY']}"
            asked = f"requests.post('{url}/v1/embeddings', json={{'input': 'good'}}, headers={key}).status_code"
            assert driver.machine.run("python", "-c", f"import os, requests; print({asked})").stdout == "200\n"
            assert len(driver.nodes()) == 1
        finally:
            process.children()[0].terminate()
        assert WAITING in process.communicate(timeout=120)[1]


def test_more_than_the_autoscaler_may_give_ends_in_time_and_starts_no_node(driver):
    command = ["semcomp", "run", *RECIPE, f"--workers={MOST_NODES + 1}", "--out=never", f"--address={ADDRESS}"]
    result = driver.machine.run("env", "SEMCOMP_WAIT_SECONDS=4", *command)
    assert result.returncode == 2 and "after 4 seconds of waiting" in result.stderr.splitlines()[-1], result.stderr
    assert not driver.nodes()
