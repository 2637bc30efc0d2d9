"""`table/classify` from a frame to its predictions, on small synthetic tables."""

import csv
import json
import random
import shutil

import numpy as np
import pandas as pd
import pytest

import semcomp
from semcomp.tasks.head import table_fit
from semcomp.training.step import Stepper
from semcomp_platform import evaluate, predict, report, run
from support.command import Command

TOPICS = {
    "animals": ["dog", "cat", "horse", "rabbit", "sheep", "cow", "wolf", "goat", "pig", "deer"],
    "food": ["bread", "cheese", "soup", "pasta", "rice", "butter", "salad", "cake", "sausage", "pie"],
    "travel": ["train", "airport", "hotel", "ticket", "flight", "bus", "passport", "taxi", "ferry", "luggage"],
}
FRAMES = ["tell me about the {}", "is there any {}", "{} please", "we saw a {} today", "where was that {}"]
QUICK = {"task.fine_tune": False}


def messages(words=slice(None)):
    rows = [(frame.format(word), topic) for topic, own in TOPICS.items() for word in own[words] for frame in FRAMES]
    return pd.DataFrame(rows, columns=["text", "label"])


def meaningless(count):
    """Texts whose labels can only be remembered."""
    chance = random.Random(0)
    texts = ["".join(chance.choices("abcdefghijklmnopqrstuvwxyz ", k=14)) + "x" for _ in range(count)]
    return pd.DataFrame({"text": texts, "label": chance.choices(["a", "b"], k=count)})


def classify(source, out, settings=QUICK, **options):
    return run("table/classify", out, source=source, settings=settings, progress=False, **options)


@pytest.fixture(scope="module")
def topics(tmp_path_factory):
    """With every default. Test has other words, and one training row has a wrong label."""
    folder, train = tmp_path_factory.mktemp("topics"), messages(slice(6))
    train.loc[len(train)] = "=a dog and a cat", "travel"
    train.to_csv(folder / "train.csv", index=False)
    messages(slice(6, None)).to_csv(folder / "test.csv", index=False)
    out = tmp_path_factory.mktemp("run") / "run"
    return folder, out, Command()("run", "table/classify", "--source", folder, "--out", out).stdout


def test_it_labels_words_that_it_never_met_and_prints_tf_idf_beside_its_score(topics):
    source, out, printed = topics
    metrics = json.loads((out / "metrics.json").read_text())
    rival = metrics["baselines"]["TF-IDF"]["test"]["accuracy"]
    assert metrics["test"]["accuracy"] > 0.85 and rival < 0.75
    assert f"  TF-IDF: accuracy {rival:.4f}" in printed and "Labels, the lowest F1 first:" in printed
    assert metrics["choices"]["held_out_loss"].keys() == {"frozen", "fine_tuned"} and metrics["choices"]["folds"] == 5
    again = evaluate(out, source=source, progress=False)
    assert {name: again[name] for name in metrics["test"]} == pytest.approx(metrics["test"], abs=1e-5)
    assert again["trained_on"] == 0 and again["errors"]["labels"] == metrics["errors"]["labels"]


def test_the_wrong_label_is_the_first_suspect_and_stays_text(topics):
    with (topics[1] / "suspects.csv").open(encoding="utf-8-sig") as stream:
        first, *others = csv.DictReader(stream)
    assert (first["text"], first["label"], first["predicted"]) == ("'=a dog and a cat", "travel", "animals")
    assert len(others) < 3


def test_a_threshold_declines_what_is_on_no_topic(topics):
    frame = pd.DataFrame({"text": ["a dog", "it is what it is"]})
    assert list(predict(topics[1], frame, threshold=0.9, progress=False)["predicted_label"].fillna("")) == [
        "animals",
        "",
    ]


@pytest.mark.parametrize("enough_dev", [400, 5])
def test_with_no_test_it_learns_every_row_and_dev_is_still_held_out(tmp_path, monkeypatch, enough_dev):
    monkeypatch.setattr(table_fit, "ENOUGH_DEV", enough_dev)
    trained = classify(rows := meaningless(300), tmp_path / "run", no_test=True)
    assert trained.metrics["choices"]["labelled_rows"] == 300 and "test" not in trained.metrics
    assert trained.metrics["choices"]["folds"] == (1 if enough_dev == 5 else 5)
    assert trained.metrics["dev"]["accuracy"] < 0.8
    assert evaluate(trained, source=rows, progress=False)["trained_on"] == 30

    resumed = classify(rows, tmp_path / "run", resume=True)
    assert resumed.metrics["choices"]["labelled_rows"] == 270
    assert evaluate(resumed, source=rows, progress=False)["trained_on"] == 0


def test_test_rows_that_the_user_gave_are_never_learned(tmp_path):
    trained = classify({"train": messages(slice(3)), "test": messages(slice(3, 5))}, tmp_path / "run", no_test=True)
    assert trained.metrics["choices"]["labelled_rows"] == 45


