"""The Stanford Sentiment Treebank."""

import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import ClassVar

from semcomp.errors import UserError
from semcomp.io.files import Readable, read_lines
from semcomp.io.paths import Location
from semcomp.io.shards import SPLITS
from semcomp.structure.brackets import read_tree, split_trees
from semcomp.text.tokens import detokenize
from semcomp_platform.corpora.corpus import LABELLED_TREES, Corpus, Dropped, Record
from semcomp_platform.data.sources.catalog import catalog

_ZIP = "trainDevTestTrees_PTB.zip"


class SentimentTrees(Corpus):
    """Bracketed trees with a grade from 0 to 4 at every node. A record is a `tree` and `where` it came from."""

    schema = LABELLED_TREES
    labels = ("very negative", "negative", "neutral", "positive", "very positive")
    grades: ClassVar[Mapping[str, str | None]] = dict(zip("01234", labels, strict=True))

    def example(self, record: Record) -> Record:
        tokens, tree, grades = read_tree(record["tree"], record["where"])
        if strangers := [grade for grade in grades if grade is not None and grade not in self.grades]:
            raise UserError(f"{record['where']} has the label {strangers[0]!r}; sentiment trees take 0 to 4.")
        labels = [self.grades.get(grade or "") for grade in grades]
        if labels[-1] is None:
            raise Dropped("neutral root" if grades[-1] else "no label")
        columns = {"text": detokenize(tokens), "tokens": tokens, "label": labels[-1], "phrase_labels": labels}
        return columns | tree._asdict()


def split_files(source: Path) -> dict[str, Readable]:
    root: Readable = zipfile.Path(source) if zipfile.is_zipfile(source) else source
    if root.is_dir():
        for folder in (root, root / "trees"):
            present = {file.name.lower(): file for file in folder.iterdir()} if folder.exists() else {}
            found = {split: present.get(f"{split}.txt") or present.get(f"{split}.txt.gz") for split in SPLITS}
            if any(found.values()):
                return {split: file for split, file in found.items() if file}
    raise UserError(
        f"{source} is neither {_ZIP} nor a folder with its train.txt, dev.txt and test.txt; for a table of your own, "
        "use the corpus table or a recipe such as table/tree-lstm."
    )


class SST(SentimentTrees):
    """Five classes, from the official zip or its folder."""

    public = "always"
    credit = "The Stanford Sentiment Treebank (Socher et al. 2013), over the movie reviews of Pang and Lee (2005)."
    folder = "sst"
    download = catalog()["sst"].downloads[_ZIP]

    def locate(self, source: Location | None) -> Path | None:
        found = super().locate(source)
        return found / _ZIP if found and (found / _ZIP).is_file() else found

    def files(self, source: Path) -> list[Path]:
        return [file if isinstance(file, Path) else source for file in split_files(source).values()]

    def records(self, source: Path) -> Iterator[tuple[str, Record]]:
        for split, file in split_files(source).items():
            name = str(file)
            for line, tree in split_trees(read_lines(file, remedy="save it as UTF-8, as SST is"), name):
                yield split, {"tree": tree, "where": f"{name}, line {line},"}


class BinarySST(SST):
    """Negative or positive. Neutral sentences are dropped, and neutral phrases have no label."""

    labels = ("negative", "positive")  # type: ignore[assignment]
    grades: ClassVar = {"0": "negative", "1": "negative", "2": None, "3": "positive", "4": "positive"}
