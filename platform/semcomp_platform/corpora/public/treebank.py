"""Treebanks in Penn's bracketed format."""

import logging
import re
import tarfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar

import pyarrow as pa
from pydantic import Field

from semcomp.config import Config
from semcomp.errors import UserError
from semcomp.io.files import read_lines, suffix_of
from semcomp.io.paths import Location
from semcomp.io.scratch import scratch_folder
from semcomp.structure.brackets import EmptyTree, read_chains, split_trees
from semcomp.structure.parses import read_parse
from semcomp.text.tokens import detokenize
from semcomp_platform.corpora.corpus import LABELLED_TREES, Corpus, Dropped, Publicity, Record
from semcomp_platform.corpora.tables.splits.splitting import bucket
from semcomp_platform.data.sources.catalog import catalog, find_folder
from semcomp_platform.data.splits import SPLIT_NAMES

SUFFIXES = (".mrg", ".ptb", ".tree", ".trees", ".penn", ".parse")
MOST_TOKENS = 2048
WHOLE_WSJ = 39_832
_WSJ = re.compile(r"wsj_(\d{4})\b", re.IGNORECASE)

log = logging.getLogger(__name__)


class TreebankConfig(Config):
    encoding: str = Field("utf-8", description="The files' text encoding.")


@contextmanager
def _unpacked(source: Path) -> Iterator[Path]:
    if source.is_dir() or not source.name.lower().endswith((".tar", ".tar.gz", ".tgz")):
        yield source
        return
    with scratch_folder() as folder:
        try:
            with tarfile.open(source) as archive:
                archive.extractall(folder / "trees", filter="data")
        except (tarfile.TarError, EOFError, OSError) as error:
            raise UserError(f"{source} cannot be unpacked ({error}); get a whole copy.") from None
        yield folder / "trees"


def _named(file: Path, root: Path) -> str | None:
    names = file.relative_to(root.parent if root == file else root).parts
    return next(filter(None, (SPLIT_NAMES.get(re.split(r"[-_.]", name.lower())[0]) for name in reversed(names))), None)


def _wsj_split(number: int, sample: bool) -> str:
    if sample:
        return "train" if number < 160 else "dev" if number < 180 else "test"
    return "train" if 2 <= number // 100 <= 21 else {22: "dev", 23: "test"}.get(number // 100, "")


class Treebank(Corpus):
    """A file of bracketed trees, or a folder or tar archive of files that end in .mrg, .ptb, .tree, .trees, .penn or
    .parse. The default is `$SEMCOMP_DATA/treebank/ptb-sample.tar.gz`.

    Each word needs its tag, and a tree has at most 2,048 words. Traces, function tags and an outer ROOT or TOP are
    removed, and three or more children are joined from the right.

    Files or folders named train, dev and test are those splits. The Wall Street Journal's sections 2 to 21 are
    train, 22 is dev and 23 is test; of its free sample, the files from 0160 are dev and those from 0180 test. In any
    other treebank, a tenth of the sentences are dev and another tenth test.
    """

    Config = TreebankConfig
    public: ClassVar[Publicity] = "without source"
    credit = "A treebank in the format of the Penn Treebank (Marcus et al. 1993)."
    schema = pa.schema(
        [
            *(LABELLED_TREES.field(name) for name in ("text", "tokens", "left", "right")),
            *((name, pa.list_(pa.string())) for name in ("tags", "categories")),
        ]
    )
    shared_folder, data_set = "treebank", "treebank"
    archive = "ptb-sample.tar.gz"
    sample = False

    def locate(self, source: Location | None) -> Path | None:
        if source is None and (folder := find_folder("treebank")) and (folder / self.archive).is_file():
            return folder / self.archive
        if source is None:
            raise catalog()[self.data_set].missing("give the trees with --source")
        return super().locate(source)

    def subset(self, rows: Mapping[str, int]) -> str | None:
        return f"{rows.get('train', 0):,} training trees of the usual {WHOLE_WSJ:,}" if self.sample else None

    def trees_in(self, root: Path) -> list[Path]:
        """A .txt file counts if its name gives a split, or has one of the suffixes too."""
        if root.is_file():
            return [root]
        files = sorted(file for file in self.files(root) if "/." not in f"/{file.relative_to(root)}")
        found = [
            file
            for file in files
            if {*map(str.lower, file.suffixes)} & {*SUFFIXES} or (suffix_of(file) == ".txt" and _named(file, root))
        ]
        if not found:
            raise UserError(f"The treebank has no file of trees; name them train.txt, or end them in {SUFFIXES[0]}.")
        if others := [file.name for file in sorted({*files} - {*found}) if not re.match("(?i)readme|licen", file.name)]:
            log.info(f"{len(others):,} files, such as {others[0]}, are not named as trees and are left out.")
        return found

    def splitter(self, root: Path, files: list[Path]) -> Callable[[Path], str | None]:
        """A file's split: empty if it is in none, and None if its sentences are dealt out."""
        numbers = {file: int(found[1]) for file in files if (found := _WSJ.match(file.name))}
        named = {file: _named(file, root) for file in files}
        if len(numbers) == len(files) and not any(named.values()) and max(numbers.values()) >= 160:
            self.sample = max(numbers.values()) < 200
            return lambda file: _wsj_split(numbers[file], self.sample)
        self.made_splits = [] if "dev" in named.values() else ["dev"] if any(named.values()) else ["dev", "test"]
        return lambda file: None if named[file] == "train" else named[file]

    def records(self, source: Path) -> Iterator[tuple[str, Record]]:
        with _unpacked(source) as root:
            split_of = self.splitter(root, files := self.trees_in(root))
            dealt = dict(enumerate(self.made_splits))
            for file in files:
                name = str(file) if root == source else f"{source}: {file.relative_to(root)}"
                for line, tree in split_trees(read_lines(file, self.config.encoding), name):
                    where, split = f"{name}, line {line},", split_of(file)
                    assigned = dealt.get(_tenth(tree, where), "train") if split is None else split
                    yield assigned or "train", {"tree": tree if assigned else "", "where": where}

    def example(self, record: Record) -> Record:
        if not record["tree"]:
            raise Dropped("in no split")
        try:
            tokens, tags, tree, categories = read_parse(record["tree"], record["where"], MOST_TOKENS)
        except EmptyTree:
            raise Dropped("no word") from None
        return {"text": detokenize(tokens), "tokens": tokens, "tags": tags, "categories": categories} | tree._asdict()


def _tenth(tree: str, where: str) -> int:
    try:
        return bucket(" ".join(read_chains(tree, where, most_tokens=MOST_TOKENS)[0])) % 10
    except EmptyTree:
        return -1


class CRAFT(Treebank):
    """Biomedical articles, in the splits that its lists of ids give."""

    public = "always"
    credit = "The CRAFT corpus (Verspoor et al. 2012), CC BY 3.0."
    data_set = "craft"
    archive = "craft-treebank.tar.gz"

    def splitter(self, root: Path, files: list[Path]) -> Callable[[Path], str | None]:
        lists = {split: next(root.rglob(f"craft-ids-{split}.txt"), None) for split in ("train", "dev", "test")}
        if not all(lists.values()):
            raise UserError(
                "This copy of CRAFT lacks its lists of ids, such as craft-ids-test.txt; use the corpus treebank."
            )
        splits = {line.strip(): split for split, file in lists.items() if file for line in read_lines(file)}
        return lambda file: splits.get(file.name.partition(".")[0], "")
