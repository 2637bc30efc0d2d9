"""Copies and near copies of a text, by MinHash (Broder 1997) with a byte for each minimum (Li and König 2010).

Texts are compared by their runs of five letters, less those that many texts have, so a template or a signature neither
joins two texts nor parts them. Only neighbours in a sorted order are compared, never all pairs.
"""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from semcomp.text.segmentation import ACCENT

Hashes = NDArray[np.uint64]
Rows = NDArray[np.intp]

NEAR, NEARER, SAME = 0.5, 0.8, 2.0
"""Two Jaccard similarities, and what stands in their place between texts with one key."""
LARGEST_FAMILY = 32
"""More near copies than this come from a template, which new rows will follow too."""
SAMPLE = 2000
"""The texts in which boilerplate is looked for."""

_REPLY = re.compile(r"^(?:\W*(?:re|fwd?|aw|wg|sv|vs|tr|rv|res|enc|antw|odp|回复|答复|转发)\s*(?:[\[(]\d+[\])]\s*)?:)+")
_IGNORED = re.compile(r"[\W_]+")
_VOWEL_MARK = regex.compile(rf"[[\p{{Mn}}\p{{Mc}}]--{ACCENT}]", regex.V1)
_IGNORED_BESIDE_MARKS = regex.compile(rf"[^\p{{L}}\p{{N}}{_VOWEL_MARK.pattern}]+", regex.V1)
_SHINGLE, _MOST_LETTERS, _BATCH = 5, 10_000, 1024
_HASH_BITS = np.uint64(48)
_MINIMA, _BAND = 128, 3
_FEWEST_SHINGLES = 6
"""With fewer of its own, a text would be near another by one digit."""
_QUOTED_SHINGLES, _QUOTED_SHARE, _QUOTED_JACCARD = 30, 0.9, 0.25


def copy_key(text: str, marks: bool = True) -> str:
    """The same for a text's copies, whatever their case, accents, spacing, punctuation and leading `Re:`.

    With `marks`, those that tell words apart stay, such as the vowels of Hindi and Thai.
    """
    folded = unicodedata.normalize("NFKD", text).casefold()
    ignored = _IGNORED_BESIDE_MARKS if marks and not folded.isascii() and _VOWEL_MARK.search(folded) else _IGNORED
    return ignored.sub("", _REPLY.sub("", folded)) or ignored.sub("", folded) or text


def key_hashes(keys: Iterable[str]) -> Hashes:
    digests = (hashlib.blake2b(key.encode(errors="replace"), digest_size=8).digest() for key in keys)
    return np.frombuffer(b"".join(digests), "<u8")


def _shingles(keys: Sequence[str]) -> tuple[Rows, Hashes]:
    """Each key's distinct shingles, as its index and their hashes, in the keys' order."""
    keys = [key[:_MOST_LETTERS] for key in keys]
    letters = np.frombuffer("".join(keys).encode("utf-32-le", "replace"), "<u4").astype(np.uint64)
    owners = np.repeat(np.arange(len(keys), dtype=np.uint64), [len(key) for key in keys])
    hashes = np.zeros(count := max(len(letters) - _SHINGLE + 1, 0), np.uint64)
    for shift in range(_SHINGLE):
        hashes = (hashes ^ letters[shift : shift + count]) * np.uint64(0x9E3779B97F4A7C15)
    inside = owners[:count] == owners[_SHINGLE - 1 :]
    both = np.sort((owners[:count] << _HASH_BITS | hashes >> (64 - _HASH_BITS))[inside])
    both = np.delete(both, np.flatnonzero(both[1:] == both[:-1]))
    return (both >> _HASH_BITS).astype(np.intp), both & ((1 << _HASH_BITS) - 1)


class Boilerplate(NamedTuple):
    """The shingles that a fiftieth of the texts have, and more than one family could; and their share of all."""

    shingles: Hashes
    share: float


