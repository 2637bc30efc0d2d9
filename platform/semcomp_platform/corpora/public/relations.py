"""Texts with two marked entities, and the relation between them."""

import re
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from semcomp.errors import UserError
from semcomp.io.files import read_lines
from semcomp.tasks.relations.labels import both_ways
from semcomp_platform.corpora.corpus import LABELLED_TEXT, Corpus, Record
from semcomp_platform.corpora.tables.splits.splitting import bucket
from semcomp_platform.corpora.tables.table import Table, TableConfig

MARKED_TEXT = LABELLED_TEXT.append(pa.field("entities", pa.list_(pa.int32())))
RELATIONS = ["Cause-Effect", "Component-Whole", "Content-Container", "Entity-Destination", "Entity-Origin"]
RELATIONS += ["Instrument-Agency", "Member-Collection", "Message-Topic", "Product-Producer"]

_FILES = {"train": "train_file.txt", "test": "test_file_full.txt"}
_SENTENCE = re.compile(r'(\d+)\s+"(.*)"')


class MarkedTable(Table):
    """A user's own table, whose texts have marks. A row with faulty ones is dropped."""

    Config = TableConfig
    schema = MARKED_TEXT
    tokenizer = "marked"

    def implied(self, labels: set[str]) -> set[str]:
        return both_ways(labels)


class Task8(Corpus):
    """An example is a line with its id and its sentence in quotes, a line with its label, and perhaps a comment.

    A tenth of the training examples are dev, by a hash of the id.
    """

    public = "always"
    credit = "SemEval-2010 Task 8 (Hendrickx et al. 2010), under CC BY 3.0."
    folder = "semeval2010-task8"
    schema = MARKED_TEXT
    tokenizer = "marked"
    labels = (*(relation + way for relation in RELATIONS for way in ("(e1,e2)", "(e2,e1)")), "Other")
    made_splits = ("dev",)

    def _found(self, source: Path) -> dict[str, Path]:
        present = {file.name.lower().removesuffix(".gz"): file for file in sorted(super().files(source))}
        if found := {split: present[name] for split, name in _FILES.items() if name in present}:
            return found
        raise UserError(
            f"{source} has neither TRAIN_FILE.TXT nor TEST_FILE_FULL.TXT of Task 8; give their folder, or for a table "
            "of your own use the corpus marked-table."
        )

    def files(self, source: Path) -> list[Path]:
        return list(self._found(source).values())

    def _examples(self, file: Path) -> Iterator[tuple[str, Record]]:
        known = {label.lower(): label for label in self.labels}
        every = enumerate(map(str.strip, read_lines(file, remedy="save it as UTF-8")), 1)
        lines = ((number, line) for number, line in every if line and not line.lower().startswith("comment"))
        for number, line in lines:
            if not (sentence := _SENTENCE.fullmatch(line)):
                raise UserError(f"{file}, line {number}, is not an id and a sentence in double quotes; mend it.")
            if not (label := known.get("".join(next(lines, (0, ""))[1].lower().split()))):
                raise UserError(f"{file}, line {number}, is not followed by one of Task 8's 19 labels; mend it.")
            yield sentence[1], {"text": sentence[2], "label": label}

    def records(self, source: Path) -> Iterator[tuple[str, Record]]:
        for split, file in self._found(source).items():
            for name, record in self._examples(file):
                yield "dev" if split == "train" and bucket(name) % 10 == 0 else split, record
