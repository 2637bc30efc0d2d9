"""SeaweedFS keeps a core busy once it has been restarted, so this file's name puts it last."""

import signal
import time

from cluster.faults import RUN, assert_as_unbroken, freeze_in_a_checkpoint, kill_driver


def test_a_run_that_loses_a_worker_then_its_driver_then_the_store_ends_as_an_unbroken_one(laptop, machines, unbroken):
    """One run meets all three, for each start of Ray Train costs a minute."""
    job = laptop.submit(*RUN, out := "s3://semcomp/broken")
    first, second = freeze_in_a_checkpoint(machines, after=4)
    second.kill()
    first.resume()
    job.wait_for("A worker was lost; going on from the last checkpoint with 2 workers.")

    workers = freeze_in_a_checkpoint(machines, after=4, but=[first, second])
    kill_driver(machines)
    for worker in workers:
        worker.kill()
    assert job.end() == 128 + signal.SIGKILL
    assert 0 < laptop.curves(out)[-1]["step"] < unbroken["training"]["steps"]

    job = laptop.submit(*RUN, out, "--resume")
    workers = freeze_in_a_checkpoint(machines, after=1)
    for server in machines["store"].processes("weed server"):
        server.kill()
    for worker in workers:
        worker.resume()
    time.sleep(10)
    machines.start_store()
    assert_as_unbroken(laptop, unbroken, job.result(), out)
    assert "does not answer" in job.log and "A worker was lost" not in job.log
