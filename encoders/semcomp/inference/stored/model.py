"""What stands in a `Model` for its PyTorch network, until something needs that."""

import re
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self

from semcomp.inference.abilities import Ability
from semcomp.inference.compiled.backbone import CompiledBackbone
from semcomp.inference.compiled.quantized import finely_quantized
from semcomp.inference.matching.judge import CompiledJudge
from semcomp.inference.stored.files import HeldFolder, read_arrays, types_of
from semcomp.inference.stored.parts import ENCODERS, TASKS, WORDS
from semcomp.native.threads import in_threads
from semcomp.serialization.checksums import KEY
from semcomp.serialization.config import SHARES, ModelConfig, shipped_folder
from semcomp.serialization.folder import WORDS_PREFIX, read_folder
from semcomp.serialization.version import __version__
from semcomp.text.tokens import Tokenizer

_ENCODER_PREFIX = "backbone.encoder."


def _release(version: object) -> list[int]:
    return list(map(int, re.findall(r"\d+", str(version))[:3]))


def has_stored_form(folder: Path, config: dict[str, Any]) -> bool:
    """Kernels check no shapes, and this form no settings. So a folder that may have been edited, or that a later
    release wrote, is left to PyTorch."""
    model = config["model"]
    parts = (("words", WORDS), ("encoder", ENCODERS), ("task", TASKS))
    return (
        all(model[section]["name"] in forms for section, forms in parts)
        and model["parser"] is None
        and KEY in config
        and _release(config.get("semcomp_version")) <= _release(__version__)
        and types_of(folder, _ENCODER_PREFIX) <= {"F32"}
    )


class StoredModel:
    """It answers as `Network` does for the compiled path. It never changes, so copies of a model share it."""

    in_parallel = staticmethod(in_threads)

    def __init__(self, folder: Path, config: dict[str, Any], tokenizer: Tokenizer) -> None:
        """`config` is the folder's `config.json`."""
        self.held, self.config, self.tokenizer = HeldFolder.of(folder, config), config, tokenizer
        model = ModelConfig(**config["model"])

        def read_words(source: Path, _: object) -> Any:
            return WORDS[model.words["name"]](source, read_arrays(source, WORDS_PREFIX))

        words = read_folder(shipped_folder(config[SHARES]), read_words) if SHARES in config else read_words(folder, {})
        words.follow_normalizer(tokenizer.normalizer_version)
        weights = read_arrays(folder, _ENCODER_PREFIX)
        task = TASKS[model.task["name"]](folder, model)
        with finely_quantized(bool(task.head)):
            encoder = ENCODERS[model.encoder["name"]](weights, SimpleNamespace(**model.encoder), words.size)

        self.size, self.exact, self._head = encoder.size, encoder.exact, task.head
        self.abilities: set[Ability] = {*encoder.abilities, *task.abilities}
        if model.words["frozen"] and not weights:
            self.abilities.discard("gradient")
        self.components = [words, task.head] if task.head else [words]
        self.reads_columns, self.matches = bool(task.head), bool(task.match_heads)
        pieces = words.compiled_over(words.table)
        self._backbone = CompiledBackbone(pieces, encoder.compiled, self.size, in_threads)
        self._judge = CompiledJudge(pieces, encoder.compiled, task.match_heads) if task.match_heads else None

    @classmethod
    def reopened(cls, held: HeldFolder, config: dict[str, Any], tokenizer: Tokenizer) -> Self:
        with held.on_disk() as folder:
            return cls(folder, config, tokenizer)

    def __reduce__(self) -> tuple[Any, ...]:
        """The compiled weights are laid out for this processor."""
        return self.reopened, (self.held, self.config, self.tokenizer)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def reading_by(self, tokenizer: Tokenizer) -> Self:
        return self.reopened(self.held, self.config, tokenizer)

    def compiled(self) -> CompiledBackbone | None:
        return self._backbone if "vectors" in self.abilities else None

    def judge(self) -> CompiledJudge | None:
        return self._judge

    def head(self) -> Any:
        return self._head

    def validate(self, tokens: Sequence[str]) -> str | None:
        return self._head.validate(tokens) if self._head else None
