"""Skip-Thought."""

from collections.abc import Sequence

from pydantic import Field

from semcomp.decoding.decoder import Decoder, DecoderConfig
from semcomp.models.backbone import Backbone
from semcomp.sentences import NEIGHBOURS
from semcomp.tasks.generation.generation_task import GenerationTask


class SkipThoughtConfig(DecoderConfig):
    itself: bool = Field(False, description="A third decoder writes the sentence itself (Hill et al. 2016).")


class SkipThought(GenerationTask):
    """Kiros et al. (2015). From a sentence's vector, one `Decoder` writes the sentence before and one the one after.

        loss = −log p(s_{i-1} | v_i) − log p(s_{i+1} | v_i)

    At a book's end one of the terms is absent.
    """

    Config = SkipThoughtConfig
    columns = ("tokens", *NEIGHBOURS)

    def attach(self, backbone: Backbone) -> None:
        super().attach(backbone)
        sides = [*NEIGHBOURS, "same"] if self.config.itself else NEIGHBOURS
        self.decoders.update({side: Decoder(self.config, backbone.words.size, self.code) for side in sides})

    def written(self, names: Sequence[str]) -> list[str]:
        return [*NEIGHBOURS, "tokens"] if self.config.itself else list(NEIGHBOURS)
