"""Simple types over entities and truth values, and their inference by unification."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from semcomp.logic.limits import MAX_TYPE
from semcomp.logic.source import Flaw
from semcomp.logic.terms import App, Bind, Const, Op, Term, Var, written


class Arrow(NamedTuple):
    takes: Type
    gives: Type


Type = str | int | Arrow
"""`e`, `t`, the number of a type that is not known yet, or a function's."""

QUANTIFIER = Arrow(Arrow("e", "t"), "t")


def spelt(kind: Type) -> str:
    if not isinstance(kind, Arrow):
        return kind if isinstance(kind, str) else "?"
    takes = f"({spelt(kind.takes)})" if isinstance(kind.takes, Arrow) else spelt(kind.takes)
    return f"{takes} → {spelt(kind.gives)}"


def uncurried(kind: Type) -> tuple[list[Type], Type]:
    """The types of all the arguments, and that of the result."""
    arguments = []
    while isinstance(kind, Arrow):
        arguments.append(kind.takes)
        kind = kind.gives
    return arguments, kind


def _holds(kind: Type, unknown: int) -> bool:
    return any(_holds(part, unknown) for part in kind) if isinstance(kind, Arrow) else kind == unknown


def _settled(kind: Type) -> Type:
    if isinstance(kind, Arrow):
        return Arrow(*map(_settled, kind))
    return "e" if isinstance(kind, int) else kind


class TypeChecker:
    """Checks the terms of one grammar, in which each constant has one type throughout."""

    def __init__(self) -> None:
        self._constants: dict[str, Type] = {}
        self._found: dict[int, Type] = {}
        self._unknowns = count()

    def type_of(self, constant: str) -> Type:
        """Once every term is checked. What none of them settles, such as the type of `a` in `p(a)` alone, is e."""
        return _settled(self._known(self._constants[constant]))

    def check(self, term: Term, wanted: Type, names: tuple[str, ...] = (), kinds: Sequence[Type] = ()) -> None:
        """Raise a `Flaw` unless `term` can have the type. `names` and `kinds` are its variables', innermost first."""
        found = self._infer(term, names, kinds)
        before = self._known(found), self._known(wanted)
        if not self._unify(*before):
            has, needed = map(spelt, before)
            raise Flaw(
                f"has a type clash: {written(term, names)} is of type {has} where {needed} is needed;"
                " mend the term, or the types of its categories."
            )

    def _infer(self, term: Term, names: tuple[str, ...], kinds: Sequence[Type]) -> Type:
        match term:
            case Var(index):
                return kinds[index]
            case Const(name):
                return self._constants.setdefault(name, next(self._unknowns))
            case App(function, argument):
                arrow = Arrow(next(self._unknowns), next(self._unknowns))
                self.check(function, arrow, names, kinds)
                self.check(argument, arrow.takes, names, kinds)
                return arrow.gives
            case Bind("λ", body, hint):
                takes = next(self._unknowns)
                return Arrow(takes, self._infer(body, (hint, *names), (takes, *kinds)))
            case Bind(_, body, hint):
                self.check(body, "t", (hint, *names), ("e", *kinds))
            case Op(symbol, operands):
                for operand in operands:
                    self.check(operand, "e" if symbol == "=" else "t", names, kinds)
        return "t"

    def _known(self, kind: Type) -> Type:
        """The type with all that has been found filled in."""
        arrows = count(1)

        def fill(kind: Type) -> Type:
            while isinstance(kind, int) and kind in self._found:
                kind = self._found[kind]
            if not isinstance(kind, Arrow):
                return kind
            if next(arrows) > MAX_TYPE:
                raise Flaw(f"needs a type of over {MAX_TYPE} arrows; simplify the term.")
            return Arrow(fill(kind.takes), fill(kind.gives))

        return fill(kind)

    def _unify(self, first: Type, second: Type) -> bool:
        first, second = self._known(first), self._known(second)
        if isinstance(first, Arrow) and isinstance(second, Arrow):
            return all(map(self._unify, first, second))
        for unknown, other in ((second, first), (first, second)):
            if isinstance(unknown, int) and not _holds(other, unknown):
                self._found[unknown] = other
                return True
        return first == second
