"""Which of a row's columns decided, and where each text's tokens lie in the texts joined."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from semcomp.explanations.occlusion import Judge
from semcomp.explanations.verdicts import support_for
from semcomp.inference.decisions import Prediction, unread
from semcomp.text.columns import BETWEEN, NO_TEXT, Columns, Row, RowTokens
from semcomp.text.spans import Span
from semcomp.text.tokens import Tokenizer


class _Token(str):
    """It knows its text, so that any part of a row's tokens makes a row again."""

    __slots__ = ("column",)
    column: int

    @classmethod
    def of(cls, token: str, column: int) -> Self:
        (tagged := cls(token)).column = column
        return tagged


class ExplainedRow:
    """`text` is the texts joined. Each of `tokens` has its characters among `places`, and each text its tokens among
    `bounds`."""

    def __init__(self, columns: Columns, tokenizer: Tokenizer, row: Row, answer: Judge) -> None:
        self.columns, self.answer, self.cells = columns, answer, columns.cells(row)
        (self.whole, self.cut), self.text = columns.tokenized(tokenizer, self.cells), columns.joined(self.cells)
        self.tokens, self.places, self.bounds = list[str](), list[Span](), list[Span]()
        self.starts, start = list[tuple[int, str]](), 0
        for index, (name, cell, tokens) in enumerate(zip(columns.texts, self.cells, self.whole.texts, strict=False)):
            if tokens:
                self.bounds.append((len(self.tokens), len(self.tokens) + len(tokens)))
                self.tokens += [_Token.of(token, index) for token in tokens]
                self.places += [(start + a, start + b) for a, b in tokenizer.spans(cell)[: len(tokens)]]
                self.starts.append((start, name))
            start += len(cell) + len(BETWEEN) if cell.strip() else 0
        if not self.tokens:
            self.tokens, self.places = [NO_TEXT], [(0, 0)]

    def judge(self, parts: Sequence[Sequence[str]]) -> list[Prediction]:
        """For parts of `tokens`, each beside the row's features."""
        rows = []
        for part in parts:
            texts: list[list[str]] = [[] for _ in self.columns.texts]
            column = next(token.column for token in part if isinstance(token, _Token))
            for token in part:
                # A word that stands in for a negation has none.
                texts[column := getattr(token, "column", column)].append(str(token))
            rows.append(RowTokens(texts, self.whole.cells.features))
        return self.answer(rows)

    def _without(self, column: int) -> RowTokens:
        """A text is left blank, and a feature gives way to the training rows' mean."""
        texts = [[] if index == column else tokens for index, tokens in enumerate(self.whole.texts)]
        features = [None if i == column else cell for i, cell in enumerate(self.whole.cells.features, len(texts))]
        (row := RowTokens(texts, features)).extend([] if row else [NO_TEXT])
        return row

    def _effects(self, prediction: Prediction) -> list[dict[str, Any]]:
        if unread(prediction) or not (support := support_for(prediction)):
            return []
        results = zip(self.columns.names, self.answer([self._without(i) for i in range(len(self.cells))]), strict=True)
        effects = {name: support.of(prediction) - support.of(result) for name, result in results}
        ranked = sorted(effects, key=lambda name: -(effects[name] if support.labels else abs(effects[name])))
        return [{"column": name, "effect": effects[name]} for name in ranked]

    def with_columns(self, found: Mapping[str, Any], prediction: Prediction) -> dict[str, Any]:
        """The explanation of the joined text gains each column's effect, and each of its spans the column's name."""

        def named(span: dict[str, Any]) -> dict[str, Any]:
            return span | {"column": [name for start, name in self.starts if start <= span["start"]][-1]}

        spans = {key: list(map(named, found[key])) for key in ("sentences", "reasons", "turns")}
        return {**found, **spans, "columns": self._effects(prediction)}
