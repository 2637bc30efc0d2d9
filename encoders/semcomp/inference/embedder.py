"""What a semcomp model shares with a baseline: all that work on vectors alone may ask of either."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, Protocol, cast

import numpy as np
from numpy.typing import NDArray

from semcomp.inference.abilities import Ability
from semcomp.text.passages import passages

Side = Literal["query", "document"]


def unit_length(vectors: NDArray[np.floating]) -> NDArray[np.float32]:
    """Along the last axis. A vector of zeros stays so."""
    lengths = np.linalg.norm(vectors.astype(np.float64), axis=-1, keepdims=True)
    return (vectors / np.where(lengths > 0, lengths, 1)).astype(np.float32)


class TextSplitter(Protocol):
    max_tokens: int

    def __call__(self, text: str) -> tuple[Any, bool]: ...


class Embedder(Protocol):
    @property
    def size(self) -> int: ...
    @property
    def labels(self) -> list[str]: ...
    @property
    def abilities(self) -> set[Ability]: ...
    @property
    def tokenizer(self) -> TextSplitter: ...
    def require(self, ability: Ability) -> None: ...
    def encode(self, texts: Iterable[str]) -> NDArray[np.float32]: ...
    def encode_tokens(self, texts: Sequence[Any]) -> NDArray[np.float32]: ...


class EmbedderSource(Protocol):
    """An embedder that any machine can open, as a component gets its teacher."""

    @property
    def lasting_name(self) -> str: ...
    def digest(self) -> str: ...
    def open(self, device: str = "cpu") -> Embedder: ...


def for_side(model: Embedder, side: Side | None) -> Embedder:
    """The model as it reads a search's queries or its documents. Only a transformer may tell them apart."""
    sides: dict[Side | None, Embedder] = getattr(model, "sides", {})
    return sides.get(side, model)


def normalizer_version(model: Embedder) -> int | None:
    """What stored vectors record of how their model read text. A transformer has none."""
    return getattr(model.tokenizer, "normalizer_version", None)


def as_recorded(model: Embedder, record: Mapping[str, Any]) -> Embedder:
    """The model as it read the texts of a stored part, for a shipped one reads by a later version than it once did.

    A part that records no version is from before version 2.
    """
    if (version := record.get("normalizer_version", 1)) is None or (normalizer_version(model) or 0) <= version:
        return model
    return cast(Embedder, cast(Any, model).with_normalizer(version))


def reads_alike(model: Embedder, side: Side | None, other: Side | None) -> bool:
    """Whether the two have the same prompt and route."""
    return getattr(for_side(model, side), "reading", None) == getattr(for_side(model, other), "reading", None)


def whole_vectors(model: Embedder, texts: Sequence[str]) -> NDArray[np.float32]:
    """A text over the model's limit has the mean of its passages' vectors, weighted by their tokens.

    A blank text gets zeros.
    """
    owners, parts = list[int](), list[Any]()
    for row, text in enumerate(texts):
        tokens, cut = model.tokenizer(text)
        found = filter(None, [one.tokens for one in passages(None, text, model.tokenizer)] if cut else [tokens])
        parts += found
        owners += [row] * (len(parts) - len(owners))
    vectors, lengths = np.zeros((len(texts), model.size), np.float32), np.array(list(map(len, parts)), np.float32)
    if parts:
        shares = lengths / np.bincount(owners, lengths)[owners]
        np.add.at(vectors, owners, model.encode_tokens(parts) * shares[:, None].astype(np.float32))
    return vectors


def vectors_or_zeros(model: Embedder, texts: Sequence[str]) -> NDArray[np.float32]:
    """`encode` for other libraries, which have no place for a missing vector.

    A blank text gets zeros, and a long one is cut without a warning.
    """
    tokens = [model.tokenizer(text)[0] for text in texts]
    rows = [row for row, words in enumerate(tokens) if words]
    vectors = np.zeros((len(texts), model.size), np.float32)
    vectors[rows] = model.encode_tokens([tokens[row] for row in rows])
    return vectors
