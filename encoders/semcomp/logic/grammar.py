"""A grammar file: categories with their types, and context-free rules with their terms."""

from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from string import digits
from typing import NamedTuple

from semcomp.errors import UserError
from semcomp.io.paths import AnyPath, Location, as_path
from semcomp.logic.limits import MAX_WORDS
from semcomp.logic.notation import Line, is_name, is_quoted
from semcomp.logic.source import Flaw, at, read_text, remedy, require_version, words_of
from semcomp.logic.terms import App, Const, Term, constants, written
from semcomp.logic.types import QUANTIFIER, Type, TypeChecker, spelt, uncurried

FRAGMENT = Path(__file__).with_name("english.grammar")
SENTENCE = "S"


class Symbol(NamedTuple):
    """A word, or a category."""

    name: str
    is_word: bool = False


@dataclass(frozen=True)
class Rule:
    """`term` has a free variable for each category on the right. `names` are theirs, the last first."""

    category: str
    right: tuple[Symbol, ...]
    names: tuple[str, ...]
    term: Term
    stores: bool
    line: int

    @property
    def words(self) -> set[str]:
        return {symbol.name for symbol in self.right if symbol.is_word}

    @property
    def text(self) -> str:
        return written(App(Const("store"), self.term) if self.stores else self.term, self.names)


@dataclass
class Grammar:
    """A stored quantifier may take scope at any of `scopes`, and never leaves one of `islands`."""

    path: AnyPath
    types: dict[str, Type] = field(default_factory=dict)
    rules: list[Rule] = field(default_factory=list)
    constants: dict[str, Type] = field(default_factory=dict)
    scopes: set[str] = field(default_factory=lambda: {SENTENCE})
    islands: set[str] = field(default_factory=lambda: {SENTENCE})

    def type_of(self, category: str) -> Type:
        if category not in self.types:
            mend = remedy(category, self.types, f"add a line such as '{category} : e -> t', or quote it as a word")
            raise Flaw(f"has the category {category!r}, which has no type; {mend}")
        return self.types[category]


def read_grammar(location: Location = FRAGMENT) -> Grammar:
    """Every rule is checked as it is read, so that no sentence can meet a type clash."""
    grammar = Grammar(path := as_path(location))
    texts = enumerate(read_text(path).split("\n"), 1)
    lines = [(number, line) for number, text in texts if (line := Line(text)).next]
    first = lines[0][1] if lines else Line("")
    versioned = first.next.casefold() == "format_version" and first.take() and first.skip(":") and first.next
    require_version(first.take() if versioned else "", path)
    with at(path, lines[0][0]):
        first.end()
    marks: list[tuple[int, str, str]] = []
    for number, line in lines[1:]:
        with at(path, number):
            left = line.names("a category")
            if len(left) == 1 and line.skip("→"):
                grammar.rules += _rules(left[0], line, number)
            elif not line.skip(":"):
                raise line.lacks("'->' after one category, or ':'")
            elif (key := " ".join(left).casefold()) in ("scope", "island"):
                marks += [(number, key, category) for category in line.names("a category")]
            else:
                _declare(grammar, left, line.type())
            line.end()
    for number, key, category in marks:
        with at(path, number):
            if uncurried(grammar.type_of(category))[1] != "t" and key == "scope":
                raise Flaw(f"lets quantifiers take scope at {category}, whose type does not end in t; take it out.")
            (grammar.scopes if key == "scope" else grammar.islands).add(category)
    _check_types(grammar)
    _check_rules(grammar)
    return grammar


def _declare(grammar: Grammar, categories: list[str], kind: Type) -> None:
    for category in categories:
        if category in grammar.types:
            raise Flaw(f"gives {category} a type for the second time; keep one.")
        if category[-1] in digits:
            raise Flaw(f"has a category that ends in a digit, {category}; rename it, for digits number a rule's parts.")
        grammar.types[category] = kind


