"""What passes between the gateway and a model's replicas. The gateway never loads PyTorch."""

from typing import Any, Final, Literal, NamedTuple

from semcomp_serving.errors import ApiError

Operation = Literal["vectors", "labels", "pairs", "phrases"]
RERANK: Final = "rerank"
"""The replica makes it pairs, if its model judges them, and otherwise vectors."""


class Work(NamedTuple):
    """One request's texts, each with the name of its field, such as `input[3]`, given by `name`.

    A pair is two neighbours among them.
    """

    operation: Operation | Literal["rerank"]
    texts: list[str]
    truncate: bool = False
    field: str = "input"
    source: str = ""
    """The field of the first text, if that is not one of `field`."""
    threshold: float | None = None

    @property
    def listed(self) -> int:
        """How many of the texts are in `field`."""
        return len(self.texts) - bool(self.source)

    def name(self, index: int) -> str:
        if self.operation == "pairs":
            return f"{self.field}[{index // 2}][{index % 2}]"
        return self.source if self.source and index == 0 else f"{self.field}[{index - bool(self.source)}]"

    @property
    def weight(self) -> int:
        """About how many tokens it holds; only the replica has the tokenizer."""
        return sum(map(len, self.texts)) // 5 + len(self.texts)


class Relevance(NamedTuple):
    """For each text, the model's own figure, and that figure on a scale from 0 to 1."""

    raw: Any
    scaled: Any


class Answer(NamedTuple):
    """A row of `values` for each text or pair, from the model's files as `revision` found them."""

    values: Any
    tokens: int
    revision: str


class Done(NamedTuple):
    """A batch's outcomes, in order, and the seconds that the replica spent on them."""

    outcomes: list[Answer | ApiError]
    seconds: float
