"""Options that would change an answer. A route either has one among its fields, or refuses it."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any, NamedTuple

from semcomp_serving.errors import ApiError


class _Option(NamedTuple):
    """`neutral` has the values, besides null, that ask for what the route does anyway."""

    remedy: str
    neutral: tuple[object, ...] = ()


_VECTORS = "leave it out, or ask /v1/embeddings for vectors"
_PREFIX = "put the prompt before each text, or serve the model as MODEL#prefix=TEXT"

_MOST_SPELT = 100
"""Among more fields than this, comparing their spellings would hold up other requests."""
_OPTIONS = {
    # Those of OpenAI and of text-embeddings-inference.
    "dimensions": _Option(_VECTORS),
    "normalize": _Option(_VECTORS, (True,)),
    "encoding_format": _Option(_VECTORS, ("float",)),
    "truncation_direction": _Option(
        "a long text keeps its start, so to keep its end, cut it first", ("right", "Right")
    ),
    "prompt_name": _Option(_PREFIX),
    "raw_scores": _Option("leave it out, for labels come with probabilities alone", (False,)),
    "add_special_tokens": _Option("leave it out, for a model reads a text as it did in training", (True,)),
    "parameters": _Option("put each option at the top of the body", ({},)),
    # What other servers and libraries call the same things.
    **dict.fromkeys(("normalise", "normalized", "normalize_embeddings"), _Option("use normalize")),
    **dict.fromkeys(("dimension", "output_dimension", "truncate_dim"), _Option("use dimensions")),
    **dict.fromkeys(("truncation", "truncate_prompt_tokens"), _Option("use truncate")),
    **dict.fromkeys(("prompt", "prefix", "instruction", "input_type", "task"), _Option(_PREFIX, ("",))),
    **dict.fromkeys(("precision", "output_dtype", "embed_dtype"), _Option("convert the answer", ("float", "float32"))),
    "pooling": _Option("leave it out, for each model has its own"),
    "top_k": _Option("for ranks use top_n, and otherwise leave it out"),
    "return_documents": _Option("for ranks use return_text", (False,)),
    "return_text": _Option("leave it out, for the answers are in the order of the texts", (False,)),
    "explain": _Option("leave it out, or ask /v1/predict", (False,)),
    "threshold": _Option("leave it out, or ask /v1/predict"),
    "top_n": _Option("leave it out, or ask /rerank"),
    "relevant_spans": _Option("leave it out, for a document is ranked whole"),
    "return_embeddings": _Option(_VECTORS, (False,)),
    **dict.fromkeys(("max_tokens_per_doc", "max_chunks_per_doc"), _Option("leave it out, or use truncate")),
    "rank_fields": _Option("send each document as one text"),
    "stream": _Option("leave it out, for an answer comes whole", (False,)),
}


def refuse_unsupported(unlisted: Mapping[str, Any], listed: Iterable[str]) -> None:
    """`unlisted` has the fields of a request that its route does not take. A misspelt option is refused too."""
    options = [name for name in listed if name not in ("input", "inputs", "texts", "documents")]
    for name, value in unlisted.items():
        if value is None:
            continue
        if (option := _OPTIONS.get(name)) and value not in option.neutral:
            raise ApiError(400, "invalid_input", f"This route cannot give the {name} asked for; {option.remedy}.", name)
        if not option and len(unlisted) <= _MOST_SPELT and (close := get_close_matches(name[:100], options, 1, 0.85)):
            raise ApiError(400, "invalid_input", f"This route has no field {name!r}; did you mean {close[0]}?", name)
