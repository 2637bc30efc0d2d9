"""Explained predictions, which draw themselves in Jupyter."""

from collections.abc import Iterator, Mapping
from html import escape
from typing import Any

from semcomp.explanations.verdicts import NO_ONE_PHRASE, decisive, in_words

MOST_DRAWN = 50
_FOR, _AGAINST = "0 114 178", "213 94 0"


def _literal(text: object) -> str:
    """MathJax would take what lies between two dollar signs for a formula."""
    return escape(str(text)).replace("$", "<span>$</span>")


def _coloured(explanation: Mapping[str, Any]) -> Iterator[str]:
    text, effects, done = explanation["text"], explanation["token_effects"], 0
    strongest = max(map(abs, effects), default=0) or 1
    for (start, stop), effect in zip(explanation["token_spans"], effects, strict=False):
        start = max(start, done)
        style = f"background:rgb({_FOR if effect > 0 else _AGAINST}/{0.45 * abs(effect) / strongest:.2f})"
        if any(one["start"] <= start < one["stop"] for one in decisive(explanation)):
            style += ";font-weight:bold"
        yield f'{_literal(text[done:start])}<span style="{style}">{_literal(text[start:stop])}</span>'
        done = max(done, stop)
    yield _literal(text[done:])


def _points(explanation: Mapping[str, Any]) -> Iterator[str]:
    if columns := explanation.get("columns"):
        yield "Columns: " + ", ".join(f"{one['column']} {one['effect']:+.2g}" for one in columns[:5])
    if reasons := decisive(explanation):
        yield "Decided by " + ", ".join(f"“{one['text']}”" for one in reasons)
    elif explanation["reasons"]:
        yield NO_ONE_PHRASE
    for one in explanation["turns"]:
        yield f"“{one['cue']['text']}” turns {one['before']} to {one['after']} in “{one['text']}”"
    if len(explanation["sentences"]) > 1:
        yield from (f"{in_words(one)}: {one['text']}" for one in explanation["sentences"])
    yield from explanation["notes"]


class Explained(dict[str, Any]):
    """Words in blue speak for the answer, and those in orange against it."""

    def _repr_html_(self) -> str:
        parts = [f"<b>{_literal(in_words(self))}</b>"]
        for explanation in filter(None, map(self.get, ("explanation", "second_explanation"))):
            parts.append(f'<p dir="auto" style="white-space:pre-wrap">{"".join(_coloured(explanation))}</p>')
            parts.append(f"<ul>{''.join(f'<li>{_literal(point)}</li>' for point in _points(explanation))}</ul>")
        return f"<div>{''.join(parts)}</div>"


class Explanations(list[Any]):
    def _repr_html_(self) -> str:
        more = [f"<p>And {len(self) - MOST_DRAWN:,} more.</p>"] if len(self) > MOST_DRAWN else []
        return "<hr>".join([*(one._repr_html_() for one in self[:MOST_DRAWN]), *more])
