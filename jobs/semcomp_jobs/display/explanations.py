"""A prediction in at most a screenful, however long its text."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from semcomp.explanations.verdicts import NO_ONE_PHRASE, decisive, in_words
from semcomp.io.terminal import plain

LINES, WIDTH = 50, 120
_MOST_TURNS, _MOST_COLUMNS = 8, 8


def fits(lines: Sequence[str]) -> bool:
    return len(lines) <= LINES and all(len(line) <= WIDTH for line in lines)


def clipped(line: str) -> str:
    line = plain(line)
    return line if len(line) <= WIDTH else line[: WIDTH - 1] + "…"


def _flat(text: str) -> str:
    return " ".join(text.split())


def _some(heading: str, lines: list[str], most: int) -> list[str]:
    if len(lines) > most:
        lines = [*lines[: most - 1], f"and {len(lines) - most + 1:,} more; --json has them all"]
    return [heading, *(f"  {line}" for line in lines)] if lines else []


def _explanation(found: Mapping[str, Any], room: int) -> list[str]:
    def effect(one: Mapping[str, Any]) -> str:
        return f"{100 * one['effect']:3.0f}" if found["about"] else f"{one['effect']:+.3g}"

    columns = [f"{effect(one)}  {_flat(one['column'])}" for one in found.get("columns", ())]
    reasons = [
        f"{effect(one)}  {_flat(one['text'])}" + (f"  (in {_flat(one['column'])})" if "column" in one else "")
        for one in decisive(found)
    ]
    turns = [
        f'"{_flat(one["cue"]["text"])}", {one["before"]} to {one["after"]}: {_flat(one["text"])}'
        for one in found["turns"]
    ]
    unit = f"percentage points that {' or '.join(found['about'])} loses" if found["about"] else "what the score loses"
    decided = _some(f"Decided by, in {unit} without each:", reasons, len(reasons))
    if found["reasons"] and not reasons:
        decided = [NO_ONE_PHRASE]
    lines = [*decided, *_some("Turned by:", turns, _MOST_TURNS), *found["notes"]]
    lines = [*_some("By column:", columns, _MOST_COLUMNS), *lines]
    verdicts = [in_words(one)[:40] for one in found["sentences"]]
    if len(verdicts) > 1:
        width = max(map(len, verdicts))
        texts = [_flat(one["text"]) for one in found["sentences"]]
        each = [f"{verdict:>{width}}  {text}" for verdict, text in zip(verdicts, texts, strict=True)]
        lines += _some("Each sentence:", each, room - len(lines) - 1)
    return lines


def summarised(result: Mapping[str, Any], verdict: str) -> Iterator[str]:
    """The verdict beside the text's start, and then any explanation."""
    for prefix in ("", "second_"):
        if f"{prefix}text" in result:
            yield clipped(f"{verdict}  {_flat(result[f'{prefix}text'])}")
            verdict = " " * len(verdict)
        if found := result.get(f"{prefix}explanation"):
            yield from map(clipped, _explanation(found, LINES - 1))
