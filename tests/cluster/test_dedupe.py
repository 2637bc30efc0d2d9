"""Duplicates in a table of two files on the store."""

import pyarrow as pa
import pyarrow.parquet as pq

from support.copies import MARKS, TEXTS


def test_the_workers_mark_a_table_on_the_store(laptop):
    (laptop.disk / "copies").mkdir()
    for index, texts in enumerate([TEXTS[:3], TEXTS[3:]]):
        pq.write_table(pa.table({"text": texts}), laptop.disk / f"copies/{index}.parquet")
    laptop.upload("copies")
    result = laptop.submit("dedupe", "s3://semcomp/copies", "s3://semcomp/deduped/marked").result()
    marks, left = laptop.python("""
        import pyarrow.parquet as pq
        with local_copy(out := as_path("s3://semcomp/deduped/marked")) as copy: table = pq.read_table(copy)
        [table["duplicate_of"].to_pylist(), [file.name for file in sizes(out.parent)]]""")
    assert marks == MARKS and result["duplicates"] == sum(map(bool, MARKS))
    assert left == ["part-00000-of-00001.parquet"]
