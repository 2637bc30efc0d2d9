"""Whether a reduced formula is true in a model."""

from collections.abc import Iterable

from semcomp.errors import UserError
from semcomp.logic.grammar import Grammar
from semcomp.logic.limits import MAX_CHECKS, Budget
from semcomp.logic.source import remedy
from semcomp.logic.terms import Bind, Const, Op, Term, Var, constants, spine
from semcomp.logic.types import spelt, uncurried
from semcomp.logic.world import World


def truths(formulas: list[Term], grammar: Grammar, world: World) -> list[bool]:
    _check_constants(dict.fromkeys(name for one in formulas for name in constants(one)), grammar, world)
    budget = Budget(
        MAX_CHECKS,
        f"The sentence's quantifiers take over {MAX_CHECKS:,} checks on the {len(world.entities):,} entities"
        f" of {world.path}; use fewer of either.",
    )
    return [_holds(one, world, (), budget) for one in formulas]


def _holds(formula: Term, world: World, values: tuple[str, ...], budget: Budget) -> bool:
    """`values` are those of the variables, the innermost first."""
    budget.spend()
    match formula:
        case Bind(symbol, body):
            cases = (_holds(body, world, (entity, *values), budget) for entity in world.entities)
            return all(cases) if symbol == "∀" else any(cases)
        case Op("¬", (inner,)):
            return not _holds(inner, world, values, budget)
        case Op("=", (left, right)):
            return _entity(left, world, values) == _entity(right, world, values)
        case Op(symbol, (left, right)):
            first = _holds(left, world, values, budget)
            if symbol == "↔":
                return first == _holds(right, world, values, budget)
            if symbol == "∧":
                return first and _holds(right, world, values, budget)
            return (first if symbol == "∨" else not first) or _holds(right, world, values, budget)
    predicate, arguments = spine(formula)
    assert isinstance(predicate, Const)
    return tuple(_entity(one, world, values) for one in arguments) in world.predicates[predicate.name]


def _entity(term: Term, world: World, values: tuple[str, ...]) -> str:
    assert isinstance(term, Var | Const)
    return values[term.index] if isinstance(term, Var) else world.names[term.name]


def _check_constants(names: Iterable[str], grammar: Grammar, world: World) -> None:
    """A constant that the model lacks is a mistake, for to call it false would hide a misspelling."""
    for name in names:
        kind = grammar.constants[name]
        if name not in world.lines:
            what, key = ("entity", "entities") if kind == "e" else ("predicate", "predicates")
            mend = remedy(name, world.lines, f"give a model with it under {key}")
            raise UserError(f"{world.path} has no {what} {name!r}; {mend}")
        if name in world.names:
            found, fits = "an entity", kind == "e"
        else:
            row = next(iter(world.predicates[name]), None)
            found = "a predicate" if row is None else f"a {len(row)}-place predicate"
            fits = kind != "e" and (row is None or len(row) == len(uncurried(kind)[0]))
        if not fits:
            raise UserError(
                f"{world.path}, line {world.lines[name]}, has a type clash: {name} is {found} there,"
                f" and of type {spelt(kind)} in {grammar.path}; make the two agree."
            )
