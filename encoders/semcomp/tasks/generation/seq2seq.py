"""The encoder-decoder."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from semcomp.decoding.decoder import Attention, Decoder, DecoderConfig
from semcomp.errors import UserError
from semcomp.models.backbone import Backbone
from semcomp.sentences import SECOND
from semcomp.tasks.generation.generation_task import GenerationTask


class Seq2SeqConfig(DecoderConfig):
    attention: Literal["none", "early", "late"] = Field(
        "none", description="Whether the decoder attends before its recurrent step, or after."
    )
    score: Literal["dot", "mlp"] = Field("dot", description="The attention's scoring function.")


class Seq2Seq(GenerationTask):
    """Sutskever et al. (2014). One `Decoder` writes a pair's second text from its first, or a lone text again."""

    Config = Seq2SeqConfig

    def attach(self, backbone: Backbone) -> None:
        super().attach(backbone)
        config = self.config
        attention = None if config.attention == "none" else Attention(config.attention, config.score, self.code)
        if attention and not backbone.encoder.gives_states:
            raise UserError("Attention needs a state at each word; choose an encoder such as bigru, or set it to none.")
        self.decoders["target"] = Decoder(config, backbone.words.size, self.code, attention)

    def written(self, names: Sequence[str]) -> list[str]:
        return [f"{SECOND}tokens" if f"{SECOND}tokens" in names else "tokens"]
