"""Few labels or none: the labels' names, the rows to label next, and a threshold for each of several labels."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import semcomp
from semcomp.integrations.onnx.heads import head_of
from semcomp.linear.herding import herded
from semcomp.linear.prototypes import borne_out
from semcomp.tasks.classification.targets import SeveralLabels, stored_target
from semcomp.tasks.head.names import label_texts
from semcomp_platform import evaluate, run
from support.command import Command

WORDS = {
    "animals": ["dog", "cat", "horse", "rabbit", "sheep", "cow", "wolf", "goat"],
    "food": ["bread", "cheese", "soup", "pasta", "rice", "butter", "salad", "cake"],
    "travel": ["train", "airport", "hotel", "ticket", "flight", "bus", "passport", "taxi"],
}
FRAMES = ["tell me about the {}", "is there any {}", "{} please"]
ROWS = pd.DataFrame(
    [(frame.format(word), topic) for frame in FRAMES for topic in WORDS for word in WORDS[topic]],
    columns=["text", "label"],
)
TEXTS = ["a pig", "some pie", "the ferry trip"]


def classify(source, out, settings=None, **options):
    return run("table/classify", out, source=source, settings=settings, preset="quick", progress=False, **options)


def listed(folder, name="to-label.csv"):
    return pd.read_csv(folder / name, dtype=str, keep_default_na=False)


def labels_of(trained):
    return [one["label"] for one in trained.model.predict(TEXTS)]


def test_names_are_read_as_words_and_codes_are_not():
    names = ["card_arrival", "CardArrivalATM", "alarm/set", "LABEL_0", "LABEL_1", "7", "c12", "天气", "b"]
    found = list(label_texts(names, {"7": "Refunds", "ALARM/set": "Wake me"}))
    assert [text for _, text in found[::2]] == ["card arrival", "card arrival atm", "alarm set", "Refunds", "天气"]
    assert found[5] == ("alarm/set", "Wake me")


def test_names_are_kept_where_the_rows_bear_them_out():
    random = np.random.default_rng(0)
    names, named = random.normal(size=(12, 16)).astype(np.float32), np.eye(12, dtype=np.float32)
    targets = np.tile(named[:11], (4, 1))
    rows = targets @ names + random.normal(size=(44, 16)).astype(np.float32) / 2
    assert borne_out(names, named, rows, targets).all()
    assert borne_out(np.roll(names, 1, axis=0), named, rows, targets).tolist() == [False] * 11 + [True]
    names[0] *= -1
    assert borne_out(names, named, rows, targets).tolist() == [False] + [True] * 11


def test_the_rows_chosen_are_varied_unsure_and_unlike_the_labelled():
    random, clusters = np.random.default_rng(0), np.arange(6).repeat(15)
    vectors = (np.eye(6)[clusters] + random.normal(size=(90, 6)) / 20).astype(np.float32)
    even = np.ones(90, np.float32)
    assert sorted(clusters[herded(vectors, even, vectors[:0], 6)]) == list(range(6))
    assert sorted(clusters[herded(vectors, even, vectors[[0, 15]], 4)]) == [2, 3, 4, 5]
    assert sorted(clusters[herded(vectors, even + 5 * (clusters > 3), vectors[:0], 2)]) == [4, 5]
    assert sorted(herded(vectors, even, vectors[:0], 200)) == list(range(90))


def test_names_alone_give_a_model_that_says_it_has_no_score(tmp_path):
    classes = "corpus.classes={1: animals and pets, food: , v1.2: travel}"
    printed = Command()("run", "table/classify", "--set", classes, "--out", tmp_path / "run").stdout
    metrics = json.loads((tmp_path / "run/metrics.json").read_text())
    assert "no measured score" in printed and not metrics.keys() & {"dev", "test"} and not metrics["to_label"]["count"]
    assert "no measured score" in (tmp_path / "run/model/README.md").read_text()
    assert [one["label"] for one in semcomp.load(tmp_path / "run").predict(TEXTS)] == ["1", "food", "v1.2"]
    rows = ROWS.replace({"label": {"animals": "1", "travel": "v1.2"}})
    assert evaluate(tmp_path / "run", source=rows, progress=False)["accuracy"] > 0.8


def test_chosen_rows_are_filled_in_and_fed_back(tmp_path):
    (folder := tmp_path / "tickets").mkdir()
    rows = ROWS.assign(id=[f"00{index}" for index in range(len(ROWS))], text="=" + ROWS["text"])
    rows[["id", "text"]].to_csv(folder / "tickets.csv", index=False)
    first = classify(folder, tmp_path / "first", {"corpus.label": None, "task.to_label": 30})
    assert first.metrics["model"] is None and first.metrics["to_label"] == {"count": 30, "file": "to-label.csv"}
    with pytest.raises(semcomp.UserError, match="had no labels, so it has no model"):
        semcomp.load(first.folder)
    chosen = listed(first.folder)
    meant = rows.iloc[chosen["row"].astype(int) - 1]
    assert list(chosen) == ["row", "id", "text", "label"] and set(chosen["label"]) == {""}
    assert list(chosen["id"]) == list(meant["id"]) and list(chosen["text"]) == list("'" + meant["text"])
    assert meant["label"].value_counts().min() > 5

    chosen.assign(label=list(meant["label"])).to_csv(folder / "to-label.csv", index=False)
    second = classify(folder, tmp_path / "second", no_test=True)
    assert second.metrics["choices"]["labelled_rows"] == 30 and labels_of(second) == list(WORDS)
    rest = listed(second.folder)
    assert sorted([*rest["id"], *chosen["id"]]) == sorted(rows["id"]) and set(rest["file"]) == {"tickets.csv"}
    assert np.mean(rest["suggested"] == list(rows["label"][rest["row"].astype(int) - 1])) > 0.8


def test_names_with_unlabelled_rows_of_several_columns_are_scored_on_test(tmp_path):
    rows = ROWS.assign(note="thanks", row="x")
    source = {"unlabelled": rows.drop(columns="label"), "test": rows[::5].assign(text=rows["text"] + " now")}
    settings = {"corpus.classes": list(WORDS), "corpus.text": ["text", "note"], "corpus.features": ["row"]}
    trained = classify(source, tmp_path / "run", settings)
    assert trained.metrics["test"]["accuracy"] > 0.85 and "dev" not in trained.metrics
    assert list(listed(trained.folder)) == ["file", "_row", "text", "note", "row", "label", "suggested", "confidence"]


def test_one_row_a_label_is_enough_and_a_label_may_have_none(tmp_path):
    rows = {"text": ["tell me about the dog", "tell me about the soup"], "label": ["Animals", "food"]}
    trained = classify(rows, tmp_path / "run", {"corpus.classes": list(WORDS)})
    assert labels_of(trained) == ["Animals", "food", "travel"]
    assert (trained.metrics["choices"]["labelled_rows"], trained.metrics["choices"]["held_out_rows"]) == (2, 2)


def test_misleading_names_change_nothing_and_a_suspect_has_its_row_and_id(tmp_path):
    rows = ROWS.replace({"label": {"animals": "food", "food": "travel", "travel": "animals"}}).assign(key="k")
    rows.loc[50, ["label", "key"]] = "animals", "T-51"
    named, plain = (
        classify({"train": rows}, tmp_path / str(names), {"task.names": names, "corpus.id": "key"}, no_test=True)
        for names in (True, False)
    )
    assert named.metrics["choices"]["named_labels"] == 0 and named.model.predict(TEXTS) == plain.model.predict(TEXTS)
    first = listed(named.folder, "suspects.csv").iloc[0]
    assert (first["row"], first["key"], first["text"]) == ("51", "T-51", rows["text"][50])


@pytest.mark.parametrize(
    ("source", "settings", "cause"),
    [
        (None, {"corpus.classes": ["a1", "a2"]}, "can read no words in 'a1' and 'a2'"),
        (None, {"corpus.classes": "intent"}, r"give names as \[billing"),
        (None, {"corpus.classes": ["food"]}, "only the labels"),
        (ROWS.assign(label=[1, 2] * 36), {"corpus.classes": ["food", "pets"]}, "give each its words"),
        (ROWS, {"corpus.id": "key"}, "no column 'key'"),
        (ROWS[["text"]], {}, "null if there are no labels yet"),
    ],
)
def test_mistakes_are_named(tmp_path, source, settings, cause):
    with pytest.raises(semcomp.UserError, match=cause):
        classify(source, tmp_path / "run", settings)


def test_a_threshold_for_each_label_raises_macro_f1_on_other_rows():
    random, target = np.random.default_rng(0), SeveralLabels(list("abcd"))
    scores = (random.normal(size=(8000, 4)) * [3, 1, 1, 1] - [0, 2, 4, 30]).astype(np.float32)
    targets = (random.random(scores.shape) < expit(scores)).astype(np.float32)
    before = target.metrics(target.outcomes(scores[2000:], targets[2000:]))["macro_f1"]
    target.choose_thresholds(scores[:2000], targets[:2000])
    again = stored_target(json.loads(json.dumps(target.stored())), target.names)
    assert again.metrics(again.outcomes(scores[2000:], targets[2000:]))["macro_f1"] > before + 0.1
    assert again.least[0] > again.least[1] > again.least[2] and again.least[3] == 0.5
    assert stored_target({"target": "labels", "settings": {}}, target.names).least == 0.5


def test_chosen_thresholds_are_stored_used_and_exported_unless_the_user_gives_one(tmp_path):
    random = np.random.default_rng(0)
    rows = ROWS.assign(label=[[topic, *["urgent"] * (random.random() < 0.3)] for topic in ROWS["label"]])
    rows.to_json(file := tmp_path / "rows.jsonl", orient="records", lines=True)
    model = classify(file, tmp_path / "run", {"task.ngrams": False, "corpus.classes": ["food"]}).model
    least = dict(zip(model.labels, head_of(model).about["threshold"], strict=True))
    found = model.predict(ROWS["text"])
    assert all(set(one["labels"]) == {n for n in least if one["probabilities"][n] >= least[n]} for one in found)
    at_half = model.predict(ROWS["text"], threshold=0.5)
    assert sum("urgent" in one["labels"] for one in found) > sum("urgent" in one["labels"] for one in at_half)
    fixed = classify(file, tmp_path / "fixed", {"task.ngrams": False, "task.threshold": 0.5}).model
    assert fixed.predict(ROWS["text"]) == at_half and head_of(fixed).about["threshold"] == 0.5


def test_four_rows_whose_labels_are_numbers_are_not_outvoted_by_their_folds(tmp_path):
    rows = {"text": ["good film", "bad film", "love it", "hate it"], "label": [1, 0, 1, 0]}
    model = run("table/classify", tmp_path / "run", source=rows, no_test=True, progress=False).model
    assert [one["label"] for one in model.predict(["great", "awful"])] == ["1", "0"]
