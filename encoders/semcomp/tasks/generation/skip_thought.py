"""Skip-Thought."""

from collections.abc import Sequence

from semcomp.decoding.decoder import Decoder
from semcomp.models.backbone import Backbone
from semcomp.sentences import NEIGHBOURS
from semcomp.tasks.generation.generation_task import GenerationTask


class SkipThought(GenerationTask):
    """Kiros et al. (2015). From a sentence's vector, one `Decoder` writes the sentence before and one the one after.

        loss = −log p(s_{i-1} | v_i) − log p(s_{i+1} | v_i)

    At a book's end one of the terms is absent.
    """

    columns = ("tokens", *NEIGHBOURS)

    def attach(self, backbone: Backbone) -> None:
        super().attach(backbone)
        self.decoders.update({side: Decoder(self.config, backbone.words.size, self.code) for side in NEIGHBOURS})

    def written(self, names: Sequence[str]) -> list[str]:
        return list(NEIGHBOURS)
