"""Reading the tokens, types and terms on a line of a grammar."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from semcomp.logic.limits import MAX_DEPTH
from semcomp.logic.source import Flaw
from semcomp.logic.terms import Bind, Const, Op, Term, Var, applied, walk
from semcomp.logic.types import Arrow, Type

_TOKEN = re.compile(r"""#.*|"[^"]*"|“[^”]*”|'[^']*'|<->|->|λ|\w+|\S""")
_ASCII = {"\\": "λ", "all": "∀", "exists": "∃", "~": "¬", "not": "¬", "&": "∧", "|": "∨", "->": "→", "<->": "↔"}
_PRECEDENCE = {"↔": 1, "→": 2, "∨": 3, "∧": 4, "=": 6}
_NEGATION = 5
_TOO_DEEP = f"is nested over {MAX_DEPTH} deep; simplify it."


def is_name(token: str) -> bool:
    return token != "λ" and re.fullmatch(r"\w+", token) is not None


def is_quoted(token: str) -> bool:
    return len(token) > 1 and token[0] in "\"“'"


class Line:
    """A line's tokens, up to any comment, taken from the left."""

    def __init__(self, text: str) -> None:
        self._tokens = [token for token in _TOKEN.findall(text) if token[0] != "#"][::-1]
        self._depth = 0

    @property
    def next(self) -> str:
        """The token that comes next, in its one-character spelling; empty at the end."""
        return _ASCII.get(self._tokens[-1], self._tokens[-1]) if self._tokens else ""

    def take(self) -> str:
        token = self.next
        self._tokens.pop()
        return token

    def skip(self, token: str) -> bool:
        return self.next == token and bool(self.take())

    def lacks(self, wanted: str) -> Flaw:
        found = f"has {self._tokens[-1]!r}" if self._tokens else "ends"
        return Flaw(f"{found} where {wanted} should come; mend it, or start a comment with #.")

    def expect(self, token: str) -> None:
        if not self.skip(token):
            raise self.lacks(repr(token))

    def end(self) -> None:
        if self.next:
            raise self.lacks("the end of the line")

    def names(self, wanted: str) -> list[str]:
        """One or more, between spaces or commas."""
        found = []
        while is_name(self.next):
            found.append(self.take())
            self.skip(",")
        if not found:
            raise self.lacks(wanted)
        return found

    @contextmanager
    def _deeper(self) -> Iterator[None]:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise Flaw(_TOO_DEEP)
        yield
        self._depth -= 1

    def type(self) -> Type:
        """`e -> t` or `<e, t>`."""
        kind: Type
        with self._deeper():
            if self.skip("("):
                kind = self.type()
                self.expect(")")
            elif self.skip("<"):
                takes = self.type()
                self.expect(",")
                kind = Arrow(takes, self.type())
                self.expect(">")
            elif self.next in ("e", "t"):
                kind = self.take()
            else:
                raise self.lacks("a type such as e, t or e -> t")
            return Arrow(kind, self.type()) if self.skip("→") else kind

    def term(self, names: tuple[str, ...] = ()) -> Term:
        """`names` are bound around the term, the innermost first. Any other name is a constant."""
        term = self._formula(names)
        if any(depth > MAX_DEPTH for _, depth in walk(term)):
            raise Flaw(_TOO_DEEP)
        return term

    def _formula(self, names: tuple[str, ...], loosest: int = 0) -> Term:
        with self._deeper():
            term = self._operand(names)
            while (precedence := _PRECEDENCE.get(self.next, -1)) >= loosest:
                term = Op(self.take(), (term, self._formula(names, precedence)))
            return term

    def _operand(self, names: tuple[str, ...]) -> Term:
        if self.skip("¬"):
            return Op("¬", (self._formula(names, _NEGATION),))
        if self.next in ("λ", "∀", "∃"):
            symbol, bound = self.take(), self.names("a variable")[::-1]
            self.expect(".")
            term = self._formula((*bound, *names))
            for name in bound:
                term = Bind(symbol, term, name)
            return term
        if self.skip("("):
            term = self._formula(names)
            self.expect(")")
        elif is_name(self.next):
            name = self.take()
            term = Var(names.index(name)) if name in names else Const(name)
        else:
            raise self.lacks("a term")
        while self.skip("("):
            term = applied(term, self._formula(names))
            while self.skip(","):
                term = applied(term, self._formula(names))
            self.expect(")")
        return term
