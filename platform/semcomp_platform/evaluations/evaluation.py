"""What every evaluation offers."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import polars as pl

from semcomp.config import Component
from semcomp.errors import UserError
from semcomp.inference.abilities import Ability
from semcomp.io.files import read_lines
from semcomp.io.paths import Location
from semcomp.metrics.selection import Direction
from semcomp_platform.data.sources.catalog import FOLDER_FLAG, fetched, listed_at, mirrored, nowhere
from semcomp_platform.data.sources.directory import data_folder, existing
from semcomp_platform.data.sources.downloads import Download, unpacked
from semcomp_platform.registry import Unfit

MOST_IN_MATRIX = 30

Metrics = dict[str, float]
Items = dict[str, np.ndarray]
"""Named arrays with an entry for each item."""


class Vectors:
    """Called with texts, it gives a row for each."""

    def __init__(self, texts: Sequence[str], array: np.ndarray) -> None:
        self.rows, self.array = {text: row for row, text in enumerate(texts)}, array

    def __call__(self, texts: Iterable[str]) -> np.ndarray:
        return self.array[[self.rows[text] for text in texts]]

    def only(self, texts: Iterable[str]) -> "Vectors":
        distinct = list(dict.fromkeys(texts))
        return Vectors(distinct, self(distinct))

    def cosines(self, first: Iterable[str], second: Iterable[str]) -> np.ndarray:
        """0 beside a vector of zeros. They are rounded, so that the noise of float32 breaks no tie."""
        u, v = self(first).astype(np.float64), self(second).astype(np.float64)
        lengths = np.linalg.norm(u, axis=1) * np.linalg.norm(v, axis=1)
        return ((u * v).sum(axis=1) / np.where(lengths > 0, lengths, 1)).round(7)

    def require_sound(self) -> None:
        if broken := int((~np.isfinite(self.array).all(axis=1)).sum()):
            raise UserError(f"The model gives NaN or infinite vectors for {broken:,} texts; train it again.")
        if np.ptp(self.array, axis=0).max() <= 1e-6 * np.abs(self.array).max():
            raise UserError("The model gives every text the same vector; check that it knows these words.")


def texts_in(rows: pl.DataFrame) -> Iterator[str]:
    for name in rows.columns:
        if re.fullmatch(r"text\d*", name):
            yield from rows[name]


class Evaluation(Component, ABC):
    """`read` runs in the driver, and `judge` on the cluster. The bootstrap calls `metrics` on resamples of its items.

    suite:     the one that it belongs to
    headline:  its figures for a summary
    directions: as a task's; None for a figure that describes a model, and is neither better nor worse
    folder:    where it is looked for under `$SEMCOMP_DATA`, and on the mirror
    origin:    its name and authors, for a user who lacks it
    downloads: files whose address and checksum are known, beside those in the catalog
    whole:     the items of the full test set; a score on fewer says that it is on a subset
    chance_level: the first figure of a random guess, if that is the same for any items
    has_dev:   whether `--split dev` means anything
    needs:     what the model must be able to give; for anything but vectors, `observe` gets the model itself
    compared:  if `judge` asks only for cosines, the pairs of columns; a cross-encoder's scores can then stand for those
    of_queries: whether each of those pairs is a query and a document
    caveat:    a sentence that goes with each of its scores
    """

    suite: ClassVar[str] = "other"
    directions: ClassVar[Mapping[str, Direction | None]] = {}
    headline: ClassVar[Sequence[str]]
    folder: ClassVar[str | None] = None
    origin: ClassVar[str] = "this set"
    downloads: ClassVar[Mapping[str, Download]] = {}
    whole: ClassVar[int | None] = None
    chance_level: ClassVar[float | None] = None
    has_dev: ClassVar[bool] = False
    needs: ClassVar[Ability] = "vectors"
    compared: ClassVar[Sequence[tuple[str, str]]] = ()
    of_queries: ClassVar[bool] = False
    caveat: ClassVar[str | None] = None

    def __init__(self, config: Any, source: Location | None = None, split: str = "test") -> None:
        self.config, self.split, self.dropped = config, split, dict[str, int]()
        self.source = data_folder(self.folder) if self.folder and source is None else None
        if source is not None:
            self.source = existing(source, "--source")

    @abstractmethod
    def read(self) -> pl.DataFrame:
        """The rows. Columns named `text`, `text2` and so on are encoded; `split`, if any, is train, dev or test."""

    @abstractmethod
    def judge(self, rows: pl.DataFrame, vectors: Any) -> Items:
        """What the model made of each item that is scored."""

    @abstractmethod
    def metrics(self, items: Items) -> Metrics:
        """Fractions under plain names, beside `count`."""

    def details(self, rows: pl.DataFrame, items: Items, vectors: Any) -> dict[str, Any]:
        """For the report: `baselines`, which maps names to values of the first figure, and the like."""
        return {} if self.chance_level is None else {"baselines": {"chance": self.chance_level}}

    def observe(self, model: Any, rows: pl.DataFrame) -> Any:
        """Unless it `needs` vectors: what `judge` gets in their place."""
        raise NotImplementedError

    def require(self, labels: Sequence[str]) -> None:
        """Raise `Unfit` unless it can score a model that has these labels."""
        if self.split not in ("test", "dev")[: 1 + self.has_dev]:
            raise Unfit(f"There is no {self.split} split to score in {self.origin}; leave --split out.")

    def usual_split(self, trained_on: Set[str]) -> str:
        """The one to score if none is asked for, given the digests of the sources that the models learned from."""
        return "test"

    def parts(self) -> Sequence["Evaluation"]:
        """What is scored in its place, such as each of its languages. The mean of several goes by its own `title`."""
        return [self]

    def title(self, name: str) -> str:
        return name if self.split == "test" else f"{name}.{self.split}"

    def scored(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.filter(pl.col("split") == self.split) if "split" in rows.columns else rows

    def scored_texts(self) -> Iterator[str]:
        """Those that a training corpus should keep out."""
        return texts_in(self.scored(self.read()))

    def located(self) -> Path | None:
        """Its `source`, which may have to come from the mirror first."""
        if self.source is None and self.folder:
            with unfit_on_failure():
                self.source = mirrored(self.folder)
        return self.source

    def lacking(self, what: str) -> Unfit:
        """The refusal for a `what` that ends in "is" or "are"."""
        remedy = entry.by_hand if (entry := listed_at(self.folder)) else f"put it in $SEMCOMP_DATA/{self.folder}"
        return Unfit(f"{what} not {f'in {self.source}' if self.source else nowhere()}; {remedy}, or {FOLDER_FLAG}.")

    def find(self, name: str) -> Path | None:
        """A file at any depth in the set's folder, in any letter case, and perhaps gzipped."""
        names, source = (name.lower(), f"{name.lower()}.gz"), self.located()
        files = [] if source is None else [source] if source.is_file() else source.rglob("*")
        return min(
            (file for file in files if file.name.lower() in names), key=lambda file: len(str(file)), default=None
        )

    def file(self, name: str) -> Path:
        """One of the set's files: as `find` finds it, or with no folder to look in, from its publisher."""
        if found := self.find(name):
            return found
        entry = listed_at(self.folder)
        if self.source is None and (download := self.downloads.get(name) or (entry and entry.downloads.get(name))):
            with unfit_on_failure():
                return unpacked(fetched(download, entry), name)
        raise self.lacking(f"{name} of {self.origin} is")

    def lines(
        self, name: str, row: Callable[[str], dict[str, Any]], header: bool = False, encoding: str = "utf-8"
    ) -> pl.DataFrame:
        """A `row` from each line of a file that is not blank. A quote is never special."""
        file, rows = self.file(name), []
        for number, line in enumerate(read_lines(file, encoding, f"get a fresh copy of {self.origin}"), 1):
            if line.strip() and not (header and number == 1):
                try:
                    rows.append(row(line.removesuffix("\n")))
                except (ValueError, LookupError, TypeError):
                    raise UserError(f"{file}, line {number}, is not laid out as {self.origin} is; mend it.") from None
        if not rows:
            raise UserError(f"{file} has no rows; get a fresh copy of {self.origin}.")
        return pl.DataFrame(rows)


