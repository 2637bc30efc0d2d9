"""The batched path for any cell: one call a level, under autograd.

Writing every level into one shared buffer would make autograd copy that buffer's gradient at each level, which is
quadratic on deep trees. Here a level sends each later level just the rows that it needs, so the work is linear.
"""

import numpy as np
import torch
from torch import Tensor

from semcomp.engine.cell import Cell
from semcomp.engine.transfer import select_rows, to_device
from semcomp.structure.schedule import Schedule
from semcomp.structure.trees import Forest, Indices


def run_levels(cell: Cell, words: Tensor, leaf_words: Indices, forest: Forest, context: Tensor | None = None) -> Tensor:
    schedule = Schedule.of(forest, leaf_words, len(words))
    levels = schedule.levels
    depth = len(levels) - 1
    level_of = np.repeat(np.arange(depth), np.diff(levels))

    # An edge runs from a child to its parent. Edges are numbered as `children` lies in memory.
    child = schedule.children.ravel()
    source, target = level_of[child], np.repeat(level_of[len(words) :], 2)
    sent = np.lexsort((target, source))
    place = np.argsort(np.lexsort((source, target))) - 2 * (levels[target] - len(words))
    routes: list[dict[int, int]] = [{} for _ in range(depth)]
    for pair, count in zip(*np.unique(source * depth + target, return_counts=True), strict=True):
        routes[pair // depth][pair % depth] = int(count)

    def per_level(indices: Indices, level: Indices) -> tuple[Tensor, ...]:
        return to_device(indices, words).split(np.bincount(level, minlength=depth).tolist())

    outgoing, incoming = per_level((child - levels[source])[sent], source), per_level(place, target)
    parents, sizes = to_device(schedule.families[:, 0].copy(), words), [0, *np.diff(levels)[1:].tolist()]
    contexts = [] if context is None else [context.index_select(0, parents).split(sizes)]
    inboxes: list[list[Tensor]] = [[] for _ in range(depth)]
    vectors = []
    for level, route in enumerate(routes):
        if level == 0:
            states = cell.leaf(words)
        else:
            children = torch.cat(inboxes[level]).index_select(0, incoming[level])
            states = cell.compose(*children.unflatten(0, (-1, 2)).unbind(1), *(rows[level] for rows in contexts))
            inboxes[level].clear()
        vectors.append(states[:, : cell.size])
        if route:
            chunks = states.index_select(0, outgoing[level]).split(list(route.values()))
            for later, chunk in zip(route, chunks, strict=True):
                inboxes[later].append(chunk)
    return select_rows(torch.cat(vectors), schedule.slots)
