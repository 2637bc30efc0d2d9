"""Embeddings that a shipped model made before it hashed unknown words."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import semcomp
from semcomp.search import Index
from semcomp_platform import embed

MODEL, TEXTS = "starter-embed", ["good 👍", "good 👎", "मुझे पसंद है"]


def vectors_in(part):
    return np.array(pq.read_table(part)["embedding"].drop_null().to_pylist())


@pytest.mark.parametrize("version", [1, 2])
def test_they_are_resumed_and_searched_as_they_were_read(tmp_path, version):
    (source := tmp_path / "lines.txt").write_text("\n".join([*TEXTS, *[""] * 8189, *TEXTS]), encoding="utf-8")
    embed(MODEL, source, out := tmp_path / "out", progress=False)
    (first, second), expected = sorted(out.iterdir()), semcomp.load(MODEL).with_normalizer(version).encode(TEXTS)
    if version == 1:
        part = pq.read_table(first)
        record = json.loads(part.schema.metadata[b"semcomp"]) | {"format_version": 1}
        del record["normalizer_version"]
        column = pa.array([*expected, *[None] * 8189], part["embedding"].type)
        part = part.drop_columns("embedding").append_column("embedding", column)
        pq.write_table(part.replace_schema_metadata({"semcomp": json.dumps(record)}), first)
    second.unlink()
    embed(MODEL, source, out, progress=False)
    np.testing.assert_allclose(vectors_in(second), expected, atol=1e-5)
    for model in (None, semcomp.load(MODEL)):
        matches = [hit for hit in Index(out, model).search(TEXTS[0]) if hit["cosine"] > 0.9999]
        assert len(matches) == (4 if version == 1 else 2)
