"""SNLI and MultiNLI, as their publishers give them."""

import re
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

import pyarrow as pa
from pydantic import Field

from semcomp.errors import UserError
from semcomp.io.files import Readable, suffix_of
from semcomp.io.paths import Location
from semcomp_platform.corpora.corpus import LABELLED_PAIRS, Corpus, Dropped, FileSplits, Record
from semcomp_platform.corpora.tables.pairs import Pairs, PairsConfig
from semcomp_platform.corpora.tables.splits.splitting import bucket
from semcomp_platform.data.sources.catalog import catalog
from semcomp_platform.data.tables import SUFFIXES


class InferenceConfig(PairsConfig):
    label: str = Field("gold_label", min_length=1)
    split: str | None = None
    group: None = None
    time: None = None


class Inference(Pairs):
    """The zip, its folder, or one file. Where both are there, a `.jsonl` is read and its `.txt` is not.

    With no dev file, a tenth of the training premises become dev, with all of their hypotheses.

    parts: from the end of each file's name to its split
    whole: the labelled pairs that are published for training, and for testing
    """

    Config = InferenceConfig
    labels: ClassVar = ("entailment", "neutral", "contradiction")
    parts: ClassVar[Mapping[str, str]]
    whole: ClassVar[tuple[int, int]]

    def _part(self, file: Readable) -> str | None:
        match = re.fullmatch(rf"(?:[^.].*[-_. ])?({'|'.join(self.parts)})\.[a-z]+(?:\.gz|\.zst)?", file.name.lower())
        return match[1] if match and suffix_of(file) in SUFFIXES else None

    def _found(self, source: Path) -> dict[str, Readable]:
        root: Readable = zipfile.Path(source) if zipfile.is_zipfile(source) else source
        if isinstance(root, Path) and root.is_file():
            return {self._part(root) or "train": root}
        inside: list[Any] = sorted(root.iterdir(), key=str)
        for files in [inside, *(folder.iterdir() for folder in inside if folder.is_dir() and "_1.0" in folder.name)]:
            best_last = sorted(files, key=lambda file: (suffix_of(file) == ".jsonl", file.name))
            if found := {part: file for file in best_last if (part := self._part(file))}:
                return {part: found[part] for part in self.parts if part in found}
        if zips := [
            file for file in inside if isinstance(file, Path) and file.name.lower() == f"{self.folder}_1.0.zip"
        ]:
            return self._found(zips[0])
        raise UserError(
            f"{source} is neither {self.folder}_1.0.zip nor a folder with its {self.folder}_1.0_train.jsonl or .txt; "
            "for a table of your own, use the corpus pairs."
        )

    def files(self, source: Path) -> list[Path]:
        found = self._found(source).values()
        return list({file if isinstance(file, Path) else Path(str(file.root.filename)) for file in found})  # type: ignore[union-attr]

    def locate(self, source: Location | None) -> Path | None:
        return Corpus.locate(self, source)

    def reading(self, source: Path) -> FileSplits | None:
        return None

    def marks(self, part: str) -> Record:
        return {}

    def records(self, source: Path) -> Iterator[tuple[str, Record]]:
        found = self._found(source)
        self.made_splits = ["dev"] if "train" in found and "dev" not in found else []
        for part, file in found.items():
            for _, record in self.read(file, split := self.parts[part]):
                if (label := record["label"].lower()) not in (*self.labels, "-", ""):
                    raise UserError(f"{file} has the label {label[:40]!r}; for other labels, use the corpus pairs.")
                held_out = self.made_splits and split == "train" and bucket(record["text"]) % 10 == 0
                yield "dev" if held_out else split, record | self.marks(part) | {"label": label}

    def example(self, record: Record) -> Record:
        if record["label"] == "-":
            raise Dropped("no agreed label")
        return super().example(record)

    def subset(self, rows: Mapping[str, int]) -> str | None:
        found = rows.get("train", 0) + rows.get("dev", 0) * bool(self.made_splits), rows.get("test", 0)
        counts = zip(found, self.whole, ("training", "test"), strict=True)
        short = [f"{kept:,} of the {whole:,} {kind} pairs" for kept, whole, kind in counts if 0 < kept < whole]
        return " and ".join(short) or None


class SNLI(Inference):
    public = "always"
    credit = "The Stanford Natural Language Inference corpus (Bowman et al. 2015), under CC BY-SA 4.0."
    folder, whole = "snli", (549_367, 9824)
    parts: ClassVar = {"train": "train", "dev": "dev", "test": "test"}
    download = catalog()["snli"].downloads["snli_1.0.zip"]


class MultiNLI(Inference):
    """Its test sets are not public, so its two dev sets stand for test."""

    public = "always"
    credit = "The Multi-Genre Natural Language Inference corpus (Williams et al. 2018)."
    folder, whole = "multinli", (392_702, 9815 + 9832)
    parts: ClassVar = {"train": "train", "dev_matched": "test", "dev_mismatched": "test"}
    schema = LABELLED_PAIRS.append(pa.field("matched", pa.bool_()))
    download = catalog()["multinli"].downloads["multinli_1.0.zip"]

    def marks(self, part: str) -> Record:
        return {"matched": None if part == "train" else part == "dev_matched"}
