"""Sets that come in several languages. Each language at hand is scored by itself."""

import csv
import json
import re
from abc import abstractmethod
from collections.abc import Iterator
from copy import copy
from pathlib import Path
from typing import ClassVar, Self

import polars as pl
from pydantic import Field

from semcomp.config import Config
from semcomp.errors import UserError
from semcomp.io.files import digest, read_lines
from semcomp_platform.corpora.tables.beir import Document, Query
from semcomp_platform.evaluations.evaluation import Evaluation
from semcomp_platform.evaluations.probes import Probe, ProbeConfig
from semcomp_platform.evaluations.retrieval import Search
from semcomp_platform.evaluations.similarity import Cosine, rating


class LanguagesConfig(Config):
    language: str | list[str] | None = Field(None, description="By default, all that are at hand.")


class ByLanguage(Evaluation):
    """`files` matches the end of a file's path, and its one matching group is the language."""

    Config: ClassVar[type[Config]] = LanguagesConfig
    suite = "languages"
    files: ClassVar[str]
    language: str | None = None
    paths: list[Path]

    def parts(self) -> list[Self]:
        source, found = self.located(), dict[str, list[Path]]()
        for file in [] if source is None else [source] if source.is_file() else sorted(source.rglob("*")):
            if match := re.search(rf"/(?:{self.files})(?:\.gz)?$", file.absolute().as_posix()):
                found.setdefault(match[match.lastindex or 0], []).append(file)
        if not found:
            raise self.lacking(f"The files of {self.origin} are")
        asked = self.config.language or list(found)
        parts = []
        for language in dict.fromkeys(map(str.strip, asked.split(",") if isinstance(asked, str) else asked)):
            if language not in found:
                raise UserError(f"{source} has no language {language!r}; set corpus.language to {', '.join(found)}.")
            parts.append(part := copy(self))
            part.language, part.paths, part.dropped = language, found[language], {}
        return parts

    def title(self, name: str) -> str:
        return super().title(f"{name}:{self.language or 'mean'}")

    def read(self) -> pl.DataFrame:
        return self.read_language() if self.language else pl.concat(part.read() for part in self.parts())

    def scored_texts(self) -> Iterator[str]:
        if self.language:
            return super().scored_texts()
        return (text for part in self.parts() for text in part.scored_texts())

    @abstractmethod
    def read_language(self) -> pl.DataFrame: ...

    def text_lines(self, file: Path) -> Iterator[str]:
        return read_lines(file, "utf-8", f"get a fresh copy of {self.origin}")

    def cells(self, split: str) -> tuple[Path, list[list[str]]]:
        """The file of a split, and its rows with any header."""
        if not (file := next((one for one in self.paths if re.search(rf"{split}\.[ct]sv", one.name)), None)):
            raise self.lacking(f"The {split} file in {self.language} of {self.origin} is")
        try:
            rows = csv.reader(self.text_lines(file), delimiter="\t" if ".tsv" in file.name else ",")
            return file, [[cell.strip() for cell in row] for row in rows if row]
        except csv.Error:
            raise self.malformed(file) from None

    def malformed(self, file: Path) -> UserError:
        return UserError(f"{file} is not laid out as {self.origin} is; get a fresh copy.")


class MultilingualSTSB(ByLanguage, Cosine):
    folder, origin, whole, has_dev = "stsb-multi", "the translated STS Benchmark (May 2021)", 1379, True
    files = r"stsb-([\w-]+)-(?:dev|test)\.csv|([^/]+)/(?:dev|test)\.csv"

    def read_language(self) -> pl.DataFrame:
        file, rows = self.cells(self.split)
        try:
            pairs = [(first, second, rating(score)) for first, second, score in rows if first != "sentence1"]
        except ValueError:
            raise self.malformed(file) from None
        return pl.DataFrame(pairs, {"text": pl.String, "text2": pl.String, "score": pl.Float64}, orient="row")


class SIB200Config(LanguagesConfig, ProbeConfig):
    pass


class SIB200(ByLanguage, Probe):
    Config = SIB200Config
    folder, origin, whole, has_dev = "sib200", "SIB-200 (Adelani et al. 2024)", 204, True
    files = r"([^/]+)/(?:train|dev|test)\.[ct]sv"

    def read_language(self) -> pl.DataFrame:
        labelled = []
        for split in dict.fromkeys(("train", "dev", self.split)):
            file, rows = self.cells(split)
            try:
                text, label = rows[0].index("text"), rows[0].index("label" if "label" in rows[0] else "category")
                labelled += [(row[text], row[label], split) for row in rows[1:]]
            except (ValueError, IndexError):
                raise self.malformed(file) from None
        return pl.DataFrame(labelled, dict.fromkeys(("text", "label", "split"), pl.String), orient="row")


class XQuAD(ByLanguage, Search):
    """Each question searches all the paragraphs. A language is its publisher's file, or a folder in BEIR's layout."""

    folder, origin, whole, has_dev = "xquad", "XQuAD (Artetxe et al. 2020)", 1190, False
    caveat = "XQuAD has no dev set, and semcomp's keyword search and recipes were tuned on these queries."
    files = r"xquad\.([\w-]+)\.json|([^/]+)/corpus\.jsonl"

    def parts(self) -> list[Self]:
        for part in (parts := super().parts()):
            part.source = part.paths[0].parent
        return parts

    def read_language(self) -> pl.DataFrame:
        return Search.read(self)

    @property
    def is_squad(self) -> bool:
        return self.paths[0].name.startswith("xquad")

    def paragraphs(self) -> list[tuple[Document, list[Query]]]:
        try:
            articles = json.loads("".join(self.text_lines(self.paths[0])))["data"]
            return [
                (
                    Document(f"d{number}", "", one["context"]),
                    [Query(asked["id"], asked["question"], {f"d{number}": 1}) for asked in one["qas"]],
                )
                for number, one in enumerate(one for article in articles for one in article["paragraphs"])
            ]
        except (ValueError, LookupError, TypeError):
            raise self.malformed(self.paths[0]) from None

    def queries(self) -> dict[str, list[Query]]:
        if not self.is_squad:
            return self.beir().queries()
        return {"test": [query for _, queries in self.paragraphs() for query in queries]}

    def documents(self) -> Iterator[Document]:
        return (document for document, _ in self.paragraphs()) if self.is_squad else super().documents()

    def digest(self) -> str:
        return digest(self.paths[:1])
