"""The part of a model that tasks share."""

from dataclasses import replace

from torch import Tensor, nn

from semcomp.models.encoder import Encoded, Encoder
from semcomp.sentences import Sentences
from semcomp.text.words import Words


class Backbone(nn.Module):
    """Words, and the encoder over them. A task calls it on whichever sentences it needs."""

    def __init__(self, words: Words, encoder: Encoder) -> None:
        super().__init__()
        self.words = words
        self.encoder = encoder
        encoder.attach(words)

    def forward(self, sentences: Sentences) -> Encoded:
        return self.over(self.words(sentences.words), sentences)

    def over(self, words: Tensor, sentences: Sentences) -> Encoded:
        """For a task that has the vectors of `sentences.words` already."""
        if self.encoder.needs_ranks:
            sentences = replace(sentences, ranks=self.words.ranks(sentences.words))
        return self.encoder(words, sentences)
