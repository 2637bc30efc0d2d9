"""The compiled scanner against the tokenizer and `WordPieces.cut`, on seeded texts in many scripts."""

import unicodedata
from random import Random

import numpy as np
import pytest

import semcomp
from semcomp.embeddings.wordpiece import WordPieces, WordPiecesConfig
from semcomp.text.normalization.rules import CHARACTERS
from semcomp.text.scanner.cutting import Cutter
from semcomp.text.scanner.splitting import scan
from semcomp.text.tokenizers.basic import BasicTokenizer
from semcomp.text.tokens import TokenizerConfig
from support.odd_texts import PARTS, odd_texts

ORDINARY = [
    "The café in Łódź didn’t open — “again”…",
    "Москва большая, и мой дом там.",
    "ذَهَبَ الولدُ إلى المدرسة؟",
    "वह लड़की किताबें पढ़ती है।",
    "ฉันชอบกินข้าวเหนียวที่บ้าน",
    "東京のホテルはきれいです。",
    "우리는 학교에 갑니다",
    "ខ្ញុំចូលចិត្ត မြန်မာစာ ພາສາລາວ",
    "Great👍🏽 trip to 🇬🇧🇫🇷, with ❤️ and 👩‍💻",
    "Tom &amp; Jerry <b>dont</b> go at 5 km/h!!!!",
]
BLOCKS = """
    a0-17f 300-36f 370-3ff 400-48f 591-5f4 600-6ff 900-97f 980-9ff b80-bff e01-e5b e01-e4e e81-edf f00-fbf 1000-109f
    1100-11ff 1780-17dd 1b00-1b7f 1e00-1fff 2000-22ff 2600-27bf 2e80-303f 3041-30ff 3200-33ff 4e00-4e80 ac00-ac80
    d7f0-d810 f900-fb4f fe00-ffff 1f1e6-1f202 1f3f0-1f410 e0020-e0025 0-1ffff
"""
SPANS = [range(int(first, 16), int(last, 16) + 1) for first, last in (one.split("-") for one in BLOCKS.split())]
JOINING = [*"\u200d\u200d\ufe0f\u0301\u0338\u3099\u093c\u0334\u061d👍🏽🇬★ऩが", *CHARACTERS]


def mixed_texts(count, seed=0):
    """Runs from one block each, among the words, marks and joiners that the normaliser looks for."""
    chance = Random(seed)

    def part():
        if (kind := chance.random()) < 0.5:
            return "".join(map(chr, chance.choices(chance.choice(SPANS), k=chance.randint(1, 6))))
        if kind < 0.6:
            return (text := chance.choice(ORDINARY))[(start := chance.randrange(len(text))) : start + 9]
        among = PARTS if kind < 0.8 else JOINING[:15] if kind < 0.95 else JOINING
        return (chance.choice(among) + chance.choice(["", "", " "])) * chance.choice([1] * 12 + [2, 3, 4, 31])

    return ["".join(part() + chance.choice(["", "", " "]) for _ in range(chance.randint(1, 5))) for _ in range(count)]


def compared(texts, version, limit=512):
    """What `scan` gives, once each text that it read is found to have the tokenizer's tokens."""
    tokenizer = BasicTokenizer(TokenizerConfig(max_tokens=limit))
    tokenizer.normalizer_version = version
    found = scan(texts, limit, version)
    words = np.array(found.spellings(), object)
    assert len(set(words)) == len(words)
    for index, tokens in zip(found.read, np.split(found.tokens, found.offsets[1:-1]), strict=True):
        assert (words[tokens].tolist(), False) == tokenizer(texts[index]), ascii(texts[index])
    return found


@pytest.fixture(scope="module")
def model():
    return semcomp.load("starter-embed")


def test_ordinary_text_in_any_script_is_read():
    texts = [*ORDINARY, *(unicodedata.normalize("NFD", text) for text in ORDINARY)]
    assert len(compared(texts, 2).read) == len(texts)


def test_a_text_has_the_tokenizers_tokens_or_is_left():
    texts = [*mixed_texts(4000), *odd_texts(6000)]
    assert len(compared(texts, 2).read) > 0.7 * len(texts)


@pytest.mark.parametrize("version", [0, 1])
def test_an_earlier_normaliser_has_plain_ascii_read(version):
    texts = odd_texts(2000)
    assert 0.2 < len(compared(texts, version).read) / len(texts) < 0.8


def test_what_is_to_be_refused_or_cut_is_left():
    texts = ["", " \u200b", "\u0301", "a b c d", "中文中文", "a b c", "é" * 101, "é" * 100, "a\x00b"]
    assert compared(texts, 2, limit=3).read.tolist() == [5, 7]


@pytest.mark.parametrize("pieces", [None, ["[UNK]", "the", "##he", "t", "##a", "иб", "##ки", "ा", "##ि", "क", "中"]])
def test_words_are_cut_into_the_same_pieces(model, pieces):
    words = WordPieces(WordPiecesConfig(size=1), pieces) if pieces else model.backbone.words
    words.follow_normalizer(2)
    found = scan([*ORDINARY, *mixed_texts(1500, 1)], 512, 2)
    for ours, expected in zip(Cutter(words.rows, 2)(found.words), words.cut(found.spellings()), strict=True):
        np.testing.assert_array_equal(ours, expected)


@pytest.mark.parametrize(("version", "least"), [(1, 0.05), (2, 0.2)])
def test_another_tokenizers_words_are_cut_into_the_same_pieces_or_left(model, version, least):
    words = model.with_normalizer(version).compiled.words
    given = [*" ".join(mixed_texts(2500, 3)).split(), *mixed_texts(500, 4), "\ud800", "É" * 100, "İ" * 51, "##ing", ""]
    found = {word: cut for word in given if (cut := words.cutter.of_words(["The", word]))}
    assert len(found) > least * len(set(given)) and not found.keys() & {"\ud800", "İ" * 51}
    for word, cut in found.items():
        np.testing.assert_equal(cut, words.cut(["The", word]), ascii(word))


@pytest.mark.parametrize("version", [1, 2])
def test_the_vectors_are_those_of_the_tokenizers_tokens(model, version):
    model = model.with_normalizer(version)
    texts = [text for text in [*ORDINARY, *mixed_texts(600, 2)] if model.tokenizer(text)[0]]
    np.testing.assert_array_equal(model.encode(texts), model.encode_tokens([model.tokenizer(one)[0] for one in texts]))
