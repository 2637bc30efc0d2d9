"""Reranking in the form that Cohere's and Jina's clients speak."""

from typing import Any, ClassVar

import numpy as np
import orjson
from pydantic import BaseModel, Field
from pydantic_core import to_json

from semcomp_serving.batching.work import RERANK, Work
from semcomp_serving.errors import ApiError
from semcomp_serving.http.answers import Ask
from semcomp_serving.http.json_text import Chunks, array, dumps
from semcomp_serving.http.schemas import Asking, Usage

_MOST_FIELDS = 16


class DocumentsRequest(Asking):
    message_fields: ClassVar = ("message", "detail")

    query: str = Field(examples=["Is the film good?"])
    documents: list[Any] = Field(
        min_length=1,
        description="Strings, or objects with a `text`.",
        examples=[["The train is late.", "The film is not bad at all."]],
    )
    top_n: int | None = Field(None, ge=1, description="Give the most relevant so many alone.", examples=[None])
    return_documents: bool | None = Field(False, description="Give each document beside its index.")
    rank_fields: list[str] | None = Field(
        None, max_length=_MOST_FIELDS, description="Of objects: what is read, in place of `text`.", examples=[None]
    )
    max_tokens_per_doc: int | None = Field(None, ge=1, description="Read so many words of each.", examples=[None])

    def text(self, index: int) -> str:
        text, fields = self.documents[index], self.rank_fields or ["text"]
        if isinstance(text, dict) and any(field in text for field in fields):
            cells = [text[field] for field in fields if text.get(field) is not None]
            text = "\n".join(cell if isinstance(cell, str) else to_json(cell).decode() for cell in cells)
        if not isinstance(text, str):
            message = f"documents[{index}] must be a string, or an object with {' or '.join(fields)[:200]}."
            raise ApiError(400, "invalid_input", message, f"documents[{index}]")
        if (most := self.max_tokens_per_doc or len(text)) < len(text):
            return text.removesuffix("".join(text.split(maxsplit=most)[most:]))
        return text

    def document(self, index: int) -> object:
        given = self.documents[index]
        return {"text": given} if isinstance(given, str) else orjson.Fragment(to_json(given, inf_nan_mode="null"))


class Result(BaseModel):
    index: int
    relevance_score: float = Field(ge=0, le=1)
    document: dict[str, Any] | None = Field(None, description="If the request has return_documents.")


class Results(BaseModel):
    results: list[Result] = Field(description="The most relevant first.")
    model: str
    revision: str
    usage: Usage


async def rerank_documents(asked: DocumentsRequest, ask: Ask) -> Chunks:
    """The documents in order of their relevance to `query`, as Cohere and Jina give them. A blank one scores 0."""
    texts = [*map(asked.text, range(len(asked.documents)))]
    blank = np.array([not text.strip() for text in texts])
    # A blank one keeps its place, so that a refusal names the right document.
    read = ["blank" if is_blank else text for text, is_blank in zip(texts, blank, strict=True)]
    answer = await ask(Work(RERANK, [asked.query, *read], asked.truncate, "documents", "query", side="document"))
    scores, raw = np.where(blank, 0, answer.values.scaled), np.where(blank, -np.inf, answer.values.raw)
    results = (
        {"index": index, "relevance_score": scores[index]}
        | ({"document": asked.document(index)} if asked.return_documents else {})
        for index in np.argsort(-raw, kind="stable")[: asked.top_n].tolist()
    )
    usage = {"prompt_tokens": answer.tokens, "total_tokens": answer.tokens}
    rest = dumps({"model": asked.model, "revision": answer.revision, "usage": usage})
    return await array(results, b'{"results":', b"," + rest[1:])
