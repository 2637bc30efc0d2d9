"""Running text, with each sentence beside its neighbours."""

import logging
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

import pyarrow as pa
from pydantic import Field

from semcomp.errors import UserError
from semcomp.io.files import raw_lines, suffix_of
from semcomp.sentences import NEIGHBOURS
from semcomp_platform.corpora.corpus import LABELLED_TEXT, Corpus, Dropped, Record
from semcomp_platform.corpora.hiding import HidingConfig, hidden_words
from semcomp_platform.corpora.prose import LineLayout, read_sentences

SUFFIXES = ("", ".txt", ".text", ".md")
MOST_HELD_OUT = 10_000
"""Sentences, in a split that is cut from the end of the text."""

_NAMED = re.compile(r"(?:(dev|valid|validation)|(test))(?:[-_.]?\d+)?", re.IGNORECASE)
_WORD = re.compile(r"[^\W_]")

log = logging.getLogger(__name__)


class BooksConfig(HidingConfig):
    layout: LineLayout | None = Field(None, description="By default each file's is told from its first lines.")
    encoding: str | None = Field(None, description="By default UTF-8, or Latin-1 if a Gutenberg header says so.")
    per_book: int | None = Field(None, ge=1, description="Read only so many sentences of each file.")


def _stem(file: Path) -> str:
    return Path(file.name.lower().removesuffix(".gz")).stem


def _with_neighbours(sentences: Iterable[tuple[str, str]]) -> Iterator[tuple[str, Record]]:
    """A line of stars is nobody's neighbour. An empty sentence, or a change of split, is a book's end."""
    split, before, text = "", "", ""
    for next_split, after in chain(sentences, [("", "")]):
        if after and not _WORD.search(after):
            yield next_split, {"text": after, "before": "", "after": ""}
            continue
        if text:
            yield split, {"text": text, "before": before, "after": after if next_split == split else ""}
        split, before, text = next_split, text if next_split == split else "", after


class Books(Corpus):
    """A text file, or a folder of them at any depth, named .txt, .text, .md or with no suffix, and perhaps gzipped.
    Other files are left out with a warning. Project Gutenberg's header, credit, footer and underscores are removed.

    A file's layout is detected from its first 500 lines:

        wrapped       lines are joined up to an empty one, and then split into sentences
        paragraphs    each line is split into sentences
        sentences     each line is a sentence, and an empty line ends a book, as in BookCorpus

    A sentence ends at a stop before a capital or a letter of a script with no case, but not after an English title or
    an initial. Other scripts' stops always end one. Each row holds its neighbours, which never cross a book's end. A
    line with no word is dropped.

    Files or folders named dev and test are those splits. Otherwise one whole book in fifty is dev and two are test,
    from those of middling length. Of fewer than four files, the last two twentieths of the sentences are, up to 10,000
    each.
    """

    Config = BooksConfig
    public = "without source"
    folder = "books"
    schema = pa.schema([*list(LABELLED_TEXT)[:2], *((side, pa.list_(pa.string())) for side in NEIGHBOURS)])

    def _all(self, source: Path) -> list[Path]:
        shown = (file for file in super().files(source) if "/." not in f"/{file.relative_to(source)}" or file == source)
        return sorted(shown)

    def files(self, source: Path) -> list[Path]:
        books = [file for file in self._all(source) if suffix_of(file) in SUFFIXES]
        if not books:
            raise UserError(f"{source} is no text file and holds none; save the books as .txt, gzipped or not.")
        return books

    def hidden(self) -> frozenset[str]:
        return hidden_words(self.config.without)

    def subset(self, rows: object) -> str | None:
        return self.config.per_book and f"only the first {self.config.per_book:,} sentences of each book"

    def _sentences(self, file: Path) -> Iterator[str]:
        return islice(read_sentences(file, self.config.layout, self.config.encoding), self.config.per_book)

    def _splits(self, source: Path, books: list[Path]) -> dict[Path, str]:
        """Of the books that are held out whole."""
        names = {book: [*book.relative_to(source).parts[:-1], _stem(book)] for book in books if book != source}
        found = {book: next(filter(None, map(_NAMED.fullmatch, parts)), None) for book, parts in names.items()}
        splits = {book: "dev" if name[1] else "test" for book, name in found.items() if name}
        self.made_splits = [] if "dev" in splits.values() else ["dev"] if splits else ["dev", "test"]
        if len(rest := [book for book in books if book not in splits]) >= 4 and self.made_splits:
            rest.sort(
                key=lambda book: sum(len(line.split()) for line in raw_lines(book, self.config.encoding or "utf-8"))
            )
            share = max(1, len(rest) // 50)
            wanted = [split for split in self.made_splits for _ in range(share * (1 + (split == "test")))]
            splits |= zip(rest[len(rest) // 2 :: -1], wanted, strict=False)
        return splits

    def records(self, source: Path) -> Iterator[tuple[str, Record]]:
        splits = self._splits(source, books := self.files(source))
        if others := sorted(set(self._all(source)) - set(books)):
            log.warning(f"{len(others):,} files, such as {others[0]}, are not named as text and are left out.")
        cut = [split for split in self.made_splits if split not in splits.values()]
        total = sum(bool(one) for book in books if book not in splits for one in self._sentences(book)) if cut else 0
        share, left = min(max(total // 20, 1), MOST_HELD_OUT), total

        def placed(book: Path) -> Iterator[tuple[str, str]]:
            nonlocal left
            for sentence in self._sentences(book):
                left -= bool(sentence) and book not in splits
                yield splits.get(book) or (cut[~(left // share)] if 0 <= left < share * len(cut) else "train"), sentence

        for book in books:
            yield from _with_neighbours(placed(book))

    def example(self, record: Record) -> Record:
        if not _WORD.search(record["text"]):
            raise Dropped("no word")
        return record
