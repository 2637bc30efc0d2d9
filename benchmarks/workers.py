"""Two one-core workers beside one, training sst/tree-lstm at 128 trees each. docs/research/speed.md gives the figures.

python benchmarks/workers.py [--rounds 3] [--json]
"""

import argparse
import json
import statistics
import tempfile
from pathlib import Path

from semcomp.training.learners.learner import Curves
from semcomp.training.session import Session
from semcomp_platform import load_recipe
from semcomp_platform.runtime.cluster import Cluster
from semcomp_platform.train.compute import ClusterCompute
from semcomp_platform.train.plan import Planner
from semcomp_platform.train.run_folder import RunFolder
from semcomp_platform.train.workers import follow

TREES_EACH, EPOCHS = 128, 6


class OneCoreEach(ClusterCompute):
    def train(self, session: Session) -> Curves:
        return follow(self.cluster, session, self.workers, gpus=0, cpus=1)


def rate(cluster: Cluster, planner: Planner, workers: int) -> float:
    """Trees a second in a run's steps, which leave out dev scores and checkpoints."""
    recipe = load_recipe("sst/tree-lstm", [f"train.batch_size={TREES_EACH * workers}", f"train.epochs={EPOCHS}"])
    with tempfile.TemporaryDirectory() as folder:
        job = planner.job(recipe, run := RunFolder(Path(folder)), False, {})
        for _ in job.learner.learn(OneCoreEach(cluster, workers)):
            pass
        return EPOCHS * len(job.train) / json.loads(run.metrics.read_bytes())["training"]["step_seconds"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()

    with Cluster() as cluster:
        planner = Planner(cluster, load_recipe("sst/tree-lstm"), Path())
        turns = [[rate(cluster, planner, workers) for workers in (1, 2)] for _ in range(options.rounds)]
    one, two = map(statistics.median, zip(*turns, strict=True))
    result = {"one_worker": round(one), "two_workers": round(two), "ratio": round(two / one, 2)}
    print(json.dumps(result) if options.json else "\n".join(f"{key:<14}{result[key]:>8,}" for key in result))


if __name__ == "__main__":
    main()
