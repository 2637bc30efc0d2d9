"""A warm start's recipe inherits the base model's tokenizer, token embedding and encoder, where the user chose none."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Set
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from semcomp.config import ComponentSpec
from semcomp.errors import UserError
from semcomp.io.paths import as_path
from semcomp.io.shards import MANIFEST, Shards
from semcomp.registry import ENCODERS, WORDS

if TYPE_CHECKING:
    from semcomp_platform.recipes.base_model import WarmStartBase

FINE_TUNING = {
    "optimizer": "adam",
    "learning_rate": 0.06,
    "encoder_learning_rate": 0.0003,
    "word_learning_rate": 0.005,
    "word_epsilon": 1e-14,
}
"""A new head over vectors of small norm needs a high learning rate, and a trained encoder a low one."""

_TRAINING_SETTINGS = ("dropout", "pooling", "weight")
"""A recipe whose encoder differs from the base model's only in these keeps it. Stored runs resume by that."""

log = logging.getLogger(__name__)


def with_base_parts(recipe: dict[str, Any], named: Set[str], chosen: Set[str]) -> dict[str, Any]:
    """`named` has the dotted keys that are no defaults, and `chosen` those of them that the user gave.

    What the user chose stays, even if the weights do not fit it; a run then refuses it.
    """
    parts = {section: as_part(recipe.get(section)) for section in ("tokenizer", "words", "encoder")}
    if not (recipe.get("start_from") and isinstance(recipe["start_from"], str)):
        return recipe
    from semcomp_platform.recipes.base_model import find_base_model

    try:
        base = find_base_model(recipe["start_from"])
    except UserError:
        if "name" in parts["encoder"]:
            return recipe
        raise
    return _Inheritance(recipe, parts, base, named, chosen).result()


def as_part(value: object) -> ComponentSpec:
    return dict(value) if isinstance(value, Mapping) else {} if value is None else {"name": value}


@dataclass
class _Inheritance:
    recipe: dict[str, Any]
    parts: dict[str, ComponentSpec]
    base: WarmStartBase
    named: Set[str]
    chosen: Set[str]

    def result(self) -> dict[str, Any]:
        kept = self._suits_already()
        taken = self._tokenizer(kept) | (self._width() if kept else self._words_and_encoder())
        if names := [f"{section}={part['name']}" for section, part in taken.items() if self._is_new(section, part)]:
            log.info(f"Taking {', '.join(names)} from {self.base.name}.")
        changes: dict[str, Any] = {"start_from": self.base.name}
        if not kept:
            changes |= self._inputs(taken) | self._rates(taken)
            if self._replaces_encoder(taken) and "description" not in self.chosen:
                changes["description"] = ""
            if isinstance(search := self.recipe.get("search"), Mapping):
                changes["search"] = self._without(search, taken.keys())
        return self.recipe | taken | changes

    def _is_new(self, section: str, part: ComponentSpec) -> bool:
        before = self.parts[section]
        return any(before[key] != part.get(key) for key in before) or "name" not in before

    def _replaces_encoder(self, taken: Mapping[str, ComponentSpec]) -> bool:
        return "encoder" in taken and self.parts["encoder"].get("name") not in (None, taken["encoder"]["name"])

    def _suits_already(self) -> bool:
        try:
            encoder, words = ENCODERS.complete(self.parts["encoder"]), WORDS.complete(self.parts["words"])
        except UserError:
            return False
        if self.base.gives_words_alone(encoder, words):
            return True
        alike = all(encoder.get(key) == value or key in _TRAINING_SETTINGS for key, value in self.base.encoder.items())
        return (alike or self.base.is_part_of(encoder)) and not self.base.conflicts(encoder, words)

    def _overridden(self, section: str, theirs: ComponentSpec) -> dict[str, ComponentSpec]:
        """The base's part under the user's settings, unless the user named another."""
        overrides = {key: value for key, value in self.parts[section].items() if f"{section}.{key}" in self.chosen}
        return {section: theirs | overrides} if overrides.get("name", theirs["name"]) == theirs["name"] else {}

    def _tokenizer(self, kept: bool) -> dict[str, ComponentSpec]:
        name, theirs = self.parts["tokenizer"].get("name"), self.base.tokenizer
        named = "tokenizer.name" in self.named
        # The tokenizer `marked` also finds what its task reads.
        stays = named and (kept or name in (theirs["name"], "marked"))
        taken = {} if stays or self._shards_have(name) else self._overridden("tokenizer", theirs)
        if not taken and name != theirs["name"]:
            log.warning(
                f"{self.base.name} learned from the tokens of the tokenizer {theirs['name']}, and this recipe has "
                f"{name}; for its own, --set tokenizer={theirs['name']}."
            )
        return taken

    def _shards_have(self, tokenizer: object) -> bool:
        source = self.recipe.get("source")
        if not (isinstance(source, str) and (as_path(source) / MANIFEST).is_file()):
            return False
        theirs = Shards(as_path(source)).manifest["tokenizer"]
        return theirs["name"] == tokenizer and theirs != self.base.tokenizer

    def _width(self) -> dict[str, ComponentSpec]:
        """Words whose size is left to the vectors take the base model's."""
        words, size = self.parts["words"], self.base.words.get("size")
        is_open = words["name"] == self.base.words["name"] and WORDS.complete(words).get("size") is None
        return {"words": words | {"size": size}} if size and is_open else {}

    def _words_and_encoder(self) -> dict[str, ComponentSpec]:
        base, name = self.base, self.parts["encoder"].get("name")
        size = {"size": base.backbone.words.size} if "size" in base.words else {}
        taken = self._overridden("words", base.words | size)
        if base.is_bag and base.backbone.words.size and name not in (None, base.encoder["name"]):
            return taken
        return taken | self._overridden("encoder", base.encoder)

    def _inputs(self, taken: Mapping[str, ComponentSpec]) -> dict[str, Any]:
        inputs = {}
        if "encoder" in taken and self.base.backbone.parser and "parser" not in self.named:
            inputs["parser"] = self.base.name
        if "words" in taken and not self.base.pretrained and "vectors" not in self.named:
            inputs["vectors"] = "none"
        return inputs

    def _rates(self, taken: Mapping[str, ComponentSpec]) -> dict[str, Any]:
        """The rates of a recipe that names another encoder were meant for that one, from random weights."""
        name, train = self.parts["encoder"].get("name"), self.recipe.get("train", {})
        if "encoder" not in taken or name == taken["encoder"]["name"] or not isinstance(train, Mapping):
            return {}
        fixed = self.chosen if name else self.named
        rates = {key: value for key, value in FINE_TUNING.items() if f"train.{key}" not in fixed}
        if "optimizer" not in rates and train["optimizer"] != FINE_TUNING["optimizer"]:
            rates = {key: value for key, value in rates.items() if key.startswith("word_")}
        if rates and name:
            log.info(f"Fine-tuning with {', '.join(f'train.{key}={value}' for key, value in rates.items())}.")
        return {"train": {**train, **rates}}

    def _without(self, search: Mapping[str, Any], sections: Set[str], prefix: str = "") -> dict[str, Any]:
        """The search space, but for what a built-in recipe would vary in the parts that have been replaced."""
        left = {}
        for key, value in search.items():
            path = f"{prefix}{key}"
            if path.partition(".")[0] not in sections:
                left[key] = value
            elif any(f"{one}.".startswith(f"search.{path}.") for one in self.chosen):
                is_section = path in sections and isinstance(value, Mapping)
                left[key] = self._without(value, sections, f"{path}.") if is_section else value
        return left