def test_fine_tuning_changes_the_vectors_and_without_it_they_stay(tmp_path):
    shipped = semcomp.load("starter-embed-2", precision="float32").encode(["a dog"])
    for tunes in (False, True):
        settings = {"task.fine_tune": tunes, "task.ngrams": False, "task.threshold": 0.999999}
        trained = classify(messages(slice(2)), tmp_path / str(tunes), settings)
        assert np.array_equal(trained.model.encode(["a dog"]), shipped) != tunes
        assert trained.model.predict(["hello"])[0]["label"] is None and trained.metrics["test"]["coverage"] < 1


def several_topics():
    chance, rows = random.Random(0), []
    for _ in range(200):
        own = sorted(chance.sample(list(TOPICS), chance.randint(0, 2)))
        rows.append((" and ".join([chance.choice(TOPICS[topic]) for topic in own] or [f"hello {len(rows)}"]), own))
    return pd.DataFrame(rows, columns=["text", "label"])


def priced_topics():
    return messages().assign(label=lambda rows: rows["label"].map({"animals": -100.5, "food": 400, "travel": 900}))


def test_several_labels_a_row(tmp_path):
    trained = classify(several_topics(), tmp_path / "run")
    assert trained.metrics["test"]["micro_f1"] > 0.9
    found = [sorted(one["labels"]) for one in trained.model.predict(["cheese and taxi", "wolf", "hello 7"])]
    assert found == [["food", "travel"], ["animals"], []]
    # Alone, these cells would be taken for classes.
    scores = evaluate(trained, source={"text": ["a wolf", "a soup"], "label": ["animals", "travel"]}, progress=False)
    assert scores["errors"]["confusions"] == [{"label": "travel", "taken_for": "food", "count": 1}]
    assert predict(trained, ["wolf"], progress=False)["predicted_labels"].to_pylist() == [["animals"]]
    report(trained, tmp_path / "report.html")


def test_a_number(tmp_path):
    trained = classify(priced_topics(), tmp_path / "run")
    assert trained.metrics["test"]["r2"] > 0.9 and trained.model.labels == []
    scores = predict(trained, ["a dog", "some soup", "a taxi"], progress=False)["predicted_score"].to_pylist()
    assert scores == pytest.approx([-100, 400, 900], abs=200)
    report(trained, tmp_path / "report.html")


def from_scratch(recipe, source, out):
    settings = {"corpus": "targets", "words.size": 16, "train.epochs": 30, "train.patience": None}
    settings |= {"train.learning_rate": 0.03, "train.averaging": 0, "encoder.dropout": 0, "task.dropout": 0}
    settings |= {} if recipe == "table/average" else {"encoder.size": 16}
    return run(recipe, out, source=source, vectors="none", settings=settings, progress=False)


@pytest.mark.parametrize("recipe", ["table/bilstm", "table/tree-lstm"])
def test_an_encoder_learns_several_labels_by_gradient(tmp_path, recipe):
    trained = from_scratch(recipe, rows := several_topics(), tmp_path / "run")
    assert trained.metrics["test"]["micro_f1"] > 0.8
    assert [one["labels"] for one in semcomp.load(trained.folder).predict(["wolf", "hello 7"])] == [["animals"], []]
    assert evaluate(trained, source=rows, progress=False)["micro_f1"] == trained.metrics["test"]["micro_f1"]


@pytest.mark.parametrize("recipe", ["table/average", "table/tree-lstm"])
def test_an_encoder_learns_a_number_by_gradient_and_passes_over_rows_with_none(tmp_path, recipe):
    source = {"train": priced_topics(), "unlabelled": meaningless(200)[["text"]]}
    trained = from_scratch(recipe, source, tmp_path / "run")
    assert trained.metrics["dev"]["r2"] > 0.8
    # An average weighs the noun by the text's length, so it is right only on the mean of the lengths.
    texts = [[frame.format(word) for frame in FRAMES] for word in ("dog", "taxi")]
    scores = [sum(one["score"] for one in semcomp.load(trained.folder).predict(of_word)) / 5 for of_word in texts]
    assert scores == pytest.approx([-100, 900], abs=250)


TINY = {"start_from": None, "encoder": "average", "words.size": 8, "vectors": "none", "task.fine_tune": True}


def test_a_run_that_is_stopped_while_it_fine_tunes_goes_on_from_its_checkpoints(tmp_path, monkeypatch):
    steps, take, settings = [], Stepper.take, TINY | {"train.checkpoint_every": 3}

    def counted(self, share, number):
        steps.append(number)
        if len(steps) == stop_at:
            raise InterruptedError
        return take(self, share, number)

    monkeypatch.setattr(Stepper, "take", counted)
    stop_at = None
    whole, total = classify(messages(), tmp_path / "whole", settings), len(steps)
    stop_at = 2 * total - 4
    with pytest.raises(InterruptedError):
        classify(messages(), tmp_path / "run", settings)
    resumed = classify(messages(), tmp_path / "run", settings, resume=True)
    assert total > 100 and 5 <= len(steps) - stop_at <= 7
    assert resumed.model.predict(["a dog", "soup"]) == whole.model.predict(["a dog", "soup"])
    assert {path.name for path in resumed.folder.iterdir()} == {path.name for path in whole.folder.iterdir()}
    assert not list(resumed.folder.glob(".*"))


