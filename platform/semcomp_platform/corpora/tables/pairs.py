"""A user's own table of pairs, each with a label, a score or neither."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

from pydantic import Field

from semcomp.errors import UserError
from semcomp.structure.brackets import read_bare_tree
from semcomp_platform.corpora.corpus import LABELLED_PAIRS, PAIRS, SCORE, Dropped, Record
from semcomp_platform.corpora.tables.labels import DOUBTFUL, MISSING, Cells, plain_label, withheld
from semcomp_platform.corpora.tables.table import FileConfig, LabelledFileConfig, Table


class TwoTextsConfig(FileConfig):
    first: str = Field("sentence1", min_length=1, description="The column of first texts.")
    second: str = Field("sentence2", min_length=1, description="The column of second texts.")


class PairsConfig(TwoTextsConfig, LabelledFileConfig):
    label: str = Field("label", min_length=1, description="The column of labels.")


class Pairs(Table):
    """They are split by their first texts, each with its reverse. `sentence1_binary_parse` and its like give trees."""

    Config = PairsConfig
    schema = LABELLED_PAIRS
    settings: ClassVar = {"text": "first", "second_text": "second", "label": "label"}

    def optional(self) -> dict[str, str]:
        return {"parse": f"{self.config.first}_binary_parse", "second_parse": f"{self.config.second}_binary_parse"}

    def missing(self, labels: set[str]) -> set[str]:
        """Inference corpora mark a pair with no agreed label as `-`, or as -1 beside 0, 1 and 2."""
        return super().missing(labels) | ({"-", "-1"} if {"0", "1", "2"} <= labels else {"-"})

    def example(self, record: Record) -> Record:
        """A sentence whose parse is no binary tree is taken as one with none."""
        row = super().example(record)
        for prefix in ("", "second_"):
            if row[f"{prefix}text"].strip() and (parsed := read_bare_tree(row[f"{prefix}parse"])):
                row[f"{prefix}tokens"], (row[f"{prefix}left"], row[f"{prefix}right"]) = parsed
        return row


class GradedPairsConfig(TwoTextsConfig, LabelledFileConfig):
    score: str = Field("score", min_length=1, description="The column of scores.")


class GradedPairs(Pairs):
    Config = GradedPairsConfig  # type: ignore[assignment]
    schema = PAIRS.append(SCORE)
    settings: ClassVar = {"text": "first", "second_text": "second", "score": "score"}

    def target(self, record: Record) -> str:
        """A score that may be missing, as it is written. Every other is the same to `meanings`."""
        score = plain_label(record["score"])
        chosen = {plain_label(marker).lower() for marker in self.config.missing or ()}
        return score if not score or score.lower() in MISSING | DOUBTFUL | chosen | {"-1"} else "a number"

    def missing(self, labels: set[str]) -> set[str]:
        return labels - {"a number", "-1"}

    def withheld(self, cells: Cells) -> set[str | None]:
        """-1 may be the end of the scale, so it is no score only in a split that has no other."""
        return withheld(cells) - {split for split, score in cells if score != "-1"}

    def resolved(self, split: str | None, record: Record, target: Record | None) -> Record:
        return record | {"score": ""} if target is None and self.target(record) != "a number" else record

    def number(self, field: str, source: Path) -> float | None:
        """A decimal comma is taken, unless it might mark thousands."""
        if not field.strip():
            return None
        with suppress(ValueError):
            value = float(field if re.fullmatch(r"\s*-?[1-9]\d{0,2},\d{3}\s*", field) else field.replace(",", "."))
            if math.isfinite(value):
                return value
        cause = f"The column {self.config.score!r} of {source} holds {field[:40]!r}"
        raise UserError(f"{cause}; write each score as a plain number, such as 3.5.")

    def records(self, source: Path) -> Iterator[tuple[str, Record]]:
        for split, record in super().records(source):
            yield split, record | {"score": self.number(record["score"], source)}

    def example(self, record: Record) -> Record:
        if record["score"] is None:
            raise Dropped("no score")
        return super().example(record)


class TextPairs(Pairs):
    """A source and its target."""

    Config = TwoTextsConfig  # type: ignore[assignment]
    schema = PAIRS
    settings: ClassVar = {"text": "first", "second_text": "second"}
