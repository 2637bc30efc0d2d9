"""Labels as tools write them: lists, multi-hot vectors, mappings, codes, and the totals under them."""

import csv
import json
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import semcomp_platform
from semcomp import UserError
from semcomp_platform.corpora.tables.labels.literals import literal
from semcomp_platform.data.frames import located
from semcomp_platform.registry import CORPORA


def texts(count):
    return [f"text {index:04}" for index in range(count)]


def write(file, cells, last=()):
    rows = [*zip(texts(len(cells)), cells, strict=True), *last]
    if file.suffix == ".jsonl":
        file.write_text("".join(json.dumps({"text": text, "label": cell}) + "\n" for text, cell in rows))
    elif file.suffix == ".parquet":
        pq.write_table(pa.table({"text": texts(len(cells)), "label": cells}), file)
    else:
        with file.open("w", newline="", encoding="utf-8") as stream:
            csv.writer(stream).writerows([("text", "label"), *rows])
    return file


def read(source, name="targets", **options):
    """Each row's class, labels or number, in order; and the settings that `evaluate` would read the table by."""
    corpus = CORPORA.build({"name": name, **options})
    rows = list(corpus.rows(source))
    targets = corpus.targets(Counter((split, row["label"]) for split, row in rows), source)
    return [next(iter(targets.get((split, row["label"]), {}).values()), None) for split, row in rows], corpus.settled


def check(source, expected, **options):
    found, settled = read(source, **options)
    assert found == expected
    assert read(source, **options | settled)[0] == expected


NAMED = [["a"], ["b", "c"], [], ["a", "c"]]
HOT = [[1, 0, 0], [0, 1, 1], [0, 0, 0], [1, 0, 1]]
POSITIONS = [["0"], ["1", "2"], [], ["0", "2"]]


def mappings(kind):
    return [dict(zip("abc", map(kind, row), strict=True)) for row in HOT]


@pytest.mark.parametrize("suffix", [".jsonl", ".parquet", ".csv"])
@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (NAMED, NAMED),
        ([[0], [1, 2], [], [0, 2]], POSITIONS),
        ([[0], [1], [0, 1]], [["0"], ["1"], ["0", "1"]]),
        *(([list(map(kind, row)) for row in HOT], POSITIONS) for kind in (int, float, bool)),
        *((mappings(kind), NAMED) for kind in (int, float, bool)),
        ([{"a": 1}, {"b": 1, "c": 1}, {"a": 0}, {"a": 1, "c": 1}], NAMED),
        ([{"choices": row} for row in NAMED], NAMED),
        ([[{"id": 7, "name": name} for name in row] for row in NAMED], NAMED),
        ([[{"taxonomy": [["a", "b"], ["c"]]}], [{"taxonomy": [["c"]]}]], [["a/b", "c"], ["c"]]),
        ([{"a": 1, "b": 0}, {"a": 0, "b": 1}, None], ["a", "b", None]),
        ([[0, 1], [1, 0]], ["1", "0"]),
        ([{"spam": True}, {"spam": False}], ["spam", "not spam"]),
        ([{"start": 1, "end": 0}, {"start": 0, "end": 1}], ["start", "end"]),
    ],
)
def test_lists_vectors_and_mappings_give_their_labels_in_each_format(tmp_path, suffix, cells, expected):
    check(write(tmp_path / f"t{suffix}", cells), expected)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        *(
            ([show(np.array(row, kind)) for row in HOT], POSITIONS)
            for show in (str, repr)
            for kind in (np.int8, np.float32, bool)
        ),
        ([repr(np.array(row, object)) for row in NAMED], NAMED),
        ([str(np.array(row)) for row in NAMED], NAMED),
        ([repr(np.array(row)) for row in NAMED], NAMED),
        ([str(list(np.array(row))) for row in NAMED], NAMED),
        ([str(list(np.array(row))) for row in HOT], POSITIONS),
        ([str(list(np.array(row, bool))) for row in HOT], POSITIONS),
        ([str(np.eye(60)[3] + np.eye(60)[59]), str(np.eye(60)[0])], [["3", "59"], ["0"]]),
        (mappings(np.float32), NAMED),
        ([json.dumps(row) for row in mappings(bool)], NAMED),
        *(([kind(row) for row in NAMED], NAMED) for kind in (tuple, set)),
        *(([mark.join(map(str, row)) for row in HOT], POSITIONS) for mark in ", |"),
        (["{a}", '{b,"c"}', "{}", "{a,c}"], NAMED),
        (["[a]", "[b, c]", "None", "[a, c]"], NAMED),
        (["a", 'c("b", "c")', "NA", 'c("a", "c")'], NAMED),
        (["a", "b\nc", "-", "a\r\nc", "b", "c"], [*NAMED, ["b"], ["c"]]),
        (["a, b", '{"choices": ["a, b", "c"]}', "c"], [["a, b"], ["a, b", "c"], ["c"]]),
        ([json.dumps(["é😀", "it's"]), str(["é😀", 'a "b"'])], [["it's", "é😀"], ['a "b"', "é😀"]]),
        (["[1.1, 1.10]", "[007]"], [["1.1", "1.10"], ["007"]]),
    ],
)
def test_a_cell_is_read_as_its_tool_printed_it(tmp_path, cells, expected):
    check(write(tmp_path / "t.csv", cells), expected)


