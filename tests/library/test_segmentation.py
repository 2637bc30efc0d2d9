"""Text in any script: its tokens, sentences, passages, keys and exports."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers.normalizers import Sequence

from semcomp.explanations.explain import _sentence_spans
from semcomp.explanations.occlusion import candidates
from semcomp.features.ngrams import without_marks
from semcomp.registry import NORMALIZER, TOKENIZERS
from semcomp.sentences import Sentences
from semcomp.text.hashing.copies import copy_key
from semcomp.text.passages import split_evenly
from semcomp.text.segmentation import folded, with_spaces, words
from semcomp.text.tokenizers.basic import SPACING
from semcomp_platform import load_recipe
from semcomp_platform.corpora.prose import layout_of, split_sentences
from semcomp_platform.corpora.tables.documents import _held_out

MIXED = "กขรหนอวยเไะาำิี่้์ກຫນອເາີ່ក្រា់ကန်္ာかがッカー゙中文कि्한aé1๑ 。.'"


def tokenizer(name="basic", version=2, **given):
    return TOKENIZERS.build({"name": name, NORMALIZER: version, **given})


@pytest.mark.parametrize("name", ["basic", "treebank", "tweet"])
@pytest.mark.parametrize(
    "spaced",
    [
        "ฉัน ชอบ เรื่อง นี้ มาก",
        "ຂ້ອຍ ມັກ ພາ ສາ ລາວ",
        "ភា សា ខ្មែរ",
        "မြန် မာ",
        "我 的 iphone15 坏 了 。",
        "usb カメラ を 買 った",
        "รา คา 120 บาท",
    ],
)
def test_unspaced_text_is_parted_and_each_token_has_its_place(name, spaced):
    text, split = spaced.replace(" ", ""), tokenizer(name)
    assert split(text)[0] == [text[start:stop] for start, stop in split.spans(text)] == spaced.split()


@pytest.mark.parametrize(("first", "second"), [("कुल", "कल"), ("ป่า", "ป้า"), ("かき", "かぎ"), ("பல்", "பல")])
def test_marks_that_tell_words_apart_stay_but_not_in_a_stored_version(first, second):
    assert tokenizer()(first) != tokenizer()(second)
    assert tokenizer(version=1)(first) == tokenizer(version=1)(second)
    assert folded(first) != folded(second) and copy_key(first) != copy_key(second)
    assert copy_key(f"Re: {first} !") == copy_key(first)
    assert [list(without_marks(Sentences.of([[f"{first},"]]), version)[0]) for version in (0, 2)] == [
        [*tokenizer(version=version)(first)[0], ","] for version in (0, 2)
    ]


def test_other_text_has_the_tokens_and_keys_that_it_had():
    text = "Crème İçin Việt ΟΔΌΣ Йод ёж مُحَمَّد שָׁלוֹם 한국어 中文 👍🏽"
    assert tokenizer()(text) == tokenizer(version=1)(text)
    assert copy_key("Crème, ΟΔΌΣ: Йод ❤️ 1️⃣") == "cremeοδοσиод1"
    assert folded("Ｎîmes ｶﾞ مُحَمَّـد") == "nimes ガ محمد"


def test_words_keep_their_marks_and_unspaced_runs_are_whole():
    assert words("हिन्दी, snake_case 用Python写的。") == ["हिन्दी", "snake", "case", "用", "Python", "写的"]


@settings(max_examples=300, deadline=None)
@given(st.text(MIXED, max_size=12))
def test_an_export_parts_text_alike(text):
    assert Sequence(SPACING).normalize_str(text).split() == with_spaces(text).split()


@pytest.mark.parametrize("name", ["basic", "treebank"])
def test_the_limit_cuts_unspaced_text_between_its_tokens(name):
    text = "ฉันชอบภาพยนตร์เรื่องนี้มาก" * 400
    whole = with_spaces(text).split()
    for limit in (1, 4, 7, 512):
        assert tokenizer(name, max_tokens=limit)(text) == (whole[:limit], True)


@pytest.mark.parametrize("sentence", ["यह एक लंबा वाक्य है। ", "他说「这部电影很好。」", "کیا یہ اچھا ہے؟ ", "ይህ ጥሩ ነው። "])
def test_passages_books_and_held_out_queries_end_with_a_sentence(sentence):
    assert all(not piece.replace(sentence, "") for piece in split_evenly(sentence * 100, 301))
    assert split_sentences(sentence * 3) == [sentence.strip()] * 3
    assert layout_of([sentence.strip()] * 9) == "sentences"
    long = sentence[0] * 20 + sentence
    assert _held_out({"body": long * 3, "key": 1})[0] == long.strip()


def test_a_full_stop_ends_a_sentence_before_a_script_with_no_case_but_not_in_a_number():
    assert split_sentences("좋은 영화다. 또 보고 싶다.") == ["좋은 영화다.", "또 보고 싶다."]
    assert split_sentences("値は３．５だ．次だ") == ["値は３．５だ．", "次だ"]


def test_a_passage_with_no_stop_ends_with_a_syllable():
    assert {piece[0] for piece in split_evenly("เรื่อง" * 200, 101)} == {"เ"}


def test_an_explanation_has_the_sentences_and_words_of_any_script():
    tokens = tokenizer()("「好。」差、慢。 ठीक। हाँ")[0]
    assert _sentence_spans(tokens) == [(0, 4), (4, 8), (8, 10), (10, 11)]
    assert [tokens[a] for a, b in candidates(tokens, {}) if b - a == 1] == ["好", "差", "慢", "ठीक", "हाँ"]


def test_a_run_from_a_shipped_model_reads_every_script():
    assert load_recipe("table/average", ["start_from=starter"]).tokenizer[NORMALIZER] == 2
