"""Cutting dev and test from a table's training rows, so that neither holds what training gives away."""

import unicodedata
import zlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcomp.errors import UserError
from semcomp.text.hashing.copies import NEAR, NEARER, Families, Hashes, Links, Rows, Sketches, families
from semcomp_platform.corpora.corpus import Record
from semcomp_platform.corpora.tables.splits.times import UNKNOWN

TABLE_VERSION = 1
"""Of the rules by which a table's labels are read and its rows are split. A run and its model keep their own."""
_BUCKETS = 10_000

CellTargets = Mapping[tuple[str | None, str], Record]
"""For each split and cell that has a target, that as columns of the shards."""
Places = NDArray[np.uint8]
"""0 for training, or the number from 1 of a split that is cut from it."""


def checksum(text: str) -> int:
    return zlib.crc32("".join(unicodedata.normalize("NFC", text).casefold().split()).encode())


def bucket(text: str) -> int:
    """A text's place in the random order in which texts are held out."""
    return checksum(text) % _BUCKETS


def labels_in(target: Record) -> list[str]:
    return [target["label"]] if "label" in target else target.get("labels", [])


class Candidates(NamedTuple):
    """The training rows that have a target. `cells` index `targets`, and 0 is no group or no pair."""

    targets: Sequence[Record]
    cells: Rows
    checksums: NDArray[np.uint32]
    groups: Hashes
    pairs: Hashes
    times: NDArray[np.float64] | None

    def families(self, sketches: Sketches) -> Families:
        """In order of time, a text that is merely like an earlier one is what a model will meet."""
        classes = None
        if all("label" in target for target in self.targets):
            classes = np.unique([target["label"] for target in self.targets], return_inverse=True)[1][self.cells]
        links = Links.joined([sketches.links(), Links.between_equal(self.pairs)])
        return families(sketches.units(self.groups), links, classes, NEAR if self.times is None else NEARER)

    def last_of_each_label(self, buckets: Rows) -> list[int]:
        np.maximum.at(of_cells := np.full(len(self.targets), -1), self.cells, buckets)
        last = dict[str, int]()
        for target, key in zip(self.targets, of_cells.tolist(), strict=True):
            last |= {label: max(key, last.get(label, 0)) for label in labels_in(target) if key >= 0}
        return list(last.values())


def _cut(buckets: Rows, splits: Sequence[int], spared: Sequence[int]) -> Places:
    """The first buckets give each of `splits` a tenth of the rows. Training keeps the `spared` ones, or the last."""
    sizes = np.bincount(buckets)
    places, free = np.zeros(len(sizes), np.uint8), np.setdiff1d(np.flatnonzero(sizes), spared or len(sizes) - 1)
    for split in splits:
        taken, free = np.split(free, [np.cumsum(sizes[free]).searchsorted(len(buckets) / 10) + 1])
        places[taken] = split
    return places[buckets]


def _least_in_family(values: np.ndarray, numbers: Rows) -> np.ndarray:
    np.minimum.at(least := np.full(numbers.max() + 1, values.max()), numbers, values)
    return least[numbers]


def cut_by_checksum(rows: Candidates, splits: int, spare_labels: bool) -> Places:
    """Version 0, in which texts stay together only if they differ in nothing but case and spacing."""
    buckets = (rows.checksums % _BUCKETS).astype(np.intp)
    return _cut(buckets, range(1, splits + 1), rows.last_of_each_label(buckets) if spare_labels else [])


def cut_at_random(rows: Candidates, numbers: Rows, splits: int, must_spare_labels: bool) -> Places:
    """A family goes where one of its rows would go alone.

    If that leaves enough, training keeps a row of each label, and any family that has over a quarter of the rows.
    """
    buckets = (_least_in_family(rows.checksums, numbers) % _BUCKETS).astype(np.intp)
    labels, large = rows.last_of_each_label(buckets), np.flatnonzero(np.bincount(buckets) > len(buckets) / 4).tolist()
    for spared in (labels + large, labels, labels if must_spare_labels else []):
        if (places := _cut(buckets, range(1, splits + 1), spared)).max() == splits:
            break
    return places


def cut_by_time(times: NDArray[np.float64], numbers: Rows, splits: int, where: str) -> Places:
    """The last split has the latest rows. A family is as old as its first row, and one with no time is the oldest."""
    firsts = _least_in_family(times, numbers)
    known, ages = np.unique(np.where(firsts == UNKNOWN, UNKNOWN, -firsts), return_inverse=True)
    oldest = max(int(np.isfinite(known).sum()) - 1, 0)
    places = _cut(ages, range(splits, 0, -1), [oldest, len(known) - 1])
    if 1 not in places:
        raise UserError(f"{where} has too few different times to hold the latest rows out; name a finer one.")
    return places
