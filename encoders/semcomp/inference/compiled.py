"""A model's words and encoder, compiled."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, cast

import numpy as np
from torch import Tensor

from semcomp.embeddings.wordpiece import WordPieces
from semcomp.engine.cpu.threads import in_parallel
from semcomp.inference.gated import CompiledGatedConv
from semcomp.inference.role_binding import CompiledRoleBinding
from semcomp.inference.rows import Floats, floats
from semcomp.inference.scanner import Cut, Scanner
from semcomp.inference.words import word_vectors
from semcomp.models.backbone import Backbone
from semcomp.models.convolutional.gated import GatedConv
from semcomp.models.recurrent.role_binding import RoleBinding
from semcomp.sentences import Sentences, cut_by_tokens
from semcomp.text.basic import BasicTokenizer
from semcomp.text.tokens import FIRST_WINDOW, Tokenizer

_ENCODERS: dict[type, Any] = {GatedConv: CompiledGatedConv, RoleBinding: CompiledRoleBinding}
_TOKENS, _CHARACTERS = 1024, 5000
"""In a batch: few enough for its states to stay in the cache."""
_BATCHES = 256
"""Threads meet after so many, and an interrupt is heard."""


def _in_batches(work: Callable[[slice], None], lengths: Sequence[int], budget: int) -> None:
    if lengths and sum(lengths) <= budget:
        return work(slice(0, len(lengths)))
    runs = list(cut_by_tokens(lengths, budget))
    for first in range(0, len(runs), _BATCHES):
        some = runs[first : first + _BATCHES]
        in_parallel(lambda index, some=some: work(some[index]), len(some))  # type: ignore[misc]


def _versions(weights: Iterable[Tensor]) -> list[tuple[int, int]]:
    return [(weight.data_ptr(), 0 if weight.is_inference() else weight._version) for weight in weights]


class CompiledBackbone:
    """It shares the table of pieces with the backbone, and has its own copy of the other weights."""

    def __init__(self, backbone: Backbone) -> None:
        self.words, self.size = cast(WordPieces, backbone.words), backbone.encoder.size
        self.encoder, self.scanner = _ENCODERS[type(backbone.encoder)](backbone.encoder), Scanner(self.words.rows)
        self.table, self.rows = self.words.table.weight.detach().contiguous().numpy(), self.words.rows
        self.weights = list(backbone.parameters())
        self.versions = _versions(self.weights)

    @property
    def outdated(self) -> bool:
        return self.rows is not self.words.rows or self.versions != _versions(self.weights)

    def encode_plain(self, texts: Sequence[object], tokenizer: Tokenizer) -> tuple[Floats, list[int]]:
        """A row for each text, and the indices of those that are not plain, whose rows are still to be filled."""
        vectors, left = floats(len(texts), self.size), np.ones(len(texts), bool)
        if type(tokenizer) is BasicTokenizer:
            short = [text if isinstance(text, str) and len(text) <= FIRST_WINDOW else "" for text in texts]
            lengths = list(map(len, short))

            def work(run: slice) -> None:
                plain, cut = self.scanner(short[run], np.array(lengths[run], np.int64), tokenizer.max_tokens)
                if len(plain):
                    vectors[run][plain], left[run][plain] = self.encode_cut(cut), False

            _in_batches(work, lengths, _CHARACTERS)
        return vectors, left.nonzero()[0].tolist()

    def encode_tokens(self, texts: Sequence[Sequence[str]]) -> Floats:
        """No text may be empty."""
        vectors = floats(len(texts), self.size)

        def work(run: slice) -> None:
            sentences = Sentences.of(texts[run])
            vectors[run] = self.encode_cut(Cut(*self.words.cut(sentences.words), sentences.tokens, sentences.offsets))

        _in_batches(work, list(map(len, texts)), _TOKENS)
        return vectors

    def encode_cut(self, cut: Cut) -> Floats:
        return self.encoder(word_vectors(self.table, cut), cut.tokens, cut.offsets)
