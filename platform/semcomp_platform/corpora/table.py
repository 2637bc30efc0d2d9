"""A user's own labelled table."""

import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from pydantic import ConfigDict, Field

from semcomp.config import Config
from semcomp.errors import UserError
from semcomp.files import suffix_of
from semcomp_platform.corpora.corpus import Corpus, Dropped, Record
from semcomp_platform.tables import SUFFIXES, read_table, strings

MAX_LABELS = 1000

_SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_SPLITS |= dict.fromkeys(["dev", "development", "val", "valid", "validation"], "dev")
_BUCKETS = 10_000


class TableConfig(Config):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    text: str = Field("text", min_length=1)
    label: str = Field("label", min_length=1)
    split: str | None = Field("split", description="A column of train, dev and test, used if the table has it.")
    encoding: str = "utf-8"


def split_named(value: str | None, column: str | None, file: Path) -> str | None:
    if (value := (value or "").strip().lower()) and value not in _SPLITS:
        remedy = "use train, dev and test, or --set corpus.split=null to ignore it"
        raise UserError(f"The column {column!r} of {file} holds {value!r}; {remedy}.")
    return _SPLITS.get(value)


def plain_label(label: str | None) -> str:
    return re.sub(r"^(-?\d+)\.0+$", r"\1", unicodedata.normalize("NFKC", " ".join((label or "").split())))


def usual_spellings(spellings: Counter[str]) -> dict[str, str]:
    """From each label in lower case to its commonest spelling."""
    return {label.lower(): label for label, _ in reversed(spellings.most_common())}


def _bucket(text: str) -> int:
    """Copies of a text share a bucket, and so a split, whatever their case and spacing."""
    return zlib.crc32("".join(unicodedata.normalize("NFC", text).casefold().split()).encode()) % _BUCKETS


def _cut(buckets: Counter[int], splits: list[str]) -> dict[int, str]:
    """The buckets that give each of `splits` a tenth of the rows, or at least one text, while training keeps one."""
    taken, left = {}, sorted(buckets, reverse=True)
    for split in splits:
        rows = 0
        while rows < buckets.total() / 10 and len(left) > 1:
            taken[left[-1]] = split
            rows += buckets[left.pop()]
    return taken


def _split_files(source: Path) -> list[tuple[str | None, Path]]:
    found: list[tuple[str | None, Path]] = []
    for file in sorted(source.iterdir()) if source.is_dir() else []:
        split = _SPLITS.get(re.split(r"[-_.]", file.name.lower())[0])
        if split and (file.is_dir() or suffix_of(file) in SUFFIXES):
            found.append((split, file))
    if len({suffix_of(file) for _, file in found}) > 1 and len(found) > len(dict(found)):
        raise UserError(f"{source} holds a split in several formats; keep one copy of each.")
    return found or [(None, source)]


class Table(Corpus):
    """One table, or a folder of tables named train, dev and test.

    With no dev rows, a tenth of the training rows become dev; with no test rows either, another tenth become test.
    """

    Config = TableConfig
    config: TableConfig

    def files(self, source: Path) -> list[Path]:
        return [file for _, table in _split_files(source) for file in Corpus.files(self, table)]

    def rows(self, source: Path) -> Iterator[tuple[str | None, str, str]]:
        """The split, if the table gives one, the text and the label."""
        config = self.config
        if config.text.casefold() == config.label.casefold():
            raise UserError(f"corpus.text and corpus.label are both {config.text!r}; name two columns.")
        wanted = {config.text: "--set corpus.text=NAME", config.label: "--set corpus.label=NAME"}
        if config.split not in (None, "split"):
            wanted[config.split] = "--set corpus.split=NAME"
        for named, file in _split_files(source):
            for chunk in read_table(file, wanted, config.encoding):
                splits = strings(chunk, config.split, file) if config.split and not named else [named] * len(chunk)
                texts, labels = (strings(chunk, column, file) for column in (config.text, config.label))
                for split, text, label in zip(splits, texts, labels, strict=True):
                    yield split_named(split, config.split, file), text or "", plain_label(label)

    def records(self, source: Path) -> Iterator[tuple[str, Record]]:
        given, buckets, spellings = set(), Counter[int](), Counter[str]()
        for split, text, label in self.rows(source):
            given.add(split)
            if text.strip() and label:
                buckets[_bucket(text)] += split in (None, "train")
                spellings[label] += 1
                if len(spellings) > MAX_LABELS:
                    raise UserError(
                        f"The column {self.config.label!r} of {source} has over {MAX_LABELS:,} different values; "
                        "name the column of labels with --set corpus.label=NAME."
                    )
        self.made_splits = ["dev", "test"] if given <= {None} else [] if "dev" in given else ["dev"]
        taken = _cut(+buckets, self.made_splits)
        usual = usual_spellings(spellings)
        for split, text, label in self.rows(source):
            if split in (None, "train"):
                split = taken.get(_bucket(text), "train")
            yield split, {"text": text, "label": usual.get(label.lower(), label)}

    def example(self, record: Record) -> Record:
        if not record["label"]:
            raise Dropped("no label")
        return record
