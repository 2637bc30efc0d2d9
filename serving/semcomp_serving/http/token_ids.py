"""Texts from OpenAI's token ids, which its API takes in their place and LangChain sends by default."""

import asyncio
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from semcomp.io.hashes import sha256
from semcomp_serving.errors import ApiError

if TYPE_CHECKING:
    import tiktoken

ENCODING = "cl100k_base"
"""Of all OpenAI's embedding models."""
_CACHED_AS = "9b5ad71b2ce5302211f9c61530b329a4922fc6a4"
_SHA256 = "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7"
"""tiktoken downloads the file if it is absent or has another hash, and has no setting against that."""
_EDGE = 4
"""A client may cut a long text inside a word or a character, and so many tokens at each end may then differ."""
_REMEDY = "send text (in LangChain, set check_embedding_ctx_length=False)"
_THREAD = ThreadPoolExecutor(1)


async def decoded(inputs: list[list[Any]]) -> list[str]:
    return await asyncio.wrap_future(_THREAD.submit(_decoded, inputs))


def _decoded(inputs: list[list[Any]]) -> list[str]:
    return [_text(_encoding(), ids, f"input[{index}]") for index, ids in enumerate(inputs)]


@cache
def _encoding() -> "tiktoken.Encoding":
    """From tiktoken's cache, where a client on this machine has put it. A server downloads nothing for a request."""
    if not find_spec("tiktoken"):
        raise ApiError(400, "token_ids", f"input holds token ids, and the server lacks tiktoken; {_REMEDY}.", "input")
    import tiktoken

    usual = os.environ.get("DATA_GYM_CACHE_DIR", os.path.join(tempfile.gettempdir(), "data-gym-cache"))
    if folder := os.environ.get("TIKTOKEN_CACHE_DIR", usual):
        with suppress(OSError):
            if sha256(Path(folder, _CACHED_AS)) == _SHA256:
                return tiktoken.get_encoding(ENCODING)
    cause = f"input holds token ids, and tiktoken's cache on the server lacks their vocabulary, {ENCODING}"
    raise ApiError(400, "token_ids", f"{cause}; {_REMEDY}, or name a cache that has it as TIKTOKEN_CACHE_DIR.", "input")


def _text(encoding: "tiktoken.Encoding", ids: list[Any], name: str) -> str:
    """Another tokenizer's ids decode to nonsense, which does not encode to them again."""
    with suppress(KeyError, OverflowError, TypeError):
        again = encoding.encode_ordinary(text := encoding.decode(ids))
        middle = ids[_EDGE:-_EDGE]
        if any(again[start : start + len(middle)] == middle for start in range(3 * _EDGE)):
            return text
    raise ApiError(400, "token_ids", f"{name} holds token ids that are not those of {ENCODING}; {_REMEDY}.", name)
