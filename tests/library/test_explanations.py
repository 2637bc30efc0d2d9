"""Explanations, in Python and on the command line."""

import json
import random
import re

import numpy as np
import pytest

import semcomp
from semcomp.explanations.explain import UNSUPERVISED
from semcomp.explanations.limits import BUDGET
from semcomp.explanations.occlusion import without
from semcomp.text.marks import Marked
from semcomp_platform import run
from semcomp_platform.runtime.cluster import Cluster
from support.reviews import LONG_SENTENCE, REVIEW, TYPED
from support.samples import tiny_model
from support.shapes import Abstaining, Number, Several, shaped

THINGS = ["The film", "Its second half", "The script that they shot", "The lead's performance"]
OPINIONS = {
    "good": ["is a delight", "was really moving", "seems to me wonderful", "is clever and warm"],
    "bad": ["is a mess", "was painfully dull", "seems to me awful", "is lazy and cold"],
}
ENDS = ["from the first scene on.", "for most of two hours.", "as my sister said on the way home."]
ROWS = [(f"{a} {b} {c}", label) for a in THINGS for label in OPINIONS for b in OPINIONS[label] for c in ENDS]


@pytest.fixture(scope="module")
def starter():
    return semcomp.load("starter")


@pytest.fixture(scope="module")
def treeless(tmp_path_factory):
    texts, labels = zip(*ROWS, strict=True)
    source, settings = {"text": list(texts), "label": list(labels)}, {"task.fine_tune": False}
    return run("table/classify", tmp_path_factory.mktemp("why") / "run", source=source, settings=settings).model


def explanation(model, text):
    return model.predict([text], explain=True)[0]["explanation"]


@pytest.mark.parametrize("name", ["starter", "treeless"])
def test_removing_the_reasons_moves_the_answer_more_than_removing_as_many_other_words(name, request):
    model, chance, falls = request.getfixturevalue(name), random.Random(0), []
    for text in [text for text, _ in ROWS[::4]]:
        found, words = explanation(model, text), text.split()
        rest = "".join(
            " " if any(r["start"] <= i < r["stop"] for r in found["reasons"]) else c for i, c in enumerate(text)
        )
        count = max(len(words) - len(rest.split()), 1)
        starts = [chance.randrange(len(words) - count + 1) for _ in range(5)]
        others = [" ".join(words[:start] + words[start + count :]) or "." for start in starts]
        whole, *left = (
            sum(map(one["probabilities"].get, found["about"])) for one in model.predict([text, rest, *others])
        )
        falls.append((whole - left[0], whole - np.mean(left[1:])))
    chosen, at_random = np.array(falls).T
    assert chosen.mean() > 1.5 * at_random.mean() > 0 and np.mean(chosen > at_random) > 0.8


def test_spans_are_of_the_text_as_typed_and_nothing_else_changes(starter):
    for text in (REVIEW, TYPED):
        (result,), (plain,) = starter.predict([text], explain=True), starter.predict([text])
        found = result.pop("explanation")
        spans = [*found["sentences"], *found["reasons"], *found["turns"], *(one["cue"] for one in found["turns"])]
        assert result == plain and found["reasons"] and json.loads(json.dumps(found)) == found
        assert all(text[one["start"] : one["stop"]] == one["text"] for one in spans)


def test_sentences_have_their_own_labels_and_an_effect_is_what_leaving_out_does(starter):
    found = explanation(starter, REVIEW)
    assert " ".join(one["text"] for one in found["sentences"]) == REVIEW and len(found["sentences"]) == 11
    alone = starter.predict([one["text"] for one in found["sentences"]])
    assert [one["label"] for one in found["sentences"]] == [one["label"] for one in alone]
    first = found["reasons"][0]
    both = starter.predict([REVIEW, REVIEW[: first["start"]] + REVIEW[first["stop"] :]])
    whole, rest = (one["probabilities"]["negative"] + one["probabilities"]["very negative"] for one in both)
    assert "disappointment" in first["text"] and first["effect"] == pytest.approx(whole - rest, abs=1e-4)


@pytest.mark.parametrize(
    ("text", "turns"),
    [
        ("Sadly, the plot wasn’t interesting.", [("negation", "wasn’t", "the plot wasn’t interesting")]),
        (
            "The plot is dull, but the cast is very funny.",
            [("contrast", "but", "The plot is dull, but the cast is very funny.")],
        ),
        ("It is wonderful, but it is also very funny.", []),
        ("not", []),
    ],
)
def test_only_a_negation_or_a_but_that_changes_the_label_is_a_turn(starter, text, turns):
    assert [(one["kind"], one["cue"]["text"], one["text"]) for one in explanation(starter, text)["turns"]] == turns


@pytest.mark.parametrize("name", ["starter", "treeless"])
def test_a_reason_is_made_of_whole_words(name, request):
    for text in ("I didn't like it.", "It wasn’t worth 12.50, the film's a mess", "It cannot be good", "It's 3.50"):
        reasons = explanation(request.getfixturevalue(name), text)["reasons"]
        assert all(set(one["text"].replace(",", "").split()) <= {*re.split(r",? |\.$", text)} for one in reasons)
    assert not explanation(request.getfixturevalue(name), "didn't")["reasons"]


