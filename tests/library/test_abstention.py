"""A model gives no label to a text that it cannot read."""

import json
import random

import pandas as pd
import pytest

import semcomp
from semcomp.inference.abstention.calibration import calibrated, of_letters
from semcomp.inference.decisions import abstained, decided
from semcomp_platform import evaluate, predict, run
from semcomp_serving.batching.batch import run_batch
from semcomp_serving.batching.work import RERANK, Work
from semcomp_serving.config import Limits
from semcomp_serving.http.schemas import Prediction

GERMAN = "Der Film war eine absolute Katastrophe, die Handlung langweilig und die Schauspieler furchtbar."
CHINESE, RUSSIAN, THAI = "我觉得 Avatar 这部电影很糟糕", "Это самый плохой фильм", "ฉันชอบหนังเรื่องนี้"
ENGLISH = [
    "Bad.",
    "Schwarzenegger rocks",
    "Krzysztof Kieslowski and Zbigniew Preisner shine",
    "Ths movi is terible",
    "amazng flim, realy lovd it",
    "I loved 霸王别姬",
    "so good 👍🏽🔥🍕🎬",
    "10/10",
    "@zxqv @wkrpt great #mustwatchit #bestfilmevah https://example.com/qzx/vbnm/kjhg",
]
WORDS = {
    "english": ("the dog cat horse bird runs is a", "the bread soup rice cake tastes is a"),
    "thai": ("หมา แมว ม้า นก วิ่ง บิน ตัว", "ข้าว แกง ปลา ไข่ กิน หวาน จาน"),
}


def table(language, count=60):
    chance, topics = random.Random(0), dict(zip(("animals", "food"), WORDS[language], strict=True))
    labels = chance.choices(list(topics), k=count)
    return pd.DataFrame(
        {"text": [" ".join(chance.choices(topics[one].split(), k=6)) for one in labels], "label": labels}
    )


def trained_on(language, folder):
    settings = {"task.fine_tune": False}
    return run("table/classify", folder, source=table(language), settings=settings, progress=False).model


@pytest.fixture(scope="module")
def starter():
    return semcomp.load("starter")


@pytest.fixture(scope="module")
def english(tmp_path_factory):
    trained_on("english", folder := tmp_path_factory.mktemp("english") / "run")
    return folder


def test_the_starter_gives_the_reason_in_place_of_a_label_whatever_the_threshold(starter):
    for threshold in (None, 0):
        german, chinese, emoji = results = starter.predict([GERMAN, CHINESE, "👍"], threshold, explain=True)
        assert {one["label"] for result in results for one in [result, *result["phrases"]]} == {None}
    assert "of the text's 13 words" in german["reason"] and "Han script" in chinese["reason"]
    assert "emoji" in emoji["reason"] and german["explanation"]["notes"] == [german["reason"]]


def test_short_texts_names_typos_and_emoji_keep_their_labels(starter, english):
    for model in (starter, semcomp.load(english)):
        assert [text for text, one in zip(ENGLISH, model.predict(ENGLISH), strict=True) if "reason" in one] == []


def test_a_table_model_reads_the_language_that_it_learned(english, tmp_path):
    assert [one["label"] for one in semcomp.load(english).predict([RUSSIAN, GERMAN, THAI])] == [None] * 3
    thai, other = trained_on("thai", tmp_path / "run").predict(["ฉันกินข้าวกับแกง", "The dog runs."])
    assert thai["label"] == "food" and "Latin script" in other["reason"]


def test_a_table_and_the_terminal_have_the_reason(english, cli, tmp_path):
    frame = pd.DataFrame({"text": [RUSSIAN, "a dog"]})
    found = predict(english, frame, top=1, progress=False)
    assert found[["predicted_label", "confidence", "top_1_label"]].isna().all(axis=1).tolist() == [True, False]
    assert "Cyrillic" in found["prediction_error"][0]
    assert cli.json("predict", english, RUSSIAN, "a dog", "--out", tmp_path / "out.csv")["declined"] == 1
    printed = cli("predict", "starter", GERMAN, "--explain").stdout
    assert printed.startswith("(abstained)") and "another language" in printed and "%" not in printed


