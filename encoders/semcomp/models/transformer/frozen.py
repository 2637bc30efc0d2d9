"""A sentence-transformers model as an encoder that does not learn."""

import warnings
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field
from torch import Tensor

from semcomp.config import Config
from semcomp.errors import UserError
from semcomp.inference.embedder import whole_vectors
from semcomp.io.files import read_json, write_json
from semcomp.models.encoder import Encoded, Encoder, HasFiles
from semcomp.models.transformer.adapter import SentenceTransformerAdapter
from semcomp.models.transformer.pretrained import make_readable
from semcomp.sentences import Sentences
from semcomp.serialization.card import SUMMARY, Description, literal

FOLDER, FILE = "transformer", "transformer.json"
REMEMBERED = 1 << 26
"""The most floats in its cache of training texts' vectors, so that later epochs need not compute them."""

_ASCII_SHARE = 0.9
"""An English vocabulary has more of its pieces in ASCII, and a multilingual one about half."""

_NO_SOURCE = (
    "The encoder transformer comes from the model that start_from names; in place of naming it, write "
    "--set start_from=sentence-transformers/all-MiniLM-L6-v2, or give such a model's folder."
)


def _require_no_code(folder: Path) -> None:
    """That library runs the code that a local folder names, and opening a model folder must run none."""
    for module in read_json(folder / "modules.json"):
        if not module["type"].startswith("sentence_transformers."):
            raise UserError(f"The transformer has code of its own, {module['type']}; start from one that has none.")


class FrozenTransformerConfig(Config):
    width: int | None = Field(None, ge=1, description="Of the transformer's vectors; start_from fills it in.")


class FrozenTransformer(Encoder):
    """The vector that a sentence-transformers model gives to the tokens, joined by spaces.

    The transformer is no submodule: it stays in eval mode, and its weights lie in a subfolder in their own format.
    """

    Config = FrozenTransformerConfig
    reads_spelling = True
    placed: Tensor
    adapter: SentenceTransformerAdapter
    source: str

    def __init__(self, config: FrozenTransformerConfig, width: int) -> None:
        super().__init__()
        if config.width is None:
            raise UserError(_NO_SOURCE)
        self.size = config.width
        self.register_buffer("placed", torch.empty(0), persistent=False)
        self._remembered: dict[str, NDArray[np.float32]] = {}

    @classmethod
    def check(cls, config: Any, recipe: Mapping[str, Any]) -> None:
        if not recipe.get("start_from"):
            raise UserError(_NO_SOURCE)

    def take(self, adapter: SentenceTransformerAdapter, source: str) -> None:
        """`source` is what the card calls it."""
        self.adapter, self.source = adapter, source
        self._remembered.clear()
        vars(self).pop("_words", None)

    @cached_property
    def _words(self) -> dict[str, None]:
        """The pieces that start a word, in their order."""
        return dict.fromkeys(text.lower() for text, starts in self.adapter.vocabulary() if starts and text.isalpha())

    @property
    def multilingual(self) -> bool:
        return sum(map(str.isascii, self._words)) <= _ASCII_SHARE * len(self._words)

    def knows(self, words: Sequence[str]) -> list[bool]:
        return [word.lower() in self._words for word in words]

    def pretrained_words(self, about: Mapping[str, Any]) -> list[str]:
        return list(self._words)

    def parts_with_files(self) -> Sequence[HasFiles]:
        return [self]

    def save(self, folder: Path) -> None:
        write_json(folder / FILE, {"source": self.source, "prefix": self.adapter.prefix})
        self.adapter.model.save(str(folder / FOLDER), create_model_card=False, safe_serialization=True)
        make_readable(folder / FOLDER)

    def restore(self, folder: Path) -> None:
        _require_no_code(folder / FOLDER)
        stored = read_json(folder / FILE)
        self.take(SentenceTransformerAdapter(str(folder / FOLDER), "cpu", stored["prefix"]), stored["source"])

    def describe(self, about: Mapping[str, Any]) -> Description:
        weights = sum(weight.numel() for weight in self.adapter.model.parameters())
        reads = "a long text in passages of up to" if self.reads_documents else "a text's first"
        return {
            SUMMARY: f"Its encoder is a frozen copy of the transformer {literal(self.source)}, which has {weights:,} "
            f"weights more and whose licence binds this model too. It reads {reads} "
            f"{self.adapter.tokenizer.max_tokens} word pieces, and needs semcomp's extra `[transformers]`."
        }

    def forward(self, words: Tensor, sentences: Sentences) -> Encoded:
        texts = [" ".join(tokens) for tokens in sentences]
        known = self._remembered if self.training else {}
        new = self._encode([text for text in dict.fromkeys(texts) if text not in known])
        vectors = np.array([new[text] if text in new else known[text] for text in texts], np.float32)
        if len(known) * self.size < REMEMBERED:
            known.update(new)
        return Encoded(torch.from_numpy(vectors.reshape(len(texts), self.size)).to(self.placed))

    def _encode(self, texts: list[str]) -> dict[str, NDArray[np.float32]]:
        if not texts:
            return {}
        adapter, device = self.adapter, self.placed.device
        if adapter.model.device != device:
            adapter.model.to(device)
        limit = adapter.tokenizer.max_tokens
        over = any(len(text.encode()) >= limit and adapter.tokenizer(text)[1] for text in texts)
        if over and not self.reads_documents:
            warnings.warn(
                f"Some texts ran over the transformer's {limit} word pieces and were cut there.", stacklevel=1
            )
        with torch.autocast(device.type, enabled=False):
            vectors = whole_vectors(adapter, texts) if over and self.reads_documents else adapter.vectors(texts)
        return dict(zip(texts, vectors, strict=True))
