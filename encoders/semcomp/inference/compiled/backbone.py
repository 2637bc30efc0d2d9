"""A model's words and encoder, compiled."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from semcomp.inference.compiled.words import CompiledPieces, Words
from semcomp.native.rows import Floats, floats
from semcomp.sentences import Sentences, cut_by_tokens
from semcomp.structure.trees import Indices
from semcomp.text.scanner.splitting import scan
from semcomp.text.tokens import FIRST_WINDOW

_TOKENS, _CHARACTERS = 1024, 5000
"""The most in a batch: few enough for its states to stay in the cache."""
_BATCHES = 256
"""Threads join after this many batches, so that an interrupt can be handled."""


@dataclass(frozen=True)
class CompiledBackbone:
    """`encoder` is what `Encoder.compiled` gives. `in_parallel(work, count)` calls `work` on each index, in threads."""

    words: CompiledPieces
    encoder: Callable[[Words, Indices, Indices], Floats]
    size: int
    in_parallel: Callable[[Callable[[int], None], int], None]

    def encode_plain(self, texts: Sequence[object], max_tokens: int) -> tuple[Floats, Indices]:
        """A row for each text as the tokenizer `basic` would split it, and its count of tokens.

        The count is 0, and the row unfilled, for a text that `scan` leaves.
        """
        vectors, counts = floats(len(texts), self.size), np.zeros(len(texts), np.int64)
        short = [text if isinstance(text, str) and len(text) <= FIRST_WINDOW else "" for text in texts]
        lengths = list(map(len, short))

        def work(run: slice) -> None:
            found = scan(short[run], max_tokens, self.words.version)
            if len(found.read):
                vectors[run][found.read] = self.encoder(self.words(found), found.tokens, found.offsets)
                counts[run][found.read] = found.offsets[1:] - found.offsets[:-1]

        self._in_batches(work, lengths, _CHARACTERS)
        return vectors, counts

    def encode_tokens(self, texts: Sequence[Sequence[str]]) -> Floats:
        """No text may be empty."""
        vectors = floats(len(texts), self.size)

        def work(run: slice) -> None:
            sentences = Sentences.of(texts[run])
            vectors[run] = self.encoder(self.words.of_words(sentences.words), sentences.tokens, sentences.offsets)

        self._in_batches(work, list(map(len, texts)), _TOKENS)
        return vectors

    def _in_batches(self, work: Callable[[slice], None], lengths: Sequence[int], budget: int) -> None:
        if lengths and sum(lengths) <= budget:
            return work(slice(0, len(lengths)))
        runs = list(cut_by_tokens(lengths, budget))
        for first in range(0, len(runs), _BATCHES):
            some = runs[first : first + _BATCHES]
            self.in_parallel(lambda index, some=some: work(some[index]), len(some))  # type: ignore[misc]
