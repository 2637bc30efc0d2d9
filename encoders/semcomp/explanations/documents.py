"""Which lines of a document decided. Each trial reads all of it again, so few are tried, and the cost stays linear."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from semcomp.explanations.limits import document_trials
from semcomp.explanations.occlusion import Judge, Occlusion, candidates, importance, occlude, without
from semcomp.explanations.verdicts import Support
from semcomp.text.spans import Span, WholeWords

LONGEST_LINE = 40
"""In tokens. A longer sentence is several lines."""


def _lines(sentence: Span) -> list[Span]:
    start, stop = sentence
    return list(pairwise([start, *reversed(range(stop, start, -LONGEST_LINE))]))


def likely_lines(
    judge: Judge, tokens: Sequence[str], verdicts: Mapping[Span, Mapping[str, Any]], support: Support
) -> list[Span]:
    """The first line, the last, and those that by themselves most give the answer. `verdicts` are the sentences'."""
    lines = [line for sentence in verdicts for line in _lines(sentence)]
    parts = [line for line in lines if line not in verdicts]
    said = {**verdicts, **dict(zip(parts, judge([tokens[a:b] for a, b in parts]), strict=True))}
    promise = np.array([support.of(said[line]) for line in lines])
    promise = promise if support.labels else np.abs(promise - np.median(promise))
    promise[[0, -1]] = np.inf
    return sorted(lines[index] for index in np.argsort(-promise, kind="stable")[: document_trials(len(tokens))])


def occlude_lines(
    judge: Judge, tokens: Sequence[str], lines: list[Span], widened: WholeWords, whole: float, support: Support
) -> Occlusion:
    """A line that counts gives way to its weightiest phrase, if that alone has half of its effect."""

    def narrowed(line: Span, effect: float) -> tuple[Span, float]:
        words = tokens[line[0] : line[1]]
        if not (phrases := candidates(words, {})):
            return line, effect
        alone, *rest = map(support.of, judge([words, *(without(words, *phrase) for phrase in phrases)]))
        weights = np.array([importance(alone, left, support) for left in rest]) / np.diff(phrases)[:, 0] ** 0.25
        start, stop = widened(*(line[0] + place for place in phrases[int(np.argmax(weights))]))
        left = support.of(judge([without(tokens, start, stop)])[0])
        enough = 2 * importance(whole, left, support) >= importance(whole, whole - effect, support)
        return ((start, stop), whole - left) if enough else (line, effect)

    found = occlude(judge, tokens, [widened(*line) for line in lines], set(), whole, support)
    return found._replace(reasons=[narrowed(*reason) for reason in found.reasons])
