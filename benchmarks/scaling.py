"""What ten times the nodes costs in time and memory, forward and backward, on one thread.

python benchmarks/scaling.py [--json]
"""

import json
import multiprocessing
import os
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from semcomp.structure.trees import Forest, Tree, balanced


def chain(leaves: int) -> Tree:
    nodes = range(2 * leaves - 1)
    return Tree(*([node - back if node and node % 2 == 0 else -1 for node in nodes] for back in (2, 1)))


SHAPES = {
    "trees of 20 words, from 32": lambda times: [balanced(20)] * 32 * times,
    "trees of 20 words, from 256": lambda times: [balanced(20)] * 256 * times,
    "a balanced tree, from 2,000 words": lambda times: [balanced(2000 * times)],
    "a chain, from 500 words": lambda times: [chain(500 * times)],
}


def cost(shape: str, times: int) -> tuple[float, float]:
    """The least time of five passes, and how far they raise this process's peak memory."""
    import torch

    from semcomp import engine
    from semcomp.engine.tree_lstm import TreeLSTMCell

    torch.set_num_threads(1)
    cell = TreeLSTMCell(300, 150)

    def seconds(forest: Forest) -> float:
        leaves = int((forest.left < 0).sum())
        words = torch.full((leaves, 300), 0.1, requires_grad=True)
        began = time.perf_counter()
        engine.run(cell, words, np.arange(leaves), forest).sum().backward()
        return time.perf_counter() - began

    seconds(Forest.of([balanced(2)]))
    forest, before = Forest.of(SHAPES[shape](times)), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return min(seconds(forest) for _ in range(5)), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before


def main() -> None:
    result = {}
    for path in ("fused", "levels"):
        os.environ["SEMCOMP_ENGINE"] = path
        for shape in SHAPES:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as fresh:
                small, large = (np.array(fresh.submit(cost, shape, times).result()) for times in (1, 10))
            result[f"{path}: {shape}"] = dict(zip(("time", "memory"), (large / small).round(1).tolist(), strict=True))
    lines = (f"{name:<44}time ×{ratios['time']:<6}memory ×{ratios['memory']}" for name, ratios in result.items())
    print(json.dumps(result) if "--json" in sys.argv else "\n".join(lines))


if __name__ == "__main__":
    main()
