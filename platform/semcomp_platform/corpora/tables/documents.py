"""Documents to search, alone or with queries that they answer. A shard's row is one passage."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import tee
from pathlib import Path
from typing import Any, ClassVar

import pyarrow as pa
from pydantic import ConfigDict, Field

from semcomp.config import Config
from semcomp.errors import UserError
from semcomp.io.paths import Location
from semcomp.readers import Listing, Unreadable
from semcomp.text.hashing.copies import copy_key
from semcomp.text.passages import split_evenly, title_and_body, titled
from semcomp.text.segmentation import at_stops, graphemes
from semcomp_platform.corpora.corpus import LABELLED_TEXT, Corpus, Dropped, FileSplits, Record
from semcomp_platform.corpora.tables.beir import Beir, with_dev
from semcomp_platform.corpora.tables.labels.literals import literal
from semcomp_platform.corpora.tables.splits.splitting import TABLE_VERSION
from semcomp_platform.corpora.tables.table import FileConfig, Table
from semcomp_platform.data.documents import document_files
from semcomp_platform.data.sources.directory import existing_tables
from semcomp_platform.data.tables import read_arrow, strings
from semcomp_platform.data.tables.faults import log
from semcomp_platform.data.tables.layout import find_tables

MOST_HELD_OUT = 600
_TOKENS = pa.list_(pa.string())
_OF_TEXTS = re.compile(r"""\s*(array\()?[\[({]\s*(['"{\]]|null\b|None\b|np\.)""")
_SENTENCE_END = re.compile(r"(?<=[.?!])\s+|\n+")


def text_key(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest(), signed=True)


def passage_records(title: str, text: str, query: str = "", negative: str = "") -> Iterator[Record]:
    """One for each passage, and one that `prepare` drops and counts for a blank document."""
    title, body = title_and_body(title, text)
    shared = {"title": title, "query_text": query, "negative": negative, "document": text_key(titled(title, body))}
    return ({"body": piece.strip(), **shared} for piece in split_evenly(body) if piece.strip() or not body)


class Passages(Corpus):
    """`text` is a passage after its document's title. `document` is a hash of the whole."""

    schema = pa.schema(
        [
            *list(LABELLED_TEXT)[:2],
            *dict.fromkeys(("title", "query", "negative"), _TOKENS).items(),
            ("query_text", pa.string()),
            ("document", pa.int64()),
        ]
    )
    side_texts = ("title", "query", "negative")
    tokenizer = "basic"

    def locate(self, source: Location | None) -> Path | None:
        return super().locate(None) if source is None else existing_tables(source, "--source")

    def example(self, record: Record) -> Record:
        return record | {"text": titled(record["title"], record["body"]), "query": record["query_text"]}


class DocumentsConfig(Config):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    text: str = Field("text", min_length=1, description="The column of texts.")
    title: str | None = Field("title", description="A column of titles, used if the table has it.")
    encoding: str = Field("utf-8", description="The files' text encoding.")


class Documents(Passages):
    """Every row of a table or of a BEIR folder's corpus, or every file of a folder. There is no test split.

    From a quarter of the passages, and at most `MOST_HELD_OUT`, one sentence is kept out of training. It is a dev
    query for the rest of its passage, which shows when a model starts to overfit the documents.
    """

    Config = DocumentsConfig
    table_version = TABLE_VERSION

    def _table(self, source: Path) -> Path:
        return beir.part("corpus") if (beir := Beir.at(source)) else source

    def _listing(self, source: Path) -> Listing | None:
        return None if Beir.at(source) else document_files(source, self.config.text, self.config.encoding)

    def files(self, source: Path) -> list[Path]:
        if listing := self._listing(source):
            return [Path(str(entry.file)) for entry in listing.files if os.access(str(entry.file), os.R_OK)]
        return [table.path for table in find_tables(self._table(source), whole=True).tables]

    def _of_files(self, listing: Listing) -> Iterator[Record]:
        for path, cause in (listing.refused | listing.unlisted).items():
            log.warning(f"Skipped: {path} {cause}.")
        for entry in listing.files:
            try:
                document = entry.read(self.config.encoding)
            except Unreadable as error:
                log.warning(f"Skipped: {entry.path} {error}.")
                continue
            shared = {"query_text": "", "negative": "", "document": text_key(repr(document.chunks))}
            yield from ({"body": one.text, "title": document.context(one), **shared} for one in document.chunks)

    def _of_table(self, path: Path) -> Iterator[Record]:
        config = self.config
        title = None if (config.title or "").casefold() == config.text.casefold() else config.title
        wanted = {config.text: "--set corpus.text=NAME"}
        wanted |= {title: "--set corpus.title=NAME"} if title not in (None, "", "title") else {}
        for chunk in read_arrow(path, wanted, config.encoding):
            titles = strings(chunk, title, path) if title else [None] * len(chunk)
            for heading, text in zip(titles, strings(chunk, config.text, path), strict=True):
                yield from passage_records(heading or "", text or "")

    def _passages(self, records: Iterable[Record]) -> Iterator[Record]:
        met = set[int]()
        for record in records:
            key = text_key(passage := titled(record["title"], record["body"]))
            copy = text_key(copy_key(passage)) if self.table_version else key
            yield record | {"key": key, "repeated": bool(record["body"]) and copy in met}
            met.add(copy)

    def records(self, source: Path) -> Iterator[tuple[str, Record]]:
        """Files are slow to read, so their passages are kept for the second pass; a table is read twice."""
        listing = self._listing(source)
        first, second = tee(self._of_files(listing)) if listing else map(self._of_table, [self._table(source)] * 2)
        keys = sorted(one["key"] for one in self._passages(first) if not one["repeated"] and _held_out(one))
        if len(keys) < 2:
            raise UserError(f"{source} has under two different texts of several words; give --source more documents.")
        last = keys[min(max(len(keys) // 4, 2), MOST_HELD_OUT) - 1]
        self.made_splits = ["dev"]
        for record in self._passages(second):
            if record["key"] <= last and not record["repeated"] and (parts := _held_out(record)):
                record = record | {"body": parts[1]}
                yield "dev", record | {"query_text": parts[0]}
            yield "train", record

    def example(self, record: Record) -> Record:
        if record["repeated"]:
            raise Dropped("repeated")
        return super().example(record)


def _held_out(record: Record) -> tuple[str, str] | None:
    """A sentence that is under half of the passage, or else a third of its words; and the rest of it."""
    body = record["body"]
    parts = [part for line in _SENTENCE_END.split(body) for part in at_stops(line) if part.strip()]
    if fit := [index for index, part in enumerate(parts) if 20 <= len(part) < len(body) / 2]:
        return parts.pop(fit[record["key"] % len(fit)]), " ".join(parts)
    words, space = (body.split(), " ") if " " in body or body.isascii() else (graphemes(body), "")
    if len(words) < 2:
        return None
    start = record["key"] % (len(words) - (length := max(len(words) // 3, 1)) + 1)
    return space.join(words[start : start + length]), space.join(words[:start] + words[start + length :])


class QueryPairsConfig(FileConfig):
    query: str = Field("query", min_length=1, description="The column of queries.")
    document: str = Field("document", min_length=1, description="The column of their documents.")
    title: str | None = Field("title", description="A column of the documents' titles, used if the table has it.")
    negative: str | None = Field("negative", description="A column of hard negatives, used if the table has it.")


def _listed_texts(cell: str, column: str) -> list[tuple[str, str]]:
    """The title and text of each item of a list, which is a text or an object with a `text`; or the cell itself."""
    value = literal(cell) if _OF_TEXTS.match(cell) else None
    if value is None or (isinstance(value, dict) and "text" not in value):
        return [("", cell)]
    items = [
        item if isinstance(item, dict) else {"text": item} for item in ([value] if isinstance(value, dict) else value)
    ]
    if not all("text" in item and isinstance(item["text"], str | None) for item in items):
        if isinstance(value, dict):
            return [("", cell)]
        raise UserError(f"The column {column!r} has {cell[:60]!r}; make it a text, or a list of texts.")
    return [(str(item.get("title") or ""), item["text"]) for item in items if (item["text"] or "").strip()]


class PairTable(Table):
    """A record's `text` is its query. Without a `group`, the rows of one query stay in one split."""

    Config = QueryPairsConfig
    settings: ClassVar = {"text": "query", "document": "document"}
    nested: ClassVar = ("document", "negative")

    def read(self, file: Any, named: str | None = None) -> Iterator[tuple[str | None, Record]]:
        """Lists are dealt out, a document and a negative to each record. It is `again` if only its negative is new."""
        for split, row in super().read(file, named):
            documents = _listed_texts(row["document"], self.config.document) or [("", "")]
            negatives = [titled(*one) for one in _listed_texts(row.get("negative", ""), self.config.negative)] or [""]
            for index in range(max(len(documents), len(negatives))):
                title, text = documents[index % len(documents)]
                pair = {"title": title or row.get("title", ""), "document": text, "again": index >= len(documents)}
                yield split, row | pair | {"negative": negatives[index % len(negatives)]}

    def optional(self) -> dict[str, str]:
        taken = {self.config.query.casefold(), self.config.document.casefold()}
        named = {key: name for key in ("title", "negative") if (name := getattr(self.config, key))}
        return {key: name for key, name in named.items() if name.casefold() not in taken}

    def named(self) -> dict[str, str]:
        return super().named() | {key: name for key, name in self.optional().items() if name != key}


class QueryPairs(Passages):
    """A table of queries and their documents, or a folder in BEIR's layout.

    Each passage of a document is paired with each of its queries. Each passage of a training document, and of a BEIR
    corpus, also comes once with no query, so that the model learns the documents' own words too.
    """

    Config = QueryPairsConfig
    later_settings: ClassVar = {"time": None}

    def __init__(self, config: QueryPairsConfig) -> None:
        super().__init__(config)
        self.table = PairTable(config)

    def files(self, source: Path) -> list[Path]:
        return super().files(source) if Beir.at(source) else self.table.files(source)

    def reading(self, source: Path) -> FileSplits | None:
        return None if Beir.at(source) else self.table.reading(source)

    def records(self, source: Path) -> Iterator[tuple[str, Record]]:
        beir = Beir.at(source, self.config.encoding)
        for split, records, dropped in self._of_beir(beir) if beir else self._of_table(source):
            yield from ((split, record | {"dropped": dropped}) for record in records)

    def _of_table(self, source: Path) -> Iterator[tuple[str, Iterable[Record], str]]:
        met = set[int]()
        for split, row in self.table.records(source):
            if row["again"] and (split != "train" or not row["document"].strip()):
                continue
            query, title, text = row["text"].strip(), row.get("title", ""), row["document"]
            yield split, passage_records(title, text, query, row.get("negative", "")), "" if query else "blank query"
            if split == "train" and text.strip() and (key := text_key(titled(title, text))) not in met:
                met.add(key)
                yield split, passage_records(title, text), ""
        self.made_splits = self.table.made_splits

    def _of_beir(self, beir: Beir) -> Iterator[tuple[str, Iterable[Record], str]]:
        """A document that a training query was judged not to match is that query's hard negative."""
        given = beir.queries()
        if not (queries := with_dev(given)).get("train"):
            raise UserError(f"{beir.folder} has no training judgments, qrels/train.tsv; use search/adapt on it.")
        self.made_splits = [] if given.get("dev") else ["dev"]
        wrong = {query.id: [key for key in query.grades if query.grades[key] < 1] for query in queries["train"]}
        wanted = {key for keys in wrong.values() for key in keys}
        documents = beir.documents() if wanted else ()
        negatives = {key: titled(title, text) for key, title, text in documents if key in wanted}
        asking = defaultdict[str, list[tuple[str, str, str]]](list)
        for split in queries:
            for query in queries[split]:
                hard = [negatives[key] for key in wrong[query.id] if key in negatives] if split == "train" else []
                for index, key in enumerate(key for key in query.grades if query.grades[key] > 0):
                    asking[key].append((split, query.text, hard[index % len(hard)] if hard else ""))
        for key, title, text in beir.documents():
            yield "train", passage_records(title, text), ""
            for split, question, negative in asking.pop(key, ()):
                yield split, passage_records(title, text, question, negative), "" if question else "blank query"
        if asking:
            log.warning(f"{len(asking):,} judged documents, such as {min(asking)[:40]!r}, are not in the corpus.")

    def example(self, record: Record) -> Record:
        if record["dropped"]:
            raise Dropped(record["dropped"])
        return super().example(record)
