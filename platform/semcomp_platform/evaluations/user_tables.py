"""A user's own table: of labelled texts, of labelled pairs, or of pairs with a score."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from semcomp.errors import UserError
from semcomp.io.paths import Location
from semcomp.text.hashing.copies import Hashes, copy_families, copy_key, key_hashes
from semcomp_platform.corpora.tables.labels import Cells, counted
from semcomp_platform.corpora.tables.pairs import GradedPairs, GradedPairsConfig, Pairs, PairsConfig
from semcomp_platform.corpora.tables.splits.census import group_of
from semcomp_platform.corpora.tables.table import Table, TableConfig
from semcomp_platform.data.sources.directory import existing_tables
from semcomp_platform.data.tables.faults import log
from semcomp_platform.evaluations.evaluation import Evaluation, Vectors
from semcomp_platform.evaluations.probes import Probe, ProbeConfig, directed
from semcomp_platform.evaluations.similarity import Cosine

MAX_ROWS = 50_000
MAX_LABELS = 100


def row_hashes(rows: Iterable[Sequence[str | None]]) -> Hashes:
    """Of each row's texts. A pair is the copy of another only if both of its texts are."""
    return key_hashes("\t".join(copy_key(text or "") for text in texts) for texts in rows)


def _keys(rows: pl.DataFrame) -> Hashes:
    return row_hashes(rows.select(pl.col(r"^text\d*$")).rows())


class UserTable(Evaluation):
    """`learned` are the keys of the rows that the models were trained on, as far as those are known."""

    suite, origin = "own", "your table"
    learned: Sequence[Hashes] = ()

    def __init__(self, config: Any, source: Location | None = None, split: str = "test") -> None:
        super().__init__(config, None, split)
        if source is not None:
            self.source = existing_tables(source, "--source")

    @property
    def path(self) -> Path:
        if self.source is None:
            raise UserError("This evaluation has no file of its own; give yours with --source.")
        return self.source

    def title(self, name: str) -> str:
        return super().title(f"{name}:{self.path.name}")

    def table(self, corpus: Table) -> pl.DataFrame:
        """As the corpus reads it, without the rows that lack a label or a score."""
        corpus.reading(self.path)
        rows = list(islice(corpus.rows(self.path), MAX_ROWS + 1))
        if len(rows) > MAX_ROWS:
            raise UserError(f"{self.path} has over {MAX_ROWS:,} rows; give --source a sample of them.")
        *_, target = columns = ["split", *corpus.settings]
        targets = corpus.targets(Cells((split, corpus.target(record)) for split, record in rows), self.path)
        records = [
            {"split": split, **corpus.resolved(split, record, targets.get((split, corpus.target(record))))}
            | {"group": group_of(record)}
            for split, record in rows
        ]
        schema = dict.fromkeys(columns, pl.String) | ({"group": pl.Int64} if corpus.config.group else {})
        table = pl.from_dicts(records, schema).rename({"second_text": "text2"}, strict=False)
        kept = table.filter(pl.col(target).str.strip_chars() != "")
        if target == "label" and len(kept):
            log.info(f"Labels: {counted(dict(Counter(kept['label']).most_common()))}.")
        self.dropped[f"no {target}"] = len(table) - len(kept)
        return kept

    def untrained(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Without the `learned` rows, unless they are all."""
        if self.learned and not (trained := np.isin(_keys(rows), np.concatenate(self.learned))).all():
            self.dropped["the model learned from them"] = int(trained.sum())
            return rows.filter(~trained)
        return rows


class UserTableProbe(UserTable, Probe):
    has_dev = True

    def probed(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Copies of a text stay in one fold, or the probe would be asked what it had been told."""
        if not 2 <= (labels := rows["label"].n_unique()) <= MAX_LABELS:
            raise UserError(f"{self.path} has {labels:,} labels, and a probe takes 2 to {MAX_LABELS}; check them.")
        groups = rows["group"].to_numpy().view(np.uint64) if "group" in rows else None
        classes = rows["label"].rank("dense").to_numpy().astype(np.intp)
        rows = rows.with_columns(group=copy_families(rows["text"].fill_null("").to_list(), groups, classes))
        if "test" not in set(rows["split"]) and self.split == "test":
            return rows.drop("split")
        return self._held_out(rows.with_columns(pl.col("split").fill_null("train")))

    def _held_out(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Without the dev and test rows that copy those of an earlier split."""
        stage = pl.col("split").replace_strict({"dev": 1, "test": 2}, default=0)
        kept = rows.with_columns(key=_keys(rows).copy()).filter(stage == stage.min().over("key")).drop("key")
        self.dropped["a copy of a row that the probe learns from"] = len(rows) - len(kept)
        return kept


class LabelledTextsConfig(TableConfig, ProbeConfig):
    time: None = None


class LabelledTexts(UserTableProbe):
    Config = LabelledTextsConfig

    def read(self) -> pl.DataFrame:
        return self.probed(self.table(Table(self.config)))


class LabelledPairsConfig(PairsConfig, ProbeConfig):
    time: None = None


class LabelledPairs(UserTableProbe):
    Config = LabelledPairsConfig

    def read(self) -> pl.DataFrame:
        return self.probed(self.table(Pairs(self.config)))

    def features(self, rows: pl.DataFrame, vectors: Vectors) -> np.ndarray:
        return directed(vectors(rows["text"]), vectors(rows["text2"]))


class ScoredPairsConfig(GradedPairsConfig):
    split: str | None = None
    group: None = None
    time: None = None


class ScoredPairs(UserTable, Cosine):
    Config = ScoredPairsConfig

    def read(self) -> pl.DataFrame:
        rows = self.untrained(self.table(corpus := GradedPairs(self.config)).drop("split"))
        return rows.with_columns(
            score=pl.Series([corpus.number(x, self.path) for x in rows["score"]], dtype=pl.Float64)
        )
