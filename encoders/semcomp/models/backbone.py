"""The part of a model that tasks share."""

from dataclasses import replace

from torch import nn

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
        if self.encoder.needs_ranks:
            sentences = replace(sentences, ranks=self.words.ranks(sentences.words))
        return self.encoder(self.words(sentences.words), sentences)
