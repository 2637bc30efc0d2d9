"""`semcomp interpret`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from semcomp.io.terminal import plain
from semcomp_jobs.commands.options import Json
from semcomp_jobs.console import show, working

if TYPE_CHECKING:
    from semcomp.logic.interpretation import Reading, Step

_ASCII = {"λ": "\\", "∀": "all ", "∃": "exists ", "¬": "~", "∧": "&", "∨": "|", "→": "->", "↔": "<->", "⇒": "=>"}
"""For an output that cannot hold the signs, where ∀ and ∃ would become the same question mark."""


def _rows(step: Step, indent: str) -> Iterator[tuple[str, str]]:
    """Each phrase, and its rule's term with what that reduces to."""
    yield f"{indent}{step.category} {step.text}", f"{step.rule}  ⇒  " * (step.rule != step.term) + step.term
    for child in step.children:
        yield from _rows(child, indent + "  ")


def _lines(readings: list[Reading]) -> Iterator[str]:
    for number, reading in enumerate(readings, 1):
        if number > 1:
            yield ""
        yield f"Reading {number} of {len(readings)} is {'true' if reading.true else 'false'}: {reading.formula}"
        rows = list(_rows(reading.derivation, "  "))
        width = max(len(phrase) for phrase, _ in rows)
        yield from (f"{phrase:<{width}}   {meaning}" for phrase, meaning in rows)


def interpret(
    sentence: Annotated[str, Argument(help="In quotes.")],
    grammar: Annotated[str | None, Option(help="A file of rules and terms. By default a fragment of English.")] = None,
    model: Annotated[str | None, Option(help="A YAML file of entities and predicates. By default some pets.")] = None,
    as_json: Json = False,
) -> None:
    """Give each reading of a sentence as a formula, with its derivation and its truth in a model."""
    with working(as_json):
        from semcomp import logic

        rules = logic.read_grammar(logic.FRAGMENT if grammar is None else grammar)
        world = logic.read_world(logic.PETS if model is None else model)
        readings = logic.interpret(sentence, rules, world)
    signs = {ord(sign): spelt for sign, spelt in _ASCII.items() if not sign.encode(sys.stdout.encoding, "ignore")}
    lines = (plain(line).translate(signs) for line in _lines(readings))
    show(as_json, {"sentence": sentence, "readings": list(map(asdict, readings))}, lines)
