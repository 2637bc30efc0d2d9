"""What all composers of words share."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from random import Random
from typing import Any, ClassVar, Self

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from semcomp.config import Config
from semcomp.embeddings.embedding import TokenEmbedding
from semcomp.embeddings.pretrained import Vectors
from semcomp.embeddings.table import WordTable, WordTableConfig, chosen_words, folded
from semcomp.engine.transfer import select_rows
from semcomp.errors import UserError
from semcomp.io.files import read_json, write_json
from semcomp.lexical.segmenter import Analyses
from semcomp.serialization.card import SUMMARY, Description
from semcomp.structure.trees import Indices
from semcomp.text.edits.noise import misspelt

FILE = "composer.json"
AT_ONCE = 1024


class ComposerConfig(Config):
    size: int | None = Field(None, ge=1, description="By default the pretrained vectors' width, or 300 without any.")
    table: bool = Field(True, description="Add a row of a word table to each known word's composed vector.")
    lowercase: bool = Field(True, description="Read words in lower case.")
    min_count: int = Field(1, ge=1, description="A rarer word is known only if it has a pretrained vector.")
    extra: int = Field(50_000, ge=0, description="How many pretrained words to know that training never sees.")
    longest: int = Field(50, ge=2, le=1000, description="Of a longer word, so many characters at its ends are read.")
    imitation: int = Field(4000, ge=0, description="Steps of pretraining to mimic the pretrained vectors.")
    frozen: bool = Field(True, description="If there was any imitation, keep the composer as that left it.")
    typos: float = Field(0.0, ge=0, le=1, description="In training, the chance that a word is misspelt.")


class Composer(TokenEmbedding):
    """x = c(w), from the word's spelling; or with a table, x = c(w) + t(w).

    A known word's t starts as its pretrained vector less c(w), so only words that a table lacks rest on c alone.
    A subclass is built from its settings, its width and its `units`, and gives c.
    """

    Config: ClassVar[type[ComposerConfig]] = ComposerConfig

    def __init__(self, config: Any, size: int, units: Any) -> None:
        super().__init__()
        self.config, self.size, self.stored_units, self.imitated = config, size, units, False
        self.table: WordTable | None = None

    @classmethod
    def units(cls, config: Any, counts: Mapping[str, int], analyses: Analyses) -> Any:
        """Whatever it must learn from the known words' spellings before it can be built, as JSON."""
        return None

    @abstractmethod
    def compose(self, words: Sequence[str]) -> Tensor:
        """[len(words), size] for distinct words, none of which is empty or over `longest`."""

    def start(self, pretrained: Vectors) -> None:
        """Called once, with the known words' pretrained vectors if there are any."""

    @classmethod
    def fit(
        cls, config: Any, counts: Mapping[str, int], vectors: Path | None, analyses: Analyses | None = None
    ) -> Self:
        seen = folded(counts, config.lowercase)
        words, pretrained, size = chosen_words(config, seen, vectors, project=True)
        known = {word: seen[word] for word in words}

        self = cls(config, size, cls.units(config, {_cut(word, config): known[word] for word in known}, analyses or {}))
        if pretrained:
            self.start(pretrained)
            if config.imitation:
                from semcomp.models.subword.imitation import imitate

                imitate(self, pretrained, seen, config.imitation)
                self._imitated()
        if config.table:
            self.table = WordTable(self._table_config, list(known), torch.zeros(len(known) + 1, size))
            if pretrained:
                self._pin(list(pretrained), torch.from_numpy(np.stack(list(pretrained.values()))))
        return self

    @property
    def _table_config(self) -> WordTableConfig:
        return WordTableConfig(lowercase=self.config.lowercase)

    def _imitated(self) -> None:
        self.imitated = True
        self.requires_grad_(not self.config.frozen)

    @torch.no_grad()
    def _composed_in_parts(self, words: Sequence[str]) -> Tensor:
        return torch.cat([self.composed(words[start : start + AT_ONCE]) for start in range(0, len(words), AT_ONCE)])

    @torch.no_grad()
    def _pin(self, words: Sequence[str], vectors: Tensor) -> None:
        """Set the table's rows so that these known words get these vectors."""
        assert self.table is not None
        self.table.table.weight[self.table.ranks(words)] = vectors - self._composed_in_parts(words)

    def describe(self, about: Mapping[str, Any]) -> Description:
        reading = (
            f"It composes each word from its spelling, of which it reads at most {self.config.longest} characters."
        )
        return {SUMMARY: reading, **super().describe(about)}

    def save(self, folder: Path) -> None:
        write_json(folder / FILE, {"size": self.size, "imitated": self.imitated, "units": self.stored_units})
        if self.table is not None:
            self.table.save(folder)

    @classmethod
    def load(cls, config: Any, folder: Path) -> Self:
        stored = read_json(folder / FILE)
        self = cls(config, stored["size"], stored["units"])
        if stored["imitated"]:
            self._imitated()
        if config.table:
            self.table = WordTable.load(self._table_config, folder)
        return self

    @torch.no_grad()
    def adopt(self, other: Self) -> None:
        """It takes the other's c. Words that both tables know take the other's vectors, and the rest keep theirs."""
        weights, theirs = (
            {k: v for k, v in one.state_dict().items() if not k.startswith("table.")} for one in (self, other)
        )
        fits = [v.shape for v in weights.values()] == [v.shape for v in theirs.values()]
        if not fits or self.stored_units != other.stored_units:
            raise UserError(
                "The model to start from has other pieces of words, or a composer of other sizes; give this recipe "
                "the same settings under words and, for pieces or morphemes, the same corpus."
            )
        if self.table is None:
            self.load_state_dict(theirs)
            return
        vectors = self._composed_in_parts(words := list(self.table.rows)) + self.table(words)
        self.load_state_dict(theirs, strict=False)
        self._pin(words, vectors)
        if other.table is not None:
            self.table.adopt(other.table)

    def ranks(self, words: Sequence[str]) -> Indices:
        return super().ranks(words) if self.table is None else self.table.ranks(words)

    def composed(self, words: Sequence[str]) -> Tensor:
        """c for any words. Those that it reads alike are composed once."""
        distinct: dict[str, int] = {}
        rows = [distinct.setdefault(_cut(word, self.config), len(distinct)) for word in words]
        vectors = self.compose(list(distinct)).float()
        return vectors if len(distinct) == len(rows) else select_rows(vectors, np.array(rows))

    def forward(self, words: Sequence[str]) -> Tensor:
        if not words:
            return next(self.parameters()).new_zeros(0, self.size)
        if self.training and self.config.typos:
            random = Random(int(torch.randint(2**62, ())))
            words = [misspelt(word, self.config.typos, random) for word in words]
        return self.composed(words) if self.table is None else self.composed(words) + self.table(words)


def _cut(word: str, config: ComposerConfig) -> str:
    """The word as a composer reads it. A lone surrogate, which no file can hold, becomes a question mark."""
    word = (word.lower() if config.lowercase else word).encode(errors="replace").decode()
    half = config.longest // 2
    return word if len(word) <= config.longest else word[: config.longest - half] + word[-half:]


def learned_rows(count: int, size: int) -> nn.Embedding:
    """A table with sparse gradients, whose rows start near zero."""
    return nn.Embedding.from_pretrained(torch.empty(count, size).uniform_(-0.01, 0.01), freeze=False, sparse=True)
