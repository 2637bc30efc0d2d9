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


def freeze_in_a_checkpoint(machines, after=10, but=()):
    """Stop both workers once they have made some checkpoints, between making another and having it on the store.

    `but` are the workers of an earlier start, which may still be leaving.
    """
    nodes, seen = [machines["one"], machines["two"]], set()

    def both():
        found = [process for node in nodes for process in node.processes(WORKER) if process not in but]
        return len(found) == 2 and found

    def writing():
        with suppress(FileNotFoundError):
            drafts = (draft for node in nodes for draft in node.disk.glob("semcomp-*/draft"))
            return [draft for draft in drafts if draft.is_file() and draft.read_bytes()[8:9] == b"{"]

    workers, deadline = until(both), time.monotonic() + 120
    while time.monotonic() < deadline:
        time.sleep(0.003)
        if drafts := writing():
            seen.update(drafts)
            if len(seen) > after:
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