def _rules(category: str, line: Line, number: int) -> list[Rule]:
    """One for each alternative. They share the term, so they have the same categories in the same order."""
    rights = [_right(line)]
    while line.skip("∨"):
        rights.append(_right(line))
    if not line.skip(":"):
        raise line.lacks("':' and the rule's term")
    names = rights[0][1]
    if any(others != names for _, others in rights):
        raise Flaw("has alternatives with different categories; give each a line of its own.")
    term, stores = line.term(names), False
    if isinstance(term, App) and term.function == Const("store"):
        term, stores = term.argument, True
    return [Rule(category, right, names, term, stores, number) for right, _ in rights]


def _right(line: Line) -> tuple[tuple[Symbol, ...], tuple[str, ...]]:
    symbols: list[Symbol] = []
    names: list[str] = []
    while is_name(line.next) or is_quoted(line.next):
        if is_quoted(token := line.take()):
            if not (words := words_of(token[1:-1])):
                raise Flaw("has empty quotes; put a word in them.")
            symbols += [Symbol(word, is_word=True) for word in words]
        elif token in names:
            raise Flaw(f"has {token} twice on the right; number them, as in {token}1 and {token}2.")
        else:
            symbols.append(Symbol(token.rstrip(digits) or token))
            names.append(token)
        if len(symbols) > MAX_WORDS:
            raise Flaw(f"has a rule of over {MAX_WORDS} parts, which no sentence can fit; shorten it.")
    if not symbols:
        raise line.lacks("a category or a quoted word")
    return tuple(symbols), tuple(reversed(names))


def _check_types(grammar: Grammar) -> None:
    checker = TypeChecker()
    rules = {rule.line: rule for rule in grammar.rules}.values()
    for rule in rules:
        with at(grammar.path, rule.line):
            wanted = grammar.type_of(rule.category)
            kinds = [grammar.type_of(symbol.name) for symbol in reversed(rule.right) if not symbol.is_word]
            for name in constants(rule.term):
                if name == "store":
                    raise Flaw("has store inside a term; make it the whole term, as in store(QP).")
                if name.rstrip(digits) in grammar.types:
                    raise Flaw(f"has {name} in its term but not on the right of its rule; make the two agree.")
            if rule.stores and wanted != "e":
                raise Flaw(f"has a type clash: store gives e where {spelt(wanted)} is needed; make its category e.")
            checker.check(rule.term, QUANTIFIER if rule.stores else wanted, rule.names, kinds)
    for rule in rules:
        with at(grammar.path, rule.line):
            for name in constants(rule.term):
                grammar.constants[name] = kind = checker.type_of(name)
                arguments, result = uncurried(kind)
                if kind != "e" and (result != "t" or any(one != "e" for one in arguments)):
                    raise Flaw(
                        f"uses {name} at type {spelt(kind)}, which no model can hold;"
                        " make it an entity, or a predicate of entities."
                    )


def _check_rules(grammar: Grammar) -> None:
    made = {rule.category for rule in grammar.rules}
    if SENTENCE not in made or grammar.types[SENTENCE] != "t":
        raise UserError(f"{grammar.path} has no sentences; give it the line 'S : t', and a rule for S.")
    unary: TopologicalSorter[str] = TopologicalSorter()
    lines = {}
    for rule in grammar.rules:
        with at(grammar.path, rule.line):
            for name, is_word in rule.right:
                if not is_word and name not in made:
                    raise Flaw(f"needs the category {name}, which no rule makes; add one.")
        if len(rule.right) == 1 and rule.names:
            unary.add(rule.category, rule.right[0].name)
            lines[rule.category, rule.right[0].name] = rule.line
    try:
        unary.prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        with at(grammar.path, lines[cycle[0], cycle[1]]):
            raise Flaw(f"starts the endless cycle {' -> '.join(cycle)}; remove one of its rules.") from None
