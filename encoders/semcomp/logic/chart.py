"""Which rules fit which words. Meanings wait until a phrase is known to be part of a whole parse."""

from collections import defaultdict
from collections.abc import Iterator

from semcomp.logic.grammar import Grammar, Rule, Symbol
from semcomp.logic.limits import Budget

Phrase = tuple[str, int, int]
"""A category, its first word and the word after its last."""


class ParseChart:
    """Works from the top down and remembers its answers. That ends, for no rule is empty and none form a cycle."""

    def __init__(self, grammar: Grammar, words: list[str], budget: Budget) -> None:
        self.words, self._budget = words, budget
        self._rules: defaultdict[str, list[Rule]] = defaultdict(list)
        for rule in grammar.rules:
            if rule.words.issubset(words):
                self._rules[rule.category].append(rule)
        self._cuts: dict[tuple[tuple[Symbol, ...], int, int], list[int]] = {}
        self._covered: dict[Phrase, bool] = {}

    def covers(self, phrase: Phrase) -> bool:
        if phrase not in self._covered:
            self._covered[phrase] = next(self.analyses(phrase), None) is not None
        return self._covered[phrase]

    def analyses(self, phrase: Phrase) -> Iterator[tuple[Rule, tuple[Phrase, ...]]]:
        """Each rule that makes the phrase, with each way to share the words among its categories."""
        category, start, end = phrase
        for rule in self._rules[category]:
            self._budget.spend()
            for phrases in self._shares(rule.right, start, end):
                yield rule, phrases

    def pieces(self) -> Iterator[str]:
        """The longest phrases from left to right, to show how far a sentence with no parse gets."""
        start, categories = 0, list(self._rules)
        while start < len(self.words):
            phrases = ((one, start, end) for end in range(len(self.words), start, -1) for one in categories)
            category, _, end = next(filter(self.covers, phrases), ("", start, start + 1))
            text = " ".join(self.words[start:end])
            yield f"[{category} {text}]" if category else text
            start = end

    def _shares(self, symbols: tuple[Symbol, ...], start: int, end: int) -> Iterator[tuple[Phrase, ...]]:
        if not symbols:
            yield ()
            return
        for cut in self._first_ends(symbols, start, end):
            first = () if symbols[0].is_word else ((symbols[0].name, start, cut),)
            for rest in self._shares(symbols[1:], cut, end):
                yield (*first, *rest)

    def _first_ends(self, symbols: tuple[Symbol, ...], start: int, end: int) -> list[int]:
        """Where the first symbol can end, so that the others fit the rest."""
        if (key := (symbols, start, end)) not in self._cuts:
            (name, is_word), rest = symbols[0], symbols[1:]
            cuts = range(start + 1, end - len(rest) + 1) if rest else range(end, end + 1)
            if is_word:
                cuts = cuts[: self.words[start] == name and start + 1 in cuts]
            self._budget.spend(1 + len(cuts))
            self._cuts[key] = [
                cut
                for cut in cuts
                if (is_word or self.covers((name, start, cut))) and (not rest or self._first_ends(rest, cut, end))
            ]
        return self._cuts[key]
