"""The spans whose absence moves a model's answer most (Zeiler and Fergus 2014; Li, Monroe and Jurafsky 2016)."""

from collections.abc import Callable, Mapping, Sequence, Set
from itertools import pairwise, starmap
from typing import Any, NamedTuple

import numpy as np
import regex

from semcomp.explanations.limits import BUDGET, FEWEST_TRIALS
from semcomp.explanations.verdicts import Support
from semcomp.text.marks import Marked
from semcomp.text.spans import Span, WholeWords

REASONS = 3
LONGEST_PHRASE, LONGEST_RUN = 6, 3
FAINTEST = 0.2
"""A reason's effect is at least this share of the first reason's."""
_PUNCTUATION = regex.compile(r"""[[.,;:`'"()\-][\p{P}--\p{ASCII}]]*""", regex.V1)

Judge = Callable[[Sequence[Sequence[str]]], list[dict[str, Any]]]


class Occlusion(NamedTuple):
    """An effect is the support for the answer, less that without the span. Each token has its shortest span's."""

    reasons: list[tuple[Span, float]]
    effects: list[float]


def without(tokens: Sequence[str], start: int, stop: int) -> list[str]:
    rest = [*tokens[:start], *tokens[stop:]]
    if isinstance(tokens, Marked):
        return Marked(rest, [place - (stop - start) if place >= stop else place for place in tokens.entities])
    return rest


def _removable(tokens: Sequence[str], start: int, stop: int) -> bool:
    """Something must be left, and so must any marked entities."""
    ends = tokens.entities if isinstance(tokens, Marked) else []
    return stop - start < len(tokens) and all(
        b <= start or stop <= a for a, b in zip(ends[::2], ends[1::2], strict=True)
    )


def candidates(tokens: Sequence[str], prediction: Mapping[str, Any], widened: WholeWords | None = None) -> list[Span]:
    """A tree's short phrases, or else short runs of tokens. Each starts and ends in a word or a symbol."""
    if "phrases" in prediction:
        spans = [(one["start"], one["stop"]) for one in prediction["phrases"]]
    else:
        spans = [(a, a + n) for n in range(1, LONGEST_RUN + 1) for a in range(len(tokens) - n + 1)]
    worded = [not _PUNCTUATION.fullmatch(token) for token in tokens]
    spans = [(a, b) for a, b in spans if b - a <= LONGEST_PHRASE and worded[a] and worded[b - 1]]
    return [span for span in dict.fromkeys(starmap(widened, spans) if widened else spans) if _removable(tokens, *span)]


def importance(whole: float, left: float, support: Support) -> float:
    """Of a span without which the support is `left`. Probabilities are compared as log-odds."""
    if not support.labels:
        return abs(whole - left)
    odds = np.clip([whole, left], 1e-7, 1 - 1e-7)
    return float(-np.diff(np.log(odds / (1 - odds)))[0])


def occlude(
    judge: Judge, tokens: Sequence[str], spans: list[Span], agreeing: Set[Span], whole: float, support: Support
) -> Occlusion:
    """The reasons are among `agreeing` if any of those count.

    If the budget does not cover every span, even stretches are left out first, and then the spans in those that count.
    """
    most = max(FEWEST_TRIALS, BUDGET // len(tokens))

    def tried(spans: list[Span]) -> dict[Span, float]:
        results = judge([without(tokens, *span) for span in spans]) if spans else []
        return dict(zip(spans, map(support.of, results), strict=True))

    stretches: dict[Span, float] = {}
    if len(spans) > most:
        cuts = np.unique(np.linspace(0, len(tokens), most // 3 + 1).astype(int)).tolist()
        stretches = tried([span for span in pairwise(cuts) if _removable(tokens, *span)])
        promise = np.full(len(tokens), -np.inf)
        for (a, b), left in stretches.items():
            promise[a:b] = importance(whole, left, support)
        spans = sorted(spans, key=lambda span: (span not in agreeing, -promise[span[0] : span[1]].max()))
    found = tried(spans[: most - len(stretches)])

    effects = np.zeros(len(tokens))
    for (a, b), left in sorted((stretches | found).items(), key=lambda one: one[0][0] - one[0][1]):
        effects[a:b] = (whole - left) / (b - a)
    weights = {span: importance(whole, left, support) for span, left in found.items()}
    chosen = _disjoint({span: weights[span] for span in weights if span in agreeing}) or _disjoint(weights)
    return Occlusion([(span, whole - found[span]) for span in chosen], effects.tolist())


def _disjoint(weights: dict[Span, float]) -> list[Span]:
    """The most important spans that do not overlap. A longer one must count somewhat more than its parts."""
    chosen: list[Span] = []
    for span in sorted(weights, key=lambda span: -weights[span] / (span[1] - span[0]) ** 0.25):
        least = max(1e-6, FAINTEST * weights[chosen[0]] if chosen else 0)
        if weights[span] > least and all(span[1] <= a or b <= span[0] for a, b in chosen):
            chosen.append(span)
    return sorted(chosen[:REASONS], key=lambda span: -weights[span])
