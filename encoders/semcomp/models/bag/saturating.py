"""A bag of words with saturating term frequency."""

from typing import Any

from pydantic import Field
from torch import Tensor
from torch.nn.functional import embedding_bag

from semcomp.config import Config
from semcomp.engine.transfer import to_device
from semcomp.inference.compiled.saturating import CompiledSaturatingBag, weighted_bags
from semcomp.models.encoder import Encoded, Encoder
from semcomp.sentences import Sentences


class SaturatingBagConfig(Config):
    k1: float = Field(1.2, ge=0, description="At 0 a word counts once however often it comes; a large one is the mean.")
    lead: float = Field(0.0, ge=0, description="How much more a word counts for coming at the start.")
    lead_tokens: float = Field(32.0, gt=0, description="Over so many tokens, that gain falls to 1/e of itself.")


class SaturatingBag(Encoder):
    """The mean of word vectors under BM25's saturation of term frequency. A word w comes n_w times, first at t_w:

        c_w = (1 + a exp(−t_w / τ)) n_w / (n_w + k1)        v = Σ_w c_w x_w / Σ_w c_w

    a is `lead`, for a title or an opening tends to name the subject; otherwise it is blind to order. It is as wide as
    the words. No vector is made for each token, so a long text costs little.
    """

    Config = SaturatingBagConfig

    def __init__(self, config: SaturatingBagConfig, width: int) -> None:
        super().__init__()
        self.size, self.config = width, config

    def compiled(self) -> Any:
        return CompiledSaturatingBag(self.config)

    def forward(self, words: Tensor, sentences: Sentences) -> Encoded:
        bags = weighted_bags(self.config, len(words), sentences.tokens, sentences.offsets)
        ids, offsets, shares = (to_device(array, words) for array in bags)
        return Encoded(embedding_bag(ids, words, offsets[:-1], mode="sum", per_sample_weights=shares.to(words.dtype)))
