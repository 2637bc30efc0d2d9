"""A batch of documents, each with a query that is given or is cut out of it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pydantic import Field, model_validator

from semcomp.config import Config
from semcomp.errors import UserError
from semcomp.features.ngrams import Keys, hashed
from semcomp.sentences import SECOND, Sentences
from semcomp.structure.trees import Indices, offsets_of

NEGATIVES = ("negative", "mined")
"""The shard columns with a hard negative's tokens, which are empty in a row that has none."""


class SpansConfig(Config):
    shortest: int = Field(6, ge=1, description="Tokens of a span that stands for a query.")
    longest: int = Field(24, ge=1, description="The most tokens of such a span.")
    titles: float = Field(0.25, ge=0, le=1, description="The chance that a title is taken in place of a span.")
    scattered: float = Field(0.0, ge=0, le=1, description="The chance that a span's tokens come from all over.")
    keep: float = Field(0.1, ge=0, le=1, description="The chance that it stays in its document too.")

    @model_validator(mode="after")
    def _is_a_range(self) -> SpansConfig:
        if self.shortest > self.longest:
            raise UserError(f"task.shortest is {self.shortest} and task.longest {self.longest}; raise the latter.")
        return self


def keys_of(tokens: pa.ChunkedArray) -> Keys:
    """A 64-bit hash of each row's tokens."""
    return hashed(pc.binary_join(tokens, " ").to_pylist()).copy()


def queries_and_passages(rows: pa.Table) -> tuple[pa.ChunkedArray, pa.ChunkedArray]:
    """Of any corpus's rows. In a corpus of plain pairs, the first text is the query."""
    if f"{SECOND}tokens" in rows.schema.names:
        return rows["tokens"], rows[f"{SECOND}tokens"]
    if "query" in rows.schema.names:
        return rows["query"], rows["tokens"]
    return pa.chunked_array([pa.array([[]] * len(rows), rows["tokens"].type)]), rows["tokens"]


def _random(keys: Keys, streams: int | Indices) -> Keys:
    """SplitMix64, so that a draw depends only on the row and the step, whichever worker has the row."""
    state = keys.view(np.uint64) + np.atleast_1d(streams + 1).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state = (state ^ (state >> np.uint64(shift))) * np.uint64(factor)
    return (state ^ (state >> np.uint64(31))).view(np.int64)


def _uniform(keys: Keys, streams: int | Indices) -> NDArray[np.float64]:
    return (_random(keys, streams).view(np.uint64) >> np.uint64(11)) / 2**53


class BatchKeys(NamedTuple):
    """For each row and then each hard negative: equal keys mean the same text, or for `document` the same source."""

    query: Keys
    passage: Keys
    document: Keys


@dataclass(frozen=True)
class RetrievalBatch:
    """`texts` has each row's query, which may be empty; then each row's passage; then the hard negatives.

    titles: [rows] how many of a passage's first tokens are its title
    """

    texts: Sentences
    titles: Indices
    keys: BatchKeys
    rows: pa.Table

    @classmethod
    def of(cls, rows: pa.Table) -> RetrievalBatch:
        names, (queries, passages) = rows.schema.names, queries_and_passages(rows)
        negatives = [rows[name].filter(pc.greater(_lengths(rows[name]), 0)) for name in NEGATIVES if name in names]
        chunks = [chunk for column in (queries, passages, *negatives) for chunk in column.chunks]
        texts, count = pa.chunked_array(chunks, passages.type), len(rows)
        sentences = Sentences.from_rows(pa.table({"tokens": texts}))

        asked, passage = np.split(keys_of(texts), [count])
        query, document = passage.copy(), passage.copy()
        query[:count] = np.where(sentences.lengths[:count] > 0, asked, passage[:count])
        if "document" in names:
            document[:count] = rows["document"].to_numpy()
        titles = _lengths(rows["title"]).to_numpy() if "title" in names else np.zeros(count, np.int64)
        titles = np.where(titles < sentences.lengths[count : 2 * count], titles, 0)
        return cls(sentences, titles, BatchKeys(query, passage, document), rows)

    def __len__(self) -> int:
        return len(self.titles)

    def with_spans(self, config: SpansConfig, step: int) -> Sentences:
        """`texts`, where each missing query is the passage's title or a span of it, mostly cut out of the passage."""
        count, texts = len(self), self.texts
        asked, lengths = texts.lengths[:count], texts.lengths[count : 2 * count]
        owners, first = np.repeat(np.arange(count), lengths), texts.offsets[count]
        places = np.arange(len(owners)) - offsets_of(lengths)[owners]
        seeds = _random(self.keys.passage[:count], step)
        size, place, title_draw, scatter_draw, keep_draw = (_uniform(seeds, stream) for stream in range(5))

        body = lengths - self.titles
        length = config.shortest + (size * (config.longest - config.shortest + 1)).astype(np.int64)
        length = np.minimum(length, np.maximum(body // 2, 1))
        start = self.titles + (place * (body - length + 1)).astype(np.int64)
        by_title = (self.titles > 0) & (title_draw < config.titles)
        start, length = np.where(by_title, 0, start), np.where(by_title, self.titles, length)
        taken = (places >= start[owners]) & (places < (start + length)[owners])
        if (scattered := (scatter_draw < config.scattered) & ~by_title).any():
            drawn = _uniform(seeds[owners], 5 + places) < ((length - 1) / body)[owners]
            drawn = (drawn & (places >= self.titles[owners])) | (places == start[owners])
            taken = np.where(scattered[owners], drawn, taken)
        taken &= (asked == 0)[owners]
        made = np.bincount(owners[taken], minlength=count)
        cut = (keep_draw >= config.keep) & (made < lengths)

        order = np.argsort(np.concatenate([np.repeat(np.arange(count), asked), owners[taken]]), kind="stable")
        queries = np.concatenate([np.arange(first), first + np.flatnonzero(taken)])[order]
        passages = first + np.flatnonzero(~(taken & cut[owners]))
        tokens = np.concatenate([texts.tokens[queries], texts.tokens[passages], texts.tokens[first + len(owners) :]])
        sizes = np.concatenate([asked + made, lengths - made * cut, texts.lengths[2 * count :]])
        return Sentences(texts.words, tokens, offsets_of(sizes))


def _lengths(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.list_value_length(column).cast(pa.int64())
