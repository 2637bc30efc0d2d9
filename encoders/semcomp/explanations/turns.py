"""Where a negation or a "but" changes what a model says. The cues are English."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from semcomp.explanations.occlusion import Judge
from semcomp.explanations.verdicts import allies, likeliest
from semcomp.text.spans import Span

NEGATIONS = {"not", "n't", "never", "no", "hardly", "barely", "scarcely", "without", "cannot", "nor"}
CONTRASTS = {"but", "yet", "however"}
MOST_CUES, REACH = 32, 12

_BREAKS = {*".,;:!?()", "--", "...", "and", "although", "though", "because", *CONTRASTS}
_STEMS = {"ca": "can", "wo": "will", "sha": "shall", "ai": "is", "won": "will"}


class Turn(NamedTuple):
    """The `clause` is read as `after`; and as `before` without its negation, or up to its "but"."""

    kind: str
    clause: Span
    cue: Span
    before: str
    after: str


def _negated(words: Sequence[str], place: int) -> tuple[Span, list[str]] | None:
    """The cue that ends at this word, and what stands for it once the negation is gone."""
    if words[place] == "t" and place >= 2 and words[place - 1] == "'" and words[place - 2].endswith("n"):
        # As BERT's tokenizer splits "isn't".
        stem = words[place - 2]
        return (place - 2, place + 1), [stem if stem == "can" else _STEMS.get(stem, stem[:-1])]
    if words[place] == "n't" and place:
        return (place - 1, place + 1), [_STEMS.get(words[place - 1], words[place - 1])]
    if words[place] in NEGATIONS:
        return (place, place + 1), {"without": ["with"], "cannot": ["can"]}.get(words[place], [])
    return None


def _cues(tokens: Sequence[str], sentences: Sequence[Span]) -> Iterator[tuple[str, Span, Span, list[str]]]:
    """Each one's kind, its clause, itself, and the text to compare the clause with."""
    words = [token.lower() for token in tokens]
    for first, last in sentences:
        contrasts = (place for place in range(first + 1, last - 1) if words[place] in CONTRASTS)
        if (but := next(contrasts, None)) and (before := list(tokens[first : but - (words[but - 1] in _BREAKS)])):
            yield "contrast", (first, last), (but, but + 1), before
        for place in range(first, last):
            if found := _negated(words, place):
                (start, stop), plain = cue, _ = found
                a, b = start, stop
                while a > max(first, start - REACH) and words[a - 1] not in _BREAKS:
                    a -= 1
                while b < min(last, stop + REACH) and words[b] not in _BREAKS:
                    b += 1
                if b > stop:
                    yield "negation", (a, b), cue, [*tokens[a:start], *plain, *tokens[stop:b]]


def turns(judge: Judge, tokens: Sequence[str], sentences: Sequence[Span]) -> list[Turn]:
    """Another grade of the same sentiment is no turn."""
    if not (cues := list(islice(_cues(tokens, sentences), MOST_CUES))):
        return []
    said = judge([text for _, (a, b), _, other in cues for text in (other, list(tokens[a:b]))])
    return [
        Turn(kind, clause, cue, likeliest(before), likeliest(after))
        for (kind, clause, cue, _), before, after in zip(cues, said[::2], said[1::2], strict=True)
        if likeliest(before) not in allies(after)
    ]
