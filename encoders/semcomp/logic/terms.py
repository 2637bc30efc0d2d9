"""Lambda terms over first-order logic.

A bound variable is a de Bruijn index, so terms that differ only in their variables' names are equal.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import reduce
from itertools import chain, count


@dataclass(frozen=True, slots=True)
class Var:
    index: int
    """How many other binders lie between the variable and its own."""


@dataclass(frozen=True, slots=True)
class Const:
    name: str


@dataclass(frozen=True, slots=True)
class App:
    function: Term
    argument: Term


@dataclass(frozen=True, slots=True)
class Bind:
    """λ, ∀ or ∃. `hint` is the name under which the variable is shown, if that name is free."""

    symbol: str
    body: Term
    hint: str = field(default="x", compare=False)


@dataclass(frozen=True, slots=True)
class Op:
    """¬, ∧, ∨, →, ↔ or =."""

    symbol: str
    operands: tuple[Term, ...]


Term = Var | Const | App | Bind | Op


def applied(function: Term, *arguments: Term) -> Term:
    return reduce(App, arguments, function)


def spine(term: Term) -> tuple[Term, list[Term]]:
    """The inverse of `applied`."""
    arguments = []
    while isinstance(term, App):
        arguments.append(term.argument)
        term = term.function
    return term, arguments[::-1]


def parts(term: Term) -> tuple[Term, ...]:
    match term:
        case App(function, argument):
            return function, argument
        case Bind(_, body):
            return (body,)
        case Op(_, operands):
            return operands
    return ()


def walk(term: Term) -> Iterator[tuple[Term, int]]:
    """Every subterm with its depth, from left to right."""
    waiting = [(term, 1)]
    while waiting:
        yield (found := waiting.pop())
        waiting += [(part, found[1] + 1) for part in reversed(parts(found[0]))]


def constants(term: Term) -> list[str]:
    return list(dict.fromkeys(part.name for part, _ in walk(term) if isinstance(part, Const)))


def _rebuilt(term: Term, change: Callable[[Term], Term]) -> Term:
    match term:
        case App(function, argument):
            return App(change(function), change(argument))
        case Bind(symbol, body, hint):
            return Bind(symbol, change(body), hint)
        case Op(symbol, operands):
            return Op(symbol, tuple(map(change, operands)))
    return term


def opened(term: Term, constant: Const, index: int = 0) -> Term:
    """A closed term with `constant` turned into the variable of a binder that is about to be put around it."""
    if term == constant:
        return Var(index)
    return _rebuilt(term, lambda part: opened(part, constant, index + isinstance(term, Bind)))


def ungrouped(term: Term) -> Term:
    """One form for `(a ∧ b) ∧ c` and `a ∧ (b ∧ c)`, and likewise for ∨, by which to compare readings."""
    term = _rebuilt(term, ungrouped)
    if not isinstance(term, Op) or term.symbol not in "∧∨":
        return term
    runs = (one.operands if isinstance(one, Op) and one.symbol == term.symbol else (one,) for one in term.operands)
    return Op(term.symbol, tuple(chain.from_iterable(runs)))


def written(term: Term, names: tuple[str, ...] = ()) -> str:
    """The term as `notation` reads it. `names` are those of the binders around it, the innermost first."""
    taken = set(constants(term))

    def write(term: Term, names: tuple[str, ...], operand: bool = False, last: bool = True) -> str:
        match term:
            case Var(index):
                return names[index]
            case Const(name):
                return name
            case Bind(symbol, body, hint):
                choices = chain([hint], "PQR" if hint[0].isupper() else "xyz", (f"{hint}{n}" for n in count(1)))
                name = next(one for one in choices if one not in taken and one not in names)
                text = f"{symbol}{name}.{write(body, (name, *names), operand=True)}"
                return text if last else f"({text})"
            case Op("¬", (inner,)):
                return f"¬{write(inner, names, operand=True, last=last)}"
            case Op(symbol, (left, right)):
                text = f"{write(left, names, operand=True, last=False)} {symbol} {write(right, names, operand=True)}"
                return f"({text})" if operand else text
        head, arguments = spine(term)
        text = write(head, names) if isinstance(head, Var | Const) else f"({write(head, names)})"
        return f"{text}({', '.join(write(one, names) for one in arguments)})"

    return write(term, names)
