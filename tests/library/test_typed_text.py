"""The shipped models on text as people type it, and on texts as programs hold them."""

import hashlib
import json
import pickle
import re

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import semcomp
from semcomp.serialization.config import read_config
from semcomp.text.normalization.surrogates import json_without_surrogates
from semcomp_platform.corpora.public.sst import SST
from support.samples import SHARED_DATA, needs_sst

TEXTS = ["The film is good.", "It was dull."]


@pytest.fixture(scope="module")
def starter():
    return semcomp.load("starter")


@pytest.fixture(scope="module")
def student():
    return semcomp.load("starter-embed")


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        *((f"The acting {one} good.", "The acting isn't good.") for one in ("isn’t", "isnt", "isn`t", "isn´t")),
        *((f"I {one} like it.", "I didn't like it.") for one in ("didnt", "didn 't", "did'nt")),
        ("A terriﬁc ﬁlm.", "A terrific film."),
        ("It is dull/boring.", "It is dull / boring."),
        ("It is _wonderful_.", "It is wonderful."),
        ("A\u200bwonderful\u200bfilm.", "A wonderful film."),
    ],
)
def test_a_respelling_has_the_plain_texts_vector(starter, student, typed, plain):
    for model in (starter, student):
        assert (model.encode([typed]) == model.encode([plain])).all()
    assert starter.predict([typed])[0]["label"] != "neutral"


@pytest.mark.parametrize("ending", ["!!!!!!!!", " " + "-" * 30, " ?!?!?!?!", " * * * * * *", "<br /><br />&nbsp;"])
def test_marks_and_markup_do_not_outweigh_the_words(student, ending):
    assert student.similarity("The pizza was cold" + ending, "My car needs new tyres" + ending) < 0.15


@pytest.mark.parametrize("unknown", ["🍕", "₿", "♥", "ꙮꙮ"])
def test_an_unknown_character_costs_only_itself(student, unknown):
    assert student.similarity(f"Great pizza{unknown}", f"Great service{unknown}") < 0.65
    assert student.similarity(f"Great {unknown}pizza", "Great pizza") > 0.8
    assert student.with_normalizer(0).similarity(f"Great pizza{unknown}", f"Great service{unknown}") > 0.999


def test_a_symbol_that_is_known_only_by_itself_keeps_its_word(student):
    cut = student.backbone.words.cut
    assert cut(["20°"])[0].tolist() == cut(["20", "°"])[0].tolist()
    assert (pickle.loads(pickle.dumps(student)).encode(["20° pizza₿"]) == student.encode(["20° pizza₿"])).all()


def test_an_emoji_gets_one_label(starter):
    assert [len(one["phrases"]) for one in starter.predict(["👍🏽", "❤️", "🇬🇧", "👨‍👩‍👧‍👦"])] == [1] * 4


def test_ordinary_text_has_the_vectors_that_it_had(starter, student):
    texts = [
        "Mr. O'Neil can't pay $1,000.50 -- and/or won't...",
        '"Naïve" cafés, he said (twice)!',
        "A 3-D film: 7/10.",
    ]
    for model in (starter, student):
        assert (model.encode(texts) == model.with_normalizer(0).encode(texts)).all()


@pytest.mark.parametrize(("name", "weights"), [("starter", "e4d9746b6fedd8ca"), ("starter-embed", "bd72e86dda888b2a")])
def test_a_shipped_model_has_the_weights_that_its_digest_stands_for(name, weights):
    """Its digest is fixed, so other weights need another name."""
    assert hashlib.sha256((read_config(name)[0] / "weights.safetensors").read_bytes()).hexdigest()[:16] == weights


@needs_sst
@pytest.mark.slow
def test_sst_retyped_scores_as_it_does_clean(starter):
    corpus = SST(None)
    rows = [
        corpus.example(record) for split, record in corpus.records(corpus.locate(SHARED_DATA / "sst")) if split == "dev"
    ]

    def accuracy(retype):
        found = starter.predict([retype(row["text"]) for row in rows])
        return np.mean([one["label"] == row["label"] for one, row in zip(found, rows, strict=True)])

    def curly(text):
        opened = re.sub(r"(?<![^\s(])['\"]", lambda quote: "‘“"[quote[0] == '"'], text)
        return opened.replace("'", "’").replace('"', "”")

    clean = accuracy(str)
    assert accuracy(curly) == pytest.approx(clean, abs=0.005)
    assert accuracy(lambda text: text.replace("'", "")) == pytest.approx(clean, abs=0.005)


def test_a_table_is_refused_with_the_remedy(starter):
    from datasets import Dataset

    columns = {"text": TEXTS, "label": ["a", "b"]}
    frames = [pd.DataFrame(columns), pl.DataFrame(columns), pl.LazyFrame(columns), Dataset.from_dict(columns)]
    for table in [columns, *frames, pa.table(columns), pa.record_batch(columns)]:
        for ask in (starter.encode, starter.predict, starter.phrases, starter.similarity):
            with pytest.raises(semcomp.UserError, match="pass the column"):
                ask(table)


def test_a_column_is_read_as_its_texts(starter):
    from datasets import Dataset

    series = [pd.Series(TEXTS, index=["columns", "b"]), pl.Series(TEXTS), Dataset.from_dict({"text": TEXTS})["text"]]
    arrays = [pa.array(TEXTS), pa.chunked_array([TEXTS[:1], TEXTS[1:]]), np.array(TEXTS), np.array(TEXTS, object)]
    for column in [*series, *arrays, pa.array(TEXTS).dictionary_encode()]:
        assert (starter.encode(column) == starter.encode(TEXTS)).all()
        assert (starter.similarity(column) == starter.similarity(TEXTS)).all()
    with pytest.raises(semcomp.UserError, match="index 1 is NoneType"):
        starter.encode(pa.array(["good", None]))


def test_only_the_escapes_of_half_a_pair_are_replaced():
    text = "\ud83d 😀 \\ud83d \\\ude00 \ud83d😀"
    for document in (json.dumps(text), json.dumps(text).replace("ude00", "uDE00")):
        assert json.loads(json_without_surrogates(document.encode())) == "\ufffd 😀 \\ud83d \\\ufffd \ufffd😀"
