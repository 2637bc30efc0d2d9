"""A text's vector from its characters alone."""

from typing import Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import max_pool1d

from semcomp.config import Config
from semcomp.engine.transfer import to_device
from semcomp.models.cudnn import follow_precision
from semcomp.models.dropout import Dropout
from semcomp.models.encoder import Encoded, Encoder
from semcomp.sentences import Sentences

ALPHABET = "".join(letter for letter in map(chr, range(33, 127)) if not letter.isupper())
LAYERS = ((7, True), (7, True), (3, False), (3, False), (3, False), (3, True))
"""Each convolution's width, and whether pooling follows it."""
AT_ONCE = 256

_COLUMNS = np.array([ALPHABET.find(chr(point)) for point in range(256)])


class CharacterNetworkConfig(Config):
    length: int = Field(258, ge=123, le=8192, description="Only so many characters of a text are read.")
    features: int = Field(96, ge=1, description="Of each convolution.")
    size: int = Field(256, ge=1, description="The width of the full layers.")
    pooling: Literal["flat", "max", "layers"] = Field(
        "flat", description="The last frames side by side; their maximum; or that of each convolution's frames."
    )
    dropout: float = Field(0.0, ge=0, lt=1, description="Between the two full layers.")


class CharacterNetwork(Encoder):
    """Zhang, Zhao and LeCun (2015): six convolutions and two full layers, each under ReLU. The task's is the ninth.

    The input is [68, length], one-hot over ASCII's lower-case letters, digits and marks, with the last character first.
    Spaces, other characters and the rest of the frame are zeros. The first, second and sixth convolutions are followed
    by the maximum of each three frames, which leaves (length − 96) // 27. The pooling `layers` gives every convolution
    a short way to the loss, without which a small corpus leaves the network at chance for some epochs.
    """

    Config = CharacterNetworkConfig
    reads_spelling = True

    def __init__(self, config: CharacterNetworkConfig, width: int) -> None:
        super().__init__()
        self.config, self.size, features = config, config.size, config.features
        inputs = [len(ALPHABET), *[features] * 5]
        convolutions = [nn.Conv1d(channels, features, m) for channels, (m, _) in zip(inputs, LAYERS, strict=True)]
        self.convolutions = nn.ModuleList(convolutions)
        frames = {"flat": (config.length - 96) // 27, "max": 1, "layers": len(LAYERS)}[config.pooling]
        self.first, self.second = nn.Linear(frames * features, self.size), nn.Linear(self.size, self.size)
        self.dropout = Dropout(config.dropout)
        # PyTorch's default shrinks the signal at each of eight layers, until the texts all look alike.
        for weight in [*(one.weight for one in convolutions[1:]), self.first.weight, self.second.weight]:
            nn.init.kaiming_normal_(weight)
        nn.init.normal_(convolutions[0].weight, std=0.2)

    def _frames(self, sentences: Sentences) -> Tensor:
        """[sentences, length] each character's place in the alphabet, or -1"""
        length = self.config.length
        texts = (" ".join(tokens).lower()[:length][::-1].ljust(length) for tokens in sentences)
        points = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), "<u4").clip(max=255)
        return to_device(_COLUMNS[points].reshape(-1, length), self.first.weight)

    def _features(self, frames: Tensor) -> Tensor:
        x = (frames[:, None] == torch.arange(len(ALPHABET), device=frames.device)[:, None]).to(self.first.weight.dtype)
        follow_precision(x)
        maxima = []
        for convolution, (_, pooled) in zip(self.convolutions, LAYERS, strict=True):
            x = (max_pool1d(convolution(x), 3) if pooled else convolution(x)).relu()
            if self.config.pooling == "layers":
                maxima.append(x.amax(dim=2))
        if maxima:
            return torch.cat(maxima, dim=1)
        return x.flatten(1) if self.config.pooling == "flat" else x.amax(dim=2)

    def forward(self, words: Tensor, sentences: Sentences) -> Encoded:
        features = torch.cat([self._features(frames) for frames in self._frames(sentences).split(AT_ONCE)])
        return Encoded(self.second(self.dropout(self.first(features).relu())).relu())
