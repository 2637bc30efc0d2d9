"""Ways to break a run at a known moment."""

import time
from contextlib import suppress

import psutil

from cluster.machines import until

RUN = ["run", "my recipe.yaml", "--workers=2", "--out"]
WORKER, DRIVER = "ray::RayTrainWorker", "python -m semcomp_jobs"


def kill_driver(machines):
    for process in machines["head"].processes(DRIVER):
        with suppress(psutil.NoSuchProcess):
            process.kill()


def freeze_in_a_checkpoint(machines):
    """Stop the leading worker after the first epoch, between making a checkpoint and having it on the store."""
    nodes = [machines["one"], machines["two"]]
    workers = until(lambda: len(found := [p for node in nodes for p in node.processes(WORKER)]) == 2 and found)
    seen = set()

    def writing():
        with suppress(FileNotFoundError):
            drafts = (draft for node in nodes for draft in node.disk.glob("semcomp-*/draft"))
            return [draft for draft in drafts if draft.is_file() and draft.read_bytes()[8:9] == b"{"]

    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        if drafts := writing():
            seen.update(drafts)
            if len(seen) > 10:
                for worker in workers:
                    worker.suspend()
                if writing():
                    return workers
                for worker in workers:
                    worker.resume()
    raise TimeoutError


def assert_as_unbroken(laptop, unbroken, result, out):
    assert laptop.curves(out) == laptop.curves("s3://semcomp/unbroken")
    assert result["test"] == unbroken["test"]
