"""Tables as people really save them."""

import csv
import datetime
import gzip
import io
import json

import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from semcomp import UserError
from semcomp_platform.data.tables import delimited, json_records, read_table, strings
from support.tables import workbook

WANTED = {"text": "--text", "label": "--label"}
ROWS = [("NA", "1"), ("null", "0"), ("007", "1"), ('so, so; "meh"', "0"), ("two\nlines", "1"), ("café", "0")]


def read(path, wanted=WANTED, encoding="utf-8"):
    chunks = read_table(path, wanted, encoding)
    return [row for chunk in chunks for row in zip(*(strings(chunk, name, path) for name in wanted), strict=True)]


def saved(rows=ROWS, header=("text", "label"), **dialect):
    stream = io.StringIO()
    csv.writer(stream, **{"lineterminator": "\n"} | dialect).writerows([header, *rows])
    return stream.getvalue()


def lines(keys=("text", "label")):
    return "".join(json.dumps({keys[0]: text, keys[1]: int(label)}) + "\n" for text, label in ROWS)


def array(**options):
    return json.dumps([{"text": text, "label": int(label)} for text, label in ROWS], **options)


def zstd(text):
    return pa.compress(text.encode(), "zstd", asbytes=True)


def parquet():
    pl.DataFrame(ROWS, ["text", "label"], orient="row").write_parquet(stream := io.BytesIO())
    return stream.getvalue()


NUMBERED = [(text, int(label)) for text, label in ROWS]


