"""The first pass over a table: each part's rows are kept, with their texts and a sketch of each."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

import semcomp
from semcomp.inference.embedder import whole_vectors
from semcomp.io.atomic import atomic_write
from semcomp.io.parts import Record
from semcomp.io.paths import AnyPath
from semcomp.io.shards import read_shard, write_arrow
from semcomp.text.hashing.copies import Boilerplate, Sketches, key_hashes
from semcomp_platform.batch.deduplication.wording import EMBEDDER, Glossary
from semcomp_platform.batch.parts import INPUT, MakePart, write_part
from semcomp_platform.data.tables import strings

if TYPE_CHECKING:
    from semcomp.model import Model

BITS = 384
"""The vector's dimensions before its bound part. That tells roles, and would only put a passive further away."""

SKETCH = np.dtype(
    [
        ("row", "<i4"),
        ("blank", "?"),
        ("readable", "?"),
        ("key", "V16"),
        ("literals", "<u8"),
        ("content", "<u8"),
        ("bits", "u1", BITS // 8),
        ("copy_key", "<u8"),
        ("shingles", "<u2"),
        ("minima", "u1", 128),
    ]
)
"""Hashes of a text's `Wording`, the signs of its rotated vector (SimHash; Charikar 2002), and its MinHash."""

Sketched = NDArray[Any]
"""An array of `SKETCH`."""

_NO_BOILERPLATE = Boilerplate(np.zeros(0, np.uint64), 0)


def _write(table: pa.Table, file: AnyPath) -> None:
    with atomic_write(file) as draft:
        write_arrow(table, draft)


def write_array(array: NDArray[Any], file: AnyPath) -> None:
    data = pa.py_buffer(array.tobytes())
    _write(pa.table({"item": pa.Array.from_buffers(pa.binary(array.itemsize), len(array), [None, data])}), file)


def read_array(file: AnyPath, dtype: np.dtype) -> NDArray[Any]:
    items = read_shard(file)["item"].combine_chunks()
    return np.frombuffer(items.buffers()[1] or b"", dtype, len(items))


def beside(part: AnyPath, kind: str) -> AnyPath:
    """Where a part has its `texts` or its `sketches`."""
    return part.parent.with_name(kind) / part.name.replace(".parquet", ".arrow")


@cache
def _rotation() -> NDArray[np.float32]:
    # RandomState's stream is frozen, so a resumed job draws the same on any version of NumPy.
    return np.linalg.qr(np.random.RandomState(0).normal(size=(BITS, BITS)))[0].astype(np.float32)


@cache
def _embedder() -> "Model":
    return semcomp.load(EMBEDDER)


@dataclass
class SketchPart(MakePart):
    column: str
    identity: str

    @cached_property
    def glossary(self) -> Glossary:
        return Glossary()

    def _bits(self, texts: Sequence[str]) -> NDArray[np.uint8]:
        vectors, counts = (model := _embedder()).encode_plain(texts, model.tokenizer.max_tokens)
        others = np.flatnonzero(counts == 0).tolist()
        vectors[others] = whole_vectors(model, [texts[place] for place in others])
        return np.packbits(vectors[:, :BITS] @ _rotation() > 0, axis=1)

    def sketches(self, texts: Sequence[str]) -> Sketched:
        """A text that is not readable has only its key."""
        read = {text: self.glossary.wording(text) for text in dict.fromkeys(texts)}
        sketches, wordings = np.zeros(len(read), SKETCH), list(read.values())
        sketches["blank"] = [wording is None for wording in wordings]
        sketches["key"][~sketches["blank"]] = [wording.key for wording in wordings if wording]
        sketches["readable"] = chosen = np.array([bool(wording and wording.readable) for wording in wordings], bool)
        if readable := {text: wording for text, wording in read.items() if wording and wording.readable}:
            sketches["literals"][chosen] = key_hashes(wording.literals for wording in readable.values())
            sketches["content"][chosen] = key_hashes(wording.content for wording in readable.values())
            sketches["bits"][chosen] = self._bits(list(readable))
            near = Sketches.of(list(readable), _NO_BOILERPLATE)
            sketches["copy_key"][chosen], sketches["shingles"][chosen], sketches["minima"][chosen] = near
        places = {text: place for place, text in enumerate(read)}
        return sketches[[places[text] for text in texts]]

    def write(self, rows: pa.Table, scratch: AnyPath, target: AnyPath) -> Record:
        """The part is written last, so where it is, the others are whole."""
        texts = [text or "" for text in strings(rows, self.column, INPUT)]
        write_array(self.sketches(texts), beside(target, "sketches"))
        _write(pa.table({"text": pa.array(texts, pa.large_string())}), beside(target, "texts"))
        record: Record = {"fingerprint": self.identity, "counts": {"rows": len(rows)}}
        write_part(rows, record, scratch, target, rows.column_names)
        return record
