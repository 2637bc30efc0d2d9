"""`TextClassifier` and `TextEmbedder` among scikit-learn's own tools."""

import logging
import pickle
import pickletools
import shutil
import subprocess
import sys
import tempfile

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import csr_array
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils import estimator_checks

import semcomp
from semcomp import UserError
from semcomp.tasks.head.linear_head import LinearHead
from semcomp_platform import TextClassifier, TextEmbedder
from semcomp_platform.estimators.targets import Targets

TOPICS = [["dog", "cat", "horse", "sheep"], ["bread", "cheese", "soup", "pasta"], ["train", "hotel", "flight", "taxi"]]
FRAMES = ["tell me about the {}", "{} please", "we saw a {} today"]
TEXTS = [frame.format(word) for words in TOPICS for word in words for frame in FRAMES]
TOPIC = np.arange(3).repeat(12)
NEW = ["a rabbit and a cow", "some rice and salad", "the airport bus"]
ODD = ["", None, float("nan"), " \u200b", "Это самый плохой фильм", "\ud800 dog", 7]
LABELS = np.array(["NA", "007", "7"])


@pytest.fixture(scope="module")
def fitted():
    return TextClassifier("quick").fit([*TEXTS, None, " "], LABELS[[*TOPIC, 0, 0]])


@pytest.mark.parametrize("kind", [TextClassifier, TextEmbedder])
def test_scikit_learns_checks_that_need_no_matrix_of_numbers(kind):
    for name in (
        "estimator_cloneable",
        "estimator_repr",
        "estimator_tags_renamed",
        "valid_tag_types",
        "mixin_order",
        "no_attributes_set_in_init",
        "parameters_default_constructible",
        "do_not_raise_errors_in_init_or_set_params",
        "get_params_invariance",
        "set_params",
        "estimators_unfitted",
    ):
        getattr(estimator_checks, f"check_{name}")(kind.__name__, kind())


def test_labels_keep_their_spelling_and_every_row_is_learned_from(fitted):
    assert fitted.classes_.tolist() == ["007", "7", "NA"] and sorted(fitted.model_.labels) == ["007", "7", "NA"]
    assert fitted.predict(NEW).tolist() == LABELS.tolist() and fitted.predict(NEW).dtype == LABELS.dtype
    own = [[one["probabilities"][label] for label in fitted.classes_] for one in fitted.model_.predict(NEW)]
    np.testing.assert_allclose(fitted.predict_proba(NEW), own, atol=1e-6)
    assert fitted.model_.about["choices"]["labelled_rows"] == len(TEXTS)


def test_every_row_gets_one_answer(fitted):
    probabilities = fitted.predict_proba(ODD)
    np.testing.assert_allclose(probabilities[:4], [[12 / 38, 12 / 38, 14 / 38]] * 4)
    np.testing.assert_allclose(probabilities.sum(axis=1), np.ones(len(ODD)))
    assert fitted.predict(ODD).tolist() == fitted.classes_[probabilities.argmax(axis=1)].tolist()
    assert fitted.predict([]).shape == (0,) and fitted.predict([None]).tolist() == ["NA"]


def test_texts_come_in_any_container(fitted):
    index = pd.Index([9, 3, 5], name="ticket")
    arrays = [tuple(NEW), iter(NEW), np.array(NEW), np.array(NEW)[:, None], [text.encode() for text in NEW]]
    series = [pd.Series(NEW, index), pd.Series(NEW, dtype="category"), pl.Series(NEW)]
    for texts in [*arrays, *series, pd.DataFrame({"body": NEW}, index), pl.DataFrame({"body": NEW})]:
        assert fitted.predict(texts).tolist() == LABELS.tolist()
    with pytest.raises(UserError, match="X is str"):
        fitted.predict("one text")


