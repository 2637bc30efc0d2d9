"""Choosing rows to label: uncertainty-weighted facility location, on a graph of nearest neighbours."""

import heapq

import numpy as np
import torch
from torch.nn.functional import normalize

from semcomp.linear.layers import Floats
from semcomp.structure.trees import Indices

NEIGHBOURS = 20
_BLOCK = 1024


def herded(vectors: Floats, uncertainty: Floats, labelled: Floats, count: int) -> Indices:
    """Greedily, the `count` rows S that maximise Σ_i uncertainty_i max_{j ∈ S ∪ labelled} k(i, j), the best first.

    k is the square of the cosine about the mean. A row covers its neighbours, so the next choice is made elsewhere.
    """
    mean = vectors.mean(axis=0)
    pool, known = (normalize(torch.from_numpy(rows - mean)) for rows in (vectors, labelled))
    found = [(block @ pool.T).topk(min(NEIGHBOURS, len(pool))) for block in pool.split(_BLOCK)]
    kernel = torch.cat([one.values for one in found]).clamp(min=0).numpy() ** 2
    neighbours, covered = torch.cat([one.indices for one in found]).numpy(), np.zeros(len(pool), np.float32)
    for block in known.split(_BLOCK) if len(known) else ():
        covered = np.maximum(covered, (pool @ block.T).amax(dim=1).clamp(min=0).numpy() ** 2)

    def gain(row: int) -> float:
        return float((kernel[row] - covered[neighbours[row]]).clip(0) @ uncertainty[neighbours[row]])

    # Gains only fall, so one that still leads when it is brought up to date is the best (Minoux 1978).
    queue, chosen = sorted((-gain(row), row) for row in range(len(pool))), list[int]()
    while queue and len(chosen) < count:
        row = heapq.heappop(queue)[1]
        if queue and (entry := (-gain(row), row)) > queue[0]:
            heapq.heappush(queue, entry)
        else:
            chosen.append(row)
            covered[neighbours[row]] = np.maximum(covered[neighbours[row]], kernel[row])
    return np.array(chosen, np.intp)
