"""A word from its stem and affixes."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain
from os.path import commonprefix
from typing import Any, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from semcomp import engine
from semcomp.embeddings.pretrained import Vectors, standardised
from semcomp.engine.transfer import select_rows, to_device
from semcomp.lexical.segmenter import Analyses, Segmenter, is_affix
from semcomp.models.pooling import pool
from semcomp.models.recursive.rvnn import near_the_mean
from semcomp.models.subword.composer import Composer, ComposerConfig, learned_rows
from semcomp.serialization.card import DATA, Description, literal
from semcomp.structure.trees import Forest, offsets_of

REMEMBERED = 200_000
"""The most words whose analyses are cached."""


class MorphemesConfig(ComposerConfig):
    table: bool = False
    imitation: int = Field(0, ge=0)
    composition: Literal["rvnn", "sum"] = Field("rvnn", description="How a word's morphemes are combined.")
    long_stems: bool = Field(True, description="A known word may be the stem of another, as unkind is of unkindness.")
    kin: int | None = Field(4, ge=1, description="An unknown stem borrows from one with so many first letters.")


class StemAndAffix(engine.Cell):
    """It starts as nearly their sum."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size, self.join = size, near_the_mean(size, share=1)
        nn.init.zeros_(self.join.bias)

    def leaf(self, words: Tensor) -> Tensor:
        return words

    def compose(self, left: Tensor, right: Tensor) -> Tensor:
        return self.join(torch.cat([left, right], dim=1)).float().tanh()


class Morphemes(Composer):
    """Luong, Socher and Manning (2013). The stem takes what follows it, and then what comes before, nearest first:

        p = tanh(W [x_stem; x_affix] + b)

    W is [size, 2 size]. With `sum`, c(w) is the sum of the same vectors (Botha and Blunsom 2014). A stem starts from
    its own standardised pretrained vector, or else its words' mean. An unknown morpheme with no kin is zero.
    """

    Config = MorphemesConfig

    def __init__(self, config: MorphemesConfig, size: int, units: dict[str, Any]) -> None:
        super().__init__(config, size, units)
        self.segmenter = Segmenter(units["costs"], units["changes"])
        self.rows = {name: row for row, name in enumerate(units["morphemes"])}
        self.morphemes = learned_rows(len(self.rows), size)
        self.cell = StemAndAffix(size) if config.composition == "rvnn" else None
        self._stems = sorted(name for name in self.rows if " " not in name and not is_affix(name))
        self._analysed: dict[str, list[int]] = {}

    @classmethod
    def resources(cls, config: MorphemesConfig) -> Sequence[str]:
        return ["morphology"]

    def describe(self, about: Mapping[str, Any]) -> Description:
        description = dict(super().describe(about))
        if morphology := about.get("morphology"):
            description[DATA] += f" Its segmenter learned from {', '.join(map(literal, morphology['files']))}."
        return description

    @classmethod
    def units(cls, config: MorphemesConfig, counts: Mapping[str, int], analyses: Analyses) -> dict[str, Any]:
        """`morphemes` leads from each morpheme, or run of them, to the commonest known word that it makes, if any."""
        segmenter, found = Segmenter.fit(analyses), dict[str, str | None]()
        for word in counts:
            parts = segmenter(word)
            for name in [*parts, *[" ".join(parts[:-1])] * (config.long_stems and len(parts) > 2)]:
                found.setdefault(name, None)
            if len(parts) == 1 or config.long_stems:
                found[" ".join(parts)] = found.get(" ".join(parts)) or word
        return {"costs": segmenter.costs, "changes": segmenter.changes, "morphemes": found}

    @torch.no_grad()
    def start(self, pretrained: Vectors) -> None:
        vectors, holders = standardised(pretrained), defaultdict(list)
        for word, vector in vectors.items():
            holders[self.parts(word)[0]].append(vector)
        for name, word in self.stored_units["morphemes"].items():
            if sources := [vectors[word]] if word in vectors else holders[name]:
                self.morphemes.weight[self.rows[name]] = torch.from_numpy(np.mean(sources, axis=0))

    def parts(self, word: str) -> list[str]:
        """Its stem and affixes in the order of their composition. A known word is never its own long stem."""
        parts, names = self.segmenter(word), self.stored_units["morphemes"]
        longest = len(parts) - (len(parts) > 1 and bool(names.get(" ".join(parts))))
        runs = [(start, start + n) for n in range(longest, 0, -1) for start in range(len(parts) - n + 1)]
        stems = [(a, b) for a, b in runs if not all(map(is_affix, parts[a:b]))] or runs
        start, stop = next(((a, b) for a, b in stems if " ".join(parts[a:b]) in names), stems[-1])
        return [" ".join(parts[start:stop]), *parts[stop:], *reversed(parts[:start])]

    def _row(self, name: str) -> int:
        """An unknown stem takes the row of the known one that shares most of its first letters, if that is enough."""
        if name not in self.rows and self.config.kin and not is_affix(name):
            place = bisect(self._stems, name)
            nearest = self._stems[max(place - 1, 0) : place + 1]
            shared = {one: len(commonprefix([one, name])) for one in nearest}  # noqa: RUF071
            name = max((one for one in shared if shared[one] >= self.config.kin), key=shared.__getitem__, default=name)
        return self.rows.get(name, -1)

    def _rows_of(self, word: str) -> list[int]:
        if word not in self._analysed:
            if len(self._analysed) >= REMEMBERED:
                self._analysed.clear()
            self._analysed[word] = list(map(self._row, self.parts(word)))
        return self._analysed[word]

    def compose(self, words: Sequence[str]) -> Tensor:
        each, weight = [*map(self._rows_of, words)], self.morphemes.weight
        rows, leaves = np.unique(np.fromiter(chain.from_iterable(each), np.int64), return_inverse=True)
        vectors = self.morphemes(to_device(rows.clip(0), weight)) * to_device(rows >= 0, weight)[:, None]
        lengths = np.array([*map(len, each)])
        if self.cell is None:
            return pool(select_rows(vectors, leaves), lengths, "sum")
        sizes = 2 * lengths - 1
        nodes = np.arange(sizes.sum()) - np.repeat(offsets_of(sizes)[:-1], sizes)
        parents = (nodes > 0) & (nodes % 2 == 0)
        forest = Forest.from_local(np.where(parents, nodes - 2, -1), np.where(parents, nodes - 1, -1), sizes)
        return select_rows(engine.run(self.cell, vectors, leaves, forest), forest.roots)
