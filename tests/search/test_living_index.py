"""An index as it is stored, searched and changed through the library."""

import json
import pickle
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import lancedb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from semcomp import UserError
from semcomp.io.paths import as_path, sizes
from semcomp.search import Index
from semcomp.search.stored import draft, manifest
from semcomp.search.stored.database import connect
from semcomp.search.stored.draft import Draft
from semcomp.search.stored.layout import Layout
from semcomp.search.stored.rows import RowMaker
from semcomp.serialization.reference import find_model
from support.indexes import build, ids, small_model
from support.pairs import BAD, GOOD

LONG = " ".join(f"Step {step} needs the part QX{step}Z and some patience." for step in range(150))
ROWS = [
    {"id": "kettle", "title": "Kettles", "text": "Clean it with vinegar.", "year": 2020},
    {"id": "c", "text": "The C language has pointers."},
    {"id": "c++", "text": "The C++ language has pointers."},
    {"id": "tea", "text": "茶壶要用热水洗。"},
    {"id": "long", "title": "Manual", "text": LONG, "year": 2021},
]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("living")
    build(folder / "index", ROWS, model := small_model(folder))
    shutil.rmtree(model)
    return folder / "index"


@pytest.fixture
def index(built, tmp_path):
    """A copy, so its model and table have both moved."""
    return Index(shutil.copytree(built, tmp_path / "index"))


def first(index, query, **options):
    """The hit with the highest keyword score, if any has one."""
    return max((hit for hit in index.search(query, **options) if hit["bm25"]), key=lambda h: h["bm25"], default=None)


def test_keywords_find_a_passage_in_any_script(index):
    for query, key in {"C++": "c++", "茶壶": "tea", "kettle": "kettle"}.items():
        assert first(index, query)["columns"]["id"] == key
    hit = first(index, "QX140Z")
    assert "QX140Z" in hit["passage"] and hit["columns"]["text"] == hit["passage"]
    assert (hit["row"], hit["heading"], hit["page"], hit["columns"]["year"]) == (5, None, None, 2021)
    assert ids(index.search("patience", top=20)).count("long") > 2
    assert [len(hits) for hits in index.search(["the", "?"], top=2)] == [2, 2]
    assert "bm25" not in index.search("kettle", bm25=False)[0]
    assert index.version.table.to_arrow().nbytes < 3 * len(LONG)


def test_rows_are_added_replaced_and_deleted_by_id(index):
    other = Index(index.folder)
    assert index.add([{"id": "new", "text": "A zorvak."}, {"id": "long", "text": "Now short."}]) == 2
    assert first(other, "zorvak")["columns"] == {"id": "new", "title": None, "text": "A zorvak.", "year": None}
    assert not first(other, "QX140Z") and other.manifest.passages == 6
    assert (index.delete(["new", "absent"]), index.delete("absent"), index.add([])) == (1, 0, 0)
    assert not first(other, "zorvak") and other.manifest.version == 3
    assert index.delete(row["id"] for row in ROWS) == 5 and other.search("kettle") == []


def test_added_rows_bring_new_columns_and_wider_types(index):
    index.add(pl.DataFrame({"id": [7], "text": ["A zorvak."], "year": ["1999"], "On sale": [date(2024, 5, 1)]}))
    index.add(pd.DataFrame({"id": ["8", "9"], "text": ["A quilmet.", "A brandix."], "year": [0.5, None]}))
    assert ids(index.search("a", where={"On sale": "2024-05-01", "year": 1999})) == ["7"]
    assert [first(index, word)["columns"]["year"] for word in ("quilmet", "brandix", "vinegar")] == [0.5, None, 2020]


def test_a_row_for_an_index_of_files_is_read_as_a_file(tmp_path):
    layout = Layout(pa.schema({"path": pa.string(), "title": pa.string()}), "path", None, "title")
    Draft.rebuild(tmp_path / "index", find_model(small_model(tmp_path)), {"en": 1}, layout).publish()
    (index := Index(tmp_path / "index")).add({"id": ["faq.md", "note"], "text": ["# Refunds\n\nIn **a week**.", "Hi."]})
    (hit,) = index.search("a week", where={"heading": "Refunds"})
    assert hit["columns"] == {"path": "faq.md", "title": "Refunds", "heading": "Refunds", "page": None}
    with pytest.raises(UserError, match=r"a\.pdf is damaged"):
        index.add({"path": "a.pdf", "text": b"%PDF-1.4"})


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"text": "a"}], "no column 'id'"),
        ([{"id": "a", "body": "a"}], "no column 'text'"),
        ([{"id": "a", "text": "a"}, {"id": "b", "text": " "}], "Row 2 has no 'text'"),
        ([{"id": "a", "text": "a"}, {"text": "b"}], "Row 2 has no 'id'"),
        ([{"id": "a", "text": "a"}] * 2, "Several rows have the id 'a'"),
        ([{"id": "a", "text": "a", "year": "last"}], "'year' holds int64"),
        ([{"id": "a", "text": "a", "n": 1}, {"id": "b", "text": "b", "n": "x"}], "'n' cannot be stored"),
        (["a text"], "Rows are dicts"),
    ],
)
def test_wrong_rows_are_named_and_none_is_added(built, rows, message):
    with pytest.raises(UserError, match=message):
        Index(built).add(rows)
    assert manifest.published(built).version == 1


def test_stored_documents_give_their_rows_again(index):
    version = index.version
    assert sorted(version.digests()["key"].to_pylist()) == sorted(row["id"] for row in ROWS)
    make = pickle.loads(pickle.dumps(RowMaker.of(index.folder, version.manifest, version.manifest.layout)))
    again = make(*version.documents(["long", "absent"]))
    assert again.to_pylist() == version.scan(again.column_names, "key = 'long'").to_pylist()