def boilerplate(sample: Iterable[str]) -> Boilerplate:
    keys = list(set(map(copy_key, sample)))
    shingles, counts = np.unique(_shingles(keys)[1], return_counts=True)
    common = counts > max(LARGEST_FAMILY, len(keys) // 50)
    return Boilerplate(shingles[common], float(counts[common].sum() / max(counts.sum(), 1)))


class Sketches(NamedTuple):
    """For each text, its key's hash, the number of its shingles, and their minima."""

    keys: Hashes
    sizes: NDArray[np.uint16]
    minima: NDArray[np.uint8]

    @classmethod
    def of(cls, texts: Sequence[str], common: Boilerplate) -> "Sketches":
        from rensa import RMinHash

        keys, ignored = list(map(copy_key, texts)), common.shingles
        sizes, minima = np.zeros(len(keys), np.uint16), np.zeros((len(keys), _MINIMA), np.uint8)
        for start in range(0, len(keys), _BATCH):
            owners, shingles = _shingles(batch := keys[start : start + _BATCH])
            kept = ignored.searchsorted(shingles) == ignored.searchsorted(shingles, "right")
            sizes[start : start + _BATCH] = counts = np.bincount(owners[kept], minlength=len(batch))
            offsets = np.cumsum([0, *counts]).tolist()
            digests = RMinHash.digest_matrix_from_flat_token_hashes(shingles[kept], offsets, _MINIMA, 0).to_rows()
            minima[start : start + _BATCH] = np.array(digests, np.uint32).astype(np.uint8)
        return cls(key_hashes(keys), sizes, minima)

    def units(self, groups: Hashes | None) -> Hashes:
        """Each text's group, or its key where that is 0."""
        return self.keys if groups is None else np.where(groups, groups, self.keys)

    def similarity(self, first: Rows, second: Rows) -> NDArray[np.float64]:
        """Jaccard's. A text of some length that another quotes whole is at least near it."""
        jaccard = (self.minima[first] == self.minima[second]).mean(axis=1)
        fewer, more = np.sort([self.sizes[first], self.sizes[second]], axis=0).astype(float)
        shared = jaccard * (fewer + more) / (1 + jaccard)
        quoted = (fewer >= _QUOTED_SHINGLES) & (shared >= _QUOTED_SHARE * fewer) & (jaccard >= _QUOTED_JACCARD)
        return np.where(quoted, np.maximum(jaccard, NEAR), jaccard)

    def links(self) -> "Links":
        """Each text to the first with its key, and those to their near copies."""
        return Links.joined(self.links_by_band())

    def links_by_band(self) -> Iterator["Links"]:
        """`links`, a few at a time. Several bands may give the same link."""
        yield (equal := Links.between_equal(self.keys))
        distinct = self.sizes >= _FEWEST_SHINGLES
        distinct[equal.first] = False
        rows = np.flatnonzero(distinct)
        for start in range(0, _MINIMA - 7, _BAND):
            # The minima after a band order the texts that share it, so that the likest are neighbours.
            windows = self.minima[rows, start : start + 8].view(">u8")[:, 0].astype(np.uint64)
            bands = windows[order := np.argsort(windows)] >> np.uint64(64 - 8 * _BAND)
            shared = np.flatnonzero(bands[1:] == bands[:-1])
            found = []
            for places in np.array_split(shared, len(shared) // 100_000 + 1):
                first, second = rows[order[places]], rows[order[places + 1]]
                found.append(Links(first, second, self.similarity(first, second)).at_least(NEAR))
            yield Links.joined(found)


class Links(NamedTuple):
    first: Rows
    second: Rows
    similarity: NDArray[np.float64]

    @classmethod
    def between_equal(cls, keys: Hashes) -> "Links":
        """From each row to the first with its key, unless that is 0."""
        _, firsts, members = np.unique(keys, return_index=True, return_inverse=True)
        copies = np.flatnonzero((firsts[members] != np.arange(len(keys))) & (keys != 0))
        return cls(copies, firsts[members[copies]], np.full(len(copies), SAME))

    @classmethod
    def joined(cls, parts: Iterable["Links"]) -> "Links":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def at_least(self, least: float | NDArray[np.float64]) -> "Links":
        kept = self.similarity >= least
        return Links(self.first[kept], self.second[kept], self.similarity[kept])


class Families(NamedTuple):
    """Each row's family, numbered from 0, and whether it lost some of its copies, for there were too many."""

    numbers: Rows
    templated: NDArray[np.bool_]


def _largest_family(units: int) -> int:
    """A held-out tenth should have four families or more. A small table may still have a few copies of each text."""
    few = min(5, max(units // 10, 2), max(units - 1, 1))
    return min(LARGEST_FAMILY, max(units // 40, few))


def _most_of_a_label(numbers: Rows, labels: Rows) -> NDArray[np.bool_]:
    """The members of the families that have three or more of a label's, and over half of them."""
    _, pairs, counts = np.unique(numbers * (labels.max() + 1) + labels, return_inverse=True, return_counts=True)
    return np.isin(numbers, numbers[(counts[pairs] >= 3) & (2 * counts[pairs] > np.bincount(labels)[labels])])


def families(units: Hashes, links: Links, labels: Rows | None = None, least: float = NEAR) -> Families:
    """Rows of one unit are never parted. Links join units; in a family that grows too large, only the closer ones.

    With most of a label in one family, that label could not be both learned and tested, so that too is too large.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    _, firsts, members = np.unique(units, return_index=True, return_inverse=True)
    links, count = Links(members[links.first], members[links.second], links.similarity), len(firsts)
    largest, needed = _largest_family(count), np.full(count, least)
    for stricter in (0.65, NEARER, 0.95, SAME, np.inf, np.inf):
        first, second, _ = links.at_least(needed[links.first])
        graph = coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
        numbers = connected_components(graph, directed=False)[1].astype(np.intp)
        crowded = np.bincount(numbers)[numbers] > largest
        if labels is not None and count:
            crowded |= _most_of_a_label(numbers, labels[firsts])
        if not crowded.any():
            break
        needed[crowded] = max(stricter, least)
    return Families(numbers[members], (needed > least)[members])


def copy_families(texts: Sequence[str], groups: Hashes | None = None, labels: Rows | None = None) -> Rows:
    """A number for each text, which its copies and near copies share, as do the texts of one of the `groups` but 0."""
    sketches = Sketches.of(texts, boilerplate(texts[:: len(texts) // SAMPLE + 1]))
    return families(sketches.units(groups), sketches.links(), labels).numbers
