"""`semcomp index`: what it reads, what it touches when given again, and what it refuses."""

import json
import os
import shutil

import pandas as pd
import pyarrow as pa
import pytest

from semcomp import UserError
from semcomp.search import Index
from semcomp.search.stored.draft import Draft
from semcomp.search.stored.rows import RowMaker
from semcomp.serialization.reference import ModelReference
from semcomp_platform import index, run, search
from semcomp_platform.batch.indexing import adapting, changes, folders
from support.indexes import small_model
from support.search import documents, write_beir, write_handbook

PAGES = {
    "faq.md": "# Questions\n\n## Refunds\n\nMoney is paid back within a week.\n\n## Delivery\n\nParcels come by van.\n",
    "guide/kettle.html": "<title>Kettles</title><h1>Descaling</h1><p>Boil vinegar in the kettle, and rinse it.</p>",
    "notes.txt": "The walrus is fed on clams at noon.\n",
}
ROWS = {
    "id": [1, 2, 3],
    "text": ["Boil the kettle.", "Tune the violin.", "Feed the walrus."],
    "year": [2020, 2021, 2022],
}


def write(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder


def counts(result):
    return tuple(result[name] for name in ("added", "changed", "removed", "unchanged"))


def stamps(folder):
    return {file: file.stat().st_mtime_ns for file in folder.rglob("*") if file.is_file()}


def best(out, word):
    """The passage that has the word."""
    (hit,) = (hit for hit in search(out, word, top=200) if hit["bm25"] > 0)
    return hit


def first(out, word, column="path"):
    return best(out, word)["columns"][column]


def forbid(patch, owner, name):
    patch.setattr(owner, name, lambda *_, **__: pytest.fail(f"{name} was called."))


@pytest.fixture
def embedded(monkeypatch):
    """The keys of the documents that are embedded from now on."""
    keys, call = [], RowMaker.__call__

    def watched(self, records, columns):
        keys.extend(record.key for record in records)
        return call(self, records, columns)

    monkeypatch.setattr(RowMaker, "__call__", watched)
    return keys


@pytest.fixture(scope="module", autouse=True)
def small(tmp_path_factory):
    """In place of the shipped model, which takes most of a second to load."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(adapting, "UNADAPTED", model := str(small_model(tmp_path_factory.mktemp("small"))))
        yield model


@pytest.fixture(scope="module")
def built(small, tmp_path_factory):
    source = write(tmp_path_factory.mktemp("built") / "docs", PAGES)
    assert counts(index(source, source / "index")) == (3, 0, 0, 0)
    return source


@pytest.fixture
def docs(built, tmp_path):
    """A copy of the folder, with its index inside it."""
    return shutil.copytree(built, tmp_path / "docs")


def test_with_no_change_nothing_is_written_and_no_model_is_loaded(built, docs, monkeypatch):
    before = stamps(docs / "index")
    forbid(monkeypatch, ModelReference, "open")
    forbid(monkeypatch, folders, "read_file")
    assert counts(index(docs, docs / "index")) == (0, 0, 0, 3) and stamps(docs / "index") == before
    forbid(monkeypatch, folders.Entry, "read_bytes")
    assert counts(index(built, built / "index")) == (0, 0, 0, 3)


def test_only_what_has_changed_is_embedded(cli, docs, embedded):
    write(docs, {"guide/violin.md": "A qwyxel holds the strings.", "faq.md": "We are closed on Sundays."})
    (docs / "notes.txt").unlink()
    said = cli("index", docs, docs / "index").stdout
    assert said.startswith("1 added, 1 changed, 1 removed, 1 unchanged.") and "has 3 documents" in said
    assert embedded == ["faq.md", "guide/violin.md"] and first(docs / "index", "qwyxel") == "guide/violin.md"
    assert not any(word in str(search(docs / "index", "walrus refunds")) for word in ("clams", "paid back"))


def test_sphinxs_copies_of_its_pages_and_a_model_are_left_out(cli, docs):
    write(docs, {"searchindex.js": "", "_sources/faq.rst.txt": "Questions", "model/README.md": "A card"})
    write(docs, {"model/config.json": "{}", "model/weights.safetensors": ""})
    result = cli("index", docs, docs / "index")
    assert result.stdout.startswith("0 added") and "are left out: _sources, model." in result.stderr


def test_an_edit_that_keeps_the_size_and_time_is_seen(docs):
    index(write(docs, {"new.md": "Geese fly south."}), docs / "index")
    before = (docs / "new.md").stat()
    os.utime(write(docs, {"new.md": "Geese fly north."}) / "new.md", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert counts(index(docs, docs / "index")) == (0, 1, 0, 3)


def test_a_file_that_cannot_be_read_is_listed_and_keeps_its_passages(docs, monkeypatch, caplog):
    write(docs, {"broken.pdf": "no PDF", "faq.md": " \n", "logo.png": ""})
    (docs / "notes.txt").write_bytes(b"\x00\x01\xfe\xff" * 20)
    result = index(docs, docs / "index")
    kept = {entry["path"]: entry["kept"] for entry in result["skipped"]}
    assert kept == {"broken.pdf": False, "faq.md": False, "notes.txt": True} and counts(result) == (0, 0, 1, 1)
    assert first(docs / "index", "walrus") == "notes.txt"
    forbid(monkeypatch, folders, "read_file")
    assert index(docs, docs / "index")["skipped"] == result["skipped"]


def test_an_empty_source_or_another_one_is_followed_only_when_asked(cli, docs, tmp_path):
    out = shutil.move(docs / "index", tmp_path / "index")
    (empty := tmp_path / "empty").mkdir()
    other = write(tmp_path / "other", {"faq.md": "Tractors need diesel."})
    assert "no document that can be read" in cli.refusal("index", empty, out)
    assert "lacks 2 of its 3 documents" in cli.refusal("index", other, out)
    assert counts(cli.json("index", other, out, "--replace")) == (0, 1, 2, 0)
    assert cli.json("index", empty, out, "--replace")["documents"] == 0
    assert cli.refusal("index", empty, tmp_path / "new") and not (tmp_path / "new").exists()


def test_a_folder_that_holds_something_else_is_left_alone(cli, docs, tmp_path, monkeypatch):
    before = stamps(taken := write(tmp_path / "taken", {"models/mine.txt": "mine", "index.json": "{}"}))
    assert "not an index" in cli.refusal("index", docs, taken) and stamps(taken) == before
    assert "not an index" in cli.refusal("index", docs, docs / "faq.md")
    assert "holds the source" in cli.refusal("index", docs, docs)
    assert "have no columns" in cli.refusal("index", docs, docs / "index", "--id=sku")
    monkeypatch.setattr(changes, "MAX_DOCUMENTS", 2)
    assert "over 2 documents" in cli.refusal("index", docs, docs / "index")


def test_a_stopped_command_leaves_the_old_version_and_the_next_keeps_its_work(docs, embedded, monkeypatch):
    write(docs, {"notes.txt": "The qwyxel is fed on figs."})
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Draft, "publish", lambda *_: 1 / 0)
        index(docs, docs / "index")
    assert "clams" in best(docs / "index", "walrus")["passage"]
    assert counts(index(docs, docs / "index")) == (0, 1, 0, 2) and embedded == ["notes.txt"]
    assert "figs" in best(docs / "index", "qwyxel")["passage"] and not (docs / "index/.indexing").exists()


def test_a_row_goes_by_its_id_and_any_of_its_cells_counts(tmp_path, embedded):
    index(frame := pd.DataFrame(ROWS).rename(columns={"text": "body"}), out := tmp_path / "index", column="body")
    Index(out).add([{"id": 9, "body": "Paint the ladder."}])
    embedded.clear()
    frame.loc[1, "year"] = None
    result = index(frame.iloc[::-1, ::-1], out)
    assert counts(result) == (0, 1, 0, 2) and embedded == ["2"] and result["from_python"] == 1
    assert first(out, "violin", "year") is None and first(out, "ladder", "id") == 9
    with pytest.raises(UserError, match="the id '1' in rows 1 and 4"):
        index(pd.concat([frame, frame]), out)
    with pytest.raises(UserError, match="lacks 3 of its 3"):
        index({"id": [7], "body": ["Sell the anchor."]}, out)


def test_a_row_with_no_id_goes_by_its_text(tmp_path):
    texts, out = [*ROWS["text"], "Boil the kettle.", " "], tmp_path / "index"
    assert index(texts, out)["skipped"] == [{"row": 5, "reason": "is blank"}]
    key = first(out, "walrus", "id")
    assert counts(index(["Oil the saddle.", *texts[1:]], out)) == (1, 0, 1, 3) and first(out, "walrus", "id") == key


def test_a_column_may_go_or_change_its_type(tmp_path):
    index(ROWS, out := tmp_path / "index")
    assert counts(index({"id": ["1", "b"], "text": ROWS["text"][:2]}, out)) == (1, 1, 2, 0)
    assert best(out, "violin")["columns"] == {"id": "b", "text": "Tune the violin."}


def test_a_row_that_breaks_is_not_taken_for_removed(cli, tmp_path):
    lines = [json.dumps({"id": number, "text": f"Shelf {number} holds jars."}) for number in range(12)]
    write(tmp_path / "data", {"rows.jsonl": "\n".join([*lines, "{broken"]), "README.md": "About the rows."})
    command = "index", tmp_path / "data", tmp_path / "data/index"
    assert [entry["row"] for entry in cli.json(*command)["skipped"]] == [13]
    write(tmp_path / "data", {"rows.jsonl": "\n".join([*lines[1:], lines[0][:-3], "{broken"])})
    assert "line 12" in cli.refusal(*command)


def test_another_model_is_remembered(small, tmp_path, embedded):
    source, out = write_beir(tmp_path / "beir"), tmp_path / "index"
    model = small_model(tmp_path, seed=1)
    assert counts(index(source, out, model=model)) == (60, 0, 0, 0)
    assert not index(source, out, model=model)["rebuilt"]
    shutil.rmtree(model)
    with (source / "corpus.jsonl").open("a") as corpus:
        corpus.write(json.dumps({"_id": "new", "text": "Feed the walrus."}) + "\n")
    assert counts(index(source, out)) == (1, 0, 0, 60) and len(embedded) == 61 and first(out, "walrus", "id") == "new"
    assert index(source, out, model=small)["rebuilt"] and len(embedded) == 122


def test_the_command_shows_each_hits_place_and_takes_filters(cli, built):
    shown = cli("search", built / "index", "money", "--where=heading=Questions > Refunds").stdout.splitlines()
    assert shown[-2].endswith("  faq.md  ·  Questions > Refunds") and "Money is paid back" in shown[-1]

    def paths(*conditions):
        found = cli.json("search", built / "index", "kettle", *(f"--where={one}" for one in conditions))["results"]
        return {hit["columns"]["path"] for hit in found}

    assert paths("path=faq.md", "path=notes.txt") == {"faq.md", "notes.txt"} == paths("path!=guide/kettle.html")
    assert paths("path^=guide/") == {"guide/kettle.html"} and not paths("path=a' OR 'b'='b")
    assert "write it as" in cli.refusal("search", built / "index", "kettle", "--where=faq.md")


@pytest.mark.slow
def test_the_command_says_when_nothing_answers_and_shows_the_words_that_matched(cli, tmp_path):
    source = write(write_handbook(tmp_path / "docs"), {"zoo.txt": "Keep the receipt. " * 60 + PAGES["notes.txt"]})
    index(source, out := tmp_path / "index", model="starter-embed-2")
    shown = cli("search", out, "what is the walrus fed on", "--top=1").stdout.splitlines()
    assert shown[-2].endswith("zoo.txt  ·  zoo") and shown[-1].endswith("The walrus is fed on clams at noon.")
    assert cli.json("search", out, "how to repair a violin")["answered"]
    assert cli("search", out, "quarterly dividend taxation").stdout.startswith("Nothing answers this.")
    assert "no-such" in cli.refusal("search", out, "walrus", "--rerank=no-such")


@pytest.mark.slow
def test_it_learns_once_there_is_enough_and_again_when_the_subjects_change(tmp_path, monkeypatch):
    monkeypatch.setattr(adapting, "MOST_EPOCHS", 2)
    rows, out = [{key: row[key] for key in ("id", "title", "text")} for row in documents()], tmp_path / "index"
    monkeypatch.setattr(adapting, "UNADAPTED", "starter-embed-2")
    assert not index(rows[:1], out)["learned"]
    Index(out).add([{"id": "mine", "text": "Feed the walrus."}])
    assert index(rows[:45], out)["learned"] and Index(out).model.size == 512
    rows = rows[:45] + [row | {"id": f"{row['id']}-2", "text": row["text"] + " Ask for help."} for row in rows[:45]]
    assert not index(rows, out)["rebuilt"]
    rows += [{"id": f"bird-{n}", "text": f"Herons wade through marshes, spearing {n} frogs."} for n in range(40)]
    result = index(pa.Table.from_pylist(rows), out)
    assert result["learned"] and counts(result) == (40, 0, 0, 90) and first(out, "walrus", "id") == "mine"
    assert len(list((out / "models").iterdir())) == 1


@pytest.mark.slow
def test_a_model_adapts_to_a_folder_of_documents(tmp_path):
    files = {f"{row['id']}.md": f"# {row['title']}\n\n{row['text']}" for row in documents()[:12]}
    source = write(tmp_path / "docs", files | {"broken.pdf": "no PDF", "prices.csv": "item,price\nkettle,3\n"})
    trained = run("search/adapt", source / "run", source=source, settings={"train.max_steps": 1})
    assert trained.model.about["data"]["rows"]["train"] == 12
