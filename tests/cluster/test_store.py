"""SeaweedFS keeps a core busy once it has been restarted, so this file's name puts it last."""

import time

from cluster.faults import RUN, assert_as_unbroken, freeze_in_a_checkpoint


def test_the_store_away_for_ten_seconds(laptop, machines, unbroken):
    job = laptop.submit(*RUN, out := "s3://semcomp/store")
    workers = freeze_in_a_checkpoint(machines)
    for server in machines["store"].processes("weed server"):
        server.kill()
    for worker in workers:
        worker.resume()
    time.sleep(10)
    machines.start_store()
    assert_as_unbroken(laptop, unbroken, job.result(), out)
    assert "does not answer" in job.log and "A worker was lost" not in job.log