@contextmanager
def unfit_on_failure() -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise Unfit(str(error)) from None


def pair(first: int, second: int, **targets: tuple[int, Callable[[str], Any]]) -> Callable[[str], dict[str, Any]]:
    """The `row` of tab-separated lines, from the positions of the two texts, and each target's position and type."""

    def row(line: str) -> dict[str, Any]:
        fields = [field.strip() for field in line.split("\t")]
        values = {name: read(fields[position]) for name, (position, read) in targets.items()}
        return {"text": fields[first], "text2": fields[second], **values}

    return row


def texts_under(item: Mapping[str, Any], *keys: str) -> dict[str, str]:
    """A JSON object's texts as `text`, `text2` and so on."""
    if not all(isinstance(item[key], str) and item[key].strip() for key in keys):
        raise ValueError
    return {f"text{number if number > 1 else ''}": item[key].strip() for number, key in enumerate(keys, 1)}


def confusion(labels: list[str], gold: np.ndarray, chosen: np.ndarray) -> dict[str, Any]:
    """A row for each true label. With more labels than a page can show there is none, and `errors` stands for it."""
    if len(labels) > MOST_IN_MATRIX:
        return {}
    counts = np.bincount(gold * len(labels) + chosen, minlength=len(labels) ** 2)
    return {"confusion": {"labels": labels, "counts": counts.reshape(len(labels), -1).tolist()}}
