"""Where tokens lie in the text as it was typed."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial

from tokenizers import PreTokenizedString, Regex
from tokenizers.normalizers import Normalizer
from tokenizers.pre_tokenizers import Split

from semcomp.text.normalization.surrogates import without_surrogates
from semcomp.text.segmentation import word_spans

Span = tuple[int, int]

_EACH_CHARACTER = Split(Regex(r"[\s\S]"), "isolated")
_SPACE = re.compile(r"\s*")
_decomposed = partial(unicodedata.normalize, "NFKD")


def _folded(text: str) -> str:
    """Without what a tokenizer may take from a token: case, accents, style and characters that do not show."""
    return "".join(map(_folded_character, text))


@lru_cache(1 << 14)
def _folded_character(character: str) -> str:
    return "".join(part for part in _decomposed(_decomposed(character).casefold()) if part.isspace() or _shows(part))


def _shows(character: str) -> bool:
    return character != "\ufffd" and unicodedata.category(character) not in ("Mn", "Cc", "Cf", "Co", "Cs")


def _end_of(token: str, pattern: str, text: str, start: int) -> int | None:
    """If it is at `start`. Most patterns are the token itself, and a document has too many to compile."""
    if pattern == re.escape(token):
        return start + len(token) if text.startswith(token, start) else None
    return found.end() if (found := re.compile(pattern).match(text, start)) else None


def verbatim(text: str, tokens: Iterable[str]) -> list[Span] | None:
    """Each token's place, if the text in lower case has those and nothing else but spaces. Quicker than `located`."""
    if len(lower := text.lower()) != len(text):
        return None
    spans, stop = [], 0
    for token in tokens:
        start = stop + lower.startswith(" ", stop)
        if not lower.startswith(token, start):
            return None
        spans.append((start, stop := start + len(token)))
    return None if lower[stop:].strip() else spans


def located(text: str, tokens: Iterable[str], written_as: Callable[[str], str]) -> Iterator[Span]:
    """Each token's place, from left to right. One that is nowhere further on gets an empty span."""
    pieces = list(map(_folded_character, text))
    folded, places = "".join(pieces), [place for place, piece in enumerate(pieces) for _ in piece]
    stop = used = 0
    for token in tokens:
        start = _SPACE.match(text, stop).end()  # type: ignore[union-attr]
        # One character, such as ½, may give several tokens.
        inside = used < bisect_left(places, stop)
        if not inside and (end := _end_of(token, written_as(token), text, start)) is not None:
            stop, used = end, bisect_left(places, end)
        elif (plain := _folded(token)) and (found := re.compile(written_as(plain)).search(folded, used)):
            start, stop, used = places[found.start()], places[found.end() - 1] + 1, found.end()
        else:
            start = stop
        yield start, stop


def as_typed(text: str, normalizer: Normalizer, spans: Iterable[Span]) -> Iterator[Span]:
    """Spans of the normalised text, as spans of `text`. Each takes in the accents and repeats that were removed."""
    aligned = PreTokenizedString(without_surrogates(text))
    aligned.normalize(normalizer.normalize)
    _EACH_CHARACTER.pre_tokenize(aligned)
    characters = aligned.get_splits("original", "char")
    kept = {start for character, (start, _), _ in characters if not character.isspace()}
    stop = 0
    for first, last in spans:
        if first == last:
            yield stop, stop
            continue
        start, stop = characters[first][1][0], characters[last - 1][1][1]
        # A replacement is aligned with the last character of what it replaced.
        if text[start] == ";" != characters[first][0]:
            start = max(text.rfind("&", 0, start), 0)
        while stop < len(text) and stop not in kept and _belongs(text[stop], text[stop - 1]):
            stop += 1
        yield start, stop


def _belongs(character: str, previous: str) -> bool:
    return character == previous or unicodedata.category(character)[0] == "M" or "\u1160" <= character <= "\u11ff"


class WholeWords:
    """Widens a span of tokens to the words that they are parts of, as from `t like` to `didn't like`.

    `places` has each token's characters in the text.
    """

    def __init__(self, text: str, places: Sequence[Span]) -> None:
        inside = {at for a, b in word_spans(text[: places[-1][1] if places else 0]) for at in range(a + 1, b)}
        self.continuing = {index for index, (start, _) in enumerate(places) if index and start in inside}

    def __call__(self, start: int, stop: int) -> Span:
        while start in self.continuing:
            start -= 1
        while stop in self.continuing:
            stop += 1
        return start, stop
