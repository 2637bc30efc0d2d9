"""Derived columns of a corpus of pairs: a teacher's score for each pair, and the parse of its first text."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa
import torch

from semcomp.component import DerivedColumn
from semcomp.engine import has_bfloat16
from semcomp.errors import UserError
from semcomp.inference.embedder import EmbedderSource
from semcomp.syntax import words
from semcomp.syntax.parsers import DependencyParser
from semcomp.text.tokens import tokenized

SHORTEST, LONGEST = 3, 48
"""The fewest and the most tokens in a text that is parsed."""


@dataclass
class TeacherScores(DerivedColumn):
    """A cross-encoder's score, from 0 to 1, for each pair that has no `score`. Its matmuls may be in bfloat16."""

    name = "teacher_score"
    uses_gpu = True
    reference: EmbedderSource

    @cached_property
    def teacher(self) -> Any:
        return self.reference.open(self.device)

    def identity(self) -> Any:
        return self.reference.digest()

    def compute(self, rows: pa.Table) -> pa.Array:
        unscored = rows["score"].is_null()
        pairs = rows.select(["text", "second_text"]).filter(unscored).to_pylist()
        scores = iter(self._scores([text for pair in pairs for text in pair.values()]) if pairs else ())
        return pa.array([next(scores) if wanted else None for wanted in unscored.to_pylist()], pa.float32())

    def _scores(self, texts: list[str]) -> list[float | None]:
        with torch.autocast("cpu", torch.bfloat16, enabled=has_bfloat16(torch.device("cpu"))):
            verdicts = self.teacher.predict_pair_tokens(tokenized(self.teacher.tokenizer, texts, per_item=2))
        if not all("score" in verdict and 0 <= (verdict["score"] or 0) <= 1 for verdict in verdicts):
            raise UserError("The teacher gives pairs no score from 0 to 1; choose another with --set teacher=NAME.")
        return [verdict["score"] for verdict in verdicts]


@dataclass
class Parses(DerivedColumn):
    """As `words.written` gives it; empty for a text that is too short or too long."""

    name = "dependencies"
    uses_gpu = True
    parser: str

    @cached_property
    def parse(self) -> DependencyParser:
        return DependencyParser(self.parser, self.device)

    def identity(self) -> Any:
        return [self.parser, DependencyParser(self.parser).version, SHORTEST, LONGEST]

    def compute(self, rows: pa.Table) -> pa.Array:
        texts, tokens = rows["text"].to_pylist(), rows["tokens"].to_pylist()
        chosen = sorted({text for text, split in zip(texts, tokens, strict=True) if SHORTEST <= len(split) <= LONGEST})
        parses = dict(zip(chosen, self.parse(chosen), strict=True))
        return pa.array([words.written(parses.get(text, [])) for text in texts], pa.string())
