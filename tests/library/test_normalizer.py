"""Text as people type it, in every tokenizer."""

import re
import tracemalloc
import unicodedata
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer as LibraryTokenizer

from semcomp import UserError
from semcomp.config import Config
from semcomp.integrations.onnx.inputs import inputs_of
from semcomp.registry import TOKENIZERS
from semcomp.serialization.unpackaged import name_of
from semcomp.text.normalization.normalizer import normalizer
from semcomp.text.tokenizers import basic
from semcomp.text.tokens import MAX_CHARACTERS, Tokenizer
from support.untrained import untrained


class Spaces(Tokenizer):
    """A plug-in with settings of its own, which does not call its base's `__init__`."""

    class Config(Config):
        most: int = 512

    def __init__(self, config):
        self.max_tokens = config.most

    def split(self, text, limit):
        return text.lower().split()[:limit]


NAMES = {name: name for name in TOKENIZERS.built_in} | {"plug-in": name_of(Spaces)}
EVERY = {key: TOKENIZERS.build(TOKENIZERS.complete(name)) for key, name in NAMES.items()}
every_tokenizer = pytest.mark.parametrize("tokenizer", EVERY.values(), ids=EVERY)

RESPELLINGS = {
    "isn't": ["isn’t", "isnt", "isn 't", "isn' t", "is'nt", "is n't", "isn`t", "isn´t", "isnʼt", "isn&#39;t", "isn t"],
    "DIDN'T": ["DIDNT", "DID’NT", "DIDN ' T"],
    "you can't": ["you cant", "you ca n’t"],
    "I'm": ["Im", "I’m", "I&rsquo;m"],
    "it's not": ["its not"],
    "they're": ["theyre"],
    '"good"': ["“good”", "„good“", "&quot;good&quot;", '"<i>good</i>"'],
    "terrific": ["terriﬁc", "ｔｅｒｒｉｆｉｃ", "𝐭𝐞𝐫𝐫𝐢𝐟𝐢𝐜", "ter\u00adrific", "\ufeffterrific\u200e", "terr\u200dific"],
    "wonderful": ["_wonderful_", "**wonderful**", "__wonderful__", "<B>wonderful</B>", '<a href="/x">wonderful</a>'],
    "very good": ["very\u200bgood", "very\u00a0good", "very<br /><br />good", "*very good*", "very&nbsp;good"],
    "dull / boring / slow": ["dull/boring/slow"],
    "café": ["cafe\u0301", "caf&eacute;"],
    "pizza 🍕 time": ["pizza🍕time"],
    "❤": ["❤\ufe0f"],
    "so...": ["so…", "so........"],
    "wow!!!": ["wow!!!!!!!!", "wow！！！！"],
    "a -- b": ["a ---------- b"],
    "\ufffd": ["\ud83d", "\udc00"],
}
GRAPHEMES = ["👍🏽", "❤️", "🇬🇧", "👨‍👩‍👧‍👦", "🏳️‍🌈", "1️⃣", "🧑🏿‍🚀", "🏴\U000e0067\U000e0062\U000e0073\U000e007f"]
PIECES = [
    *" \n'`\"*_~/<>&;!?.-=:)@#ntNTsm1é漢★\u200d\u0301\u0323\ufdd0\x12🏽🇬😀₿‽",
    *GRAPHEMES,
    "   ",
    "is",
    "ca",
    "the ",
]
PIECES += ["http://a.com/", "<e1>", "good", "film", *(one for own in RESPELLINGS.values() for one in own)]
texts = st.lists(st.sampled_from(PIECES) | st.characters(), max_size=14).map("".join)


def whole(text):
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


@every_tokenizer
def test_each_respelling_gives_the_plain_tokens(tokenizer):
    for plain, others in RESPELLINGS.items():
        for other in others:
            assert tokenizer(f"It {other} now") == tokenizer(f"It {plain} now"), ascii(other)


@given(st.lists(st.sampled_from([(plain, one) for plain in RESPELLINGS for one in RESPELLINGS[plain]]), max_size=8))
def test_a_text_and_its_respellings_give_one_token_list(parts):
    plain, respelt = (" and ".join(part[side] for part in parts) for side in (0, 1))
    for tokenizer in EVERY.values():
        assert tokenizer(respelt) == tokenizer(plain)