def test_the_server_gives_the_reason(starter):
    works = [Work("labels", [GERMAN, "good"], threshold=0.0), Work("labels", [GERMAN], explain=True)]
    plain, explained = run_batch(starter, "", works, Limits()).outcomes
    first, second, third = (Prediction(index=0, **one) for one in [*plain.values, *explained.values])
    assert first.label is third.label is second.reason is None and second.label and first.reason == third.reason


def test_a_pair_needs_both_texts_and_a_reranking_neither(tmp_path):
    rows = table("english").assign(other=table("english")["text"][::-1].tolist(), score=[1, 5, 3] * 20)
    rows.rename(columns={"text": "sentence1", "other": "sentence2"}).drop(columns="label").to_csv(tmp_path / "a.csv")
    settings = {"words.size": 4, "train.max_steps": 1, "encoder": "average"}
    model = run(
        "table/graded-pairs", tmp_path / "run", source=tmp_path / "a.csv", settings=settings, progress=False
    ).model
    read, unread = model.predict([("a dog", "the cat"), ("a dog", RUSSIAN)])
    assert read["score"] and unread["score"] is None and "Cyrillic" in unread["reason"]
    [ranked] = run_batch(model, "", [Work(RERANK, ["a dog", RUSSIAN, "the cat"])], Limits()).outcomes
    assert all(0 <= score <= 1 for score in ranked.values[1])


def test_several_labels_are_withheld_too():
    result = abstained({"labels": ["a"], "probabilities": {"a": 0.9}}, "why")
    assert decided(result, 0.5) == {"labels": [], "probabilities": {"a": 0.9}, "reason": "why"}


def test_evaluate_scores_such_rows_by_their_likeliest_label_and_counts_them(english, tmp_path):
    pd.DataFrame({"text": [RUSSIAN, THAI, "my dog"], "label": "animals"}).to_csv(tmp_path / "a.csv", index=False)
    result = evaluate(english, source=tmp_path / "a.csv", progress=False)
    assert (result["count"], result["unreadable_rows"]) == (3, 2)


def test_under_one_in_200_dev_texts_is_lost_and_a_rare_script_is_not_learned():
    known, chance = WORDS["english"][0].split(), random.Random(0)

    def row(strange):
        return [chance.choices(known, k=2) + ["".join(chance.choices("qxzjk", k=9)) for _ in range(strange)]]

    def knows(words):
        return [word in known for word in words]

    train, dev = [row(0) for _ in range(1000)], [*(row(n // 30) for n in range(998)), [["плохо"]], [["ดี"]]]
    coverage = calibrated(train, dev, knows)
    lost = sum(map(bool, coverage.reasons([tokens for [tokens] in dev], knows)))
    assert coverage.scripts == {"Latin"} and 2 <= lost < 5 and coverage.reasons(row(80), knows)[0]


def test_a_few_long_names_in_another_script_do_not_make_it_readable_alone():
    def knows(words):
        return [True] * len(words)

    named = ["Schwarzenegger", "好"]
    coverage = calibrated([[["很", "好"]]] * 100, [*[[["好"]]] * 99, [named]], knows)
    assert [bool(reason) for reason in coverage.reasons([named, ["very", "good"]], knows)] == [False, True]


def test_a_model_stored_without_its_coverage_is_judged_by_script_if_it_had_rows_enough(english, tmp_path):
    model = semcomp.load(english)
    model.coverage = None
    for rows, expected in ((599, [False] * 3), (600, [True, False, False])):
        model.about["data"]["rows"]["train"] = rows
        model.save(tmp_path / "model")
        assert "coverage.json" not in json.loads((tmp_path / "model/config.json").read_text())["files"]
        assert ["reason" in one for one in semcomp.load(tmp_path / "model").predict([THAI, GERMAN, "👍"])] == expected
    assert of_letters("", 1000) is None
