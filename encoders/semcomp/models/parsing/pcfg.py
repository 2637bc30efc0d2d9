"""The grammar by itself."""

from collections import Counter
from functools import cached_property
from pathlib import Path

from pydantic import Field
from torch import Tensor

from semcomp.models.encoder import Encoded
from semcomp.models.parsing.counts import GrammarConfig, RuleCounts, load_counts, save_counts
from semcomp.models.parsing.encoder import Parsed, ParsingEncoder
from semcomp.models.parsing.grammar import TreebankGrammar
from semcomp.sentences import Sentences


class PCFGConfig(GrammarConfig):
    candidates: int = Field(200, ge=1, le=1000, description="How many of the grammar's best trees are considered.")


class PCFG(ParsingEncoder):
    """A treebank grammar. A sentence gets its likeliest derivation; the other candidates serve the oracle's score."""

    Config = PCFGConfig
    gives_vectors, reads_spelling = False, True
    size = 0

    def __init__(self, config: PCFGConfig, width: int) -> None:
        super().__init__()
        self.config = config
        self.folds: list[RuleCounts] = [Counter()]

    def take(self, folds: list[RuleCounts]) -> None:
        self.folds = folds
        vars(self).pop("grammar", None)

    @cached_property
    def grammar(self) -> TreebankGrammar:
        return TreebankGrammar(sum(self.folds, Counter()))

    def parse(self, words: Tensor, sentences: Sentences, with_candidates: bool = False) -> list[Parsed]:
        most = self.config.candidates if with_candidates else 1
        found = (self.grammar.candidates(tokens, most) for tokens in sentences)
        return [Parsed(trees[0], trees) for trees in found]

    def forward(self, words: Tensor, sentences: Sentences) -> Encoded:
        return Encoded(words.new_zeros(len(sentences), 0))

    def save(self, folder: Path) -> None:
        save_counts(self.folds, folder)

    def restore(self, folder: Path) -> None:
        self.take(load_counts(len(self.folds), folder))
