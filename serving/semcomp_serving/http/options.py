"""Options that would change an answer. A route either has one among its fields, or refuses it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from semcomp_serving.errors import ApiError


class _Option(NamedTuple):
    """`neutral` has the values, besides null, that ask for what the route does anyway."""

    remedy: str
    neutral: tuple[object, ...] = ()


_VECTORS = "leave it out, or ask /v1/embeddings for vectors"
_PREFIX = "put the prompt before each text, or serve the model as MODEL#prefix=TEXT"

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
}


def refuse_unsupported(unlisted: Mapping[str, Any]) -> None:
    """`unlisted` has the fields of a request that its route does not take."""
    if not unlisted:
        return
    for name, (remedy, neutral) in _OPTIONS.items():
        if unlisted.get(name) not in (None, *neutral):
            raise ApiError(400, "invalid_input", f"This route cannot give the {name} asked for; {remedy}.", name)
