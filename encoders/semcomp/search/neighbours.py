"""The texts of an embedded corpus that are nearest to some others."""

import math
from collections.abc import Sequence
from typing import Any

from semcomp.errors import UserError
from semcomp.io.paths import Location
from semcomp.search.index import Index


class _Unbounded(Index):
    """With no keywords to hold, memory grows by a cosine for each row."""

    max_vectors = math.inf


def neighbours(
    model: Location, embedded: Location, texts: Sequence[str], top: int = 10, column: str | None = None
) -> list[list[dict[str, Any]]]:
    """For each text the `top` rows by cosine, each with its `row` from 1."""
    index = _Unbounded(embedded, model, column)
    if index.store.passages or index.store.title:
        raise UserError(f"{embedded} was embedded in passages or with titles; use semcomp search.")
    return [
        [{"row": hit["row"], "text": str(hit["columns"][index.store.column]), "cosine": hit["cosine"]} for hit in hits]
        for hits in index.search(texts, top)
    ]