@settings(max_examples=60)
@given(st.lists(st.text(max_size=6), max_size=4))
def test_a_list_of_any_texts_is_read_back(items):
    assert literal(json.dumps(items)) == literal(repr(items)) == items


def test_frames_give_their_lists_and_mappings():
    rows = {"text": texts(4)}
    for frame, expected in [
        (pd.DataFrame(rows | {"label": list(np.array(HOT))}), POSITIONS),
        (pd.DataFrame(rows | {"label": ["a", ["b", "c"], np.nan, ("a", "c")]}), NAMED),
        (pd.DataFrame(rows | {"label": list(map(set, NAMED))}), NAMED),
        (pl.DataFrame(rows | {"label": np.array(HOT)}), POSITIONS),
        (pl.DataFrame(rows | {"label": mappings(bool)}), NAMED),
        (pa.table(rows | {"label": pa.array(mappings(int), pa.map_(pa.string(), pa.int8()))}), NAMED),
    ]:
        with located(frame) as source:
            check(source, expected)


@pytest.mark.parametrize("cells", [[[0], [1, 2], [], [0, 2]], HOT])
@pytest.mark.parametrize("wrapper", ["List", "Sequence", "LargeList", None])
def test_lists_of_class_labels_give_their_names(tmp_path, cells, wrapper):
    feature = {"names": ["a", "b", "c"], "_type": "ClassLabel"}
    features = {"label": {"feature": feature, "_type": wrapper} if wrapper else [feature]}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    pq.write_table(pa.table({"text": texts(4), "label": cells}, metadata=metadata), file := tmp_path / "t.parquet")
    check(file, NAMED)


def test_scores_are_refused_until_the_target_is_named(tmp_path):
    file = write(tmp_path / "t.jsonl", [{"a": 0.9, "b": 0.6}, {"a": 0.1, "b": 0.4}])
    with pytest.raises(UserError, match=r"has scores.*corpus.target=class"):
        read(file)
    check(file, ["a", "b"], target="class")
    check(file, [["a", "b"], []], target="labels")


def test_a_corpus_of_one_class_a_row_takes_one_and_refuses_several(tmp_path):
    assert read(write(tmp_path / "t.jsonl", [["a"], "b", {"a": 0, "c": 1}]), "table")[0] == ["a", "b", "c"]
    with pytest.raises(UserError, match=r"several labels in a row.*corpus=targets"):
        read(write(tmp_path / "t.csv", NAMED), "table")