@pytest.mark.parametrize(
    "y",
    [
        np.array([5, -1, 5], np.int8),
        [True, False, True],
        [2.0, 1.0, 2.0],
        pd.Series([7, 3, 7], dtype="Int64"),
        pd.Series([7, 3, 7], dtype=object),
        pd.Categorical(["b", "a", "b"], categories=["b", "unused", "a"]),
        pl.Series(["a", "", "a"]),
    ],
)
def test_classes_have_the_values_and_the_dtype_of_y(y):
    targets = Targets.of(y)
    found = targets.classes[targets.rows]
    assert found.tolist() == list(y) and found.dtype == np.asarray(y).dtype and all(targets.names)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (NEW, ["a", None, "b"], "y lacks 1 labels"),
        (NEW, [0.5, 1.2, 3.1], "Unknown label type: continuous"),
        (NEW, ["a"] * 3, "1 class"),
        (NEW, [[0, 2], [1, 0], [1, 1]], "indicator matrix"),
        (NEW, [0, 1], "3 rows and y 2"),
        (np.ones((3, 2)), [0, 1, 0], "X has no text"),
    ],
)
def test_what_is_no_classification_of_texts_is_refused(X, y, message):
    with pytest.raises(UserError, match=message):
        TextClassifier().fit(X, y)


@pytest.mark.slow
def test_labels_that_a_table_would_join_or_drop_stay_apart():
    labels = np.array(["a", "A", "a.", "-1", "[1, 2]", "x|y", "1.0", "1", "None"], object)
    texts = [f"{word} {word} {end}" for word in np.ravel(TOPICS)[:9] for end in ("now", "here", "again")]
    assert TextClassifier("quick").fit(texts, labels.repeat(3)).predict(texts[::3]).tolist() == labels.tolist()


def test_an_indicator_matrix_gives_one():
    texts = [*TEXTS, *(f"{pet} with {food}" for pet in TOPICS[0] for food in TOPICS[1])]
    y = np.array([[topic == 0, False, topic == 1] for topic in TOPIC] + [[True, False, True]] * 16)
    classifier = TextClassifier("quick").fit(texts, pd.DataFrame(y, columns=["pets", "never", "food"]))
    found = classifier.predict(asked := ["the dog", "the soup", "the taxi", "cat with pasta", None])
    assert found.dtype == bool and found.tolist() == [[1, 0, 0], [0, 0, 1], [0, 0, 0], [1, 0, 1], [1, 0, 1]]
    assert classifier.predict_proba(asked).shape == (5, 3) and classifier.classes_.tolist() == [0, 1, 2]
    assert Targets.of(csr_array(y)).rows.tolist() == y.tolist()


def test_a_frames_columns_are_texts_categories_and_numbers():
    plans = ["free", "paid"] * 18
    frame = pd.DataFrame({"title": TEXTS, "label": plans, "body": [None, *TEXTS[:0:-1]], "seats": np.arange(36) % 5})
    classifier = TextClassifier("quick").fit(frame, y := np.array(plans) == "paid")
    assert (classifier.text_, classifier.features_) == (["title", "body"], ["label", "seats"])
    for same in (frame[frame.columns[::-1]].assign(more=1), frame.to_numpy(), frame.to_dict("records")):
        assert classifier.predict(same).tolist() == y.tolist()
    assert len(classifier.predict([dict.fromkeys(frame)])) == 1
    with pytest.raises(UserError, match="no column 'seats'"):
        classifier.predict(frame.drop(columns="seats"))


