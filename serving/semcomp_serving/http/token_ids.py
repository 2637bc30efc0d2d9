"""Texts from OpenAI's token ids, which its API takes in their place and LangChain sends by default."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import tiktoken

from semcomp_serving.errors import ApiError

ENCODING = "cl100k_base"
"""Of all OpenAI's embedding models."""
_EDGE = 4
"""A client may cut a long text inside a word or a character, and so many tokens at each end may then differ."""
_REMEDY = "send text (in LangChain, set check_embedding_ctx_length=False)"
_THREAD = ThreadPoolExecutor(1)


async def decoded(inputs: list[list[Any]]) -> list[str]:
    return await asyncio.wrap_future(_THREAD.submit(_decoded, inputs))


def _decoded(inputs: list[list[Any]]) -> list[str]:
    try:
        encoding = tiktoken.get_encoding(ENCODING)
    except (OSError, ValueError) as error:
        cause = f"the server could not fetch their vocabulary, {ENCODING} ({type(error).__name__})"
        raise ApiError(400, "token_ids", f"input holds token ids, and {cause}; {_REMEDY}.", "input") from None
    return [_text(encoding, ids, f"input[{index}]") for index, ids in enumerate(inputs)]


def _text(encoding: tiktoken.Encoding, ids: list[Any], name: str) -> str:
    """Another tokenizer's ids decode to nonsense, which does not encode to them again."""
    with suppress(KeyError, OverflowError, TypeError):
        again = encoding.encode_ordinary(text := encoding.decode(ids))
        middle = ids[_EDGE:-_EDGE]
        if any(again[start : start + len(middle)] == middle for start in range(3 * _EDGE)):
            return text
    raise ApiError(400, "token_ids", f"{name} holds token ids that are not those of {ENCODING}; {_REMEDY}.", name)
