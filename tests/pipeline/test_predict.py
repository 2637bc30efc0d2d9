"""Predictions as a table."""

import csv
import datetime
import json
import subprocess
import sys
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import semcomp
from semcomp import UserError
from semcomp_platform import evaluate, predict, search
from semcomp_platform.batch.prediction.job import PredictPart
from semcomp_platform.data.tables import delimited
from support.command import Command
from support.samples import tiny_model
from support.shapes import Abstaining, Number, Several, shaped
from support.untrained import untrained

TEXTS = ["The film is good.", 'Dull, "bad"\nand long', "café 映画 great", "awful", "it is funny"]
ADDED = ["predicted_label", "confidence", "prediction_error"]


@pytest.fixture
def command():
    """Without the shared cluster, which small inputs do not need."""
    return Command()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    untrained().save(folder := tmp_path_factory.mktemp("predict") / "model")
    return folder


@pytest.fixture(scope="module")
def expected(folder):
    """The label and its probability for each of `TEXTS`."""
    results = semcomp.load(folder).predict(TEXTS)
    return [one["label"] for one in results], [one["probabilities"][one["label"]] for one in results]


def write_csv(path, texts):
    with path.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([("id", "Text", "label"), *((f"00{i}", t, "mine") for i, t in enumerate(texts))])
    return path


def read_csv(path, separator=","):
    with path.open(newline="", encoding="utf-8-sig") as stream:
        header, *rows = csv.reader(stream, delimiter=separator)
    return dict(zip(header, map(list, zip(*rows, strict=True)), strict=True))


@pytest.mark.parametrize(("name", "separator"), [("out.csv", ","), ("out.TSV", "\t")])
def test_every_row_keeps_its_cells_and_gains_its_labels(command, folder, expected, tmp_path, name, separator):
    source, out = write_csv(tmp_path / "t.csv", [" ", *TEXTS]), tmp_path / name
    counts = command.json("predict", folder, "--source", source, "--out", out, "--top=5")
    assert (counts["rows"], counts["blank"], counts["bad"], counts["file"]) == (6, 1, 0, str(out))
    table = read_csv(out, separator)
    ranks = ["top_1_label", "top_1_probability", "top_2_label", "top_2_probability"]
    assert list(table) == ["id", "Text", "label", *ADDED[:2], *ranks, ADDED[2]]
    assert table.items() >= read_csv(source).items() and out.read_bytes().startswith(b"\xef\xbb\xbf")
    assert table["predicted_label"] == table["top_1_label"] == ["", *expected[0]]
    assert list(map(float, table["confidence"][1:])) == pytest.approx(expected[1])
    assert [1 - float(one) for one in table["top_2_probability"][1:]] == pytest.approx(expected[1])
    assert table["prediction_error"] == ["blank text", *[""] * 5]
    assert sorted(path.name for path in tmp_path.iterdir()) == [name, "t.csv"]


def test_no_cell_of_a_csv_is_a_formula(tmp_path):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\tx", "\rx", " =1", "-1\n=2", "-"]
    others = ["-3.5", "+7", "-1e-3", "-1,200.50", "007", "a=b", "'quoted"]
    (model := untrained()).config.labels[:] = ["=bad", "-good"]
    predict(model, {"text": ["good"] * 16, "=note": formulas + others, "n": [-1.5] * 16}, tmp_path / "out.csv")
    table = read_csv(tmp_path / "out.csv")
    assert table["'=note"] == [f"'{one}" for one in formulas] + others and set(table["n"]) == {"-1.5"}
    assert table["predicted_label"][0] in ("'=bad", "'-good")


def test_types_are_kept_in_parquet_and_spelt_out_in_csv(folder, tmp_path):
    cells = {
        "day": (datetime.date(2020, 1, 2), "2020-01-02"),
        "at": (datetime.datetime(2020, 1, 2, 3, 4, 5, 6), "2020-01-02 03:04:05.000006"),
        "took": (datetime.timedelta(seconds=90), "PT1M30S"),
        "price": (Decimal("-1.50"), "-1.50"),
        "big": (2**62 + 1, str(2**62 + 1)),
        "tags": (["é", "b"], '["é", "b"]'),
        "about": ({"a": 1}, '{"a": 1}'),
        "raw": (b"\xff", "/w=="),
        "none": (None, ""),
    }
    table = pa.table(
        {"text": pa.array(["good", None]).dictionary_encode()} | {n: [c[0], None] for n, c in cells.items()}
    )
    for name in ("out.parquet", "parts", "out.csv"):
        assert predict(folder, table, tmp_path / name)["blank"] == 1
    for name in ("out.parquet", "parts"):
        assert pq.read_table(tmp_path / name).drop_columns(ADDED).equals(table)
    with pytest.raises(UserError, match="holds no embeddings"):
        search(tmp_path / "parts", "good")
    assert read_csv(tmp_path / "out.csv").items() >= {name: [own[1], ""] for name, own in cells.items()}.items()


