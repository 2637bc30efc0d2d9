"""From a sentence to its readings."""

from dataclasses import dataclass

from semcomp.errors import UserError
from semcomp.logic.chart import ParseChart
from semcomp.logic.composition import Derivation, Deriver
from semcomp.logic.grammar import SENTENCE, Grammar, Rule
from semcomp.logic.limits import MAX_STEPS, MAX_WORDS, Budget
from semcomp.logic.source import remedy, words_of
from semcomp.logic.terms import written
from semcomp.logic.truth import truths
from semcomp.logic.types import spelt
from semcomp.logic.world import World


@dataclass(frozen=True)
class Step:
    """A node of a derivation. `line` is its rule's in the grammar, and none where a quantifier takes scope."""

    category: str
    type: str
    text: str
    rule: str
    line: int | None
    term: str
    children: list["Step"]


@dataclass(frozen=True)
class Reading:
    formula: str
    true: bool
    derivation: Step


def interpret(sentence: str, grammar: Grammar, world: World) -> list[Reading]:
    """Every reading. Those that differ only in their variables' names, or in how ∧ or ∨ is grouped, count as one."""
    words = _words(sentence, grammar)
    budget = Budget(MAX_STEPS, f"The sentence takes over {MAX_STEPS:,} steps; shorten it, or simplify the grammar.")
    chart, whole = ParseChart(grammar, words, budget), (SENTENCE, 0, len(words))
    try:
        if not chart.covers(whole):
            pieces = " ".join(chart.pieces())
            raise UserError(f"No rule of {grammar.path} makes a sentence of {pieces}; reword it, or add a rule.")
        found = Deriver(grammar, chart, budget).meanings(whole)
        steps = [_step(one, words, grammar) for one in found]
    except RecursionError:
        raise UserError(f"The parse is too deep; shorten the sentence, or simplify {grammar.path}.") from None
    if not found:
        raise UserError(f"A quantifier is caught in an island of {grammar.path}; add a category to its scope line.")
    values = truths([one.term for one in found], grammar, world)
    return [Reading(step.term, value, step) for step, value in zip(steps, values, strict=True)]


def _words(sentence: str, grammar: Grammar) -> list[str]:
    words = words_of(sentence)
    while words and words[-1] in (".", "!", "?"):
        words.pop()
    if not 1 <= len(words) <= MAX_WORDS:
        raise UserError(f"The sentence has {len(words):,} words; give one of 1 to {MAX_WORDS}.")
    known = {word for rule in grammar.rules for word in rule.words}
    if unknown := [word for word in dict.fromkeys(words) if word not in known]:
        mend = remedy(unknown[0], known, f"add a rule for {'each' if unknown[1:] else 'it'}")
        raise UserError(f"{grammar.path} has no word {' or '.join(map(repr, unknown))}; {mend}")
    return words


def _step(node: Derivation, words: list[str], grammar: Grammar) -> Step:
    category, start, end = node.phrase
    rule, line = (node.step.text, node.step.line) if isinstance(node.step, Rule) else (f"scope({node.step.name})", None)
    children = [_step(child, words, grammar) for child in node.children]
    text = " ".join(words[start:end])
    return Step(category, spelt(grammar.types[category]), text, rule, line, written(node.term), children)
