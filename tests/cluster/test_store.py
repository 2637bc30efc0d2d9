"""SeaweedFS keeps a core busy once it has been restarted, so this file's name puts it last."""

import signal
import time

from cluster.faults import RUN, assert_as_unbroken, freeze_in_a_checkpoint, kill_driver


def test_a_run_that_meets_every_fault_in_turn_ends_as_an_unbroken_one(laptop, machines, unbroken, small_disk):
    """It fills a disk, then loses a worker, its driver and the store. Each start of Ray Train costs half a minute."""
    sizes = laptop.python("""
        run = as_path("s3://semcomp/unbroken")
        [sum(sizes(run / "model").values()), sizes(run)[run / "checkpoints/last.safetensors"]]""")
    # Room for the untrained model and two checkpoints, but not for the best weights beside them.
    small_disk(sizes[0] + 2 * sizes[1] + 60_000)
    result = laptop(*RUN, "small/run")
    assert result.returncode == 2 and "The disk is full" in result.stderr.splitlines()[-1], result.stderr
    assert laptop.curves("small/run")
    laptop.machine.run("cp", "-r", "small/run", "broken", check=True)
    laptop.upload("broken")

    job = laptop.submit(*RUN, out := "s3://semcomp/broken", "--resume")
    first, second = freeze_in_a_checkpoint(machines, after=2)
    second.kill()
    first.resume()
    job.wait_for("A worker was lost; going on from the last checkpoint with 2 workers.")

    workers = freeze_in_a_checkpoint(machines, after=2, but=[first, second])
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
