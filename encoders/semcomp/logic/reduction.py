"""β-reduction, by evaluating a term and reading the value back as a term.

Nothing is ever substituted under a binder. The binder keeps the values of its own variables, and opens only when it is
applied or read back, so no variable can be captured.
"""

from dataclasses import dataclass

from semcomp.errors import UserError
from semcomp.logic.limits import MAX_DEPTH, Budget
from semcomp.logic.terms import App, Bind, Const, Op, Term, Var


@dataclass(slots=True)
class _Closure:
    binder: Bind
    values: tuple["_Value", ...]


@dataclass(slots=True)
class _Stuck:
    """An operator, or with no symbol an application, that reduces no further."""

    symbol: str | None
    parts: tuple["_Value", ...]


_Value = _Closure | _Stuck | Const | int
"""A number is a variable, counted from the outermost binder, and so the same under any number of others."""


def _evaluate(term: Term, values: tuple[_Value, ...], budget: Budget) -> _Value:
    budget.spend()
    match term:
        case Var(index):
            return values[index]
        case App(function, argument):
            head, value = _evaluate(function, values, budget), _evaluate(argument, values, budget)
            if isinstance(head, _Closure):
                return _evaluate(head.binder.body, (value, *head.values), budget)
            return _Stuck(None, (head, value))
        case Bind():
            return _Closure(term, values)
        case Op(symbol, operands):
            return _Stuck(symbol, tuple(_evaluate(one, values, budget) for one in operands))
    return term


def _read_back(value: _Value, binders: int, depth: int, budget: Budget) -> Term:
    budget.spend()
    if depth > MAX_DEPTH:
        raise UserError(f"A meaning is nested over {MAX_DEPTH} deep; shorten the sentence, or simplify the grammar.")
    match value:
        case int():
            return Var(binders - 1 - value)
        case _Closure(binder, values):
            body = _evaluate(binder.body, (binders, *values), budget)
            return Bind(binder.symbol, _read_back(body, binders + 1, depth + 1, budget), binder.hint)
        case _Stuck(symbol, parts):
            terms = tuple(_read_back(part, binders, depth + 1, budget) for part in parts)
            return Op(symbol, terms) if symbol else App(*terms)
    return value


def reduced(term: Term, budget: Budget) -> Term:
    """The β-normal form of a closed, well-typed term."""
    return _read_back(_evaluate(term, (), budget), 0, 1, budget)
