"""A user's rows are scored without those that were trained on, and compared whatever their corpus is called."""

import json
import random
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import semcomp
from semcomp import UserError
from semcomp_platform import evaluate, report, run
from semcomp_platform.scoring import bootstrap

RECIPES = {
    "classify": ("table/classify", {"task.fine_tune": False}),
    "average": ("table/average", {"words.size": 8, "train.epochs": 2}),
}


@pytest.fixture(autouse=True)
def _few_resamples(monkeypatch):
    monkeypatch.setattr(bootstrap, "RESAMPLES", 20)


def rows(count, seed, labels="ab"):
    """Each text has its label's word among random ones."""
    chance = random.Random(seed)
    made = [labels[index % len(labels)] for index in range(count)]
    texts = [
        " ".join([label[0] * 4, *("".join(chance.choices("mnopqrstuv", k=6)) for _ in range(6))]) for label in made
    ]
    return list(zip(texts, made, strict=True))


def write(path, rows, columns=("text", "label")):
    path.parent.mkdir(exist_ok=True)
    pl.DataFrame(rows, schema=list(columns), orient="row").write_parquet(path)
    return path


def folder(path, **splits):
    for name in splits:
        write(path / f"{name}.parquet", splits[name])
    return path


def train(name, source, out, **more):
    recipe, settings = RECIPES[name]
    return run(recipe, out, source=source, settings=settings | more, progress=False)


TRAIN, FRESH = rows(40, 0), rows(6, 1)
COPIES = [*TRAIN[:4], *((f"RE: {text.upper()}!", label) for text, label in TRAIN[4:9])]
NEAR = [(f"{text} x", label) for text, label in TRAIN[9:10]]


@pytest.fixture(scope="module")
def overlapping(tmp_path_factory):
    """Two runs on one folder, whose test file has 10 copies of training rows, 6 new rows, and 2 of a new label."""
    home = tmp_path_factory.mktemp("overlapping")
    source = folder(home / "data", train=TRAIN, test=[*COPIES, *NEAR, *FRESH, *rows(2, 2, "c")])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bootstrap, "RESAMPLES", 20)
        return {name: train(name, source, home / name) for name in RECIPES}


@pytest.mark.parametrize("name", RECIPES)
def test_the_score_is_of_new_rows_and_a_label_with_no_training_row_is_an_error(cli, overlapping, name):
    done = overlapping[name]
    test, facts = done.metrics["test"], done.metrics["scored_rows"]["test"]
    said = [one["label"] for one in done.model.predict([text for text, _ in FRESH])]
    assert list(done.model.labels) == ["a", "b"]
    assert test["count"] == 8 and test["accuracy"] == sum(map(str.__eq__, said, "ababab")) / 8
    assert (facts["trained_rows"], facts["all_rows"]["count"], facts["unknown_labels"]) == (10, 18, {"c": 2})
    assert {"label": "c", "precision": None, "recall": 0, "f1": 0, "count": 2} in done.metrics["errors"]["labels"]
    card, shown = (done.folder / "model/README.md").read_text(), cli("evaluate", done.folder, "--errors").stdout
    assert "10 of the 18 test rows" in card and "count as errors: `c` (2)" in card
    assert "10 of the 18 rows" in shown and "c: precision none, recall 0%" in shown
    assert f"{test['accuracy']:.4f}" in shown.splitlines()[1] and "count 8" in shown.splitlines()[1]


def test_runs_of_two_corpora_on_one_file_are_compared(overlapping, tmp_path):
    figures = report(list(overlapping.values()), tmp_path / "r.md")["figures"]
    first, second = (one for one in figures if one["metric"] == "accuracy")
    assert second["against"] == first["model"] and (second["count"], second["left_out"]) == (8, 10)
    text = (tmp_path / "r.md").read_text()
    assert "No two" not in text and "10 of the 18 rows" in text and "‡ |" not in text
    scores = evaluate(overlapping["classify"], against=overlapping["average"], progress=False)
    assert scores["against"]["accuracy"]["value"] == overlapping["average"].metrics["test"]["accuracy"]


def test_a_report_calls_a_users_data_by_its_name_and_shows_no_hash(overlapping, tmp_path):
    run = overlapping["classify"]
    source = Path(json.loads((run.folder / "run.json").read_text())["recipe"]["source"]).name
    evaluate(run, source=write(tmp_path / "new.parquet", rows(20, 3)), out=tmp_path / "new", progress=False)
    figures = report([*overlapping.values(), tmp_path / "new"], tmp_path / "r.html")["figures"]
    assert "targets" in {one["evaluation"] for one in figures}
    for text in (
        (tmp_path / "r.md").read_text(),
        re.sub("(?s)<script>.*|<[^>]*>", "", (tmp_path / "r.html").read_text()),
    ):
        text = text.replace("\\", "")
        assert f"On {source}, by" in text and "new.parquet" in text and "starter-embed" in text
        assert not re.search(r"\bnull\b|\bNone\b|\b[0-9a-f]{8,}\b|[Oo]n (targets|table)\b|targets:", text)


