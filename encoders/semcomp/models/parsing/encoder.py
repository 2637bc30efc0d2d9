"""What every parsing model offers."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from torch import Tensor

from semcomp.models.encoder import Encoder
from semcomp.models.parsing.grammar import Candidates
from semcomp.parsers.parser import split_sentences
from semcomp.sentences import Sentences
from semcomp.structure.parses import Parse, joined
from semcomp.structure.trees import offsets_of
from semcomp.text.rare_words import RareWords


class Parsed(NamedTuple):
    """A sentence's parse and, from a model that has a grammar, the candidates that it was chosen from."""

    parse: Parse
    candidates: Candidates | None = None


class ParsingEncoder(Encoder):
    """Its `words` have a row for each of `sentences.words`, as in `forward`."""

    parses = True

    @abstractmethod
    def parse(self, words: Tensor, sentences: Sentences, with_candidates: bool = False) -> list[Parsed]:
        """Parse each text as a single sentence."""

    def parse_texts(self, words: Tensor, texts: Sentences) -> list[Parse]:
        """A text's sentences are parsed apart, then joined from left to right."""
        groups = [split_sentences(tokens) for tokens in texts]
        offsets = offsets_of([len(sentence) for group in groups for sentence in group])
        parses = (one.parse for one in self.parse(words, Sentences(texts.words, texts.tokens, offsets)))
        return [joined(list(islice(parses, len(group)))) for group in groups]

    def fit(self, parses: Iterable[Parse]) -> None:
        """Take its shape from the training trees."""

    def hash_words(self, rare: RareWords) -> None:
        """From now on, know by their hashes those of the `rare` words that it has counted."""

    def loss(self, words: Tensor, sentences: Sentences, golds: Sequence[Parse], margin: float) -> Tensor:
        """Summed over the sentences. The right tree should win by `margin` for each of a rival's mistakes."""
        raise TypeError(f"{type(self).__name__} learns nothing by gradient.")

    def details(self) -> dict[str, Any]:
        """What a report can draw of its weights."""
        return {}

    @abstractmethod
    def save(self, folder: Path) -> None: ...

    @abstractmethod
    def restore(self, folder: Path) -> None: ...
