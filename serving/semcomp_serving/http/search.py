"""`/v1/search`: an index's best passages, which another served model may rerank."""

from dataclasses import replace
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from semcomp_serving.batching.work import RERANK, SEARCH, Search, Work
from semcomp_serving.errors import ApiError
from semcomp_serving.http.answers import Ask
from semcomp_serving.http.json_text import Chunks, array, dumps
from semcomp_serving.http.schemas import Asking, Characters

_OTHER_NAMES = {
    **dict.fromkeys(("k", "limit", "top_k", "top_n"), "top"),
    **dict.fromkeys(("filter", "filters"), "where"),
    **dict.fromkeys(("threshold", "score_threshold", "min_score"), "min_relevance"),
}


class SearchRequest(Asking):
    query: str = Field(examples=["How do I reset the router?"])
    top: int | None = Field(10, ge=1, description="The most hits to give.")
    where: dict[str, Any] | None = Field(
        None,
        description='Columns and their values, as {"path": "faq.md", "lang": ["de", "en"], "year": {"gte": 2020}}.',
        examples=[None],
    )
    min_relevance: float | None = Field(None, ge=0, le=1, description="Leave out hits below it.", examples=[None])
    rerank: str | None = Field(None, description="A served model of pairs, or cross-encoder.", examples=[None])
    bm25: bool | None = Field(True, description="False searches by vectors alone.")
    highlight: bool | None = Field(False, description="Give each hit its `highlights`.")
    index: str | None = Field(None, description="By default the first that is served.", examples=[None])
    model: str | None = Field(None, description="Another name for `index`.", examples=[None])
    truncate: bool | None = Field(None, description="True cuts a query that is over the limit.", examples=[None])

    @model_validator(mode="after")
    def _supported(self) -> Self:
        """No field is ignored, for a filter under another name would let every document through."""
        for name, value in (self.model_extra or {}).items():
            if value is not None and name != "user":
                remedy = _OTHER_NAMES.get(name) or f"one of {', '.join(type(self).model_fields)}"
                raise ApiError(
                    400, "invalid_input", f"This route has no field {name[:100]!r}; use {remedy}.", name[:100]
                )
        if not self.query.strip():
            raise ApiError(400, "blank_text", "query is blank; give some words to search for.", "query")
        return self


class Hit(BaseModel):
    row: int
    passage: str
    heading: str | None
    page: int | None
    columns: dict[str, Any] = Field(description="Dates are in ISO 8601, bytes in base64, and NaN is null.")
    relevance: float = Field(description="From 0 to 1. It means the same from query to query.")
    score: float
    cosine: float
    bm25: float | None = None
    rerank: float | None = Field(None, description="The reranker's own score, from 0 to 1.")
    corrected: dict[str, str] | None = Field(None, description="Each typo in the query, and the word it was read as.")
    highlights: list[Characters] | None = Field(None, description="The words of `passage` that match the query's.")


class Hits(BaseModel):
    object: Literal["list"]
    data: list[Hit] = Field(description="The best first.")
    index: str
    version: int = Field(description="Of the index. All the hits are from this one.")


async def search(asked: SearchRequest, ask: Ask) -> Chunks:
    """The passages of an index that best answer `query`."""
    from semcomp.search.ranking.reranking import RERANKED, reordered, rerank_text

    top = asked.top or SearchRequest.model_fields["top"].default
    count = max(top, RERANKED) if asked.rerank else top
    wanted = Search(count, asked.where, asked.bm25 is not False, bool(asked.highlight))
    answer = await ask(Work(SEARCH, [asked.query], asked.truncate, "top", "query", search=wanted))
    if (hits := answer.values) and asked.rerank:
        work = Work(RERANK, [asked.query, *map(rerank_text, hits)], True, "hits", "query", side="document")
        try:
            hits = reordered(hits, (await ask(work, asked.rerank)).values)
        except ApiError as error:
            raise replace(error, param="rerank") from None
    kept = [hit for hit in hits if hit["relevance"] >= (asked.min_relevance or 0)]
    rest = dumps({"index": asked.model, "version": int(answer.revision)})
    return await array(kept[:top], b'{"object":"list","data":', b"," + rest[1:])
