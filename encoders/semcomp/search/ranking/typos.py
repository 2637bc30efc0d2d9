"""A word that neither the index nor its language has is read as the nearest one that the index has."""

from collections.abc import Callable, Sequence

import regex

from semcomp.features.languages import LEAST_SHARE, Shares
from semcomp.search.ranking.statistics import LONGEST_WORD, SHORTEST_WORD, WORD, Statistics
from semcomp.text.segmentation import has_unspaced

FIRST_LETTER, TWO_EDITS = 6, 9
"""From so many letters on, a word's first may be wrong; and from so many, it may be two edits from what was meant."""
MOST = 8
"""Of one query's words are looked up."""
_PLAIN = regex.compile(rf"(?<![\w@#$/\\]|\w[.:]|::|--){WORD}(?![\w@/\\(]|[.:]+\w|-\d)")
"""A word that is no part of a name in code, a path or a number."""


def suspects(query: str) -> list[str]:
    """The words that could be typos. Capitals after the first letter mark an identifier or an acronym."""
    words = [
        word for word in _PLAIN.findall(query) if SHORTEST_WORD <= len(word) <= LONGEST_WORD and word[1:].islower()
    ]
    return [word for word in dict.fromkeys(words) if not has_unspaced(word)]


def _is_word(word: str, languages: Shares) -> bool:
    from simplemma import is_known
    from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

    codes = [{"no": "nb", "hr": "hbs", "sr": "hbs", "bs": "hbs"}.get(code, code) for code in languages]
    common = [code for code, share in zip(codes, languages.values(), strict=True) if share >= LEAST_SHARE] or ["en"]
    return any(is_known(word, code, low_memory=True) for code in common if code in SUPPORTED_LANGUAGES)


def _is_likely(word: str, near: str, distance: float) -> bool:
    """Few typos are in the first letter, while many words differ only there."""
    return near[0] == word[0] or (distance == 1 and (len(word) >= FIRST_LETTER or sorted(word) == sorted(near)))


def _nearest(word: str, spelt: Callable[[int], Sequence[str]]) -> list[str]:
    """By Damerau's distance, in which two letters that changed places are one edit."""
    from rapidfuzz.distance import OSA
    from rapidfuzz.process import extract

    edits = 1 + (len(word) >= TWO_EDITS)
    found = [
        (distance, near[0] != word[0], place / len(words), near)
        for words in map(spelt, range(max(len(word) - edits, SHORTEST_WORD), len(word) + edits + 1))
        for near, distance, place in extract(word, words, scorer=OSA.distance, score_cutoff=edits, limit=3)
    ]
    return [near for distance, *_, near in sorted(found) if _is_likely(word, near, distance)]


def corrections(unknown: Sequence[str], statistics: Statistics, languages: Shares) -> dict[str, str]:
    """What each of those words stands for, if it is a typo."""
    nearest = {word: _nearest(word.lower(), statistics.words) for word in unknown[:MOST]}
    return {
        word: near[0]
        for word, near in nearest.items()
        if near and near[0] != word.lower() and not _is_word(word, languages)
    }


def corrected(query: str, meant: dict[str, str]) -> str:
    return _PLAIN.sub(lambda word: meant.get(word[0], word[0]), query)
