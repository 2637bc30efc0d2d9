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
from semcomp.models.parsing.lexicon import stand_in
from semcomp.sentences import Sentences
from semcomp.text.rare_words import RareWords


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

    def hash_words(self, rare: RareWords) -> None:
        words = {word for counts in self.folds for kind, _, word, _ in counts if kind == "word" and word in rare}
        # A long number has no hash, but still counts for its class.
        names = {word: f"number {place}" for place, word in enumerate(sorted(words))}
        names |= {word: name for name, word in rare.hashed(words).items()}

        def renamed(kind: str, symbol: str, word: str, first: str) -> tuple[str, str, str, str]:
            return (
                kind,
                symbol,
                stand_in(names[word], word, bool(first)) if kind == "word" and word in names else word,
                first,
            )

        self.take([Counter({renamed(*rule): count for rule, count in counts.items()}) for counts in self.folds])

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