LONG_TAIL = [index for index in range(30) for _ in range(max(40 // (index + 1) ** 2, 1))]


@pytest.mark.parametrize(
    "cells",
    [
        ["1.1", "1.10", "2.3", "2.0"] * 3,
        ["007", "07", "7"],
        [f"{index:03}" for index in range(40)],
        ["01.1", "01.2", "02.1"],
        ["1.2.3", "1.2", "2"],
        ["250.0", "250.00", "250", "401.9"] * 3,
        ["[0, 10]", "(10, 20]", "(20, 30]"],
        ["billing", "login", "billing/late", "billing/twice", "login/late"],
        ["good", "very good", "bad", "very bad"],
        ["C", "C#", "C++", "Sci/Tech", "R&D"],
    ],
)
def test_codes_and_names_with_marks_are_classes_as_they_are_spelt(tmp_path, cells):
    check(write(tmp_path / "t.csv", cells), cells)


@pytest.mark.parametrize(
    "cells",
    [
        [index / 2 for index in range(2, 11)] * 9,
        [index / 10 for index in range(10, 51)] * 9,
        [0.1, 0.35, 0.8] * 9,
        [-1.3, 2.1] * 9,
        np.random.default_rng(0).integers(0, 100, 150).tolist(),
        np.random.default_rng(0).normal(50, 20, 300).round(2).tolist(),
        [0] * 90 + [*range(100, 4000, 77)],
    ],
)
def test_quantities_are_numbers(tmp_path, cells):
    check(write(tmp_path / "t.csv", cells), cells)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (LONG_TAIL, "corpus.target=class"),
        ([100 + 37 * index for index in LONG_TAIL], "corpus.target=class"),
        ([*range(30)] * 2, "corpus.target=class"),
        ([*range(18, 70)] * 3, "corpus.target=number"),
        (["1.1", "1.2", "2.1"] * 9, "corpus.target=class"),
        ([f"{major}.{minor}" for major in (1, 2) for minor in range(1, 10)] * 3, "corpus.target=class"),
        (["1.1", "1.10", "2.3"], "corpus.target=class"),
        *((["a", "b", "c", f"a{mark}b", f"b{mark}c"], f"corpus.separator=.?\\{mark}") for mark in "#/+& "),
        (["a|b", "b|c", "a|c"], r"corpus.separator=\|"),
        (["['a']", "['a', 'b"], "no whole list"),
        ([str(np.zeros(2000))], "no whole list"),
        ([[[0, 5, "PER"], [7, 9, "LOC"]]], "no whole list"),
        ([[{"start": 0, "end": 5, "label": "PER"}]], "no whole list"),
        ([[1, 0, 0], [0, 1]], "vectors of 3 and of 2"),
        ([[3, 0, 0], [0, 1, 2]], "holds '3'"),
        ([{"topic": "a", "mood": "b"}], "'topic' mark holds 'a'"),
    ],
)
def test_a_column_with_no_plain_reading_is_refused(tmp_path, cells, cause):
    with pytest.raises(UserError, match=cause):
        read(write(tmp_path / "t.csv", cells))


def test_stray_marks_and_number_formats_make_no_new_label(tmp_path):
    check(write(tmp_path / "t.csv", ["good", "Good.", '"good"', "good\u200b", "A'", "A"]), ["good"] * 4 + ["A'", "A"])
    check(write(tmp_path / "t.csv", [f"{1:.18e}", "1", "2.0", f"{0:.18e}"]), ["1", "1", "2", "0"])


def test_na_among_codes_is_refused_until_it_is_settled(tmp_path):
    with pytest.raises(UserError, match="NA may be one of them"):
        read(file := write(tmp_path / "t.csv", ["EU", "NA", "APAC"]))
    check(file, ["EU", "NA", "APAC"], missing=[])
    check(file, ["EU", None, "APAC"], missing="NA")


def test_columns_of_scores_are_refused_until_the_target_is_named(tmp_path):
    (file := tmp_path / "t.csv").write_text("text,a,b\none,0.9,0.6\ntwo,0.1,0.2\n")
    with pytest.raises(UserError, match="has scores"):
        read(file, label=["a", "b"])
    check(file, [["a", "b"], []], label=["a", "b"], target="labels")


def test_a_table_that_0_2_began_on_is_read_as_it_was(tmp_path):
    for cells, expected in [(["1.1", "1.2"] * 3, {"score": 1.2}), (["a", "b", "a#b"], {"label": "a#b"})]:
        (corpus := CORPORA.build("targets")).table_version = 0
        assert corpus.targets(Counter((None, cell) for cell in cells), tmp_path)[None, cells[-1]] == expected
    assert (None, "") not in corpus.targets(Counter((None, cell) for cell in ["a", "b", "a|b", ""]), tmp_path)


@pytest.mark.parametrize(("teacher", "taught"), [("none", 0), ("starter-embed-2", 6)])
def test_blank_rows_teach_none_unless_a_teacher_labels_them_and_evaluate_reads_them_alike(tmp_path, teacher, taught):
    source = write(tmp_path / "t.jsonl", [["a"], ["b"], ["a", "b"], None] * 6)
    options = {"preset": "quick", "settings": {"teacher": teacher, "task.ngrams": False}}
    run = semcomp_platform.run("table/classify", source=source, out=tmp_path / "run", **options)
    assert run.model.labels == ["a", "b"] and run.metrics["choices"]["taught_rows"] == taught
    (fresh := tmp_path / "fresh.csv").write_text("text,label\nred,a\ngreen,b\nblue,\n")
    assert semcomp_platform.evaluate(run, source=fresh)["count"] == (2 if taught else 3)


def test_a_separator_that_is_named_is_obeyed(tmp_path):
    check(write(tmp_path / "t.csv", ["a", "b#c", "", "a # c"]), NAMED, separator="#")


def test_a_blank_among_several_labels_means_none_where_other_rows_are_labelled(tmp_path):
    write(tmp_path / "train.csv", ["a", "a|b", "b", ""])
    assert read(tmp_path, blank="unlabelled")[0] == [["a"], ["a", "b"], ["b"], None]
    write(tmp_path / "test.csv", [""]), write(tmp_path / "unlabelled.csv", [""])
    assert Counter(map(str, read(tmp_path)[0])) == {"['a']": 1, "['a', 'b']": 1, "['b']": 1, "[]": 1, "None": 2}


@pytest.mark.parametrize("name", ["table", "targets"])
@pytest.mark.parametrize("cells", [["a", "b"], ["0", "1"]])
@pytest.mark.parametrize(
    "last",
    [[("Total", 400)], [("Grand total:", "1,400"), ("Average", 0.5)], [("Summe", "")], [(400, 400)], [("a Count", 9)]],
)
def test_rows_of_totals_are_left_out(tmp_path, name, cells, last):
    assert read(write(tmp_path / "t.csv", cells, last), name)[0] == cells


def test_a_last_row_that_counts_the_others_is_left_out_whatever_it_is_called(tmp_path):
    assert read(write(tmp_path / "t.csv", cells := ["a", "b"] * 15, [("Tickets in March", 30)]))[0] == cells
    assert read(write(tmp_path / "t.csv", cells, [("Page not found", 404)]))[0] == [*cells, "404"]
    assert read(write(tmp_path / "t.csv", [0.5, 0.75], [("total garbage", 0.25)]))[0] == [0.5, 0.75, 0.25]


def test_a_subtotal_is_left_out_and_a_text_that_only_reads_like_one_stays(tmp_path):
    last = [("Subtotal", 6), ("Average", 3), ("fine", 4), ("Total", 5), ("Sum", 15)]
    assert sorted(read(write(tmp_path / "t.csv", [1, 5], last))[0]) == ["1", "3", "4", "5", "5"]
    (file := tmp_path / "marks.csv").write_text("text,a,b\none,1,\ntwo,x,1\nthree,,\nTotal,2,1\n")
    assert read(file, label=["a", "b"])[0] == [["a"], ["a", "b"], []]
