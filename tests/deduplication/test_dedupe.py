"""`dedupe` as its users call it, with the shipped models."""

import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest

from semcomp import UserError
from semcomp.io.paths import RemotePath, as_path, sizes
from semcomp_platform import dedupe
from semcomp_platform.batch.deduplication import confirming, job, marking, sketching
from support.copies import MARKS, TEXTS


def marks(texts, **options):
    return dedupe(texts, progress=False, **options)["duplicate_of"].to_pylist()


@pytest.fixture
def table(tmp_path):
    pl.DataFrame({"id": [f"{row:03}" for row in range(len(TEXTS))], "body": TEXTS}).write_csv(tmp_path / "rows.csv")
    return tmp_path / "rows.csv"


def test_a_frame_keeps_its_rows_and_gains_the_marks():
    frame = pd.DataFrame({"text": TEXTS, "n": range(len(TEXTS))}, index=range(100, 100 + len(TEXTS)))
    marked = dedupe(frame)
    assert marked.drop(columns="duplicate_of").equals(frame)
    assert marked["duplicate_of"].equals(pd.Series(MARKS, frame.index, "Int64"))


def test_a_threshold_of_one_marks_exact_copies_alone():
    assert marks([TEXTS[0], TEXTS[1], TEXTS[1].upper()], threshold=1) == [None, None, 2]


@pytest.mark.slow
def test_tables_with_nothing_to_compare():
    assert marks(pl.DataFrame(schema={"text": pl.String}).to_arrow()) == []
    assert marks([None, " ", None]) == [None] * 3 and marks(["Hello there"]) == [None]


def test_one_change_anywhere_makes_a_long_text_no_copy():
    start = " ".join(f"In week {week} the team tested the pump and found it sound." for week in range(150))
    middles = [
        "The manager approved the report.",
        "The manager rejected the report.",
        "The manager never approved the report.",
        "The manager approved the report. Then the office closed.",
        "The report was approved by the manager.",
    ]
    assert marks([f"{start} {middle} {start}" for middle in middles]) == [None, None, None, None, 1]


def test_against_marks_only_what_the_other_table_has():
    other = {"question": ["It rains.", TEXTS[0], "it rains", "Der Hund beißt den Mann."]}
    texts = [TEXTS[1], "It snows.", "It snows.", "IT RAINS", TEXTS[2], TEXTS[1], "der hund beißt den mann", ""]
    assert marks(texts, against=other, against_column="question") == [2, None, None, 1, None, 2, 4, None]


@pytest.mark.slow
def test_the_command_writes_every_row_and_a_summary(cli, table, tmp_path):
    result = cli.json("dedupe", table, tmp_path / "out.csv", "--column=body")
    written = pl.read_csv(tmp_path / "out.csv", schema_overrides={"id": pl.String})
    assert written["duplicate_of"].to_list() == MARKS and written["id"][7] == "007"
    assert (result["rows"], result["duplicates"], result["blank"]) == (len(TEXTS), sum(map(bool, MARKS)), 2)
    assert all(one["kept_text"] == TEXTS[MARKS[one["row"] - 1] - 1] for one in result["least_sure"])
    assert "The least sure" in cli("dedupe", table, tmp_path / "parts", "--column=body").stdout
    assert cli.json("dedupe", table, tmp_path / "parts", "--column=body")["exact"] == result["exact"]
    assert sorted(file.name for file in tmp_path.iterdir()) == ["out.csv", "parts", "rows.csv"]


@pytest.mark.slow
def test_mistakes_are_refused_by_name_and_leave_nothing(table, tmp_path, monkeypatch):
    out = tmp_path / "out.parquet"
    for options, cause in [
        ({"column": "title"}, "--column"),
        ({"threshold": 0}, "threshold cannot be 0"),
        ({"model": "starter"}, "no matcher"),
        ({"out": table}, "exists"),
        ({"out": tmp_path / "out.xlsx"}, "cannot be written as .xlsx"),
        ({"source": {"body": ["a"], "duplicate_of": [1]}}, "column named 'duplicate_of' already"),
    ]:
        with pytest.raises(UserError, match=cause):
            dedupe(**{"source": table, "out": out, "column": "body"} | options)
    monkeypatch.setattr(job, "MOST_ROWS", 5)
    with pytest.raises(UserError, match="over the limit of 5"):
        dedupe(table, out, column="body")
    assert list(tmp_path.iterdir()) == [table]


@pytest.mark.slow
def test_a_stopped_job_does_no_finished_step_again(tmp_path, monkeypatch):
    monkeypatch.setattr("semcomp_platform.batch.inputs.reading.CHUNK_ROWS", 8)
    (source := tmp_path / "texts.txt").write_text("".join(f"{text or ''}\n" for text in TEXTS))
    calls, stops = [], {2, 5, 7}

    def watch(owner, name):
        work = getattr(owner, name)

        def watched(*arguments):
            calls.append(name)
            if len(calls) in stops:
                raise KeyboardInterrupt
            return work(*arguments)

        monkeypatch.setattr(owner, name, watched)

    watch(sketching.SketchPart, "sketches"), watch(marking.Search, "pairs"), watch(confirming.Judge, "scores")
    for _ in stops:
        with pytest.raises(KeyboardInterrupt):
            dedupe(source, tmp_path / "out")
    dedupe(source, tmp_path / "out")
    assert calls == ["sketches"] * 4 + ["pairs"] * 2 + ["scores"] * 2
    assert pq.read_table(tmp_path / "out")["duplicate_of"].to_pylist() == MARKS
    with pytest.raises(UserError, match="do not come from this input and these options"):
        dedupe(source, tmp_path / "out", threshold=0.5)


@pytest.mark.slow
def test_templates_and_large_groups_cost_few_pairs_and_hide_no_copy(tmp_path):
    jobs = ["teacher", "farmer", "doctor", "pilot", "lawyer", "singer", "driver", "soldier", "judge", "nurse"]
    things = ["car", "book", "horse", "piano", "lamp", "boat", "clock", "camera", "table", "shirt"]
    texts = [f"The warehouse shipped order {number}." for number in range(3000)]
    texts += [f"The {a} sold the {thing} to the {b}." for a in jobs for b in jobs[:4] for thing in things]
    copies = {"Order 17 was shipped by the warehouse.": 18, "The book was sold to the farmer by the teacher.": 3012}
    texts += [*copies, *["THE WAREHOUSE SHIPPED ORDER 5"] * 3000]
    result = dedupe(texts, tmp_path / "out.parquet")
    found = pq.read_table(tmp_path / "out.parquet")["duplicate_of"].to_pylist()
    assert found == [*[None] * 3400, *copies.values(), *[6] * 3000] and result["pairs"] < 400 * 8


@pytest.mark.slow
def test_tables_on_a_store(monkeypatch):
    def write(path, source):
        """Unlike an object store, the mock needs folders."""
        path.parent.call(lambda filesystem, name: filesystem.create_dir(name))
        plain_write(path, source)

    folder, plain_write = as_path("mock:///dedupe"), RemotePath._write
    monkeypatch.setattr(RemotePath, "_write", write)
    for name, texts in {"ours": TEXTS[1:4], "theirs": TEXTS[:1]}.items():
        (folder / f"{name}.csv").write_bytes("\n".join(["text", *texts]).encode())
    dedupe(folder / "ours.csv", folder / "out.csv", against=folder / "theirs.csv")
    assert pl.read_csv((folder / "out.csv").read_bytes())["duplicate_of"].to_list() == [1, None, None]
    assert sorted(file.name for file in sizes(folder)) == ["ours.csv", "out.csv", "theirs.csv"]
