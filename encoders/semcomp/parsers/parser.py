"""What every parser offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from semcomp.config import Component
from semcomp.native.jit import jit
from semcomp.structure.trees import Forest, Indices

_ENDS = frozenset([".", "!", "?", "!!", "!!!", "??", "???", "?!", "!?"])
_TRAILERS = _ENDS | {"''", "'", ")", "]"}


def split_sentences(tokens: Sequence[str]) -> list[Sequence[str]]:
    """Cut after each full stop, `!` or `?`, and the closing quotes and brackets that follow it."""
    if _ENDS.isdisjoint(tokens[:-1]):
        return [tokens]
    sentences = []
    start, ended = 0, False
    for position, token in enumerate(tokens):
        if ended and token not in _TRAILERS:
            sentences.append(tokens[start:position])
            start, ended = position, False
        ended = ended or token in _ENDS
    return [*sentences, tokens[start:]]


def stop_role(token: str) -> int:
    """2 for a token that ends a sentence, 1 for another that may follow its end, and otherwise 0."""
    return (token in _ENDS) + (token in _TRAILERS)


@jit(nogil=True)
def sentence_offsets(roles: Indices, offsets: Indices) -> tuple[Indices, Indices]:
    """`split_sentences` for texts that lie back to back: the sentences' offsets, and how many each text has."""
    starts, groups, count = np.empty(len(roles) + 1, np.int64), np.zeros(len(offsets) - 1, np.int64), 0
    for text in range(len(groups)):
        ended = False
        for position in range(offsets[text], offsets[text + 1]):
            if position == offsets[text] or (ended and not roles[position]):
                starts[count], count, ended = position, count + 1, False
                groups[text] += 1
            ended = ended or roles[position] == 2
    starts[count] = len(roles)
    return starts[: count + 1], groups


class Parser(Component, ABC):
    """Gives binary trees over tokens. One that `learns` is fitted to the trees of the training corpus."""

    learns: ClassVar[bool] = False
    gives_tags: ClassVar[bool] = False

    def __init__(self, config: Any) -> None:
        self.config = config

    def fit(self, sentences: Sequence[Sequence[str]], forest: Forest) -> None:
        raise TypeError(f"{type(self).__name__} learns nothing from trees.")

    def save(self, folder: Path) -> None:
        """Write what `restore` needs beyond the settings."""

    def restore(self, folder: Path) -> None:
        """Read what `save` wrote."""

    def start(self) -> None:
        """Load now whatever the first parse would load."""

    def tag(self, texts: Sequence[Sequence[str]]) -> list[list[str]]:
        """From one that `gives_tags`: each token's part of speech."""
        raise TypeError(f"{type(self).__name__} gives no tags.")

    @abstractmethod
    def parse_sentences(self, sentences: Sequence[Sequence[str]]) -> Forest: ...

    def parse(self, texts: Sequence[Sequence[str]]) -> Forest:
        """One tree for each text: its sentences are parsed apart, then joined from left to right."""
        groups = [split_sentences(tokens) for tokens in texts]
        forest = self.parse_sentences([sentence for group in groups for sentence in group])
        return forest.joined([len(group) for group in groups])
