"""Embeddings that a shipped model made before it hashed unknown words."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import semcomp
from semcomp.search import Index
from semcomp_platform import embed

MODEL, TEXTS = "starter-embed", ["good 👍", "good 👎", "मुझे पसंद है"]


def vectors_in(part):
    return np.array(pq.read_table(part)["embedding"].drop_null().to_pylist())


def exact_matches(folder, model=None):
    return sum(hit["cosine"] > 0.9999 for hit in Index(folder, model).search(TEXTS[0]))


def test_they_are_resumed_and_searched_as_they_were_read(tmp_path):
    (source := tmp_path / "lines.txt").write_text("\n".join([*TEXTS, *[""] * 8189, *TEXTS]), encoding="utf-8")
    embed(MODEL, source, out := tmp_path / "out", progress=False)
    (first, second), model = sorted(out.iterdir()), semcomp.load(MODEL)
    assert exact_matches(out, model) == 2

    part, before = pq.read_table(first), model.with_normalizer(1).encode(TEXTS)
    record = json.loads(part.schema.metadata[b"semcomp"]) | {"format_version": 1}
    del record["normalizer_version"]
    column = pa.array([*before, *[None] * 8189], part["embedding"].type)
    part = part.drop_columns("embedding").append_column("embedding", column)
    pq.write_table(part.replace_schema_metadata({"semcomp": json.dumps(record)}), first)
    second.unlink()
    embed(MODEL, source, out, progress=False)
    np.testing.assert_allclose(vectors_in(second), before, atol=1e-5)
    assert exact_matches(out) == exact_matches(out, model) == 4
