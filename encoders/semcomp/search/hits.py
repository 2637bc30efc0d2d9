"""What a search gives."""

from typing import Any, NotRequired, TypedDict


class Hit(TypedDict):
    """`row` is the input's, from 1, and `columns` are that row's.

    From an index a hit is a passage, with its `heading` and `page` or None. From a folder of embeddings it is a
    document, and `passage` is its nearest.
    """

    row: int
    score: float
    cosine: float
    bm25: NotRequired[float]
    relevance: NotRequired[float]
    rerank: NotRequired[float]
    corrected: NotRequired[dict[str, str]]
    passage: NotRequired[str]
    heading: NotRequired[str | None]
    page: NotRequired[int | None]
    columns: dict[str, Any]
