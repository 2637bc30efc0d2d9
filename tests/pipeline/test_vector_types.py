"""Embeddings in float16 and int8."""

import lancedb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

import semcomp
from semcomp import UserError
from semcomp.inference.embedder import unit_length
from semcomp.io.parts import DTYPES, stored_as
from semcomp.search import Index
from semcomp.serialization.reference import find_model
from semcomp_platform import embed
from semcomp_platform.batch.vectors import EmbedPart
from support.indexes import small_model

TEXTS = ["The film is good.", "", "A dull and awful one.", "it is funny", "not great"]
WORDY = [text for text in TEXTS if text]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return small_model(tmp_path_factory.mktemp("types"))


def test_int8_scales_each_vector_to_its_largest_component():
    vectors = np.array([[0.5, -2, 1.01], [0, 0, 0], [3e-20, 1e-20, 0]], np.float32)
    assert stored_as(vectors, "int8").tolist() == [[32, -127, 64], [0, 0, 0], [127, 42, 0]]


@pytest.mark.parametrize("passages", [False, True])
@pytest.mark.parametrize(("dtype", "error"), [("float16", 1e-3), ("int8", 1e-2)])
def test_each_reader_gets_the_directions_that_encode_gives(model, tmp_path, dtype, error, passages):
    out = tmp_path / "out"
    assert embed(model, TEXTS, out, dtype=dtype, passages=passages)["blank"] == 1
    wanted = semcomp.load(model).encode(WORDY, normalize=True)
    assert pq.read_table(out).schema.field("embedding").type == pa.list_(pa.type_for_alias(dtype))
    for column in (pd.read_parquet(out)["embedding"].dropna(), pl.read_parquet(out)["embedding"].drop_nulls()):
        np.testing.assert_allclose(unit_length(np.array(column.to_list())), wanted, atol=error)
    hits = Index(out).search(WORDY[1], top=4)
    cosines = dict(zip((1, 3, 4, 5), wanted @ wanted[1], strict=True))
    assert {hit["row"]: hit["cosine"] for hit in hits} == pytest.approx(cosines, abs=error)

    parts = ds.dataset(out)
    field = pa.field("embedding", pa.list_(pa.float32(), wanted.shape[1]))
    schema = parts.schema.set(parts.schema.get_field_index("embedding"), field)
    rows = parts.scanner(filter=ds.field("embedding").is_valid()).to_reader().cast(schema)
    table = lancedb.connect(tmp_path / "store").create_table("rows", rows)
    assert table.search(wanted[1]).distance_type("cosine").limit(1).to_list()[0]["text"] == WORDY[1]


def test_a_component_takes_as_many_bytes_as_its_type(model, tmp_path, monkeypatch):
    vectors = np.random.default_rng(0).standard_normal((4000, 16), np.float32)
    for dtype in DTYPES:
        work = EmbedPart(find_model(model), "cpu", "text", "", dtype=dtype)
        monkeypatch.setattr(work.model, "encode_untokenized", lambda texts: (vectors.copy(), np.ones(len(texts))))
        work.write(pa.table({"text": ["good"] * len(vectors)}), tmp_path, part := tmp_path / dtype)
        stored = pq.read_metadata(part).row_group(0).column(1).total_compressed_size
        assert stored / vectors.size == pytest.approx(np.dtype(dtype).itemsize, abs=0.35)


def test_a_vector_beyond_float16_is_a_bad_row_and_not_infinite(model, tmp_path, monkeypatch):
    vectors = np.array([[1] * 16, [1e5] * 16, [np.nan] * 16], np.float32)
    for dtype, reasons in (("float16", {1: "too large", 2: "no finite"}), ("int8", {2: "no finite"})):
        work = EmbedPart(find_model(model), "cpu", "text", "", dtype=dtype)
        monkeypatch.setattr(work.model, "encode_untokenized", lambda texts: (vectors.copy(), np.ones(3)))
        record = work.write(pa.table({"text": WORDY[:3]}), tmp_path, part := tmp_path / dtype)
        assert pq.read_table(part)["embedding"].is_null().to_pylist() == [row in reasons for row in range(3)]
        assert record["counts"]["bad"] == len(reasons)
        assert all(reasons[row] in reason for reason, (row,) in record["unembedded"].items())


def test_a_job_is_not_resumed_in_another_type(model, tmp_path):
    for dtype, other in (("float32", "int8"), ("int8", "float16"), ("float16", "float32")):
        embed(model, WORDY, out := tmp_path / dtype, dtype=dtype)
        before = [part.read_bytes() for part in out.iterdir()]
        with pytest.raises(UserError, match=f"holds {dtype} vectors; give --dtype {dtype},"):
            embed(model, WORDY, out, dtype=other)
        assert [part.read_bytes() for part in out.iterdir()] == before
    with pytest.raises(UserError, match="cannot be stored as 'int4'"):
        embed(model, WORDY, tmp_path / "never", dtype="int4")