def test_a_draft_is_unseen_until_published_and_refused_if_overtaken(index):
    (unfinished := Draft.update(index.folder)).delete(["kettle"])
    assert first(Index(index.folder), "vinegar")
    index.delete("tea")
    with pytest.raises(UserError, match="Another command changed"):
        unfinished.publish()
    assert first(index, "vinegar") and index.manifest.documents == 4


def test_an_index_that_does_not_follow_keeps_its_version_until_refreshed(index, monkeypatch):
    monkeypatch.setattr(manifest, "SMALL", 0)
    kept = Index(index.folder, follow=False)
    index.delete("kettle")
    assert first(kept, "vinegar") and kept.refresh() and not kept.refresh() and not first(kept, "vinegar")


def test_a_search_whose_version_is_removed_under_it_goes_to_the_next(index, tmp_path):
    models = []

    def read(opened):
        models.append(opened.model)
        if len(models) == 1:
            build(index.folder, ROWS[:2], small_model(tmp_path, seed=1))
        return len(opened.version.scan(["passage"]))

    assert index.reading(read) == 2 and models[0] is not models[1]
    assert [len(list((index.folder / name).iterdir())) for name in ("tables", "models", "statistics")] == [1, 1, 1]


def traces(folder, word):
    """In any version of the table that is left: in its rows, deleted ones too, or in its terms."""
    table = lancedb.connect(folder / "tables").open_table(manifest.published(folder).table)
    assert len(table.list_versions()) == 1
    return [file.parent.name for file in sizes(folder) if word.encode() in file.read_bytes()]


def test_deleted_text_is_erased_and_the_files_do_not_grow(index):
    index.add({"id": "secret", "text": "4111222233334444"})
    assert traces(index.folder, "4111222233334444")
    (next(index.folder.glob("tables/*/data")) / ".tmpA1b2C3").write_text("Half a file: 4111222233334444")
    index.delete("secret")
    assert not traces(index.folder, "4111222233334444")
    before = sizes(index.folder)
    for turn in range(4):
        index.add({"id": "kettle", "text": f"Clean it {turn} times."})
    assert len(after := sizes(index.folder)) <= len(before) + 1 and sum(after.values()) < 1.2 * sum(before.values())


def test_a_large_index_is_approximate_and_compacted_only_now_and_then(tmp_path, monkeypatch):
    monkeypatch.setattr(draft, "EXACT", 300)
    monkeypatch.setattr(manifest, "SMALL", 100)
    monkeypatch.setattr(manifest, "MOST_WRITES", 3)
    monkeypatch.setattr(manifest, "MOST_CHANGED", 100)
    chance = random.Random(0)
    rows = [{"id": row, "text": " ".join(chance.sample(GOOD + BAD, 4)), "part": row % 100} for row in range(400)]
    index = Index(build(tmp_path / "index", rows, small_model(tmp_path)))
    assert index.manifest.clustered == 400 and len(index.version.table.list_indices()) == 3
    assert index.search(rows[7]["text"], bm25=False)[0]["cosine"] == pytest.approx(1, abs=0.01)
    assert sorted(ids(index.search("good", where={"part": 7}))) == [7, 107, 207, 307]
    index.add({"id": 7, "text": "A zorvak 4111222233334444."})
    assert first(index, "zorvak")["columns"]["id"] == 7
    index.delete(7)
    assert not first(index, "zorvak") and index.manifest.backlog.writes == 2
    index.delete(8)
    assert (index.manifest.backlog.writes, index.manifest.clustered) == (0, 400)
    assert not traces(index.folder, "4111222233334444")
    index.delete(range(200))
    assert index.manifest.clustered == 0 and len(index.search("good", top=300)) == 200


@pytest.mark.slow
def test_threads_search_whole_versions_while_two_write(index):
    def write(name):
        for turn in range(3):
            Index(index.folder).add([{"id": f"{name}{turn}{half}", "text": "A zorvak.", "year": 1} for half in "ab"])

    def read():
        counts = []
        while not all(writer.done() for writer in writers):
            counts.append(len(index.search("zorvak", top=50, where={"year": 1})))
        return counts

    with ThreadPoolExecutor(4) as pool:
        writers = [pool.submit(write, name) for name in "xy"]
        for reader in [pool.submit(read) for _ in range(2)]:
            assert (counts := reader.result()) == sorted(counts) and not any(count % 2 for count in counts)
    assert [writer.result() for writer in writers] and len(index.search("zorvak", top=50, where={"year": 1})) == 12


def test_what_cannot_be_opened_says_why(index):
    with pytest.raises(UserError, match="has its own model"):
        Index(index.folder, "starter-embed-2")
    stored = json.loads((file := index.folder / "index.json").read_text())
    for change, message in [({"format_version": 2}, "version 2 and this semcomp"), ({"layout": 1}, "damaged")]:
        file.write_text(json.dumps(stored | change))
        with pytest.raises(UserError, match=message):
            Index(index.folder)
    file.write_text(json.dumps(stored))
    shutil.rmtree(next(index.folder.glob("tables/*/data")))
    with pytest.raises(UserError, match="restore or rebuild it"):
        index.search("kettle")
    file.unlink()
    with pytest.raises(UserError, match="is not finished"):
        Index(index.folder)
    with pytest.raises(UserError, match="on a disk, or s3://"):
        connect(as_path("mock:///index"))
