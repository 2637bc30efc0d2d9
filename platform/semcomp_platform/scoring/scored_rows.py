"""The rows that a model is scored on: without those that it learned from, and with the labels that it lacks."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semcomp.errors import UserError
from semcomp.io.paths import AnyPath
from semcomp.io.shards import Shards, Split, write_arrow
from semcomp.sentences import flattened
from semcomp.tasks.task import Outcomes, Task
from semcomp_platform.corpora.tables.labels import plain_label
from semcomp_platform.registry import CORPORA
from semcomp_platform.scoring.trained_rows import Mask, is_users

_LABELS = ("label", "labels")


@lru_cache(maxsize=4096)
def _folded(label: str) -> str:
    """As a task matches the data's labels with its own."""
    return plain_label(label).lower()


def _row_labels(rows: Split) -> Iterator[list[str]]:
    for table in rows.tables():
        columns = (table[name].to_pylist() if name in table.schema.names else [None] * len(table) for name in _LABELS)
        yield from ([one] if one else several or [] for one, several in zip(*columns, strict=True))


def trained_labels(shards: Shards) -> list[str]:
    """A model's labels. Of a user's table, they are those that the training rows have."""
    labels: list[str] = shards.manifest["labels"]
    if not (labels and is_users(shards)) or "phrase_labels" in shards.columns:
        return labels
    corpus = CORPORA.build(shards.manifest["corpus"])
    held = corpus.labels or corpus.implied({label for row in _row_labels(shards.split("train")) for label in row})
    return [label for label in labels if label in held]


def with_known_labels(table: pa.Table, labels: Sequence[str]) -> pa.Table:
    """So that a task can read it: a class that the model lacks becomes its first, and such a label of several goes."""
    known = set(map(_folded, labels))
    for name in set(_LABELS) & set(table.schema.names) if labels else ():
        values, offsets = flattened(table[name]) if name == "labels" else (table[name], None)
        kept = pa.array([label is None or _folded(label) in known for label in values.to_pylist()], pa.bool_())
        if offsets is None:
            column = pc.if_else(kept, values, labels[0])
        else:
            starts = np.cumsum([0, *np.asarray(kept)], dtype=np.int32)[offsets]
            column = pa.ListArray.from_arrays(starts, values.filter(kept), mask=table[name].is_null().combine_chunks())
        table = table.set_column(table.schema.names.index(name), name, column)
    return table


@dataclass(frozen=True)
class _Readable(Split):
    labels: Sequence[str]

    def tables(self) -> Iterator[pa.Table]:
        return (with_known_labels(table, self.labels) for table in super().tables())

    def share(self, rank: int, workers: int) -> Iterator[pa.Table]:
        return (with_known_labels(table, self.labels) for table in super().share(rank, workers))


def filtered(rows: Split, mask: Mask) -> Iterator[pa.Table]:
    for table, part in zip(rows.tables(), np.split(mask, np.cumsum(rows.rows)), strict=False):
        if part.any():
            yield table if part.all() else table.filter(part)


def part_of(rows: Split, mask: Mask, stem: AnyPath) -> Split:
    """Unless it is the whole, it is written to files whose paths start with `stem`."""
    if mask.all():
        return rows
    files, counts = list[AnyPath](), []
    for table in filtered(rows, mask):
        files.append(stem.with_name(f"{stem.name}-{len(files):05}.arrow"))
        write_arrow(table, files[-1])
        counts.append(len(table))
    return Split(files, counts)


@dataclass(frozen=True)
class ScoredRows:
    """labels:  the model's
    trained: which rows it learned from, in a user's table
    unknown: each label that it lacks, with the rows that have it
    """

    split: str
    rows: Split
    labels: Sequence[str]
    trained: Mask
    unknown: dict[str, list[int]]
    is_users: bool

    @classmethod
    def of(cls, split: str, rows: Split, labels: Sequence[str], trained: Mask | None) -> "ScoredRows":
        """With no `trained` they are a paper's, and are taken as they are."""
        known, unknown, strange = set(map(_folded, labels)), dict[str, list[int]](), Counter[bool]()
        for place, row in enumerate(_row_labels(rows) if labels and trained is not None else ()):
            for label in row:
                strange[is_unknown := _folded(label) not in known] += 1
                if is_unknown:
                    unknown.setdefault(label, []).append(place)
        if unknown and not strange[False]:
            raise UserError(
                f"The data has the label {min(unknown)!r}, but the model's are {list(labels)}, and none of those is "
                f"in the rows to score ({split}); use those."
            )
        mask = np.zeros(len(rows), bool) if trained is None else trained
        return cls(split, rows, labels, mask, unknown, trained is not None)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def names(self) -> list[str]:
        """What the indices of `as_errors` stand for."""
        return [*self.labels, *self.unknown]

    @property
    def counted(self) -> Mask:
        """The rows of the leading score. If the model learned from every row, no other score is to be had."""
        return self.trained if self.trained.all() else ~self.trained

    @property
    def lacking(self) -> Mask:
        return np.isin(np.arange(len(self)), [place for places in self.unknown.values() for place in places])

    @property
    def for_choices(self) -> Mask:
        """Of dev, the rows that neither flatter a choice nor have a label that the model lacks."""
        if not (mask := self.counted & ~self.lacking).any():
            raise UserError(
                "Each dev row is a copy of a training row, or has a label that none has, such as "
                f"{min(self.unknown)!r}; give other dev rows, or none."
            )
        return mask

    @property
    def readable(self) -> Split:
        return _Readable(self.rows.files, self.rows.rows, self.labels) if self.unknown else self.rows

    def as_errors(self, outcomes: Outcomes) -> Outcomes:
        """From those of the `readable` rows. An unknown class has no finite loss, so its rows take the others' mean."""
        if not self.unknown:
            return outcomes
        if "gold_sets" in outcomes:
            gold = np.column_stack([np.isin(np.arange(len(self)), places) for places in self.unknown.values()])
            added = {"gold_sets": gold, "chosen_sets": np.zeros_like(gold)}
            return outcomes | {name: np.hstack([outcomes[name], added[name]]) for name in added}
        if not {"gold", "chosen"} <= outcomes.keys():
            raise UserError(
                f"No training row has the label {min(self.unknown)!r}, and this task's outcomes have no gold and "
                "chosen to count it as an error by; add training rows that have it, or remove its rows."
            )
        changed = {name: outcomes[name].copy() for name in ("gold", "losses") if name in outcomes}
        for index, places in enumerate(self.unknown.values(), len(self.labels)):
            changed["gold"][places] = index
        if "losses" in changed:
            others = self.counted & ~(lacking := self.lacking)
            changed["losses"][lacking] = changed["losses"][others if others.any() else ~lacking].mean()
        return outcomes | changed

    def leading(self, outcomes: Outcomes) -> Outcomes:
        """From those of the `readable` rows, the outcomes of the leading score."""
        outcomes, counted = self.as_errors(outcomes), self.counted
        return outcomes if counted.all() else {name: values[counted] for name, values in outcomes.items()}

    def facts(self, task: Task, outcomes: Outcomes) -> dict[str, Any]:
        """Those of `trained_rows`, `all_rows` and `unknown_labels` that apply."""
        facts: dict[str, Any] = {"trained_rows": int(self.trained.sum())} if self.trained.any() else {}
        if not (counted := self.counted).all():
            facts["all_rows"] = task.metrics(self.as_errors(outcomes))
        if unknown := {label: count for label, at in self.unknown.items() if (count := int(counted[at].sum()))}:
            facts["unknown_labels"] = unknown
        return facts
