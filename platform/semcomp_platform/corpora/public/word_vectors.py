"""A file of word vectors, as words to learn from."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
from pydantic import Field

from semcomp.embeddings.pretrained import read_vectors, standardised
from semcomp.errors import UserError
from semcomp.io.paths import Location
from semcomp.text.edits.noise import has_letter
from semcomp_platform.corpora.corpus import LABELLED_TEXT, Corpus, Dropped, Record
from semcomp_platform.corpora.hiding import HidingConfig, hidden_words
from semcomp_platform.corpora.tables.splits.splitting import bucket
from semcomp_platform.data.sources.directory import find_vectors


class WordVectorsConfig(HidingConfig):
    words: int = Field(100_000, ge=1, description="So many are read from the start of the file.")


class WordVectors(Corpus):
    """A row for each word, in lower case, with its standardised vector. A twentieth are dev and another test."""

    Config = WordVectorsConfig
    public = "always"
    credit = "Pretrained word vectors."
    schema = pa.schema([*list(LABELLED_TEXT)[:2], ("vector", pa.list_(pa.float32()))])
    made_splits = ("dev", "test")
    is_vectors = True

    def locate(self, source: Location | None) -> Path | None:
        if found := find_vectors("auto") if source is None else super().locate(source):
            return found
        raise UserError("This corpus is a file of word vectors; give one with --vectors, or --vectors glove.")

    def hidden(self) -> frozenset[str]:
        return hidden_words(self.config.without)

    def records(self, source: Path) -> Iterator[tuple[str, Record]]:
        vectors, hidden = read_vectors(source, None, self.config.words, lowercase=True), self.hidden()
        shown = standardised({word: vectors[word] for word in vectors if word not in hidden} or vectors)
        for word in vectors:
            split = {0: "dev", 1: "test"}.get(bucket(word) % 20, "train")
            yield split, {"text": word, "vector": shown.get(word, vectors[word]), "hidden": word in hidden}

    def example(self, record: Record) -> Record:
        if record["hidden"] or not has_letter(record["text"]) or " " in record["text"]:
            raise Dropped("hidden" if record["hidden"] else "not a word")
        return record | {"tokens": [record["text"]]}
