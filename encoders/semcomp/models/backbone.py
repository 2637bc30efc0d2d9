"""The part of a model that tasks share."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from semcomp.embeddings.embedding import TokenEmbedding
from semcomp.models.documents import by_windows
from semcomp.models.encoder import Encoded, Encoder
from semcomp.parsers.parser import Parser
from semcomp.parsers.spans import SpanParser
from semcomp.sentences import Sentences
from semcomp.structure.trees import Indices
from semcomp.text.scanner.treebank import scanned, scans
from semcomp.text.tokens import ONE_PASS, Tokenizer

_TEXTS_AT_ONCE = 2048


class AuxiliaryLoss:
    """An `Encoded.loss` during one step. It counts as added once anyone has called it."""

    def __init__(self, loss: Callable[[Tensor], Tensor], sentences: int) -> None:
        self.loss, self.sentences, self.added = loss, sentences, False
        self.task_losses: Tensor | None = None

    def __call__(self, losses: Tensor) -> Tensor:
        self.added = True
        return self.loss(losses)


class Backbone(nn.Module):
    """Words, and the encoder over them. A task calls it on whichever sentences it needs.

    `parser` is the model's, if it has one.
    """

    def __init__(self, words: TokenEmbedding, encoder: Encoder, parser: Parser | None = None) -> None:
        super().__init__()
        self.words = words
        self.encoder = encoder
        self.parser = parser
        self._latest: AuxiliaryLoss | None = None
        encoder.attach(words)

    def forward(self, sentences: Sentences) -> Encoded:
        if len(sentences.tokens) > ONE_PASS and self.needs_windows(sentences.lengths):
            return by_windows(self._in_one_pass, sentences)
        return self._in_one_pass(sentences)

    def needs_windows(self, lengths: Iterable[int]) -> bool:
        """Whether any text of so many tokens is read in more than one pass."""
        return self.encoder.reads_documents and max(lengths, default=0) > ONE_PASS

    def _in_one_pass(self, sentences: Sentences) -> Encoded:
        return self.over(*self.embedded(sentences))

    def in_context(self, sentences: Sentences) -> Sentences:
        """With the `states` of contextual words, which any phrases that are taken from them then keep."""
        return replace(sentences, states=self.words.states(sentences)) if self.words.contextual else sentences

    def embedded(self, sentences: Sentences) -> tuple[Tensor, Sentences]:
        """A vector for each of the `words` of the sentences beside it. In context, each token is a word by itself."""
        if not self.words.contextual:
            return self.words(sentences.words), sentences
        words = [sentences.words[token] for token in sentences.tokens.tolist()]
        vectors = self.words.from_states(self.words.states(sentences))
        return vectors, replace(sentences, words=words, tokens=np.arange(len(words)))

    def over(self, words: Tensor, sentences: Sentences) -> Encoded:
        """For a task that has the vectors of `sentences.words` already."""
        if self.encoder.needs_ranks:
            sentences = replace(sentences, ranks=self.words.ranks(sentences.words))
        return self.encoder(words, sentences)

    def parsed(self, sentences: Sentences) -> Sentences:
        """Texts that a task has made itself, with trees if the encoder ever follows them."""
        if self.parser and (self.encoder.needs_trees or self.encoder.trains_on_trees):
            return replace(sentences, forest=self.parser.parse(list(sentences)))
        return sentences

    def reads_text(self, tokenizer: Tokenizer) -> bool:
        """Whether `encode_plain` serves: for a tree encoder with the Treebank tokenizer and the built-in parser."""
        encoder = self.encoder
        trees = encoder.needs_trees and encoder.gives_vectors and not encoder.reads_pairs
        return trees and type(self.parser) is SpanParser and scans(tokenizer)

    @torch.inference_mode()
    def encode_plain(self, texts: Sequence[object], tokenizer: Tokenizer) -> tuple[NDArray[np.float32], Indices]:
        """A row for each text, and its count of tokens. That is 0, and the row unfilled, for one to refuse or cut."""
        vectors, counts = np.empty((len(texts), self.encoder.size), np.float32), np.zeros(len(texts), np.int64)
        for first in range(0, len(texts), _TEXTS_AT_ONCE):
            for places, batch in scanned(tokenizer, texts[first : first + _TEXTS_AT_ONCE]):
                encoded = self(replace(batch, forest=cast(SpanParser, self.parser).parse_batch(batch)))
                vectors[first + places], counts[first + places] = encoded.vectors.float().cpu().numpy(), batch.lengths
        return vectors, counts

    @contextmanager
    def auxiliary_losses(self) -> Iterator[list[AuxiliaryLoss]]:
        """Collects the auxiliary loss of each call of the encoder inside the block that has gradients enabled."""
        found: list[AuxiliaryLoss] = []

        def track(_encoder: nn.Module, _inputs: object, encoded: Encoded) -> Encoded:
            self._latest = None
            if encoded.loss is None or not torch.is_grad_enabled():
                return encoded
            self._latest = AuxiliaryLoss(encoded.loss, len(encoded.vectors))
            found.append(self._latest)
            return replace(encoded, loss=self._latest)

        try:
            with self.encoder.register_forward_hook(track):
                yield found
        finally:
            self._latest = None

    def attribute(self, losses: Tensor) -> None:
        """Give the task's loss for each sentence of the encoder's latest run, which REINFORCE takes as its cost."""
        if self._latest and len(losses) == self._latest.sentences:
            self._latest.task_losses = losses
