"""What the ranking knows of a whole index. It is counted when the table is compacted, and only read at a search."""

from bisect import bisect_left
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

SAMPLE = 256
"""So many passages' vectors stand for the mean of all."""
MOST_WORDS = 200_000
"""The commonest so many words are those that a typo may stand for."""
WORD = r"\p{L}[\p{L}\p{M}]*"
SHORTEST_WORD, LONGEST_WORD = 4, 30
_BATCH = 1 << 15


def _counted(batches: Iterable[pa.RecordBatch]) -> dict[str, pa.Array]:
    """How many passages have each term, and each word as it is spelt."""
    import polars as pl

    text = pl.concat_str("title", "heading", "passage", separator=" ", ignore_nulls=True)
    lists = {"terms": pl.col("terms").str.split(" "), "words": text.str.to_lowercase().str.extract_all(WORD)}
    totals = dict.fromkeys(lists, pl.DataFrame(schema={"text": pl.String, "count": pl.UInt32}))
    length = 0
    for batch in batches:
        frame = pl.DataFrame(batch)
        length += frame.select(pl.col("terms").str.count_matches(" ").cast(pl.Int64).sum()).item() + len(frame)
        for name, split in lists.items():
            each = frame.select(text=split).with_row_index().explode("text").drop_nulls().unique()
            both = pl.concat([totals[name], each.group_by("text").len("count")])
            totals[name] = both.group_by("text").sum()
    letters = pl.col("text").str.len_chars()
    words = totals["words"].filter(letters.is_between(SHORTEST_WORD, LONGEST_WORD))
    words = words.sort("count", "text", descending=[True, False]).head(MOST_WORDS).sort(letters, maintain_order=True)
    terms = totals["terms"].sort("text")
    return {
        "terms": terms["text"].to_arrow().cast(pa.large_string()),
        "frequencies": terms["count"].to_arrow(),
        "words": words["text"].to_arrow().cast(pa.large_string()),
        "word_lengths": words.select(letters.cast(pl.UInt8)).to_series().to_arrow(),
        "length": pa.array([length]),
    }


def measure(table: Any) -> bytes:
    """Of a LanceDB table of passages, as `Statistics` reads it."""
    count = table.count_rows()
    texts = table.search().select(["terms", "title", "heading", "passage"]).limit(None)
    arrays = _counted(texts.to_batches(_BATCH)) | {"passages": pa.array([count])}
    places = np.sort(np.random.default_rng(0).choice(count, min(count, SAMPLE), replace=False)).tolist()
    mean = np.zeros(table.schema.field("vector").type.list_size, np.float32)
    if count:
        mean += np.stack(table.take_offsets(places).select(["vector"]).to_arrow()["vector"].to_numpy()).mean(axis=0)
    arrays["mean_vector"] = pa.array(mean)
    row = pa.table({name: pa.LargeListArray.from_arrays([0, len(array)], array) for name, array in arrays.items()})
    with pa.ipc.new_stream(sink := pa.BufferOutputStream(), row.schema) as writer:
        writer.write_table(row)
    return sink.getvalue().to_pybytes()


class Statistics:
    def __init__(self, stored: bytes) -> None:
        row = pa.ipc.open_stream(pa.py_buffer(stored)).read_all()
        arrays = {name: row[name][0].values for name in row.column_names}
        self.passages: int = arrays["passages"][0].as_py()
        self.mean_length: float = max(arrays["length"][0].as_py() / max(self.passages, 1), 1)
        self.mean_vector: NDArray[np.float32] = arrays["mean_vector"].to_numpy()
        self._terms, self._frequencies = arrays["terms"], arrays["frequencies"].to_numpy()
        self._words, self._spelt = arrays["words"], dict[int, list[str]]()
        self._word_lengths: NDArray[np.uint8] = arrays["word_lengths"].to_numpy()

    def frequency(self, term: str) -> int:
        """How many passages have it."""
        place = bisect_left(self._terms, term, key=pa.LargeStringScalar.as_py)
        return int(self._frequencies[place]) if self._terms[place : place + 1].to_pylist() == [term] else 0

    def words(self, length: int) -> list[str]:
        """Those of so many characters, in lower case, the commonest first."""
        if length not in self._spelt:
            start, stop = self._word_lengths.searchsorted([length, length + 1]).tolist()
            self._spelt[length] = self._words[start:stop].to_pylist()
        return self._spelt[length]