@pytest.mark.slow
def test_a_stopped_job_goes_on_from_its_parts_on_ray(cli, ray_cluster, folder, expected, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "CHUNK_ROWS", 2)
    source, out = write_csv(tmp_path / "t.csv", ["", "", *TEXTS]), tmp_path / "out.parquet"
    arguments, real = ["predict", folder, "--source", source, "--out", out], PredictPart.__call__

    def stopping(self, files):
        if files[1].name.startswith("part-00002"):
            raise KeyboardInterrupt
        return real(self, files)

    with monkeypatch.context() as patch:
        patch.setattr(PredictPart, "__call__", stopping)
        assert "same command again" in cli(*arguments, "--threshold=1").stderr and not out.exists()
        assert "begun again" in cli(*arguments).stderr
    result = cli(*arguments, "--ray", "--workers=1")
    assert "of their 4 parts, 2 are done already" in result.stderr and "2 rows have a blank text" in result.stderr
    table = pq.read_table(out).to_pydict()
    assert table["Text"][2:] == TEXTS and table["predicted_label"] == [None, None, *expected[0]]
    assert table["confidence"][2:] == pytest.approx(expected[1])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.parquet", "t.csv"]


@pytest.mark.slow
def test_a_small_table_is_labelled_without_ray(folder, tmp_path):
    call = f"predict({str(folder)!r}, ['good'], {str(tmp_path / 'out.csv')!r})"
    script = f"import sys; from semcomp_platform import predict; {call}; sys.exit('ray' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)


def test_a_threshold_declines_in_every_form(command, folder, expected, tmp_path):
    threshold = sum(sorted(expected[1])[1:3]) / 2
    labels = [label if chance >= threshold else None for label, chance in zip(*expected, strict=True)]
    assert labels.count(None) == 2
    given = ["predict", folder, f"--threshold={threshold}"]
    table = [*given, "--source", write_csv(tmp_path / "t.csv", TEXTS)]
    for number, arguments in enumerate([[*given, *TEXTS], table]):
        assert [one["label"] for one in command.json(*arguments)["predictions"]] == labels
        assert command(*arguments).stdout.count("(abstained)") == 2
        command.json(*arguments, "--out", out := tmp_path / f"{number}.jsonl")
        assert [json.loads(line)["label"] for line in out.read_text().splitlines()] == labels
        assert command.json(*arguments, "--out", out.with_suffix(".parquet"))["declined"] == 2
        written = pq.read_table(out.with_suffix(".parquet")).to_pydict()
        assert written["predicted_label"] == labels and written["confidence"] == pytest.approx(expected[1])
    root, left, _ = command("predict", "starter", "good film", "--threshold=1").stdout.splitlines()
    assert root.startswith("(abstained)") and "positive" in left


def test_several_labels(command, tmp_path):
    shaped(Several).save(model := tmp_path / "model")
    texts = ["bad good", "bad", "film"]
    printed = command("predict", model, *texts).stdout.strip().split("\n\n")
    assert printed == ["good 88%, bad 75%  bad good", "bad 75%  bad", "(no labels)  film"]
    assert predict(model, [*texts, ""])["predicted_labels"].to_pylist() == [["good", "bad"], ["bad"], [], None]
    command.json("predict", model, *texts, "--out", tmp_path / "out.csv", "--threshold=0.2")
    table = read_csv(tmp_path / "out.csv")
    assert table["predicted_labels"] == ["good|bad", "bad|good", "good"] and table["confidences"][0] == "0.875|0.75"
    with pytest.raises(UserError, match="one label"):
        evaluate(model, "labelled-robustness", source={"text": texts, "label": ["good", "bad", "bad"]})


