"""Sentences with no labels: a user's own, or a mixture whose licences let a model be shared."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import ClassVar

import numpy as np
import pyarrow as pa
from pydantic import Field

from semcomp.errors import UserError
from semcomp.io.files import suffix_of
from semcomp.io.paths import AnyPath, Location, RemotePath
from semcomp.lexical.wordnet import PARTS, WordNet, find_wordnet
from semcomp.text.hashing.overlap import hashes_of
from semcomp_platform.corpora.corpus import LABELLED_TEXT, Corpus, Dropped, FileSplits, Record
from semcomp_platform.corpora.public.held_out import HeldOutTexts, texts_of
from semcomp_platform.corpora.tables.splits.splitting import bucket
from semcomp_platform.corpora.tables.table import FileConfig, Table, inherits
from semcomp_platform.data.sources.directory import data_folder, existing_tables
from semcomp_platform.data.tables import SUFFIXES
from semcomp_platform.data.tables.listing import files_under
from semcomp_platform.registry import CORPORA, EVALUATIONS

OPEN_CREDIT = (
    "Sentences of the training splits of SNLI (Bowman et al. 2015; CC BY-SA 4.0) and MultiNLI (Williams et al. 2018; "
    "mostly the Open American National Corpus, and fiction under CC BY-SA 3.0, CC BY 3.0 or in the public domain); of "
    "Project Gutenberg's books (in the public domain in the US); and the glosses and examples of WordNet 3.0 "
    "(Princeton University; the WordNet licence)."
)
LONGEST = 300
"""In characters, of a sentence of the mixture."""
HELD_OUT = "in a dev, test or stress set"
_SCORED_CORPORA = "sst snli multinli sick mrpc books ag-news tweets treebank craft semeval2010-task8"
_SCORED_SETS = (
    "mr cr subj mpqa trec mrpc sick-entailment sick-relatedness stsb sick wordsim353 simlex999 rare-words semantoneg "
    "paws monli shuffle mitchell-lapata mrpc-pooling monli-verdicts"
)
"""The open mixture stays as it was for `starter-embed`, for stored runs resume by its rows and its fingerprint."""
_SPACED = re.compile(r" (?=n't\b|'(?:s|re|ve|ll|d|m)\b|[.,;:?!](?: |$))")


def unspaced(text: str) -> str:
    """Without the spaces that tokenising has put before marks and contractions."""
    return _SPACED.sub("", text)


class SentencesConfig(FileConfig):
    text: str = Field("text", min_length=1, description="The column, in a table.")
    per_book: int = Field(4000, ge=1, description="In the mixture, the most sentences of one book.")


class _Texts(Table):
    settings: ClassVar = {"text": "text"}


def _is_table(source: AnyPath) -> bool:
    return not source.exists() or any(suffix_of(file) in SUFFIXES - {".txt"} for file in files_under(source))


class SentenceCorpus(Corpus):
    """A table, or text files as `books` reads them. With no source, the open mixture.

    That has no sentence twice, and none that is in the dev, test and stress sets listed above. One in a hundred is dev,
    and another test.
    """

    Config = SentencesConfig
    schema = pa.schema(list(LABELLED_TEXT)[:2])
    tokenizer = "basic"
    public = "without source"
    is_mixture = True
    reader: Corpus | None = None

    def locate(self, source: Location | None) -> Path | None:
        if source is not None:
            if _is_table(path := existing_tables(source, "--source")):
                self.reader = _Texts(self.config)
            else:
                encoding = None if self.config.encoding == "utf-8" else self.config.encoding
                self.reader = CORPORA.build({"name": "books", "encoding": encoding})
            return path
        if not (books := data_folder("books")):
            raise UserError("The open mixture needs books in $SEMCOMP_DATA/books; or give your own text with --source.")
        self.credit = OPEN_CREDIT  # type: ignore[misc]
        return books

    def table_on_store(self, source: RemotePath) -> Table | None:
        if inherits(self, SentenceCorpus, "locate", "records", "example") and _is_table(source):
            self.reader = table = _Texts(self.config)
            return table
        return None

    def files(self, source: Path) -> list[Path]:
        if self.reader:
            return self.reader.files(source)
        kinds = [*map(CORPORA.find, _SCORED_CORPORA.split()), *map(EVALUATIONS.find, _SCORED_SETS.split())]
        folders = filter(None, map(data_folder, {"treebank", *(kind.folder for kind in kinds if kind.folder)}))
        return [*{file for folder in folders for file in Corpus.files(self, folder)}, *self._wordnet().glob("data.*")]

    def reading(self, source: Path) -> FileSplits | None:
        return self.reader.reading(source) if self.reader else None

    def _wordnet(self) -> Path:
        return find_wordnet("auto", "$SEMCOMP_DATA/wordnet")

    def _mixture(self, books: Path) -> Iterator[str]:
        for name in ("snli", "multinli"):
            corpus = CORPORA.build(name)
            yield from map(unspaced, texts_of(corpus, corpus.locate(None), False))
        yield from texts_of(CORPORA.build({"name": "books", "per_book": self.config.per_book}), books, False)
        wordnet = WordNet(self._wordnet())
        for synset in (synset for part in PARTS for synset in wordnet.synsets(part).values()):
            # With its word before it, a gloss teaches that word too.
            yield from (f"{synset.words[0]}: {synset.definition}", *synset.examples)

    def records(self, source: Path) -> Iterator[tuple[str, Record]]:
        if self.reader:
            for split, record in self.reader.records(source):
                yield split, {"text": record["text"], "dropped": ""}
            self.made_splits = self.reader.made_splits
            return
        held_out = HeldOutTexts(_SCORED_CORPORA.split(), _SCORED_SETS.split())
        scored, met = set(np.unique(hashes_of(held_out.texts())).tolist()), set[int]()
        mixture = self._mixture(source)
        while texts := list(islice(mixture, 10_000)):
            for text, key in zip(texts, hashes_of(texts).tolist(), strict=True):
                faults = {HELD_OUT: key in scored, "repeated": key in met}
                faults["too long"] = len(text) > LONGEST
                met.add(key)
                split = {0: "dev", 1: "test"}.get(bucket(text) % 100, "train")
                yield split, {"text": text, "dropped": next((fault for fault in faults if faults[fault]), "")}

    def example(self, record: Record) -> Record:
        if record.get("dropped"):
            raise Dropped(record["dropped"])
        return record
