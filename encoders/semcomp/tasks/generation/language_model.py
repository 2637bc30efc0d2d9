"""The recurrent language model."""

from collections.abc import Iterator, Sequence

import torch

from semcomp.decoding.decoder import Decoder, EncoderOutput
from semcomp.decoding.search import Decoding
from semcomp.errors import UserError
from semcomp.models.backbone import Backbone
from semcomp.sentences import Sentences
from semcomp.tasks.generation.generation_task import GenerationTask
from semcomp.tasks.task import Prediction
from semcomp.text.tokens import detokenize


class LanguageModel(GenerationTask):
    """Mikolov et al. (2010), a sentence at a time: p(s) = Π_t p(s_t | s_1 … s_{t-1}, v), by one `Decoder`.

    With the encoder `none` there is no v, and a text to write from is continued. With any other, v is its vector of
    the sentence before.
    """

    def attach(self, backbone: Backbone) -> None:
        self.decoders["next"] = Decoder(self.config, backbone.words.size, self.code)

    def written(self, names: Sequence[str]) -> list[str]:
        if self.code and "after" not in names:
            raise UserError("A conditional language model needs sentences in their order; use the corpus books.")
        return ["after" if self.code else "tokens"]

    def _nothing(self) -> EncoderOutput:
        return EncoderOutput(next(self.parameters()).new_zeros(1, 0))

    def unprompted(self, backbone: Backbone, search: Decoding, random: torch.Generator) -> Iterator[Prediction]:
        if self.code:
            return super().unprompted(backbone, search, random)
        return self.decoded(backbone, self._nothing(), search, random)

    def prompted(
        self, backbone: Backbone, text: Sentences, search: Decoding, random: torch.Generator
    ) -> Iterator[Prediction]:
        if self.code:
            yield from super().prompted(backbone, text, search, random)
            return
        for result in self.decoded(backbone, self._nothing(), search, random, self.vocabulary.ids(text).tolist()):
            tokens = text[0] + result["tokens"][len(text.tokens) :]
            yield result | {"text": detokenize(tokens), "tokens": tokens}
