"""An index on the store, of documents on the store."""

from support.search import write_handbook


def test_the_workers_index_a_folder_on_the_store_and_the_laptop_searches_it(laptop):
    (write_handbook(laptop.disk / "handbook") / "broken.pdf").write_text("no PDF")
    laptop.upload("handbook")
    result = laptop.submit("index", "s3://semcomp/handbook", "s3://semcomp/handbook/index", "--workers=1").result()
    assert result["added"] == 18 and [entry["path"] for entry in result["skipped"]] == ["broken.pdf"]
    again, best = laptop.python("""
        from semcomp_platform import index, search
        as_path("s3://semcomp/handbook/walrus.md").write_bytes(b"The walrus is fed on clams.")
        again = index("s3://semcomp/handbook", out := "s3://semcomp/handbook/index")
        [again, [hits[0]["columns"]["path"] for hits in search(out, ["repair a violin", "walrus"])]]""")
    assert (again["added"], again["unchanged"]) == (1, 18) and best == ["violin/repair.md", "walrus.md"]
