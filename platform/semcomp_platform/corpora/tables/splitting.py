"""Cutting dev and test from a table's training rows. The rows are counted first, and then each is placed."""

import unicodedata
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence, Set
from typing import NamedTuple

from semcomp_platform.corpora.corpus import Record
from semcomp_platform.corpora.tables.labels import Cells
from semcomp_platform.data.splits import UNLABELLED

_BUCKETS = 10_000

CellTargets = Mapping[tuple[str | None, str], Record]
"""For each split and cell that has a target, that as columns of the shards."""


def bucket(text: str) -> int:
    """Copies of a text share a bucket, and so a split, whatever their case and spacing."""
    return zlib.crc32("".join(unicodedata.normalize("NFC", text).casefold().split()).encode()) % _BUCKETS


def cut_splits(buckets: Counter[int], splits: Sequence[str], spared: Set[int] = frozenset()) -> dict[int, str]:
    """The buckets that give each of `splits` a tenth of the rows, or at least one text, while training keeps one.

    Training keeps the `spared` ones.
    """
    taken, left = {}, sorted(buckets.keys() - spared, reverse=True)
    for split in splits:
        rows = 0
        while rows < buckets.total() / 10 and len(left) > (0 if spared else 1):
            taken[left[-1]] = split
            rows += buckets[left.pop()]
    return taken


class Census(NamedTuple):
    """The splits that rows name, their labels, and of the training rows the buckets too. Counts of pieces add up."""

    given: set[str | None]
    cells: Cells
    buckets: Counter[tuple[str | None, str, int]]


class Placement(NamedTuple):
    """The cells' targets, the splits that are cut from training, and the buckets that those take."""

    targets: CellTargets
    made_splits: Sequence[str]
    taken: dict[int, str]

    def split_of(self, given: str | None, group: str, target: Record | None) -> str:
        """A row with no target is cut into neither dev nor test."""
        if given in ("dev", "test"):
            return given
        return "train" if target is None else self.taken.get(bucket(group), "train")


def labels_in(target: Record) -> list[str]:
    return [target["label"]] if "label" in target else target.get("labels", [])


def place(census: Census, targets: CellTargets, spare_each_label: bool) -> Placement:
    """With no dev rows, a tenth of the training rows become dev; with no test rows either, another tenth test.

    Rows with no target do not count. With `spare_each_label`, every label keeps a training row.
    """
    training, last = Counter[int](), dict[str, int]()
    for (split, cell, key), count in census.buckets.items():
        if (split, cell) in targets:
            training[key] += count
            last |= {label: max(key, last.get(label, 0)) for label in labels_in(targets[split, cell])}
    has_dev = any(split == "dev" for split, _ in targets)
    made = ["dev", "test"] if census.given <= {None, UNLABELLED} else [] if has_dev else ["dev"]
    return Placement(targets, made, cut_splits(training, made, set(last.values()) if spare_each_label else set()))
