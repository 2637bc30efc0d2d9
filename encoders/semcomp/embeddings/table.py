"""The word table."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from semcomp.config import Config
from semcomp.embeddings.embedding import TokenEmbedding
from semcomp.embeddings.pretrained import Vectors, projected, read_vectors
from semcomp.engine.transfer import to_device
from semcomp.errors import UserError
from semcomp.inference.pieces.hashed_vectors import FIRST_VERSION, hashed_vectors
from semcomp.io.files import read_json, write_json
from semcomp.structure.trees import Indices
from semcomp.text.rare_words import RareWords, hashed_row, is_hashed, salts_of

_START = 0.05
"""A row with no pretrained vector starts uniform within this distance of 0."""

log = logging.getLogger(__name__)


def folded(counts: Mapping[str, int], lowercase: bool = True) -> Counter[str]:
    seen: Counter[str] = Counter()
    for token, count in counts.items():
        seen[token.lower() if lowercase else token] += count
    return seen


def commonest_first(counts: Mapping[Any, int]) -> list[Any]:
    return sorted(counts, key=lambda word: (-counts[word], word))


def chosen_words(
    config: Any, seen: Mapping[str, int], vectors: Path | None, project: bool
) -> tuple[list[str], Vectors, int]:
    """The words that a model will know, the commonest first; the pretrained vectors of those; and their width."""
    pretrained = read_vectors(vectors, seen, config.extra, config.lowercase) if vectors else {}
    size = len(next(iter(pretrained.values()))) if pretrained else config.size or 300
    if project and config.size and config.size < size:
        pretrained, size = projected(pretrained, config.size), config.size
    if config.size not in (None, size):
        remedy = f"set words.size={size}" + (", or words.project=true" if config.size < size else "")
        raise UserError(f"{vectors} has vectors of width {size}, not {config.size}; {remedy}.")
    kept = [word for word in commonest_first(seen) if seen[word] >= config.min_count or word in pretrained]
    return kept + [word for word in pretrained if word not in seen], pretrained, size


class WordTableConfig(Config):
    size: int | None = Field(None, ge=1, description="By default the pretrained vectors' width, or 300 without any.")
    lowercase: bool = Field(True, description="Look words up in lower case.")
    min_count: int = Field(1, ge=1, description="A rarer word gets a row only if it has a pretrained vector.")
    extra: int = Field(50_000, ge=0, description="How many pretrained words to keep that training never sees.")
    frozen: bool = Field(False, description="Keep the vectors as they start.")
    project: bool = Field(False, description="Narrow pretrained vectors to `size`, along their principal components.")
    half: bool = Field(False, description="Store the vectors as float16, and round them so outside training.")


class WordTable(TokenEmbedding):
    """A row for each known word, after row 0, which all unknown words share. Its gradient is sparse.

    From version 2 of the normaliser, an unknown word with a character beyond ASCII, such as an emoji, adds a vector
    from its hash. That is as short as an untrained row, so it tells texts apart and hardly moves a label.
    """

    Config = WordTableConfig
    hashes_words = True
    _of_file: Sequence[str] = ()
    """The pretrained words that it would know with any corpus, in their file's order."""

    def __init__(self, config: WordTableConfig, vocabulary: Sequence[str], weight: Tensor) -> None:
        super().__init__()
        self.lowercase = config.lowercase
        self.stored_as = torch.float16 if config.half else None
        self.size = weight.shape[1]
        self._take(vocabulary, weight, config.frozen)

    def _take(self, vocabulary: Sequence[str], weight: Tensor, frozen: bool) -> None:
        self.rows, self.salts = {word: row for row, word in enumerate(vocabulary, 1)}, salts_of(vocabulary)
        self.table = nn.Embedding.from_pretrained(weight, freeze=frozen, sparse=True)

    def _keep(self, words: Mapping[str, str]) -> None:
        """From each new entry to the old one whose row it takes."""
        weight = self.table.weight
        self._take(
            list(words), weight.detach()[[0, *map(self.rows.__getitem__, words.values())]], not weight.requires_grad
        )

    def hash_words(self, rare: RareWords) -> None:
        """The pretrained words come last, so that a rare one's place does not show that the corpus has it."""
        common, of_file = [word for word in self.rows if word not in rare], set(self._of_file)
        hashed = rare.hashed(word for word in self.rows if word in rare and word not in of_file)
        self._keep({word: word for word in common} | hashed | {word: word for word in self._of_file})

    def drop_hashed(self) -> int:
        before = len(self.rows)
        self._keep({word: word for word in self.rows if not is_hashed(word)})
        return before - len(self.rows)

    @classmethod
    def fit(cls, config: WordTableConfig, counts: Mapping[str, int], vectors: Path | None) -> Self:
        seen = folded(counts, config.lowercase)
        vocabulary, pretrained, size = chosen_words(config, seen, vectors, config.project)
        weight = torch.empty(len(vocabulary) + 1, size).uniform_(-_START, _START)
        weight[0] = 0
        if pretrained:
            rows = [row for row, word in enumerate(vocabulary, 1) if word in pretrained]
            weight[rows] = torch.from_numpy(np.stack([pretrained[vocabulary[row - 1]] for row in rows]))
            covered = sum(count for word, count in seen.items() if word in pretrained) / seen.total()
            log.info(f"The word vectors cover {covered:.1%} of the training tokens.")
        self = cls(config, vocabulary, weight)
        self._of_file = list(islice(pretrained, config.extra))
        return self

    def save(self, folder: Path) -> None:
        write_json(folder / "vocabulary.json", {"size": self.size, "words": list(self.rows)})

    @classmethod
    def load(cls, config: WordTableConfig, folder: Path) -> Self:
        stored = read_json(folder / "vocabulary.json")
        return cls(config, stored["words"], torch.empty(len(stored["words"]) + 1, stored["size"]))

    def packed(self) -> dict[str, Tensor]:
        return {"table.weight": self.table.weight.detach().to(self.stored_as)}

    @torch.no_grad()
    def adopt(self, other: Self) -> None:
        """The words that both know take the other's vectors, and so does the row for unknown words."""
        theirs = other.ranks(list(self.rows))
        rows = np.flatnonzero(np.append(1, theirs))
        self.table.weight[rows] = other.table.weight[np.append(0, theirs)[rows]]

    @torch.no_grad()
    def expand(self, vectors: Path, most: int, fitted: int) -> int:
        """Add up to `most` of a file's words, and say how many that was (Kiros et al. 2015).

        Their rows are a least-squares linear map of their vectors, fitted on those of the first `fitted` rows that the
        file has too. Those are the commonest words, which training has moved most.
        """
        theirs = read_vectors(vectors, self.rows, most, self.lowercase)
        shared = [word for word in islice(self.rows, fitted) if word in theirs]
        if len(shared) <= (width := len(next(iter(theirs.values())))):
            raise UserError(
                f"{vectors} has only {len(shared):,} of the model's words, too few to fit a map from width {width}; "
                "give a file with more of them, or narrower vectors."
            )
        new = [word for word, rank in zip(theirs, self.ranks(list(theirs)), strict=True) if not rank]
        x = np.array([np.append(theirs[word], 1) for word in shared + new])
        weight = self.table.weight
        mapping = np.linalg.lstsq(x[: len(shared)], weight[self.ranks(shared)].double().cpu().numpy())[0]
        weight = torch.cat([weight, torch.from_numpy(x[len(shared) :] @ mapping).to(weight)])
        self._take([*self.rows, *new], weight, not self.table.weight.requires_grad)
        return len(new)

    def follow_normalizer(self, version: int) -> None:
        self.hashes_unknown = version >= FIRST_VERSION

    def trained_letters(self) -> str:
        return "" if self.salts else "".join(self.rows)

    def ranks(self, words: Sequence[str]) -> Indices:
        rows, spelt = self.rows, map(str.lower, words) if self.lowercase else words
        return np.array([rows.get(word) or hashed_row(word, rows, self.salts) for word in spelt], np.int64)

    def forward(self, words: Sequence[str]) -> Tensor:
        vectors = self.table(to_device(ranks := self.ranks(words), self.table.weight))
        if self.stored_as and not self.training:
            vectors = vectors.to(self.stored_as).to(vectors.dtype)
        unknown = np.flatnonzero(ranks == 0).tolist() if self.hashes_unknown else []
        if places := [place for place in unknown if not words[place].isascii()]:
            spelt = [words[place].lower() if self.lowercase else words[place] for place in places]
            added = to_device(hashed_vectors(spelt, self.size, _START / 3**0.5), vectors).to(vectors.dtype)
            vectors = vectors.index_add(0, to_device(np.array(places), vectors), added)
        return vectors
