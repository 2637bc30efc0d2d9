"""Where each query's own document comes among those of the rows that are scored with it."""

import numpy as np

from semcomp.tasks.task import Outcomes

POOL_ROWS = 10_000
"""A larger split is scored in even runs of at most so many rows."""
_QUERIES = 512


def ranked(outcomes: Outcomes, scale: float) -> Outcomes:
    """Each row's `ranks` from 1, and its `losses` under a softmax over the documents.

    A document scores as its nearest passage does. The other documents that are paired with a query are passed over,
    and a tie counts against it.
    """

    pools = np.array_split(np.arange(count := len(outcomes["query"])), -(-count // POOL_ROWS))
    found = [_of_pool({name: column[rows] for name, column in outcomes.items()}, scale) for rows in pools]
    ranks, losses = map(np.concatenate, zip(*found, strict=True))
    return {"ranks": ranks, "losses": losses}


def _of_pool(outcomes: Outcomes, scale: float) -> tuple[np.ndarray, np.ndarray]:
    from scipy.special import logsumexp  # Slow to import, and a model that only encodes has no use for it.

    documents, queries = (np.unique(outcomes[name], return_inverse=True)[1] for name in ("document", "query"))
    distinct, rows = np.unique(np.stack([documents, outcomes["passage"]], 1), axis=0, return_index=True)
    passages, starts = outcomes["passage_vectors"][rows], np.unique(distinct[:, 0], return_index=True)[1]
    ranks, losses = np.empty(len(queries), np.int64), np.empty(len(queries))
    for start in range(0, len(queries), _QUERIES):
        run = slice(start, start + _QUERIES)
        cosines = np.maximum.reduceat(outcomes["query_vectors"][run] @ passages.T, starts, axis=1)
        right = cosines[np.arange(len(cosines)), documents[run]]
        asked, paired = np.nonzero(queries[run, None] == queries)
        cosines[asked, documents[paired]] = -np.inf
        ranks[run] = 1 + (cosines >= right[:, None] - 1e-6).sum(axis=1)
        losses[run] = logsumexp(scale * np.column_stack([right, cosines]).astype(np.float64), axis=1) - scale * right
    return ranks, losses
