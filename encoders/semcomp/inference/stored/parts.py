"""The built-in components that run without PyTorch, by their names in the registry.

Each is built from its weights, named as in its own `state_dict`, and its settings. A model needs all three of its own.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from semcomp.inference.abilities import Ability
from semcomp.inference.stored.files import read_arrays
from semcomp.inference.stored.words import StoredIdfPieces, StoredPieces
from semcomp.serialization.config import ModelConfig

Arrays = Mapping[str, Any]


class StoredEncoder(NamedTuple):
    """`compiled` is what `Encoder.compiled` gives. It is `exact` if it quantizes nothing."""

    compiled: Any
    size: int
    abilities: frozenset[Ability] = frozenset(["vectors"])
    exact: bool = False


class StoredTask(NamedTuple):
    """Either of `head` and `match_heads` is what the task's `compiled` gives."""

    abilities: frozenset[Ability]
    head: Any = None
    match_heads: Any = None


def _average(arrays: Arrays, settings: Any, width: int) -> StoredEncoder:
    from semcomp.inference.compiled.average import compiled_average

    return StoredEncoder(compiled_average, width, frozenset(["vectors", "states"]), exact=True)


def _gated_conv(arrays: Arrays, settings: Any, width: int) -> StoredEncoder:
    from semcomp.inference.compiled.gated import CompiledGatedConv

    return StoredEncoder(CompiledGatedConv(arrays, settings.dilations), width)


def _role_binding(arrays: Arrays, settings: Any, width: int) -> StoredEncoder:
    from semcomp.inference.compiled.role_binding import CompiledRoleBinding

    size = width + settings.bound
    return StoredEncoder(CompiledRoleBinding(arrays, settings, size, min(settings.scaled, width)), size)


def _saturating_bag(arrays: Arrays, settings: Any, width: int) -> StoredEncoder:
    from semcomp.inference.compiled.saturating import CompiledSaturatingBag

    return StoredEncoder(CompiledSaturatingBag(settings), width, exact=True)


def _word_match(arrays: Arrays, settings: Any, width: int) -> StoredEncoder:
    from semcomp.inference.matching.judge import CUES
    from semcomp.inference.matching.word_match import CompiledWordMatch

    return StoredEncoder(CompiledWordMatch(arrays, settings, width), CUES + 3 * settings.compared + 2, frozenset())


def _embedding(folder: Path, config: ModelConfig) -> StoredTask:
    """A task that only trains the encoder."""
    return StoredTask(frozenset(["gradient"]))


def _linear_head(folder: Path, config: ModelConfig) -> StoredTask:
    from semcomp.inference.classifier.head import CompiledHead

    head = CompiledHead.load(folder, config.labels, config.task.get("threshold"))
    return StoredTask(frozenset(["labels", "fitting"]), head=head)


def _match(folder: Path, config: ModelConfig) -> StoredTask:
    from semcomp.inference.matching.head import CompiledMatchHead

    modules = {"same": "same", "relevance": "answers"}
    heads = {head: CompiledMatchHead(read_arrays(folder, f"task.{name}.")) for head, name in modules.items()}
    return StoredTask(frozenset(["pairs", "matching", "gradient"]), match_heads=heads)


WORDS: dict[str, Callable[[Path, Arrays], StoredPieces]] = {"wordpiece": StoredPieces, "idf-wordpiece": StoredIdfPieces}
ENCODERS: dict[str, Callable[[Arrays, Any, int], StoredEncoder]] = {
    "average": _average,
    "gated-conv": _gated_conv,
    "role-binding": _role_binding,
    "saturating-bag": _saturating_bag,
    "word-match": _word_match,
}
TASKS: dict[str, Callable[[Path, ModelConfig], StoredTask]] = {
    "contrastive": _embedding,
    "distill": _embedding,
    "distill-syntax": _embedding,
    "linear-head": _linear_head,
    "match": _match,
}
