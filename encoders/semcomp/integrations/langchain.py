"""An index, in a folder or behind `semcomp serve`, as a LangChain retriever."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, Field, PrivateAttr, SecretStr
from pydantic_core import to_json

from semcomp.errors import Unavailable, UserError, require_extra

require_extra("langchain", "langchain_core", "httpx")

import httpx
from langchain_core.callbacks import AsyncCallbackManagerForRetrieverRun, CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables.config import run_in_executor

_OPTIONS = ("k", "where", "min_relevance", "rerank")


class SemcompRetriever(BaseRetriever):
    """`SemcompRetriever(index="docs")` or `SemcompRetriever(url="http://127.0.0.1:8000")`.

    A document is a passage. Its metadata has the row's columns, and the hit's other fields where no column has the
    name. A call may give its own `k`, `where`, `min_relevance` or `rerank`, as in `invoke(query, k=8)`.
    """

    model_config = ConfigDict(extra="forbid")

    index: str | Path | None = None
    """A folder or a URI. With `url`, the name of one of the server's indexes; by default its first."""
    url: str | None = None
    api_key: SecretStr = Field(default_factory=lambda: SecretStr(os.environ.get("SEMCOMP_API_KEY", "")))
    timeout: float = 60
    k: int = 4
    where: dict[str, Any] | None = None
    min_relevance: float | None = None
    rerank: str | None = None
    """A model of pairs or a cross-encoder. With `url`, one that is served."""

    _opened: Any = PrivateAttr()

    def model_post_init(self, context: Any, /) -> None:
        super().model_post_init(context)
        if self.url:
            key = self.api_key.get_secret_value().strip()
            headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {key}"} if key else {})
            self._opened = httpx.Client(base_url=self.url.rstrip("/").removesuffix("/v1"), headers=headers)
        elif self.index is None or str(self.index).startswith(("http://", "https://")):
            raise UserError("A retriever needs an index's folder as index=, or a server's address as url=.")
        else:
            from semcomp.search import Index

            self._opened = Index(self.index)

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, **given: Any
    ) -> list[Document]:
        if unknown := sorted(given.keys() - {*_OPTIONS, "verbose"}):
            raise UserError(f"A retriever has no option {unknown[0]!r}; use one of {', '.join(_OPTIONS)}.")
        options = {name: given.get(name, getattr(self, name)) for name in _OPTIONS}
        hits = (self._served if self.url else self._local)(query, options.pop("k"), **options)
        return [_document(hit) for hit in hits]

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun, **given: Any
    ) -> list[Document]:
        """LangChain's own passes on no options."""
        search = self._get_relevant_documents
        return await run_in_executor(None, search, query, run_manager=run_manager.get_sync(), **given)

    def _local(self, query: str, top: int, min_relevance: float | None, **options: Any) -> list[Any]:
        hits = self._opened.search(query, top, **options)
        return [hit for hit in hits if not min_relevance or hit["relevance"] >= min_relevance]

    def _served(self, query: str, top: int, **options: Any) -> list[Any]:
        body = to_json({"query": query, "top": top, "index": self.index, **options}, fallback=lambda one: one.tolist())
        try:
            response = self._opened.post("/v1/search", content=body, timeout=self.timeout)
        except httpx.TransportError as error:
            raise Unavailable(f"{self.url} did not answer ({error}); check that semcomp serve runs there.") from None
        if response.is_success:
            return response.json()["data"]
        try:
            cause = response.json()["error"]["message"]
        except (ValueError, KeyError, TypeError):
            cause = "check that it is the address of semcomp serve."
        kind = Unavailable if response.status_code == 429 or response.is_server_error else UserError
        raise kind(f"{self.url} answered {response.status_code}: {cause}")


def _document(hit: Mapping[str, Any]) -> Document:
    fields = {name: value for name, value in hit.items() if name not in ("passage", "columns") and value is not None}
    return Document(hit["passage"], metadata=fields | hit["columns"])
