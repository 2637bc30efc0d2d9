"""Dev and test hold nothing that training gives away."""

import random
from collections import Counter, defaultdict
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from semcomp.errors import UserError
from semcomp.text.hashing.copies import Sketches, boilerplate, copy_families, copy_key
from semcomp_platform import run
from semcomp_platform.corpora.prepare import prepare
from semcomp_platform.corpora.tables.splits import census
from semcomp_platform.corpora.tables.splits.splitting import bucket
from semcomp_platform.registry import CORPORA

FOOTER = " This message and whatever is attached to it are confidential, and meant for its addressee alone." * 2
COPIES = {
    "reply": lambda text, other: f"RE: Fwd[2]: {text.upper()}!!",
    "tag": lambda text, other: f"[ticket {len(other)}] {text}",
    "footer": lambda text, other: text + FOOTER,
    "typo": lambda text, other: f"{text[:20]}q{text[21:]}",
    "quotation": lambda text, other: f"{other[:30]}\n> {text}",
}


def unrelated(count, seed=0, letters="abcdefghijklmnoprstuvw", words=12):
    chance = random.Random(seed)
    return [" ".join("".join(chance.choices(letters, k=5)) for _ in range(words)) for _ in range(count)]


def coins(count):
    return random.Random(1).choices(["heads", "tails"], k=count)


def splits_of(tmp_path, columns, corpus="table", **settings):
    """Each row's split, in the table's order."""
    pl.DataFrame(columns).write_csv(file := tmp_path / "rows.csv")
    return [split for split, _ in CORPORA.build({"name": corpus, **settings}).records(file)]


def homes(keys, splits):
    found = defaultdict(set)
    for key, split in zip(keys, splits, strict=True):
        found[key].add(split)
    return found


def test_one_key_ignores_case_punctuation_and_replies_but_no_word():
    assert (
        len({copy_key(text) for text in ["It's great!", "it’s GREAT!!!!", " Re: AW: its great", "回复：It's gréat"]})
        == 1
    )
    assert len({copy_key(text) for text in ["great", "not great", "regreat", "Re:", "👍", "👎"]}) == 6


def test_the_estimate_is_near_jaccards_similarity():
    texts = unrelated(60)
    edited = [text[: 10 + index] + unrelated(1, index + 1)[0][10 + index :] for index, text in enumerate(texts)]
    sets = [{key[at : at + 5] for at in range(len(key) - 4)} for key in map(copy_key, texts + edited)]
    exact = [len(one & other) / len(one | other) for one, other in zip(sets[:60], sets[60:], strict=True)]
    sketches = Sketches.of(texts + edited, boilerplate([]))
    assert sketches.sizes.tolist() == [len(one) for one in sets]
    assert np.abs(sketches.similarity(np.arange(60), np.arange(60, 120)) - exact).mean() < 0.04


def test_near_copies_are_found_in_a_script_with_no_spaces():
    texts = [text.replace(" ", "") for text in unrelated(50, letters="的一是不了人我在有他这中大来上国", words=5)]
    numbers = copy_families(texts + [f"{text}谢谢" for text in texts])
    assert len(set(numbers)) == 50 and (numbers[:50] == numbers[50:]).all()


@pytest.mark.parametrize("kind", COPIES)
def test_near_copies_stay_in_one_split_however_the_rows_are_chunked(tmp_path, monkeypatch, kind):
    texts = unrelated(200)
    columns = {"text": texts + list(map(COPIES[kind], texts, unrelated(200, 1))), "label": coins(200) * 2}
    splits = splits_of(tmp_path, columns)
    assert sum(one != other for one, other in zip(splits[:200], splits[200:], strict=True)) <= (kind == "quotation")
    assert 40 <= splits.count("dev") <= 43 and 40 <= splits.count("test") <= 43
    monkeypatch.setattr(census, "CHUNK_ROWS", 77)
    assert splits_of(tmp_path, columns, "targets") == splits


def test_a_table_with_no_copies_is_split_by_its_texts_alone(tmp_path):
    texts = unrelated(100)
    splits = dict(zip(texts, splits_of(tmp_path, {"text": texts, "label": coins(100)}), strict=True))
    assert [splits[text] for text in sorted(texts, key=bucket)] == ["dev"] * 10 + ["test"] * 10 + ["train"] * 80


@pytest.mark.parametrize("templates", [1, 8, 30])
def test_templated_texts_still_split_and_the_shards_say_how(cluster, tmp_path, templates):
    """Each template is a label, but for the only one."""
    forms, fields = unrelated(templates, 2), unrelated(300, words=2)
    texts = [f"{forms[index % templates]} {field}" for index, field in enumerate(fields)]
    labels = [f"kind {index % max(templates, 2)}" for index in range(300)]
    columns = {"text": texts + [f"Re: {text}" for text in texts], "label": labels * 2}
    splits = splits_of(tmp_path, columns)
    assert splits[:300] == splits[300:] and 60 <= splits.count("test") <= 70
    assert all("train" in where for where in homes(columns["label"], splits).values())
    assert "from a template" in prepare(cluster, "table", tmp_path / "rows.csv").manifest["splitting"]


