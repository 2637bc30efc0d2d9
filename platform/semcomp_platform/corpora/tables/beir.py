"""BEIR's layout: `corpus`, `queries`, and a file of relevance judgments for each split in `qrels`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from semcomp.errors import UserError
from semcomp.io.files import suffix_of
from semcomp_platform.corpora.tables.splits.splitting import bucket
from semcomp_platform.data.splits import splits_in
from semcomp_platform.data.tables import SUFFIXES, read_arrow, strings
from semcomp_platform.data.tables.faults import log

_LAYOUT = "a header like BEIR's"


class Document(NamedTuple):
    id: str
    title: str
    text: str


class Query(NamedTuple):
    """`grades` are by the document's id. One over 0 is relevant."""

    id: str
    text: str
    grades: dict[str, int]


def _entries(folder: Path) -> list[Path]:
    return sorted(entry for entry in folder.iterdir() if not entry.name.startswith((".", "__", "~$")))


def _named(folder: Path, name: str) -> list[Path]:
    found = [entry for entry in _entries(folder) if entry.name.lower().partition(".")[0] == name]
    return [entry for entry in found if entry.is_dir() or suffix_of(entry) in SUFFIXES]


@dataclass(frozen=True)
class Beir:
    """Each file may be any kind of table, and `corpus` or `queries` a folder of them."""

    folder: Path
    encoding: str = "utf-8"

    @classmethod
    def at(cls, source: Path, encoding: str = "utf-8") -> Beir | None:
        """None unless `source`, or the one folder in it, has a corpus beside queries or judgments."""
        inside = _entries(source) if source.is_dir() else []
        for folder in [source, *inside] if len(inside) == 1 else [source]:
            if folder.is_dir() and _named(folder, "corpus") and (_named(folder, "queries") or _named(folder, "qrels")):
                return cls(folder, encoding)
        return None

    def part(self, name: str) -> Path:
        if len(found := _named(self.folder, name)) != 1:
            raise UserError(f"{self.folder} has {len(found)} files or folders named {name}; BEIR's layout has one.")
        return found[0]

    def _rows(self, path: Path, columns: Sequence[str], optional: Sequence[str] = ()) -> Iterator[list[str]]:
        for chunk in read_arrow(path, dict.fromkeys(columns, _LAYOUT), self.encoding):
            for row in zip(*(strings(chunk, name, path) for name in (*columns, *optional)), strict=True):
                if any(cells := [(cell or "").strip() for cell in row]):
                    yield cells

    def _by_id(self, name: str, optional: Sequence[str] = ()) -> Iterator[list[str]]:
        met = set[str]()
        for row in self._rows(path := self.part(name), ("_id", "text"), optional):
            if not row[0] or row[0] in met:
                raise UserError(f"{path} has the _id {row[0][:40]!r} twice, or a blank one; give each row its own.")
            met.add(row[0])
            yield row

    def documents(self) -> Iterator[Document]:
        return (Document(key, title, text) for key, text, title in self._by_id("corpus", ["title"]))

    def _judgment_files(self) -> dict[str, Path]:
        """A lone file that is named for no split is the test split."""
        qrels, files = self.part("qrels"), dict[str, Path]()
        tables = [file for file in (_entries(qrels) if qrels.is_dir() else [qrels]) if suffix_of(file) in SUFFIXES]
        for file in tables:
            splits = splits_in(file.name) & {"train", "dev", "test"} or ({"test"} if len(tables) == 1 else set())
            if len(splits) != 1 or splits & files.keys():
                raise UserError(f"The split of {file} is unclear; name the files train.tsv, dev.tsv and test.tsv.")
            files[min(splits)] = file
        return files

    def queries(self) -> dict[str, list[Query]]:
        """By split, the queries that have judgments."""
        texts, found = {row[0]: row[1] for row in self._by_id("queries")}, {}
        for split, file in self._judgment_files().items():
            grades = defaultdict[str, dict[str, int]](dict)
            for query, document, score in self._rows(file, ("query-id", "corpus-id", "score")):
                grades[query][document] = max(_grade(score, file), grades[query].get(document, 0))
            if unknown := sorted(grades.keys() - texts.keys()):
                if len(unknown) == len(grades):
                    raise UserError(f"No query-id of {file} is an _id of the queries; check that they belong together.")
                log.warning(f"{file} judges {len(unknown):,} queries that have no text, such as {unknown[0][:40]!r}.")
            found[split] = [Query(key, texts[key], judged) for key, judged in grades.items() if key in texts]
        return found


def with_dev(queries: dict[str, list[Query]]) -> dict[str, list[Query]]:
    """With no dev queries, a tenth of the training ones become those, by a hash of their text."""
    if queries.get("dev") or len(train := queries.get("train", [])) < 2:
        return queries
    last = sorted(bucket(query.text) for query in train)[(len(train) - 1) // 10]
    kept, taken = ([query for query in train if (bucket(query.text) <= last) == dev] for dev in (False, True))
    return queries | {"train": kept, "dev": taken}


def _grade(score: str, file: Path) -> int:
    whole = score.removesuffix(".0")
    if not (whole.isascii() and whole.removeprefix("-").isdecimal() and len(whole) < 4):
        raise UserError(f"{file} has the score {score[:40]!r}; write each as a small whole number, such as 0, 1 or 2.")
    return int(whole)