@pytest.fixture
def file(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


FORMS = {
    "clean.csv": saved(),
    "excel.CSV": "\ufeff" + saved(lineterminator="\r\n"),
    "old mac.csv": saved().replace("\n", "\r"),
    "semicolons.csv": saved(delimiter=";"),
    "hinted.csv": "sep=;\n" + saved(delimiter=";"),
    "pipes.txt": saved(delimiter="|"),
    "tabs.csv": saved(delimiter="\t"),
    "tabs.tsv": saved(delimiter="\t"),
    "all quoted.tsv": saved(delimiter="\t", quoting=csv.QUOTE_ALL),
    "all quoted.csv": saved(quoting=csv.QUOTE_ALL),
    "titled.csv": "Reviews; spring, draft 2\n,\n" + saved(),
    "capitals.csv": saved(header=(" Text", "LABEL ")),
    "blank rows.csv": "\n" + saved([*ROWS[:2], (), ("", ""), *ROWS[2:], ()]),
    "no last newline.csv": saved().rstrip(),
    "concatenated.csv": saved(ROWS[:3]) + "\ufeff" + saved(ROWS[3:]),
    "indexed.csv": saved([(i, *row) for i, row in enumerate(ROWS)], ("", "text", "label")),
    "padded.csv": saved([(*row, "", "") for row in ROWS], ("text", "label", "", "")),
    "short rows.csv": saved(header=("text", "label", "notes")),
    "reordered [1].csv": saved([row[::-1] for row in ROWS], ("label", "text")),
    "packed.csv.gz": gzip.compress(saved().encode()),
    "clean.jsonl": lines(),
    "windows.jsonl": "\ufeff" + lines(("Text", "Label")).replace("\n", "\r\n\r\n"),
    "packed.csv.zst": zstd(saved()),
    "two frames.jsonl.zst": zstd(lines()[:50]) + zstd(lines()[50:]),
    "lines.json": lines(),
    "array.json": array(),
    "indented.json": "\ufeff\n" + array(indent=2, ensure_ascii=False).replace("\n", "\r\n"),
    "array.json.gz": gzip.compress(array().encode()),
    "spaced.csv": saved(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "wrapped header.csv": saved([(*row, "") for row in ROWS], ("text", "label", "checked\nby")),
    "pages.parquet.gz": parquet(),
    "clean.xlsx": workbook({"Sheet1": [("text", "label"), *NUMBERED]}),
    "untidy.XLSX": workbook(
        {
            "Notes": [["Collected in spring"]],
            "Empty": [],
            "hidden": [("text", "label"), ("old", 1)],
            "Data": [
                (),
                (None, "Reviews"),
                *((None, *row) for row in [("Text ", "LABEL"), *NUMBERED[:3], (), ("Text", "LABEL"), *ROWS[3:]]),
            ],
        }
    ),
    "packed.jsonl.gz": gzip.compress(lines().encode()),
}


@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_clean_rows(file, name):
    assert read(file(name, FORMS[name])) == ROWS


def test_parquet_as_a_file_or_a_folder(tmp_path):
    table = pl.DataFrame({"Text": [text for text, _ in ROWS], "label": [int(label) for _, label in ROWS]})
    table.write_parquet(tmp_path / "one [1].parquet")
    (tmp_path / "many").mkdir()
    (tmp_path / "many/_SUCCESS").touch()
    for index in range(3):
        table[2 * index : 2 * index + 2].write_parquet(tmp_path / f"many/{index}.parquet")
    assert read(tmp_path / "one [1].parquet") == read(tmp_path / "many") == ROWS


@given(st.lists(st.tuples(st.text('ab ,;"\t\n', max_size=8), st.just("x")), max_size=6), st.sampled_from(",;"))
def test_whatever_a_csv_writer_saves_comes_back(tmp_path_factory, rows, separator):
    path = tmp_path_factory.mktemp("csv") / "t.csv"
    path.write_text(saved(rows, delimiter=separator))
    assert read(path) == rows


def test_a_lone_quote_in_a_tsv_merges_no_rows(file):
    rows = [('"A start', "1"), ("plain", "0"), ('an end"', "1"), ('"Whole"', "0"), ('5" wide', "1"), ('"', "0")]
    assert read(file("t.tsv", 'text\tlabel\twidth (")\n' + "".join(f"{a}\t{b}\t7\n" for a, b in rows))) == rows


@pytest.mark.parametrize(
    "rows",
    [
        [("1", "two\nlines")],
        [("1", '"\n'), ("0", "a")],
        [("a\tb", "1")],
        [("1", "Error\n\tat a\n\tat b")],
        [('say "no"', "1"), ("plain", "0")],
        [("plain", "0")] * 60 + [('"', "1")],
    ],
)
def test_a_tsv_that_a_writer_quoted_comes_back(file, rows):
    assert read(file("t.tsv", saved(rows, delimiter="\t"))) == rows


def test_excel_quotes_a_comma_in_a_tsv_and_a_corpus_keeps_its_quotes(file):
    excel = 'text\tlabel\n"Slow, but fun"\t1\n'
    assert read(file("t.tsv", excel)) == [("Slow, but fun", "1")]
    assert read(file("t.tsv", excel + '"No" he said\t0\n')) == [('"Slow, but fun"', "1"), ('"No" he said', "0")]


@pytest.mark.parametrize("between", [0, 1, 140])
def test_two_stray_quotes_around_whole_rows_are_refused_with_both_lines(file, between):
    labelled = ["text,label", "first,1", '"stray,0', *["plain,1"] * between, 'a screen of 27",0']
    numbered = ["id,text", "1,first", '2,"stray', *(f"{3 + n},plain" for n in range(between)), f'{3 + between},27"']
    for rows in (labelled, numbered):
        with pytest.raises(UserError, match=f"line 3, opens a quote that line {4 + between} closes"):
            read(file("t.csv", "\n".join(rows)), {"text": ""})


def test_a_valid_file_is_read_with_no_warning_whatever_its_cells_hold(file, caplog):
    texts = ["a,b\n1,2\n3,4", "I paid 1,000\nplease", "C:\\", r"say \"x\"", "a\0b", "log\n" * 12_000, "text,label\nx"]
    rows = [(text, "bug") for text in texts] + [("Hi, it leaks", "plumbing\nheating")]
    assert read(file("t.csv", saved(rows))) == rows and not caplog.text
    assert read(file("t.jsonl", '{"text": "a\0b\tc", "label": 1}')) == [("a\0b\tc", "1")]


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
@pytest.mark.parametrize("ids", ["123", "abc"])
def test_a_row_that_holds_the_word_text_is_no_header(file, name, ids):
    header, rows = ("id", "kind", "body"), list(zip(ids, ("text", "image", "text"), ("Hi", "So", "No"), strict=True))
    with pytest.raises(UserError, match=r"no column 'text'.*'kind', 'body'"):
        read(file(name, saved(rows, header) if name == "t.csv" else workbook({"a": [header, *rows]})), {"text": ""})


def test_fasttexts_format_is_read(file):
    content = "\ufeff__label__a Slow,\tbut fun\r\n\r\n__label__a __label__é two\r\nat the end __label__b\r\nnone"
    expected = [("Slow,\tbut fun", "a"), ("two", '["a", "é"]'), ("at the end", "b"), ("none", "")]
    assert read(file("t.txt", content)) == expected


def test_paragraphs_in_a_cell_are_no_stray_quote(file, caplog):
    rows = [("Slow, but fun.\n\nWell, mostly.\nGo, then", "1")]
    assert read(file("t.csv", saved(rows))) == rows and not caplog.text


def test_an_array_is_read_across_its_buffers(file, monkeypatch):
    monkeypatch.setattr(json_records, "MAX_LINE", 70)
    assert read(file("t.json", array(indent=1).replace("},", "}" + " " * 200 + ","))) == ROWS


def test_a_workbooks_columns_keep_their_types_and_digits(file):
    day = datetime.datetime(2020, 1, 2, 3, 4)
    rows = [("text", "id", "zip", "share", "day", "done", "mixed"), (1.5e-12, 7, "007", 0.1234567890123, day, True, 3)]
    rows.append(("NULL", 123456789012345, "010", None, None, False, "NA"))
    (chunk,) = read_table(file("t.xlsx", workbook({"a": rows})), {"text": ""})
    assert chunk.columns == list(rows[0]) and chunk.schema["id"] == pl.Int64
    assert chunk.rows() == [("1.5e-12", *rows[1][1:-1], "3"), rows[2]]


def test_a_single_column_keeps_its_commas(file):
    path = file("t.csv", 'text\nslow, but fun\n"a ""quoted"", one"\n""\ntext\n')
    assert read(path, {"text": ""}) == [("slow, but fun",), ('a "quoted", one',), ("",), ("text",)]


def test_rows_survive_the_end_of_a_chunk(file, monkeypatch):
    monkeypatch.setattr(delimited, "CHUNK_ROWS", 2)
    assert read(file("t.csv", saved())) == ROWS


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl", "t.json"])
@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "My card isn’t working at the café"),
        ("cp1251", "Моя карта не работает в кафе"),
        ("cp932", "カードが使えませんでした"),
        *((wide, "café") for wide in ("utf-16", "utf-16-le", "utf-16-be", "utf-32")),
    ],
)
def test_another_encoding_is_refused_by_its_name(file, name, encoding, text):
    rows = [("plain", "1")] * 60 + [(text, "0")]
    objects = [json.dumps({"text": text, "label": label}, ensure_ascii=False) for text, label in rows]
    forms = {"t.csv": saved(rows), "t.jsonl": "\n" + "\n".join(objects), "t.json": "[\n" + ",\n".join(objects) + "]"}
    path, line = file(name, forms[name].encode(encoding)), 1 if "utf" in encoding else 62
    with pytest.raises(UserError, match=rf"line {line}, is not utf-8 text, and looks like .*--encoding {encoding},"):
        read(path)
    assert read(path, encoding=encoding) == rows