@pytest.mark.parametrize("corpus", ["table", "targets"])
def test_a_group_stays_in_one_split_and_a_large_one_in_training(tmp_path, corpus):
    customers = [f"customer {index % 50}" for index in range(300)] + ["largest"] * 200 + ["", "NA"] * 30
    texts = ["thanks" if index % 7 == 0 else text for index, text in enumerate(unrelated(560))]
    written = [name.upper() if index % 3 else name for index, name in enumerate(customers)]
    splits = splits_of(tmp_path, {"text": texts, "label": coins(560), "who": written}, corpus, group="who")
    found = homes(customers, splits)
    assert len(found.pop("") | found.pop("NA")) == 3 and found["largest"] == {"train"}
    assert all(len(where) == 1 for where in found.values()) and 56 <= splits.count("test") <= 70


def test_a_pair_stays_with_its_reverse(tmp_path):
    first, second = unrelated(100), unrelated(100, 1)
    splits = splits_of(
        tmp_path, {"sentence1": first + second, "sentence2": second + first, "label": coins(200)}, "pairs"
    )
    assert splits[:100] == splits[100:] and splits.count("test") == 20


def test_tweets_that_differ_in_punctuation_stay_in_one_split(tmp_path):
    texts = unrelated(100)
    splits = splits_of(tmp_path, {"text": texts + [f"{text}!!!" for text in texts], "label": coins(200)}, "tweets")
    assert splits[:100] == splits[100:] and len(set(splits)) == 3


DAYS = [date(2025, 11, 1) + timedelta(index // 2) for index in random.Random(0).sample(range(200), 200)]


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y", "%m/%d/%y %H:%M", "%d %b %Y", "%Y%m%d"])
def test_the_latest_rows_are_test_and_those_before_them_dev(tmp_path, form):
    columns = {"text": unrelated(201), "label": coins(201), "at": [day.strftime(form) for day in DAYS] + [""]}
    *splits, undated = splits_of(tmp_path, columns, time="at")
    assert [split for _, split in sorted(zip(DAYS, splits, strict=True))] == ["train"] * 156 + ["dev"] * 22 + [
        "test"
    ] * 22
    assert undated == "train"


def test_a_late_copy_of_an_early_row_is_not_tested_on(tmp_path):
    texts = unrelated(100)
    splits = splits_of(
        tmp_path, {"text": [*texts, f"Re: {texts[0]}"], "label": coins(101), "at": range(101)}, time="at"
    )
    assert Counter(splits[-12:]) == {"test": 11, "train": 1} and splits[-1] == "train"


@pytest.mark.parametrize(
    ("setting", "cells", "cause"),
    [
        ("time", ["01/02/2026", "02/01/2026", "03/01/2026"], "whether the day or the month"),
        ("time", ["2026-01-01", "2026-01-02", "soon"], "'soon', which is no time"),
        ("time", ["2026-01-01", "2026-01-02", "3 March"], "'3 March', which is no time"),
        ("time", ["2025", "2025", "2026"], "too few different times"),
        ("group", ["a", "a", "b"], "too few groups"),
    ],
)
def test_a_column_that_cannot_split_the_rows_is_refused(tmp_path, setting, cells, cause):
    columns = {"text": unrelated(30), "label": coins(30), "by": cells * 10}
    with pytest.raises(UserError, match=cause):
        splits_of(tmp_path, columns, **{setting: "by"})
    with pytest.raises(UserError, match=f"corpus.{setting}=NAME"):
        splits_of(tmp_path, columns, **{setting: "absent"})


@pytest.mark.parametrize("by_group", [False, True])
def test_coin_flips_are_learned_neither_from_near_copies_nor_from_a_groups_signature(tmp_path, by_group):
    texts, labels = unrelated(120, words=4), coins(120)
    if by_group:
        rows = [
            f"{text} {other}" for seed in range(1, 4) for text, other in zip(texts, unrelated(120, seed), strict=True)
        ]
    else:
        rows = [f"{text}{tail}" for tail in ("", " please", FOOTER) for text in texts]
    source = pl.DataFrame({"text": rows, "label": labels * 3, "who": [*range(120)] * 3})
    settings = {"start_from": None, "encoder": "average", "words.size": 8, "vectors": "none", "task.fine_tune": False}
    settings |= {"corpus.group": "who"} if by_group else {}
    trained = run("table/classify", tmp_path / "run", source=source, settings=settings, progress=False)
    assert trained.metrics["dev"]["accuracy"] < 0.8 and trained.metrics["test"]["accuracy"] < 0.8
