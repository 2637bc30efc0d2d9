"""Several texts, with categories and numbers beside them, from a table to its predictions."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import semcomp
from semcomp import UserError
from semcomp_platform import evaluate, predict, report, run
from support.command import Command
from support.servers import in_process, refusal
from support.tickets import COLUMNS, RARE_PLAN, ROW, TOPICS, tickets, trained


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    data, train = tmp_path_factory.mktemp("tickets"), tickets()
    train.loc[:1, "plan"] = RARE_PLAN
    train.loc[len(train)] = None, None, "enterprise", 5, "urgent"
    train.to_csv(data / "train.csv", index=False)
    tickets(60, seed=1).to_csv(data / "test.csv", index=False)
    trained(data, out := tmp_path_factory.mktemp("run") / "run")
    return out


@pytest.fixture(scope="module")
def model(folder):
    return semcomp.load(folder)


def labels(model, rows):
    return [result["label"] for result in model.predict(rows)]


def test_each_column_counts_for_what_it_tells(folder, model):
    metrics = json.loads((folder / "metrics.json").read_text())
    assert metrics["test"]["accuracy"] > 0.9 > 0.6 > metrics["baselines"]["TF-IDF"]["test"]["accuracy"]
    assert metrics["choices"]["labelled_rows"] == 241
    swapped = ROW | {"title": ROW["body"], "body": ROW["title"]}
    rows = [ROW, swapped, ROW | {"plan": " Enterprise"}, ROW | {"seats": "25,000"}, ROW | {"seats": 1e12}]
    assert labels(model, rows) == ["billing", "login", "urgent", "sales", "sales"]


def test_rows_are_dicts_or_frames_and_score_as_the_shards_did(folder, model):
    frame = tickets(60, seed=1)
    found = labels(model, frame)
    assert np.mean(frame["label"] == found) == json.loads((folder / "metrics.json").read_text())["test"]["accuracy"]
    table = pa.Table.from_pandas(frame)
    for rows in (frame.to_dict("records"), table, pl.DataFrame(table), table.to_pydict(), frame.convert_dtypes()):
        assert labels(model, rows) == found
    assert labels(model, frame.rename(columns=str.upper)) == found and model.predict([]) == []


def test_blank_cells_and_unseen_categories_leave_the_rest_to_decide(model):
    rows = [ROW | {"body": None}, ROW | {"plan": "brand-new"}, ROW | {"seats": float("nan"), "plan": pd.NA}]
    assert labels(model, rows) == ["billing"] * 3
    assert labels(model, [ROW | {"title": "", "body": None, "plan": "enterprise"}]) == ["urgent"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([ROW, {"title": "a", "body": "b", "seats": 1}], "index 1 has no column 'plan'"),
        (pd.DataFrame([ROW]).drop(columns=["body", "seats"]), "DataFrame has no column 'body' and 'seats'"),
        (["my invoice"], "reads the columns 'title', 'body', 'plan' and 'seats'"),
        (ROW, r"write \[row\]"),
        ([dict.fromkeys(ROW)], "index 0 is blank"),
        ([ROW | {"seats": "many"}], "'many' in the column 'seats', which holds numbers"),
        ([ROW | {"plan": ["pro"]}], "list in the column 'plan'"),
    ],
)
def test_what_is_wrong_with_a_row_is_named(model, rows, message):
    with pytest.raises(UserError, match=message):
        model.predict(rows)


def test_it_abstains_on_a_row_that_it_cannot_read(model):
    [result] = model.predict([ROW | {"title": "Где мой счёт", "body": "Пожалуйста, посмотрите"}], explain=True)
    assert result["label"] is None and "Cyrillic" in result["reason"]


def test_an_explanation_names_the_column_that_decided(model):
    rows = [ROW | {"body": "It isn't there. Please look."}, ROW | {"plan": "enterprise"}, ROW | {"seats": 50_000}]
    results = model.predict([*rows, dict.fromkeys(ROW) | {"plan": "enterprise"}], explain=True)
    found = [result["explanation"] for result in results]
    assert [one["columns"][0]["column"] for one in found] == ["title", "plan", "seats", "plan"]
    assert "invoice" in (reason := found[0]["reasons"][0])["text"] and reason["column"] == "title"
    sentences = [(one["column"], found[0]["text"][one["start"] : one["stop"]]) for one in found[0]["sentences"]]
    assert sentences == [("title", ROW["title"]), ("body", "It isn't there."), ("body", "Please look.")]
    assert "Columns: plan" in results._repr_html_()


def test_no_file_of_the_model_spells_out_a_rare_category(folder):
    assert not any(RARE_PLAN[:7].encode() in file.read_bytes() for file in (folder / "model").iterdir())


def test_the_commands_read_a_table_by_the_models_columns(folder, model, tmp_path):
    frame, command = tickets(30, seed=2).astype({"seats": object}), Command()
    found = labels(model, frame)
    frame.to_csv(new := tmp_path / "new.csv", index=False)
    assert evaluate(folder, source=new, progress=False)["accuracy"] == np.mean(frame["label"] == found)
    report([folder], tmp_path / "report.html")
    with pytest.raises(UserError, match="reads several columns"):
        evaluate(folder, on="labelled-robustness", source=frame.assign(text=frame["title"]), progress=False)
    frame.loc[0, "seats"] = "many"
    frame.rename(columns={"title": "subject"}).to_csv(new, index=False)
    assert "no column 'title'" in command.refusal("predict", folder, "--source", new)
    table = predict(folder, new, column=["subject", "body", "plan", "seats"], progress=False)
    assert table["predicted_label"].to_pylist() == [None, *found[1:]]
    assert "'seats'" in table["prediction_error"][0].as_py()
    pd.DataFrame([ROW]).to_csv(new, index=False)
    shown = command("predict", folder, "--source", new, "--explain").stdout
    assert "By column:" in shown and "(in title)" in shown
    assert "--source" in command.refusal("predict", folder, "my invoice")


def test_a_row_is_an_object_over_http(folder, model):
    rows = tickets(300, seed=3).to_json(orient="records")
    with in_process(folder, characters=200) as post:
        assert [one["label"] for one in post("/v1/predict", input=json.loads(rows)).json()["data"]] == labels(
            model, json.loads(rows)
        )
        [result] = post("/v1/predict", input=ROW | {"id": [1]}, explain=True).json()["data"]
        assert result["explanation"]["columns"][0]["column"] == "title"
        error = refusal(post("/v1/predict", input=[ROW, {"title": "a", "body": None, "seats": 1}]), 400)
        assert error["param"] == "input[1]" and "no column 'plan'" in error["message"]
        assert "'title', 'body'" in refusal(post("/v1/predict", input="my invoice"), 400)["message"]
        long = ROW | {"body": "please look " * 20}
        assert "200 characters" in refusal(post("/v1/predict", input=[long]), 400)["message"]
        assert post("/v1/predict", input=long, truncate=True, explain=True).json()["data"][0]["explanation"]["cut"]


def test_a_number_is_learned_from_a_skewed_column_with_no_ngrams(tmp_path):
    frame = tickets(150).assign(label=lambda rows: np.log10(rows["seats"]) + 2 * (rows["plan"] == "pro"))
    done = trained(frame, tmp_path / "run", {"corpus.target": "number"}, preset="vectors")
    few, many = done.model.predict([ROW | {"seats": 10}, ROW | {"seats": 10_000, "plan": "pro"}])
    assert (few["score"], many["score"]) == pytest.approx((1, 6), abs=0.5)
    assert "apart" in Command().refusal("export", tmp_path / "run", "--out", tmp_path / "onnx")


def test_another_recipe_joins_the_texts_and_refuses_features(tmp_path):
    options = {"source": tickets(60), "progress": False}
    with pytest.raises(UserError, match=r"leave corpus\.features out"):
        run("table/average", tmp_path / "refused", settings=COLUMNS, **options)
    settings = {"corpus.text": ["title", "body"], "train.epochs": 1, "tokenizer.max_tokens": 6}
    model = run("table/average", tmp_path / "run", settings=settings, **options).model
    row, text = model.predict([{"title": "my invoice", "body": "please look"}, "my invoice please look"])
    assert row == text
    with pytest.warns(UserWarning, match="longest texts were cut"):
        assert model.predict([{"title": "a b c d e f g", "body": "x y"}])[0]["tokens"] == list("abcdxy")


def test_rows_of_stock_phrases_are_told_apart_by_their_features(tmp_path):
    frame = pd.DataFrame({"text": ["call me", "any news", "please help"] * 30, "seats": range(90)})
    frame["label"] = np.where(frame["seats"] > 40, "large", "small")
    source = {"train": frame[::2], "test": frame[1::2]}
    scores = trained(source, tmp_path / "run", {"corpus.text": "text", "corpus.features": "seats"}).metrics["test"]
    assert scores["count"] == 45 and scores["accuracy"] > 0.9


def test_the_label_cannot_be_a_feature(tmp_path):
    with pytest.raises(UserError, match="named twice"):
        trained(tickets(20), tmp_path / "run", {"corpus.features": "Label"})


def test_several_labels_come_from_texts_and_features(tmp_path):
    frame = tickets(120)
    frame["label"] = [
        ["paid"] * (plan == "pro") + ["money" if title.split()[-1] in TOPICS["billing"] else "access"]
        for plan, title in zip(frame["plan"], frame["title"], strict=True)
    ]
    results = trained(frame, tmp_path / "run").model.predict([ROW, ROW | {"plan": "pro"}])
    assert [sorted(result["labels"]) for result in results] == [["money"], ["money", "paid"]]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["trees", "transformer", "taught"])
def test_any_encoder_and_a_teacher_go_with_columns(kind, tmp_path, request):
    frame, settings = tickets(160), {"task.fine_tune": kind == "taught"}
    if kind == "taught":
        frame.loc[120:, "label"], settings["teacher"] = None, "starter-embed"
    else:
        settings["start_from"] = "starter" if kind == "trees" else str(request.getfixturevalue("transformer")[0])
    model = trained(frame, tmp_path / "run", settings).model
    assert labels(model, [ROW, ROW | {"plan": "enterprise"}, ROW | {"seats": 1e5}]) == ["billing", "urgent", "sales"]