@pytest.mark.slow
def test_fine_tuning_on_two_workers_gives_the_model_of_one(tmp_path, monkeypatch, ray_cluster):
    """Each worker draws its own word dropout, and none is drawn from a text of one word."""
    monkeypatch.setattr(table_fit, "ENOUGH_DEV", 5)
    words = [(f"{word}{'x' * n}", topic) for topic in TOPICS for word in TOPICS[topic] for n in range(5)]
    rows, texts = pd.DataFrame(words, columns=["text", "label"]), ["dog", "soupx"]
    one, two = (classify(rows, tmp_path / str(n), TINY, workers=n).model for n in (1, 2))
    np.testing.assert_allclose(two.encode(texts), one.encode(texts), atol=1e-4)
    frozen = classify(rows, tmp_path / "frozen", TINY | QUICK).model
    assert not np.allclose(frozen.encode(texts), one.encode(texts), atol=1e-3)


def test_a_teacher_labels_the_other_rows_and_is_not_needed_afterwards(tmp_path):
    """The student's own vectors are random, so only the teacher can tell it what the new words mean."""
    semcomp.load("starter-embed").save(teacher := tmp_path / "teacher")
    source = {"train": messages(slice(4)), "test": messages(slice(4, None))}
    source["unlabelled"] = pd.DataFrame(
        {"text": [f"{a} {b}" for a in ("my", "one") for own in TOPICS.values() for b in own]}
    )
    student = {"start_from": None, "encoder": "average", "words.size": 8, "vectors": "none"}
    alone = classify(source, tmp_path / "alone", QUICK | student)
    taught = classify(source, tmp_path / "taught", QUICK | student | {"teacher": str(teacher)})
    assert (alone.metrics["choices"]["taught_rows"], taught.metrics["choices"]["taught_rows"]) == (0, 60)
    assert taught.metrics["test"]["accuracy"] > alone.metrics["test"]["accuracy"] + 0.25
    assert taught.metrics["baselines"]["teacher"]["test"]["accuracy"] > 0.8
    assert "60 more were model-labelled" in (taught.folder / "model/README.md").read_text()
    shutil.rmtree(teacher)
    assert evaluate(taught, source=source, progress=False)["accuracy"] == taught.metrics["test"]["accuracy"]


def test_a_frozen_transformer_stands_under_the_head(tmp_path, transformer):
    trained = classify(messages(), tmp_path / "run", {"start_from": str(transformer[0])})
    assert trained.metrics["choices"]["fine_tuning_epochs"] == 0
    assert [one["label"] for one in trained.model.predict(["(Dog!)", "PASTA?"])] == ["animals", "food"]
    with pytest.raises(semcomp.UserError, match="cannot be fine-tuned"):
        classify(messages(), tmp_path / "tuned", {"start_from": str(transformer[0]), "task.fine_tune": True})


def test_forty_labels_have_their_errors_printed_and_reported(tmp_path):
    rows = meaningless(200).assign(label=[f"<b>{index % 40}" for index in range(200)])
    trained = classify(rows, tmp_path / "run")
    rows.assign(text=rows["text"] + " again").to_csv(tmp_path / "rows.csv", index=False)
    printed = Command()("evaluate", trained.folder, "--source", tmp_path / "rows.csv", "--errors").stdout
    assert printed.count("precision") == 40 and "The commonest confusions:" in printed
    report(trained, page := tmp_path / "report.html")
    assert "The commonest confusions" in page.read_text() and "<b>1" not in page.read_text()


@pytest.mark.parametrize(
    ("labels", "settings", "cause"),
    [
        (["a"] * 30, {}, "only the labels"),
        ([2.5] * 30, {}, "all have one label or value"),
        ([index / 2 for index in range(30)], {"task.threshold": 0.5}, "no probability"),
    ],
)
def test_a_table_with_nothing_to_learn_is_refused(tmp_path, labels, settings, cause):
    with pytest.raises(semcomp.UserError, match=cause):
        classify(meaningless(30).assign(label=labels), tmp_path / "run", settings)


def test_two_rows_of_each_label_are_enough(tmp_path):
    rows = {"text": ["a dog", "the cat", "some soup", "hot pasta"], "label": ["animal", "animal", "food", "food"]}
    model = classify(rows, tmp_path / "run", {}, no_test=True).model
    assert [one["label"] for one in model.predict(["horse", "salad"])] == ["animal", "food"]
