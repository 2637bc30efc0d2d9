"""Hard negatives, mined by keyword search."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from semcomp.component import DerivedColumn
from semcomp.features.bm25 import BM25
from semcomp.tasks.retrieval.batches import keys_of, queries_and_passages
from semcomp.text.segmentation import UNSPACED

_OPENING = 24
"""This many of a passage's first tokens stand for a query that it lacks."""
_QUERIES = 256
_INSIDE_RUN = regex.compile(rf" (?={UNSPACED})(?<={UNSPACED}\p{{M}}* )", regex.V1)


def _texts(tokens: pa.Array) -> list[str]:
    """Unspaced scripts are joined again, so that BM25 has their bigrams."""
    return [text if text.isascii() else _INSIDE_RUN.sub("", text) for text in pc.binary_join(tokens, " ").to_pylist()]


class MinedNegatives(DerivedColumn):
    """For each row, the passage of its shard that BM25 puts first among those of documents not paired with its query.

    It is empty if none of them shares a term with the query.
    """

    name = "mined"

    def compute(self, rows: pa.Table) -> pa.Array:
        queries, passages = queries_and_passages(rows)
        queries = pc.if_else(pc.equal(pc.list_value_length(queries), 0), pc.list_slice(passages, 0, _OPENING), queries)
        asked, same_text = keys_of(queries), keys_of(passages)
        documents = rows["document"].to_numpy() if "document" in rows.schema.names else same_text
        texts, index = _texts(queries), BM25(_texts(passages))
        found: list[int | None] = []
        for start in range(0, len(rows), _QUERIES):
            for key, scores in zip(asked[start:], index.scores(texts[start : start + _QUERIES]), strict=False):
                same_query = asked == key
                scores[np.isin(documents, documents[same_query]) | np.isin(same_text, same_text[same_query])] = 0
                found.append(int(scores.argmax()) if scores.any() else None)
        return pc.fill_null(passages.take(pa.array(found, pa.int64())), pa.scalar([], passages.type))
