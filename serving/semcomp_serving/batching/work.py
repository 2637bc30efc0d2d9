"""What passes between a model's queue and its replicas. It needs no PyTorch."""

from typing import Any, Final, Literal, NamedTuple

from semcomp.explanations.limits import cost as explanation_cost
from semcomp.inference.embedder import Side
from semcomp_serving.errors import ApiError

Operation = Literal["vectors", "labels", "pairs", "phrases"]
RERANK: Final = "rerank"
"""The replica makes it pairs, if its model judges them, and otherwise vectors."""
SEARCH: Final = "search"
Stage = Literal["whole", "tokenize", "passages", "compute"]
"""A small request goes whole. A large one goes through the other stages in turn, each in pieces."""


def strings_in(item: Any) -> list[Any]:
    """A row's cells that are strings; or a text, or its tokens."""
    return [cell for cell in item.values() if isinstance(cell, str)] if isinstance(item, dict) else [item]


def length_of(item: Any) -> int:
    return sum(map(len, strings_in(item))) if isinstance(item, dict) else len(item)


def cut_to(item: Any, characters: int) -> Any:
    if isinstance(item, dict):
        return {name: cell[:characters] if isinstance(cell, str) else cell for name, cell in item.items()}
    return item[:characters]


class Search(NamedTuple):
    """As `Index.search` takes them. With `highlight`, each hit gains its `highlights`."""

    top: int
    where: dict[str, Any] | None = None
    bm25: bool = True
    highlight: bool = False


class Work(NamedTuple):
    """One request's texts, each with the name of its field, such as `input[3]`, given by `name`.

    A pair is two neighbours among them.
    """

    operation: Operation | Literal["rerank", "search"]
    texts: list[Any]
    """Strings, or rows as dicts; at the stage `compute`, their tokens."""
    truncate: bool | None = False
    """Whether a text over the model's limit is cut, or refused. With None, see `covers`."""
    field: str = "input"
    source: str = ""
    """The field of the first text, if that is not one of `field`."""
    threshold: float | None = None
    stage: Stage = "whole"
    skipped: int = 0
    """The request's texts that were in earlier pieces."""
    counted: int = 0
    """The tokens in those."""
    revision: str | None = None
    """Of the model that took the first piece. No other takes the rest."""
    explain: bool = False
    """Its texts then stay strings at every stage, for an explanation is of their characters."""
    side: Side | None = None
    """Which of a transformer's prompts the texts take. Beside documents, the `source` is a query."""
    side_field: str = ""
    """The field that asked for it, which a model with no such prompt refuses."""
    allows_blanks: bool = False
    """A text of no tokens, unless it is empty, then has a vector of zeros."""
    documents: bool = False
    """It has a long text for a model that reads those whole. That cannot go in pieces, so it runs beside the rest."""
    search: Search | None = None
    """Its one text is then the query, and its answer's `values` are the hits."""

    @property
    def covers(self) -> bool:
        """Whether a text over the model's limit is read whole, in passages."""
        return self.truncate is None and self.operation in ("vectors", RERANK)

    @property
    def only_tokenizes(self) -> bool:
        return self.stage in ("tokenize", "passages")

    @property
    def shared(self) -> int:
        """How many of the first texts are in every piece, as a query is."""
        return int(self.operation == RERANK)

    @property
    def listed(self) -> int:
        """How many of the texts are in `field`."""
        return len(self.texts) - bool(self.source)

    def name(self, index: int) -> str:
        if index >= self.shared:
            index += self.skipped
        if self.operation == "pairs":
            return f"{self.field}[{index // 2}][{index % 2}]"
        return self.source if self.source and index == 0 else f"{self.field}[{index - bool(self.source)}]"

    @property
    def weight(self) -> int:
        """About how many tokens it holds; only the replica has the tokenizer."""
        if self.explain:
            return sum(explanation_cost(length_of(text) // 4 + 1) for text in self.texts)
        length = sum(map(length_of, self.texts))
        return length if self.stage == "compute" else length // 5 + len(self.texts)

    @property
    def cost(self) -> int:
        """`weight`, with a query counted once for each text, since a model of pairs reads it so."""
        if not self.shared:
            return self.weight
        return self.weight + (len(self.texts) - 2) * self._replace(texts=self.texts[:1]).weight


class Answer(NamedTuple):
    """A row of `values` for each text or pair, from the model's files as `revision` found them.

    At the stage `tokenize`, a row is a text's tokens, or None if it needs passages. At `passages`, it is a list of
    theirs. At both, `tokens` includes those of earlier pieces.
    """

    values: Any
    tokens: int
    revision: str


class Done(NamedTuple):
    """A batch's outcomes, in order, and the seconds that the replica spent on them."""

    outcomes: list[Answer | ApiError]
    seconds: float
