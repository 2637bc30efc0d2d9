"""An index on the store, of documents on the store."""

from support.search import documents


def test_the_workers_index_a_folder_on_the_store_and_the_laptop_searches_it(laptop):
    (folder := laptop.disk / "handbook").mkdir()
    for row in documents()[:18]:
        (folder / f"{row['id']}.md").write_text(f"# {row['title']}\n\n{row['text']}\n")
    (folder / "broken.pdf").write_text("no PDF")
    laptop.upload("handbook")
    result = laptop.submit("index", "s3://semcomp/handbook", "s3://semcomp/handbook/index", "--workers=1").result()
    assert result["added"] == 18 and [entry["path"] for entry in result["skipped"]] == ["broken.pdf"]
    again, best = laptop.python("""
        from semcomp_platform import index, search
        as_path("s3://semcomp/handbook/walrus.md").write_bytes(b"The walrus is fed on clams.")
        again = index("s3://semcomp/handbook", out := "s3://semcomp/handbook/index")
        [again, [hits[0]["columns"]["path"] for hits in search(out, ["repair a violin", "walrus"])]]""")
    assert (again["added"], again["unchanged"]) == (1, 18) and best == ["violin-repair.md", "walrus.md"]
