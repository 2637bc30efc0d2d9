"""The base model of a warm start, which `start_from` names, and which of a recipe's parts its weights fit."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, cast

import torch

from semcomp.config import ComponentSpec
from semcomp.embeddings.embedding import NoEmbedding
from semcomp.errors import UserError
from semcomp.io.prefixes import with_prefix
from semcomp.models.backbone import Backbone
from semcomp.models.encoder import Encoder
from semcomp.models.transformer.frozen import FrozenTransformer
from semcomp.registry import ENCODERS, NEWEST_NORMALIZER, NORMALIZER, TOKENIZERS, WORDS
from semcomp.serialization.config import is_shipped
from semcomp.serialization.loading import load_model
from semcomp.serialization.reference import ModelReference, find_model
from semcomp.tasks.task import Task
from semcomp.text.hashing.overlap import Hashes
from semcomp.text.tokens import MOST_IN_ONE_PASS


@dataclass(frozen=True)
class WarmStartBase:
    """Its weights are shared by all who ask for it, so they are only read.

    name:       what `start_from` should record: a transformer on the hub gains its commit
    pretrained: whether its word vectors started from a file
    """

    name: str
    tokenizer: ComponentSpec
    words: ComponentSpec
    encoder: ComponentSpec
    backbone: Backbone
    seen: Hashes | None = None
    pretrained: bool = False
    task: Task | None = None

    @property
    def is_bag(self) -> bool:
        """Whether its encoder has no weights or files, as a bag of words has none."""
        return not (self.backbone.encoder.state_dict() or self.backbone.encoder.parts_with_files())

    def gives_words_alone(self, encoder: ComponentSpec, words: ComponentSpec) -> bool:
        """Its encoder is left behind if its words are converted, or if it is a bag and the recipe has another."""
        if WORDS.find(words["name"]).converts(self.backbone.words):
            return True
        same_words = words["name"] == self.words["name"]
        same_words &= words.get("size") in (self.words.get("size"), self.backbone.words.size)
        return self.is_bag and same_words and self.encoder["name"] != encoder["name"]

    def is_part_of(self, encoder: ComponentSpec) -> bool:
        """Whether the recipe's encoder is of another kind, which has this one inside it."""
        return bool(ENCODERS.find(encoder["name"]).builds_on(self.backbone.encoder))

    def conflicts(self, encoder: ComponentSpec, words: ComponentSpec) -> dict[str, tuple[Any, Any]]:
        """By dotted key, its value and the recipe's, for each setting under which its weights would not fit."""
        found: dict[str, tuple[Any, Any]] = {}
        if words["name"] != self.words["name"]:
            found["words.name"] = self.words["name"], words["name"]
        elif words.get("size") not in (None, self.words.get("size"), self.backbone.words.size):
            found["words.size"] = self.backbone.words.size, words["size"]
        if encoder["name"] == self.encoder["name"]:
            for key, value in self.encoder.items():
                if encoder.get(key) != value and not self._fits(key, encoder.get(key)):
                    found[f"encoder.{key}"] = value, encoder.get(key)
        elif not (self.is_bag or self.is_part_of(encoder)):
            found["encoder.name"] = self.encoder["name"], encoder["name"]
        return found

    def _fits(self, key: str, value: Any) -> bool:
        """Whether the encoder's weights keep their names and shapes. A grammar's and a transformer's come later."""
        if self.backbone.encoder.parses or isinstance(self.backbone.encoder, FrozenTransformer):
            return key == "dropout"
        try:
            return self._shapes(self.encoder | {key: value}) == self._shapes(self.encoder)
        except UserError:
            return False

    def _shapes(self, encoder: ComponentSpec) -> dict[str, torch.Size]:
        with torch.random.fork_rng(devices=[]):
            weights = ENCODERS.build(encoder, self.backbone.words.size).state_dict()
        return {name: weight.shape for name, weight in weights.items()}

    def copy_encoder(self, encoder: Encoder) -> None:
        trained = self.backbone.encoder
        encoder.adopt(trained)
        if isinstance(trained, FrozenTransformer):
            cast(FrozenTransformer, encoder).take(trained.adapter, trained.source)


def find_base_model(name: str) -> WarmStartBase:
    reference = find_model(name)
    return _opened(name, reference, reference.revision())


@lru_cache(maxsize=1)
def _opened(name: str, reference: ModelReference, revision: str) -> WarmStartBase:
    if reference.is_baseline:
        return _of_transformer(name, reference)
    model = load_model(reference.where)
    config = model.config
    tokenizer = config.tokenizer | ({NORMALIZER: NEWEST_NORMALIZER} if is_shipped(reference.digest()) else {})
    parts = TOKENIZERS.complete(tokenizer), WORDS.complete(config.words), ENCODERS.complete(config.encoder)
    return WarmStartBase(name, *parts, model.backbone, model.seen, bool(model.about.get("vectors")), model.task)


def _of_transformer(name: str, reference: ModelReference) -> WarmStartBase:
    with torch.random.fork_rng(devices=[]):
        adapter: Any = reference.open()
    adapter.require("vectors")
    if isinstance(reference.where, str):
        name = source = reference.name
    else:
        source = with_prefix(Path(str(reference.where)).name, reference.prefix)
    part = ENCODERS.complete({"name": "transformer", "width": adapter.size})
    (encoder := ENCODERS.build(part, 0)).take(adapter, source)
    # A word is at least one piece, so this limit cuts nothing that the transformer would read.
    limit = min(adapter.tokenizer.max_tokens, MOST_IN_ONE_PASS)
    tokenizer = {"name": "whitespace", "max_tokens": limit, NORMALIZER: 0}
    return WarmStartBase(name, tokenizer, WORDS.complete("none"), part, Backbone(NoEmbedding(), encoder))
