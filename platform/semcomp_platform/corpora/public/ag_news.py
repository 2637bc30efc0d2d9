"""AG News."""

import csv
from collections.abc import Iterator, Mapping
from pathlib import Path

from semcomp.errors import UserError
from semcomp.io.files import read_lines, suffix_of
from semcomp_platform.corpora.corpus import Corpus, Dropped, Record
from semcomp_platform.corpora.tables.splits.splitting import bucket

WHOLE = 120_000
_NAMES = {"train": ("train.csv", "train-sample.tsv"), "test": ("test.csv",)}


def _letters(text: str) -> str:
    """Copies of an item differ in their marks, some of which are escapes with digits in them."""
    return "".join(filter(str.isalpha, text.lower()))


class AGNews(Corpus):
    """Zhang's `train.csv` and `test.csv`, whose rows are a class from 1 to 4, a title and a description.

    `train-sample.tsv`, with a description and a class from 0 to 3 on each line, may stand for the first. A tenth of the
    training texts are dev, and those whose description is in the test file are dropped.
    """

    public = "always"
    credit = "AG News (Gulli; Zhang, Zhao and LeCun 2015), for non-commercial use."
    folder = "ag-news"
    labels = ("world", "sports", "business", "science and technology")
    version = 2
    made_splits = ("dev",)

    def _found(self, source: Path) -> dict[str, Path]:
        present = {file.name.lower().removesuffix(".gz"): file for file in super().files(source)}
        found = {split: present[name] for split, names in _NAMES.items() for name in names[::-1] if name in present}
        if not found:
            raise UserError(
                f"{source} has neither train.csv nor test.csv of AG News; for your own, use the corpus table."
            )
        return found

    def files(self, source: Path) -> list[Path]:
        return list(self._found(source).values())

    def subset(self, rows: Mapping[str, int]) -> str | None:
        kept = rows.get("train", 0) + rows.get("dev", 0)
        return f"{kept:,} of its {WHOLE:,} training texts" if 0 < kept < 0.95 * WHOLE else None

    def _rows(self, file: Path) -> Iterator[tuple[str, str, str]]:
        """Each row's label, title and description. A backslash in them was a line's end."""
        sample = suffix_of(file) == ".tsv"
        classes = dict(zip("0123" if sample else "1234", self.labels, strict=True))
        lines = enumerate(read_lines(file, remedy="save it as UTF-8"), 1)
        for index, (number, line) in enumerate(one for one in lines if one[1].strip(' \t\n,"')):
            try:
                cells = [*line.rsplit("\t", 1)[::-1], ""] if sample else next(csv.reader([line], strict=True))
                label, title, text = (cells[0], "", cells[1]) if sample else cells
                yield classes[label.strip()], title.replace("\\", " "), text.replace("\\", " ")
            except (ValueError, LookupError, csv.Error):
                if index or not any(name in line.lower() for name in ("label", "class index")):
                    layout = "a text, a tab and a class" if sample else "a class, a title and a text, between commas"
                    raise UserError(f"{file}, line {number}, is not {layout}, as AG News has; mend it.") from None

    def records(self, source: Path) -> Iterator[tuple[str, Record]]:
        found = self._found(source)
        tested = {_letters(text) for *_, text in self._rows(found["test"])} if "test" in found else set()
        for split, file in found.items():
            for label, title, text in self._rows(file):
                leaked = split == "train" and _letters(text) in tested
                assigned = "dev" if split == "train" and bucket(text) % 10 == 0 else split
                yield assigned, {"text": " ".join(f"{title} {text}".split()), "label": label, "leaked": leaked}

    def example(self, record: Record) -> Record:
        if record["leaked"]:
            raise Dropped("also in test")
        return record