def test_another_file_is_scored_without_the_training_rows_and_compared_in_any_order(overlapping, tmp_path):
    for name, order in zip(RECIPES, (1, -1), strict=True):
        source = write(tmp_path / f"{name}.parquet", [*COPIES, *rows(20, 3)][::order])
        scores = evaluate(overlapping[name], source=source, out=tmp_path / name, progress=False)
        assert (scores["count"], scores["trained_rows"]) == (20, 9)
    figures = report([tmp_path / name for name in RECIPES], tmp_path / "r.md")["figures"]
    assert len({one["evaluation"] for one in figures}) == 1 and any(one["against"] for one in figures)


def test_a_class_that_the_old_model_lacks_is_its_error_and_its_training_rows_are_left_out(overlapping, tmp_path):
    source = folder(tmp_path / "data", train=rows(30, 4, "abc"), test=[*rows(9, 5, "abc"), *TRAIN[:2]])
    scores = evaluate(train("classify", source, tmp_path / "new"), against=overlapping["classify"], progress=False)
    assert (scores["count"], scores["accuracy"]) == (9, 1)
    assert scores["against"]["accuracy"]["value"] == pytest.approx(6 / 9)


@pytest.mark.parametrize("name", RECIPES)
def test_choices_go_by_new_dev_rows_of_known_labels(tmp_path, name):
    def several(rows):
        return [(text, [label, "z"] if label == "c" else [label]) for text, label in rows]

    source = folder(tmp_path / "data", train=several(TRAIN), dev=several([*COPIES, *FRESH, *rows(2, 2, "c")]))
    done = train(name, source, tmp_path / "run", corpus="targets")
    dev, facts = done.metrics["dev"], done.metrics["scored_rows"]["dev"]
    assert list(done.model.labels) == ["a", "b"] and dev["count"] == 8 and dev["exact_accuracy"] <= 6 / 8
    assert (facts["trained_rows"], facts["unknown_labels"]) == (9, {"c": 2, "z": 2})
    points = map(json.loads, (done.folder / "curves.jsonl").read_text().splitlines())
    assert {point["dev"]["count"] for point in points if "dev" in point} == {6 if name == "average" else 8}
    assert evaluate(done, split="dev", progress=False)["micro_f1"] == dev["micro_f1"]


def test_a_pair_is_a_copy_only_if_both_texts_are(tmp_path):
    pairs = [(first, second, label) for (first, label), (second, _) in zip(TRAIN, rows(40, 6), strict=True)]
    test = [*pairs[:3], (pairs[0][0], pairs[1][1], "a"), (pairs[2][0], "other words", "c")]
    for name, part in {"train": pairs, "test": test}.items():
        write(tmp_path / f"data/{name}.parquet", part, ("sentence1", "sentence2", "label"))
    settings = {"words.size": 4, "encoder": "average", "train.epochs": 1}
    done = run("table/pairs", tmp_path / "run", source=tmp_path / "data", settings=settings, progress=False)
    assert done.metrics["test"]["count"] == 2 and done.metrics["scored_rows"]["test"]["unknown_labels"] == {"c": 1}


def test_misspelt_text_is_scored_without_the_training_rows(overlapping, tmp_path):
    source = write(tmp_path / "rows.parquet", [*COPIES, *FRESH])
    scores = evaluate(overlapping["average"], "labelled-robustness", source=source, out=tmp_path / "r", progress=False)
    assert scores["count"] == 6 and list(scores["dropped"].values()) == [9]


def test_a_probe_is_not_asked_what_it_was_told(tmp_path):
    source = folder(tmp_path / "data", train=TRAIN, test=[*COPIES, *FRESH])
    scores = evaluate("starter-embed-2", "labelled", source=source, settings={"corpus.folds": 2}, progress=False)
    assert scores["count"] == 6 and list(scores["dropped"].values()) == [9]


def test_test_rows_that_are_all_copies_are_refused(tmp_path):
    with pytest.raises(UserError, match="All 9 test rows are copies"):
        train("average", folder(tmp_path / "data", train=TRAIN, test=COPIES), tmp_path / "run")


def test_a_run_whose_source_is_gone_gives_the_result_that_it_kept(tmp_path):
    done = train("average", source := write(tmp_path / "rows.parquet", TRAIN), tmp_path / "run")
    source.unlink()
    assert evaluate(done, progress=False)["errors"] == done.metrics["errors"]
    with pytest.raises(UserError, match="no longer there"):
        evaluate(done, split="train", progress=False)
    semcomp.load(done.folder).save(tmp_path / "alone")
    with pytest.raises(UserError, match="--source"):
        evaluate(tmp_path / "alone", progress=False)


def test_copies_of_a_row_do_not_narrow_its_interval():
    def draws(copies):
        items, keys = {"right": np.repeat(np.arange(10) % 2, copies)}, np.repeat(np.arange(10), copies)
        return bootstrap.replicate(lambda drawn: {"accuracy": drawn["right"].mean()}, items, keys)["accuracy"]

    assert draws(5).std() > 0 and draws(5) == pytest.approx(draws(1))
