"""Accuracy on misspelt text."""

from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import semcomp
from semcomp.text.edits.noise import case, elongation, has_letter, typo
from semcomp_platform.evaluations.robustness import DRAWS, noisy
from support.pairs import BAD, GOOD
from support.sets import sentences


def one_edit_apart(a, b):
    def less_one(word):
        return {word[:at] + word[at + 1 :] for at in range(len(word))}

    return a in less_one(b) or b in less_one(a) or (len(a) == len(b) and less_one(a) & less_one(b))


@given(st.text(min_size=1, max_size=8).filter(has_letter), st.integers(0, 99))
def test_each_noise_changes_a_word_in_its_own_way(word, seed):
    assert (changed := typo(word, Random(seed))) != word and one_edit_apart(word, changed)
    assert 2 <= len(changed := elongation(word, Random(seed))) - len(word) <= 6 and set(changed) == set(word)
    assert case("very", Random(seed)) in ("Very", "VERY")


def test_the_rates_are_those_named_and_each_holds_the_last():
    texts = [[*text.split(), ".", "42"] for text in sentences(GOOD + BAD)]
    clean, before = np.array(texts), False
    for draws in zip(*(noisy(texts, "typo", draw) for draw in range(20)), strict=True):
        changed = np.array([own for _, own in draws]) != clean
        assert changed[:, :, :4].mean() == pytest.approx(draws[0][0] / 100, abs=0.02) and not changed[:, :, 4:].any()
        assert (changed >= before).all()
        before = changed
    assert dict(noisy(texts[5:], "typo", 0))[20] == dict(noisy(texts, "typo", 0))[20][5:]


def test_a_word_table_suffers_from_typos_and_not_from_case(everything):
    found = everything[0]["evaluations"]["sst-robustness"]
    assert found["typo_40_drop"] == pytest.approx(found["accuracy"] - found["typo_40_accuracy"])
    assert found["typo_40_drop"] > found["typo_10_drop"] > 0 and found["case_40_drop"] == 0


def test_a_users_table_is_scored_as_predict_would(cli, tmp_path):
    texts, model = sentences(GOOD[:2] + BAD[:2]), semcomp.load("starter")
    labels = np.array([one["label"] for one in model.predict(texts)])
    (path := tmp_path / "mine.csv").write_text(
        "Text;Label\n" + "".join(map("{};{}\n".format, texts, map(str.title, labels)))
    )
    found = cli.json("evaluate", "starter", "--on", "labelled-robustness", "--source", path)
    tokens = [text.split() for text in texts]
    said = [[one["label"] for one in model.predict_tokens(dict(noisy(tokens, "typo", d))[40])] for d in range(DRAWS)]
    assert found["accuracy"] == 1 and found["count"] == len(texts)
    assert found["typo_40_accuracy"] == pytest.approx(np.mean(said == labels)) and found["typo_40_drop"] > 0
    path.write_text(f"text,label\ngood,fine\n{texts[0]},{labels[0]}\n")
    assert cli.json("evaluate", "starter", "--on", "labelled-robustness", "--source", path)["accuracy"] == 0.5
    path.write_text("text,label\ngood,fine\nbad,poor\n")
    assert "'fine'" in cli.refusal("evaluate", "starter", "--on", "labelled-robustness", "--source", path)
