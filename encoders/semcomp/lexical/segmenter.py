"""Splits words into morphemes, and undoes the changes of spelling at their joints."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

Morphemes = tuple[str, ...]
"""With prefixes and suffixes marked, as in ("un-", "happy", "-ness")."""

Analyses = Mapping[str, Sequence[str]]
"""Words and their unmarked morphemes, as in {"unhappiness": ["un", "happy", "ness"]}."""

Change = tuple[str, str]
"""The end of a morpheme, and how that is spelt before the next one."""

AFFIX_SHARE = 1 / 5000
"""An affix is in at least this share of the words learned from, and a change of spelling in a quarter as many."""

NEW_STEM, NEW_LETTER, COMPOUND = 8.0, 2.5, 3.0
"""In nats: the cost of a stem that was never seen, that of each of its letters, and that of a second stem."""

_SAME: Change = ("", "")


def is_affix(morpheme: str) -> bool:
    return morpheme.startswith("-") != morpheme.endswith("-")


def _alignments(word: str, morphemes: Sequence[str]) -> Iterator[list[Change]]:
    """Each way to spell the word if every morpheme but the last may lose and gain up to two letters."""
    first, *rest = morphemes
    if not rest:
        yield from [[]] * (word == first)
        return
    for kept in range(len(first), max(len(first) - 3, 0), -1):
        for stop in range(kept, kept + 3) if word.startswith(first[:kept]) else ():
            # A letter that is only added, as in "stopped", depends on the one before it.
            start = kept - (kept == len(first) < stop)
            for changes in _alignments(word[stop:], rest):
                yield [(first[start:], word[start:stop]), *changes]


class Segmenter:
    """Gives a word's likeliest analysis as prefixes, stems and suffixes, by the Viterbi algorithm.

        cost = Σ −log p(morpheme) + Σ −log p(change of spelling | the suffix after it)

    It learns from unmarked analyses, in each of which it takes the rarest morpheme for the stem.
    """

    def __init__(self, costs: dict[str, float], changes: dict[str, list[Any]]) -> None:
        self.costs, self.changes = costs, changes

    @classmethod
    def fit(cls, analyses: Analyses) -> Self:
        usable = {word: parts for word, parts in analyses.items() if len(parts) <= 8 and all(map(str.isalpha, parts))}
        counts, least = Counter(one for parts in usable.values() for one in parts), max(2, AFFIX_SHARE * len(usable))
        marked, seen = Counter[str](), defaultdict[str, Counter[Change]](Counter)
        for word, parts in usable.items():
            stem = min(range(len(parts)), key=lambda place: (counts[parts[place]], -len(parts[place])))
            prefixes, suffixes = [f"{one}-" for one in parts[:stem]], [f"-{one}" for one in parts[stem + 1 :]]
            marked.update([*prefixes, parts[stem], *suffixes])
            changes = min(_alignments(word, parts), key=lambda one: len("".join(map("".join, one))), default=[])
            for change, suffix in zip(changes[stem:], suffixes, strict=False):
                seen[suffix][change] += 1
        kept = Counter[str]()
        for morpheme, count in marked.items():
            kept[morpheme if count >= least else morpheme.strip("-")] += count
        total = kept.total()
        table: dict[str, list[Any]] = {}
        for suffix in sorted(seen.keys() & kept.keys()):
            usual = {change: count for change, count in seen[suffix].items() if count >= least / 4}
            usual[_SAME] = usual.get(_SAME, 0) + 1
            table[suffix] = [[*one, round(math.log(sum(usual.values()) / usual[one]), 2)] for one in sorted(usual)]
        return cls({one: round(math.log(total / kept[one]), 2) for one in sorted(kept)}, table)

    def __call__(self, word: str) -> Morphemes:
        """The parts of a word with hyphens are analysed apart."""
        return tuple(one for part in word.split("-") if part for one in self._best(part)) or (word,)

    def _best(self, word: str) -> Morphemes:
        """From the end backwards. At each place, `tails` has the best run of suffixes that starts with each one, and
        `rooted` the best analysis of the rest that has a stem."""
        costs, end = self.costs, len(word)
        tails: list[dict[str, tuple[float, Morphemes]]] = [{} for _ in range(end)] + [{"": (0.0, ())}]
        rooted: list[tuple[float, Morphemes]] = [(math.inf, ())] * (end + 1)
        for stop in range(end, 0, -1):
            for suffix, (cost, rest) in tails[stop].items():
                for whole, spelt, price in self.changes.get(suffix, [[*_SAME, 0.0]]):
                    for start in range(stop - len(spelt) + bool(spelt)) if word.endswith(spelt, 0, stop) else ():
                        morpheme = word[start : stop - len(spelt)] + whole
                        if (affix := f"-{morpheme}") in costs:
                            found = (cost + price + costs[affix], (affix, *rest))
                            tails[start][affix] = min(found, tails[start].get(affix, found))
                        if len(morpheme) >= 3 or not start:
                            as_stem = costs.get(morpheme, NEW_STEM + NEW_LETTER * len(morpheme))
                            rooted[start] = min(rooted[start], (cost + price + as_stem, (morpheme, *rest)))
            cost, rest = rooted[stop]
            for start in range(stop if rest else 0):
                for morpheme, price in ((f"{word[start:stop]}-", 0.0), (word[start:stop], COMPOUND)):
                    if morpheme in costs and (not price or len(morpheme) >= 3):
                        rooted[start] = min(rooted[start], (cost + price + costs[morpheme], (morpheme, *rest)))
        return rooted[0][1]