@pytest.mark.parametrize(
    "text",
    [
        "He is wont to sing, as was his wont, in the cant of thieves; its so-called well, were ill.",
        "Windows is NT, Don T. Smith won T-shirts, and so can t-tests.",
        "See http://example.com/a_b/cd/ef?x=gh/ij or /usr/local/bin, and/or 1/2 km/h on 9/11/2001.",
        "snake_case, 2*3*4, f*** it, A* and ★ ★ ★ ★ ★ if a<b and c>d <e1>x</e1> <unk> AT&T;",
        "10² is not 2½ — nor 5 µm... (\"Really?!\"), `` he said '' -- ` no '!!",
    ],
)
def test_what_is_meant_stays(text):
    assert normalizer()(text) == text


@settings(max_examples=400)
@given(texts, st.sampled_from([(), EVERY["tweet"].skipped_stages]))
def test_the_shortcut_never_changes_the_result(text, without):
    assert normalizer(without)(text) == normalizer(without).pipeline.normalize_str(whole(text))


@pytest.mark.parametrize("start", ["*", "_", "a/", "<a x=", "<!--", "😀", "!", "is '"])
def test_no_pattern_backtracks_without_end_on_what_never_closes(start):
    """The library panics after ten million retries in one match."""
    for unit in ("a", "a b", "a'", "!?-", "😀\u200d", " "):
        text = start + unit * 300 + "\n< _ * /b/cd"
        assert normalizer()(text) == normalizer().pipeline.normalize_str(text)


@every_tokenizer
def test_a_grapheme_is_one_token(tokenizer):
    text = "good" + "".join(GRAPHEMES[:5]) + "🇫🇷🇩🇪 " + " ".join(GRAPHEMES[5:7]) + " हिंदी"
    assert [text[a:b] for a, b in tokenizer.spans(text)] == [
        "good",
        *GRAPHEMES[:5],
        "🇫🇷",
        "🇩🇪",
        *GRAPHEMES[5:7],
        "हिंदी",
    ]
    assert len(tokenizer(GRAPHEMES[-1])[0]) == 1


@pytest.mark.parametrize(
    "unit", ["!", "-", "=", "* ", "- ", "?!", "-=", "|---", "═", ". ", "😂", "👍🏽", "<br>", "!@#$%"]
)
def test_a_run_of_marks_leaves_a_few(unit):
    assert len(EVERY["basic"](f"good {unit * 40}")[0]) <= 5


def test_a_tweet_keeps_what_it_had():
    text = "@_fan_ :-))) :'( <3 </3 ^_^ -_- *_* >_< :/ :) :) :) :) #so_good #1 sooooo!!!!! 😂😂😂😂 http://t.co/ab/cd"
    assert EVERY["tweet"](text) == TOKENIZERS.build({"name": "tweet"})(text)
    assert {"#so_good", ":-))", "<3", "^_^", "!!", "@user", "http://url"} <= {*EVERY["tweet"](text)[0]}


def test_marks_outlast_the_markup_beside_them():
    text = "<p>My <e1><b>ﬂat</b></e1> hasnt a <E2>_kitchen_</E2>!!!!</p>"
    tokens, _ = EVERY["marked"](text)
    assert tokens == ["My", "flat", "has", "n't", "a", "kitchen", "!"] and tokens.entities == [1, 2, 5, 6]
    assert [text[a:b] for a, b in EVERY["marked"].spans(text)] == ["My", "ﬂat", "has", "nt", "a", "kitchen", "!!!!"]
    assert "past the limit" in EVERY["marked"]("<e1>a</e1> " + "b " * 99_999 + "<e2>c</e2>")[0].problem


