"""Where a Tree-LSTM's batch in `trees.py` spends its time, in microseconds of one thread's CPU time.

python benchmarks/tree_profile.py [--batch 32]
"""

import argparse
import time
from collections import Counter
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from contenders.limits import Limit
from contenders.pytorch import Semcomp
from contenders.work import load_work
from semcomp import engine
from semcomp.engine.cpu import batch, passes, softmax
from trees import sst_training_trees

PRODUCTS, PASSES = "The products alone", "The passes: products, gates and sums"
CALLER = "The caller: batching, word table, autograd"


class Stopwatch:
    """Charges each moment to the innermost part that is running."""

    def __init__(self) -> None:
        self.spent, self.parts, self.since = Counter[str](), ["Nothing"], time.thread_time_ns()

    def _charge(self) -> None:
        now = time.thread_time_ns()
        self.spent[self.parts[-1]] += now - self.since
        self.since = now

    def timing(self, part: str, function: Callable) -> Callable:
        def timed(*arguments: Any, **options: Any) -> Any:
            self._charge()
            self.parts.append(part)
            result = function(*arguments, **options)
            self._charge()
            self.parts.pop()
            return result

        return timed


def watch_the_engine(watch: Stopwatch) -> list[str]:
    """Gives the names of its parts."""
    # Compiled code finds the kernels in their own module, which must stay as it is.
    own = batch.passes = SimpleNamespace(**vars(passes))
    parts = {
        PASSES: [(own, "leaves_up trees_up trees_down leaves_down weight_gradients")],
        "Laying the weights out": [(batch, "lay_out lay_out_transposed")],
        "Copying vectors and gradients": [(own, "gather_vectors seed_gradients")],
        "The classifier's kernels": [(softmax, "_losses _gradients")],
        "The engine's schedule and Python": [(engine, "run"), (batch.CpuBatch, "backward weight_gradients")],
    }
    for part, places in parts.items():
        for owner, names in places:
            for name in names.split():
                setattr(owner, name, watch.timing(part, getattr(owner, name)))
    return list(parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()

    torch.set_num_threads(1)
    work, watch = load_work(sst_training_trees(), 512, "cpu"), Stopwatch()
    model, limit, parts = Semcomp(work), Limit(work), [*watch_the_engine(watch), CALLER]
    batches = [work.examples[start : start + options.batch] for start in range(0, 512, options.batch)]
    plans, columns = list(map(limit.plan, batches)), []
    for method in ("learn", "infer"):
        rounds = []
        for _ in range(options.rounds + 1):
            watch.spent.clear()
            for part, contender, inputs in ((CALLER, model, batches), (PRODUCTS, limit, plans)):
                for one in inputs:
                    watch.timing(part, getattr(contender, method))(one)
            whole, products = sum(watch.spent[part] for part in parts), watch.spent[PRODUCTS]
            times = np.array([*(watch.spent[part] for part in parts), whole, products]) / len(batches) / 1000
            rounds.append([*times, 100 * products / whole])
        columns.append(np.median(rounds[1:], axis=0))
    print(f"{'':<44}{'train':>8}{'infer':>8}")
    for name, train, infer in zip([*parts, "All", PRODUCTS, "Their share, %"], *columns, strict=True):
        print(f"{name:<44}{train:>8,.0f}{infer:>8,.0f}")


if __name__ == "__main__":
    main()
