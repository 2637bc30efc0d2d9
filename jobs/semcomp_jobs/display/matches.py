"""A matcher's result in a few lines, however long its texts."""

from collections.abc import Iterator, Mapping
from typing import Any

from semcomp.inference.decisions import unread
from semcomp_jobs.display.explanations import clipped

_SIDES = ("", "second_")
_SURE = 0.5
"""The least share of a word's attention at which it is shown as aligned."""


def _aligned(result: Mapping[str, Any]) -> Iterator[str]:
    """Each word that only the second text has, after the word that only the first has and that it attends to."""
    first, second = result["tokens"], result["second_tokens"]
    for word, shares in zip(second, result["alignment"], strict=True):
        other = first[shares.index(max(shares))]
        if max(shares) >= _SURE and word not in first and other not in second and word.isalnum() and other.isalnum():
            yield f"{other} ~ {word}"


def matched(result: Mapping[str, Any]) -> Iterator[str]:
    """The score beside the two texts; the words of each that differ; and unlike words that were aligned."""
    reason = unread(result)
    verdict = "(abstained)" if reason else f"{result['score']:.2f}"
    for side, margin in zip(_SIDES, (verdict, " " * len(verdict)), strict=True):
        yield clipped(f"{margin}  {' '.join(result[f'{side}text'].split())}")
    if reason:
        yield clipped(f"No score, for {reason}.")
        return
    for side, name in zip(_SIDES, ("first: ", "second:"), strict=True):
        if spans := [" ".join(span["text"].split()) for span in result[f"{side}differences"]]:
            yield clipped(f"Differs in the {name} {' | '.join(spans)}")
    if aligned := list(dict.fromkeys(_aligned(result))):
        yield clipped(f"Aligned: {' | '.join(aligned)}")