def test_utf_8_is_not_read_as_the_wrong_encoding_that_is_named(file):
    for mark in ("\ufeff", ""):
        with pytest.raises(UserError, match=r"is not cp1252 text, and looks like UTF-8; give --encoding utf-8\."):
            read(file("t.csv", mark + saved()), encoding="cp1252")
    assert read(file("t.csv", "text,label\nÃ©,1\né,0\n".encode("cp1252")), encoding="cp1252")[0] == ("Ã©", "1")


def test_a_json_file_with_no_readable_row_is_refused_though_bad_rows_are_kept(file):
    path = file("t.json", '{"id": {"0": 1, "1": 2}, "text": {"0": "a", "1": "b"}}')
    with pytest.raises(UserError, match="orient='records'"):
        list(read_table(path, {"text": ""}, on_bad=lambda bad: None))


@pytest.mark.parametrize(
    ("name", "rows", "note"),
    [("b.json", array(), '{"seed": 1}\n'), ("b.json", lines(), "[1]"), ("b.txt", saved(delimiter="\t"), "Hi, all\n")],
    ids=["array", "lines", "tabs"],
)
def test_a_note_beside_a_table_is_skipped_but_never_rows(file, tmp_path, name, rows, note):
    file("a.csv", saved()), file(name, note)
    assert read(tmp_path) == ROWS
    file(name, rows)
    with pytest.raises(UserError, match=rf"several formats \(a.csv, {name}\)"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", "", "no header"),
        ("t.csv", "sentence,label\na,1\n", "no column 'text'.*'sentence', 'label'.*--text"),
        ("t.csv", "a good film,1\na bad one,0\n", "add a header"),
        ("t.csv", "text,label\na,1\nslow, but fun,1\n", "line 3, has 3 cells"),
        ("t.csv", "text,label\na,1\nb\n", "line 3, has 1 cells"),
        ("t.csv", 'text,label\n"a,1\nb,0\n', "line 2, opens a quote"),
        ("t.csv", 'text,label\n"a,1\nsaid "b",0\n', "line 2, opens a quote"),
        ("t.csv", 'text,label\n"' + ("a" * 3_000_000 + "\n") * 3 + '",1', "line 2, opens a quote"),
        ("t.csv", "Text,TEXT,label\na,b,1\n", "2 columns that could be 'text'"),
        ("t.csv", "text,label,x,x\na,1,2,3\n", "several columns named 'x'"),
        ("t.csv", "text,label\n" + "a" * 5_000_000, "line 2, is over"),
        ("t.csv.gz", gzip.compress(saved().encode())[:-9], "cannot be read"),
        ("t.jsonl", lines() + '{"text": "a', "line 7, is not a whole JSON object"),
        ("t.json", '[{"text": "a", "label": 1},\n7]', "line 2, is not a whole JSON object"),
        ("t.json", '[{"text": "a", "label": 1},\n{"text":\n"b', "line 3, has an item that is not valid JSON"),
        ("t.json", '[{"text": "a", "label": 1}', "neither a comma nor ]"),
        ("t.json", '[{"text": "a", "label": 1}]\n[]', "line 2, goes on after"),
        ("t.json", '[{"text": "' + "a" * 9_000_000 + '"}]', "over 4,194,304 characters"),
        ("t.json", "[" * 100_000, "32 deep"),
        ("t.json", '{\n "rows": []\n}', "an array of objects"),
        ("t.jsonl", '{"text": "a", "label": 1, "text": "b"}', "the key 'text' twice"),
        ("t.jsonl", "".join(f'{{"{key}": 1}}\n' for key in range(2001)), "line 2001, brings the keys to over 2,000"),
        ("t.csv.zst", zstd(saved())[:-9], "cannot be read"),
        ("t.csv", 'text,label\n"a \\"b\\" d",1\n', "line 2, has a backslash before a quote, as Spark"),
        ("t.csv", 'text,label\n"a\nb",1\n"No" he said,1\n', "line 4, opens a quote"),
        ("t.csv", saved().encode() + b"caf\xc3,1\n", "line 9, is not utf-8 text, though other lines are"),
        ("t.train", "__label__a good\n", "in fastText's format; end its name in .txt"),
        ("t.jsonl", '{"text": ["a"], "label": 1}', "line 1, has a list"),
        ("t.jsonl", '{"text": "a", "label": 1, "x": ' + "[" * 99 + "]" * 99 + "}", "nested more than 32"),
        ("t.parquet", parquet()[:-9], "cannot be read as a table"),
        ("t.xlsx", workbook({"a": [["text"]]})[:-99], "no whole Excel workbook"),
        ("t.dat", "a b", "not named as a table"),
        ("t.csv", workbook({"a": [["text", "label"]]}), "is an Excel workbook; end its name in .xlsx"),
        ("t.csv", parquet(), "is a Parquet file"),
        ("t.csv", gzip.compress(saved().encode()), "is gzipped; add .gz"),
        ("t.jsonl", zstd(lines()), "zstd; add .zst"),
        ("t.csv.gz", saved(), "named as gzip, but is not compressed"),
        ("t.csv.gz", zstd(saved()), "named as gzip, but is compressed with zstd"),
        ("t.parquet.gz", gzip.compress(parquet()), "unpack it"),
        ("t.csv", lines(), "is JSON lines"),
        ("t.jsonl", array(), "is a JSON array"),
        ("t.jsonl", saved(), "is comma-separated text"),
        ("t.parquet", saved(), "is comma-separated text"),
        ("t.xls", saved(delimiter="\t"), "is tab-separated text"),
        ("t.xlsx", b"\xd0\xcf\x11\xe0", "Excel 97"),
        ("t.csv", "<!DOCTYPE html>\n<p>Sign in", "is a web page"),
        ("t.parquet", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("t.xlsx", workbook({"a": [["body", "label"]]}), "no column 'text'.*'body', 'label'"),
        ("t.xlsx", workbook(dict.fromkeys("ab", (("text", "label"),))), "several sheets"),
        ("t.xlsx", workbook({"a": [["text", "label"]]}, {(1_000_000, 16_000): "x"}), "over 5,000,000 cells"),
        ("t.xlsx", workbook({"a": [["text", "label"], *[["a" * 30_000, 1]] * 5000]}), "over 128 MB"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_message_names_the_cause(file, name, content, cause):
    with pytest.raises(UserError, match=cause):
        read(file(name, content))