def test_a_fit_prints_nothing_and_leaves_no_text_even_if_it_fails(tmp_path, monkeypatch, capfd):
    def fail(*_):
        assert any(b"horse please" in file.read_bytes() for file in tmp_path.rglob("*.arrow"))
        raise KeyboardInterrupt

    monkeypatch.setenv("SEMCOMP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    # An earlier command in this process leaves its handlers on the packages' loggers.
    for name in ("", "semcomp", "semcomp_platform"):
        monkeypatch.setattr(logging.getLogger(name), "handlers", [])
    monkeypatch.setattr(LinearHead, "fit", fail)
    with pytest.raises(KeyboardInterrupt):
        TextClassifier().fit([*TEXTS, 7], [*TOPIC, 0])
    assert not any(b"horse" in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    assert [path.name for path in tmp_path.iterdir()] == ["cache"] and capfd.readouterr() == ("", "")


def test_a_pickle_has_the_model_folder_and_no_class_but_the_public_one(fitted):
    dump = pickle.dumps(fitted)
    np.testing.assert_array_equal(pickle.loads(dump).predict_proba(NEW), fitted.predict_proba(NEW))
    strings = {value for _, value, _ in pickletools.genops(dump) if isinstance(value, str)}
    assert {one for one in strings if one.startswith(("semcomp", "torch"))} == {"semcomp_platform"}
    assert "config.json" in strings and b"horse please" not in dump
    with pytest.raises(UserError, match="upgrade it"):
        TextClassifier().__setstate__(fitted.__getstate__() | {"format_version": 99})


def test_the_embedder_gives_encodes_vectors_and_reads_any_text_whole():
    model, embedder = semcomp.load("starter-embed-2"), TextEmbedder(batch_size=2)
    with pytest.raises(NotFittedError):
        embedder.transform(NEW)
    found = embedder.fit_transform([*NEW, "Ça va", None, "", "cat " * 600 + "taxi " * 6000])
    np.testing.assert_allclose(found[:4], model.encode([*NEW, "Ça va"]), atol=1e-5)
    assert not found[4:6].any() and model.similarity(found[6], ["cat " * 99, "taxi " * 99]).argmax() == 1
    np.testing.assert_allclose(np.linalg.norm(embedder.set_params(normalize=True).transform(NEW), axis=1), 1, 1e-5)
    assert len(pickle.dumps(embedder)) < 1000


def test_the_embedder_in_a_column_transformer_and_a_search():
    frame = pd.DataFrame({"title": TEXTS, "body": [None, *TEXTS[1:]], "plan": ["a", "b"] * 18})
    columns = make_column_transformer((TextEmbedder(), ["title", "body"]), (OneHotEncoder(), ["plan"]))
    grid = {"columntransformer__textembedder__normalize": [False, True]}
    search = GridSearchCV(make_pipeline(columns, LogisticRegression()), grid, cv=2).fit(frame, TOPIC)
    assert search.predict(pd.DataFrame({"title": NEW, "body": NEW, "plan": "a"})).tolist() == [0, 1, 2]
    assert len(set(search.best_estimator_[:-1].get_feature_names_out())) == 2 * 512 + 2


@pytest.mark.slow
def test_an_embedders_pickle_outlasts_its_models_folder(tmp_path, fitted):
    fitted.model_.save(tmp_path / "model")
    embedders = [TextEmbedder(model).fit(NEW) for model in (tmp_path / "model", fitted.model_)]
    shutil.rmtree(tmp_path / "model")
    for embedder in map(pickle.loads, map(pickle.dumps, embedders)):
        np.testing.assert_allclose(embedder.transform(NEW), fitted.model_.encode(NEW), atol=1e-5)


def test_encode_takes_a_batch_size(monkeypatch):
    model, sizes = semcomp.load("starter-embed-2", precision="float32"), []
    whole, encode_tokens = model.encode(TEXTS[:5]), model.encode_tokens
    monkeypatch.setattr(model, "encode_tokens", lambda texts: sizes.append(len(texts)) or encode_tokens(texts))
    np.testing.assert_allclose(model.encode(TEXTS[:5], batch_size=2), whole, atol=1e-5)
    assert sizes == [2, 2, 1]
    with pytest.raises(UserError, match="index 3 is blank"):
        model.encode([*NEW, ""], batch_size=2)
    with pytest.raises(UserError, match="batch_size cannot be 0"):
        model.encode(NEW, batch_size=0)


@pytest.mark.slow
def test_cross_validation_and_a_dump_in_another_process(tmp_path, fitted):
    texts, y = [*TEXTS, *ODD[:3]], [*TOPIC, 0, 1, 2]
    found = cross_val_predict(make_pipeline(TextClassifier("quick")), texts, y, cv=2, method="predict_proba")
    assert (found.argmax(axis=1)[:-3] == TOPIC).mean() > 0.8
    joblib.dump(fitted, tmp_path / "dump")
    program = f"import joblib, sys; print(*joblib.load('dump').predict({NEW}), 'ray' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("NA 007 7 False\n", "")
