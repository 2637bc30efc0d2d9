"""A user's own table: of labelled texts, of labelled pairs, or of pairs with a score."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from pydantic import ConfigDict, Field

from semcomp.config import Config
from semcomp.errors import UserError
from semcomp.seen import hashes_of
from semcomp_platform.corpora.table import Table, TableConfig, plain_label, split_named, usual_spellings
from semcomp_platform.evaluations.evaluation import Evaluation, Vectors
from semcomp_platform.evaluations.probes import Probe, ProbeConfig, directed
from semcomp_platform.evaluations.similarity import Cosine, rating
from semcomp_platform.tables import read_table, strings

MAX_ROWS = 50_000
MAX_LABELS = 100


class OwnFile(Evaluation):
    suite, origin = "own", "your table"

    @property
    def path(self) -> Path:
        if self.source is None:
            raise UserError("This evaluation has no file of its own; give yours with --source.")
        return self.source

    def title(self, name: str) -> str:
        return super().title(f"{name}:{self.path.name}")

    def table(self, rows: Iterable[tuple], *columns: str) -> pl.DataFrame:
        if len(taken := list(islice(rows, MAX_ROWS + 1))) > MAX_ROWS:
            raise UserError(f"{self.path} has over {MAX_ROWS:,} rows; give --source a sample of them.")
        return pl.DataFrame(taken, dict.fromkeys(columns, pl.String), orient="row")

    def without(self, rows: pl.DataFrame, column: str, *blanks: str) -> pl.DataFrame:
        kept = rows.filter(~pl.col(column).fill_null("").str.strip_chars().is_in(["", *blanks]))
        self.dropped[f"no {column}"] = len(rows) - len(kept)
        return kept

    def pairs(self, target: str, *optional: str) -> Iterator[tuple]:
        wanted = {getattr(self.config, key): f"--set corpus.{key}=NAME" for key in ("first", "second", target)}
        if len({name.casefold() for name in wanted}) < 3:
            raise UserError(f"corpus.first, corpus.second and corpus.{target} must name three columns; change one.")
        for chunk in read_table(self.path, wanted, self.config.encoding):
            yield from zip(*(strings(chunk, name, self.path) for name in (*wanted, *optional)), strict=True)


class OwnLabels(OwnFile, Probe):
    has_dev = True

    def probed(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Copies of a text stay in one fold, or the probe would be asked what it had been told."""
        usual = usual_spellings(Counter(rows["label"]))
        if not 2 <= len(usual) <= MAX_LABELS:
            raise UserError(f"{self.path} has {len(usual):,} labels, and a probe takes 2 to {MAX_LABELS}; check them.")
        labels = pl.Series([usual[label.lower()] for label in rows["label"]])
        rows = rows.with_columns(label=labels, group=hashes_of(rows["text"].fill_null("")).copy())
        if "test" not in set(rows["split"]) and self.split == "test":
            return rows.drop("split")
        return rows.with_columns(pl.col("split").fill_null("train"))


class LabelledConfig(TableConfig, ProbeConfig):
    pass


class Labelled(OwnLabels):
    Config = LabelledConfig

    def read(self) -> pl.DataFrame:
        return self.probed(
            self.without(self.table(Table(self.config).rows(self.path), "split", "text", "label"), "label")
        )


class PairsConfig(Config):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    first: str = Field("sentence1", min_length=1)
    second: str = Field("sentence2", min_length=1)
    encoding: str = "utf-8"


class LabelledPairsConfig(PairsConfig, ProbeConfig):
    label: str = Field("label", min_length=1)
    split: str | None = "split"


class LabelledPairs(OwnLabels):
    Config = LabelledPairsConfig

    def read(self) -> pl.DataFrame:
        column = self.config.split
        rows = (
            (first, second, plain_label(label), split_named(split, column, self.path))
            for first, second, label, split in self.pairs("label", column or "\0")
        )
        table = self.table(rows, "text", "text2", "label", "split")
        # Inference corpora mark a pair without an agreed label so; but -1 beside 1 is a label.
        return self.probed(self.without(table, "label", "-", *["-1"] * ({"0", "1", "2"} <= set(table["label"]))))

    def features(self, rows: pl.DataFrame, vectors: Vectors) -> np.ndarray:
        return directed(vectors(rows["text"]), vectors(rows["text2"]))


class ScoredPairsConfig(PairsConfig):
    score: str = Field("score", min_length=1)


class ScoredPairs(OwnFile, Cosine):
    Config = ScoredPairsConfig

    def read(self) -> pl.DataFrame:
        rows = self.without(self.table(self.pairs("score"), "text", "text2", "score"), "score")
        return rows.with_columns(score=pl.Series(list(map(self._number, rows["score"])), dtype=pl.Float64))

    def _number(self, field: Any) -> float:
        """A decimal comma is taken, unless it might mark thousands."""
        try:
            return rating(field if re.fullmatch(r"\s*-?[1-9]\d{0,2},\d{3}\s*", field) else field.replace(",", "."))
        except ValueError:
            cause = f"The column {self.config.score!r} of {self.path} holds {field[:40]!r}"
            raise UserError(f"{cause}; write each score as a plain number, such as 3.5.") from None