@pytest.mark.parametrize(
    ("name", "text", "typed"),
    [
        ("treebank", "“It isn’t” <i>ﬁne</i> &amp; cafe\u0301—no…", "“|It|is|n’t|”|ﬁne|&amp;|cafe\u0301|—|no|…"),
        ("basic", "ÉTÉ\u200bİyi, 한국 漢字", "ÉTÉ|İyi|,|한국|漢|字"),
        ("tweet", "@Ann sooooo good www.a.com/b :-)))", "@Ann|sooooo|good|www.a.com/b|:-)))"),
        ("plug-in", "  **Very** ＧＯＯＤ", "Very|ＧＯＯＤ"),
    ],
)
def test_spans_are_of_the_text_as_typed(name, text, typed):
    assert [text[a:b] for a, b in EVERY[name].spans(text)] == typed.split("|")


def test_a_tokenizer_with_no_normaliser_has_spans_too():
    assert TOKENIZERS.build({"name": "treebank"}).spans("“Isn’t it”") == [(0, 1), (1, 3), (3, 6), (7, 9), (9, 10)]


@settings(max_examples=100)
@given(texts)
def test_every_token_has_a_span_in_order(text):
    for name, tokenizer in EVERY.items():
        spans = tokenizer.spans(text)
        assert len(spans) == len(tokenizer(text)[0]) and all(0 <= a <= b <= len(text) for a, b in spans)
        assert all(first[0] <= second[0] for first, second in pairwise(spans))
        assert name == "tweet" or all(a < b for a, b in spans)


@given(texts, st.integers(1, 600))
def test_a_long_text_has_the_tokens_that_reading_all_of_it_gives(part, gap):
    text = (whole(part) + f' ok <a href="{"x y " * (gap // 4)}"> ') * (20_000 // (len(part) + gap + 16))
    for name in ("treebank", "basic", "tweet"):
        tokenizer = TOKENIZERS.build(TOKENIZERS.complete({"name": name, "max_tokens": 20}))
        assert tokenizer(text)[0] == tokenizer.split(tokenizer.normalized_text(text), 20)


@pytest.mark.parametrize("unit", ["漢", "é", "a ", "!", "😀 ", "a\u0301\u0323", "<", "_a"])
def test_only_the_start_of_a_vast_text_is_read(unit, monkeypatch):
    """The library's memory is hidden from tracemalloc, so what reaches it is measured too."""
    text, sizes, words = unit * 1_000_000, [], basic.basic_words
    monkeypatch.setattr(basic, "basic_words", lambda text, version: sizes.append(len(text)) or words(text, version))
    tracemalloc.start()
    try:
        tokens, cut = EVERY["basic"](text)
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()
    assert tokens and cut and max(sizes) <= (5000 if unit == "漢" else MAX_CHARACTERS)


@every_tokenizer
def test_blanks_around_a_text_do_not_count_towards_the_limit(tokenizer):
    text = " " * 100_000 + "good" + "\n" * 100_000
    assert tokenizer(text) == (["good"], False) and tokenizer.spans(text) == [(100_000, 100_004)]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    model = untrained(words={"name": "wordpiece", "size": 4}, tokenizer="basic")
    model.backbone.words.hashes_unknown = False
    (inputs := inputs_of(model)).save(folder := tmp_path_factory.mktemp("export"))
    return model, inputs, LibraryTokenizer.from_file(str(folder / "tokenizer.json"))


@settings(max_examples=200)
@given(texts.map(whole))
def test_a_tokenizer_json_gives_the_models_words_and_pieces(exported, text):
    model, inputs, tokenizer = exported
    words, ids = model.backbone.words, tokenizer.encode(text).ids
    rows, offsets = words.cut(model.tokenizer(text)[0])
    assert [words.fallback.rows[one] for one in ids] == rows.tolist()
    assert [place for place, one in enumerate(ids) if inputs.starts[one]] == offsets[:-1].tolist()


def test_decomposed_letters_are_composed_for_a_plug_in():
    assert EVERY["plug-in"](unicodedata.normalize("NFD", "việt 한국"))[0] == ["việt", "한국"]


def test_a_version_that_this_release_lacks_is_refused():
    with pytest.raises(UserError, match=r"tokenizer\.normalizer_version"):
        TOKENIZERS.complete({"name": "basic", "normalizer_version": 3})
    with pytest.raises(UserError, match="upgrade"):
        TOKENIZERS.build({"name": "basic", "normalizer_version": 3})
