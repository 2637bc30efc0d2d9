"""How likely each tag is to give a word, be the word common, rare or unknown."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from semcomp.native.rows import Floats
from semcomp.text.rare_words import hashes_of_word, salts_of

RARE, COMMON = 10, 100
"""Words seen up to the first number of times stand for unknown ones; from the second, words take no new tag."""
_FROM_CLASS, _FROM_BROADER, _FROM_TAG, _UNLIKELY = 0.5, 5.0, 3.0, 1e-3


def classes(word: str, first: bool) -> list[str]:
    """From the broadest: its case, digits and hyphens, and then with those its last one, two and three letters."""
    case = "upper" if word.isupper() else f"title{first:d}" if word[0].isupper() else "lower" * (word != word.upper())
    shape = f"{case} {any(map(str.isdigit, word)):d} {'-' in word:d}"
    return [shape, *(f"{shape} {word[-size:].lower()}" for size in (1, 2, 3) if size == 1 or len(word) > size + 1)]


def stand_in(name: str, word: str, first: bool) -> str:
    """What is counted in place of a word that goes by another `name`: that and its classes, parted by tabs."""
    return "\t".join([name, *classes(word, first)])


class Lexicon:
    """A symbol s is a tag t under a parent. Each estimate backs off to a broader one where its own counts are few:

        p(t | w) = (n_tw + α p(t | class)) / (n_w + α)
        p(s | w) = p(t | w) (n_sw + β p(s | t)) / (n_tw + β)
        p(w | s) = p(s | w) p(w) / p(s)

    `counts` are of a symbol, a word, and whether that opened its sentence. `kinds` has each symbol's category.
    """

    def __init__(self, counts: Mapping[tuple[int, str, bool], int], kinds: Sequence[str]) -> None:
        self.size, self.symbols = len(kinds), np.array(sorted({symbol for symbol, _, _ in counts}))
        self.tags = np.unique([kinds[symbol] for symbol in self.symbols], return_inverse=True)[1]
        place = {symbol: index for index, symbol in enumerate(self.symbols.tolist())}
        self.totals, self.words = np.zeros(len(place)), dict[str, dict[int, int]]()
        for (symbol, word, _), count in counts.items():
            by_symbol = self.words.setdefault(word.partition("\t")[0], {})
            by_symbol[place[symbol]] = by_symbol.get(place[symbol], 0) + count
            self.totals[place[symbol]] += count
        self.by_tag = np.bincount(self.tags, self.totals)
        self.classes: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(self.by_tag)))
        for (symbol, entry, first), count in counts.items():
            word, *given = entry.split("\t")
            if (total := sum(self.words[word].values())) <= RARE:
                for name in given or classes(word, first):
                    self.classes[name][self.tags[place[symbol]]] += count / total
        self.salts = salts_of(self.words)
        self._scores = lru_cache(20_000)(self._of_word)

    def _of_word(self, word: str, first: bool) -> np.ndarray:
        counts = np.zeros_like(self.totals)
        spellings = {word, word.lower()} if first or word.isupper() else {word}
        spellings |= {name for spelling in spellings for name in hashes_of_word(spelling, self.salts)}
        for spelling in spellings & self.words.keys():
            counts[list(self.words[spelling])] += list(self.words[spelling].values())
        guess = self.by_tag / self.by_tag.sum()
        for name in classes(word, first):
            if (seen := self.classes.get(name)) is not None:
                guess = (seen + _FROM_BROADER * guess) / (seen.sum() + _FROM_BROADER)
        by_tag, weight = np.bincount(self.tags, counts), _FROM_CLASS * (counts.sum() < COMMON)
        tags = (by_tag + weight * guess) / (counts.sum() + weight)
        tags[(tags < _UNLIKELY * tags.max()) & (by_tag == 0)] = 0
        under = (counts + _FROM_TAG * self.totals / self.by_tag[self.tags]) / (by_tag[self.tags] + _FROM_TAG)
        with np.errstate(divide="ignore"):
            return np.log(tags[self.tags] * under * max(counts.sum(), 1) / self.totals, dtype=np.float32)

    def __call__(self, tokens: Sequence[str]) -> Floats:
        """[tokens, symbols] log p(w | s)"""
        scores = np.full((len(tokens), self.size), -np.inf, np.float32)
        scores[:, self.symbols] = [self._scores(token, index == 0) for index, token in enumerate(tokens)]
        return scores