def test_where_the_answer_is_as_sure_without_each_phrase_none_is_said_to_decide(cli, starter):
    text = "A dull, awful film. It is a boring mess. The acting is terrible. It is stupid, ugly and bad. A waste."
    results = starter.predict([text], explain=True)
    assert 0 < results[0]["explanation"]["reasons"][0]["effect"] < 0.01
    for shown in (results._repr_html_(), cli("predict", "starter", text, "--explain").stdout):
        assert "No one phrase" in shown and "Decided by" not in shown


def test_a_long_text_keeps_to_the_budget_and_its_one_telling_phrase_is_found(treeless, monkeypatch):
    """The phrase agrees with whichever label the filler alone gets, so that it is a reason for the whole text's."""
    read, predict, before, after = [], treeless.predict_tokens, "The film " * 150, " on the way" * 50
    phrase = OPINIONS[treeless.predict([before + after])[0]["label"]][1]
    monkeypatch.setattr(
        treeless, "predict_tokens", lambda texts, **how: read.extend(map(len, texts)) or predict(texts, **how)
    )
    found = explanation(treeless, before + phrase + after)
    assert sum(read) < 1.1 * BUDGET and set(phrase.split()[1:]) & set(found["reasons"][0]["text"].split())


def test_several_labels_a_number_and_a_refusal_are_explained():
    several = explanation(shaped(Several), "the film is good")
    assert several["about"] == ["good"] and [(one["text"], one["effect"]) for one in several["reasons"]] == [
        ("good", 0.625)
    ]
    number = explanation(shaped(Number), "a b")
    assert not number["about"] and [one["effect"] for one in number["reasons"]] == [-0.5, -0.5]
    assert explanation(shaped(Abstaining), "good film")["about"]


def test_pairs_relations_and_parsers(tmp_path):
    esim, relations, parser = (
        tiny_model(Cluster(), name, tmp_path)[1] for name in ("snli/esim", "relations/rvnn", "treebank/greedy-rvnn")
    )
    (pair,) = esim.predict([("The film is good.", "It is not dull.")], explain=True)
    (shorter,) = esim.predict([("The film is good.", "It is dull.")])
    fall = pair["probabilities"][pair["label"]] - shorter["probabilities"][pair["label"]]
    assert pair["second_explanation"]["token_effects"][2] == pytest.approx(fall, abs=1e-6)
    marked = explanation(relations, "The old <e1>box</e1> led to the <e2>dog</e2> that day. It rained.")
    assert marked["token_effects"][2] == 0 and any(marked["token_effects"]) and len(marked["sentences"]) == 1
    assert without(Marked("abcde", [1, 2, 3, 4]), 2, 3).entities == [1, 2, 2, 3]
    parsed = explanation(parser, "It saw the film.")
    assert len(parsed["token_spans"]) == 5 and not parsed["reasons"] and not parsed["notes"]


def test_it_says_when_phrases_were_never_supervised(cli, starter, tmp_path):
    source = {"text": [text for text, _ in ROWS], "label": [label for _, label in ROWS]}
    settings = {"train.max_steps": 2, "vectors": "none", "words.size": 8, "encoder.size": 8}
    done = run("table/tree-lstm", tmp_path / "run", source=source, settings=settings)
    assert explanation(done.model, "a mess")["notes"] == [UNSUPERVISED] and not explanation(starter, "a mess")["notes"]
    assert UNSUPERVISED in cli("predict", done.folder, "a mess").stderr
    assert UNSUPERVISED not in cli("predict", "starter", "a mess").output


def test_a_result_draws_itself_and_text_stays_text(starter):
    drawn = starter.predict([TYPED, REVIEW], explain=True)._repr_html_()
    assert set(re.findall(r"<(\w+)", drawn)) == {"div", "b", "p", "span", "ul", "li", "hr"}
    assert "“wasn&#x27;t” turns positive to negative" in drawn and "&lt;img src=x&gt;" in drawn


@pytest.mark.parametrize("text", [REVIEW, LONG_SENTENCE, "Not good. " * 150, "x" * 900, "bad \x1b[2J\n" * 60], ids=len)
def test_a_long_text_is_printed_in_a_screenful(cli, text):
    lines = cli("predict", "starter", text).stdout.splitlines()
    assert len(lines) <= 50 and max(map(len, lines)) <= 120 and "\x1b" not in "".join(lines)


def test_the_command_explains_a_long_text_and_keeps_a_short_ones_tree(cli, tmp_path):
    printed = cli("predict", "starter", REVIEW, "not bad").stdout
    assert "Decided by" in printed and "I checked my watch three times." in printed and printed.endswith("└─ bad\n")
    (whole,) = cli.json("predict", "starter", REVIEW)["predictions"]
    assert "explanation" not in whole
    assert len(cli("predict", "starter", REVIEW, "--tree").stdout.splitlines()) == len(whole["phrases"])
    (tmp_path / "a.csv").write_text('text,id\nnot good,1\n" ",2\n')
    good, blank = cli.json("predict", "starter", "--source", tmp_path / "a.csv", "--explain")["predictions"]
    assert good["explanation"]["turns"] and "error" in blank
    assert ".jsonl" in cli.refusal("predict", "starter", "good", "--explain", "--out", tmp_path / "b.csv")
