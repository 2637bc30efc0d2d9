"""The meanings of phrases, with quantifier scope by Cooper's storage.

A rule with `store` sets a quantifier aside, and leaves a placeholder of type e. Further up, the quantifier is applied
to the phrase around it, as a function of that placeholder. Each order of doing so is a reading.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from itertools import product

from semcomp.errors import UserError
from semcomp.logic.chart import ParseChart, Phrase
from semcomp.logic.grammar import Grammar, Rule
from semcomp.logic.limits import MAX_READINGS, Budget
from semcomp.logic.reduction import reduced
from semcomp.logic.terms import App, Bind, Const, Term, Var, applied, constants, opened, ungrouped
from semcomp.logic.types import uncurried


@dataclass(frozen=True)
class Derivation:
    """`step` is the rule that made the phrase, or the placeholder whose quantifier takes scope over the one child."""

    phrase: Phrase
    step: Rule | Const
    term: Term
    store: tuple[tuple[Const, Term], ...]
    children: tuple[Derivation, ...]

    def key(self) -> Hashable:
        return ungrouped(self.term), frozenset((place, ungrouped(term)) for place, term in self.store)


def _function(body: Term, arguments: int) -> Term:
    for _ in range(arguments):
        body = Bind("λ", body)
    return body


class Deriver:
    def __init__(self, grammar: Grammar, chart: ParseChart, budget: Budget) -> None:
        self._grammar, self._chart, self._budget = grammar, chart, budget
        self._found: dict[Phrase, list[Derivation]] = {}

    def meanings(self, phrase: Phrase) -> list[Derivation]:
        """The first derivation of each distinct meaning."""
        if phrase in self._found:
            return self._found[phrase]
        category, start, end = phrase
        seen: set[Hashable] = set()
        kept: list[Derivation] = []

        def keep(derivations: Iterable[Derivation]) -> None:
            for one in derivations:
                if (key := one.key()) in seen:
                    continue
                seen.add(key)
                if not (one.store and category in self._grammar.islands):
                    kept.append(one)
                if len(kept) > MAX_READINGS:
                    text = " ".join(self._chart.words[start:end])
                    raise UserError(f"{text!r} has over {MAX_READINGS} readings; shorten the sentence, or split it.")
                if category in self._grammar.scopes:
                    keep(self._scoped(one))

        for rule, phrases in self._chart.analyses(phrase):
            self._budget.spend()
            keep(self._by_rule(phrase, rule, children) for children in product(*map(self.meanings, phrases)))
        self._found[phrase] = kept
        return kept

    def _by_rule(self, phrase: Phrase, rule: Rule, children: tuple[Derivation, ...]) -> Derivation:
        whole = applied(_function(rule.term, len(children)), *(child.term for child in children))
        term, store = reduced(whole, self._budget), tuple(one for child in children for one in child.store)
        if rule.stores:
            # No grammar can write this name, and no derivation has the same phrase twice.
            place = Const(f"{phrase[0]}[{phrase[1] + 1}-{phrase[2]}]")
            term, store = place, (*store, (place, term))
        return Derivation(phrase, rule, term, store, children)

    def _scoped(self, inner: Derivation) -> Iterator[Derivation]:
        """The last quantifier comes first, so that the first reading has them in the order of the words."""
        arity = len(uncurried(self._grammar.types[inner.phrase[0]])[0])
        # In "every cat near a dog", the dog waits for the cat, which would otherwise be left with an unbound variable.
        waiting = {name for _, quantifier in inner.store for name in constants(quantifier)}
        for place, quantifier in reversed(inner.store):
            if place.name not in waiting:
                body = applied(opened(inner.term, place), *map(Var, range(arity, 0, -1)))
                term = reduced(_function(App(quantifier, Bind("λ", body)), arity), self._budget)
                store = tuple(one for one in inner.store if one[0] != place)
                yield Derivation(inner.phrase, place, term, store, (inner,))