def test_a_number_and_a_text_that_the_model_fails_on(command, tmp_path):
    shaped(Number).save(model := tmp_path / "model")
    assert command("predict", model, "a b c").stdout == "-1.5  a b c\n"
    assert command.json("predict", model, "a b c", "poison", "a", "--out", tmp_path / "out.csv")["bad"] == 1
    errors = ["", "the text makes the model fail (RuntimeError: poisoned)", ""]
    assert read_csv(tmp_path / "out.csv") == {
        "text": ["a b c", "poison", "a"],
        "predicted_score": ["-1.5", "", "-0.5"],
        "prediction_error": errors,
    }
    for option in ("--top=2", "--threshold=0.5"):
        assert "no probabilities" in command.refusal("predict", model, "a", "--out", tmp_path / "more.csv", option)


def test_a_models_own_threshold_holds_until_another_is_given():
    model, rows = shaped(Abstaining), {"text": ["good", "bad"], "label": ["good", "bad"]}
    assert predict(model, rows)["predicted_label"].null_count == 2
    assert predict(model, rows, threshold=0)["predicted_label"].null_count == 0
    assert evaluate(model, "labelled-robustness", source=rows)["accuracy"] == 0


def test_pairs(command, cluster, tmp_path):
    model, pairs = tiny_model(cluster, "sick/tree-lstm", tmp_path)[1], [TEXTS[:2], TEXTS[3:]]
    scores = pytest.approx([one["score"] for one in model.predict(pairs)], abs=1e-5)
    frame = pd.DataFrame(pairs, columns=["a", "b"])
    assert predict(model, frame, column=["a", "b"])["predicted_score"].tolist() == scores
    command.json("predict", tmp_path / "start", *pairs[0], *pairs[1], "--out", tmp_path / "out.parquet")
    table = pq.read_table(tmp_path / "out.parquet").to_pydict()
    assert table["sentence2"] == frame["b"].tolist() and table["predicted_score"] == scores


def test_a_frame_comes_back_in_its_own_kind(folder, expected, tmp_path):
    frame = pd.DataFrame({"body": TEXTS, 7: pd.Categorical(list("aabab"))}, index=[4, 4, 2, 9, 0])
    found = predict(folder, frame, column="body")
    pd.testing.assert_frame_equal(found.drop(columns=ADDED), frame)
    assert found["predicted_label"].tolist() == expected[0] and list(frame) == ["body", 7]
    columns = {"text": TEXTS}
    for source, kind in [
        (pl.DataFrame(columns), pl.DataFrame),
        (pl.LazyFrame(columns), pl.DataFrame),
        (pa.table(columns), pa.Table),
        (columns, pa.Table),
        (TEXTS, pa.Table),
        (write_csv(tmp_path / "t.csv", TEXTS), pa.Table),
    ]:
        found = predict(folder, source)
        assert isinstance(found, kind) and pl.DataFrame(found)["predicted_label"].to_list() == expected[0]
    assert list(predict(folder, frame[:0], column="body")) == ["body", 7, *ADDED]


def test_a_row_that_cannot_be_read_is_refused(command, folder, tmp_path):
    (source := tmp_path / "t.csv").write_text("id,text\n1,good\n2,too,many\n3,bad\n")
    with pytest.raises(UserError, match="line 3"):
        predict(folder, source)
    assert "line 3" in command.refusal("predict", folder, "--source", source, "--out", tmp_path / "out.csv")
    source.write_bytes(("id,text\n1,isn’t a café\n" + "2,good\n" * 19).encode("cp1252"))
    assert "--encoding cp1252" in command.refusal("predict", folder, "--source", source, "--out", tmp_path / "out.csv")
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]


def test_mistakes_are_refused_and_leave_nothing(command, folder, tmp_path):
    (source := tmp_path / "t.csv").write_text("text,confidence\ngood,1\n")
    arguments = ["predict", folder, "--source", source]
    for options, cause in [
        (["--out", tmp_path / "out.csv"], "'confidence' already"),
        (["--out", tmp_path / "out.csv", "--column=body"], "no column 'body'"),
        (["--out", source], "exists"),
        (["--out", tmp_path], "new or empty folder as --out"),
        (["--out", tmp_path / "out.xlsx"], "cannot be written as .xlsx"),
        (["--out", tmp_path / "out.jsonl", "--workers=2"], "--workers is for a table"),
        (["--top=2"], "--top is for a table"),
        (["--threshold=50"], "from 0 to 1"),
    ]:
        assert cause in command.refusal(*arguments, *options)
    assert list(tmp_path.iterdir()) == [source]
    with pytest.raises(UserError, match="The frame has a column named 'confidence'"):
        predict(folder, pd.read_csv(source))
