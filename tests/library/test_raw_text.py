"""A tree model's compiled way from raw text, against the tokenizer's regular expressions and the parser's lists."""

import random

import numpy as np
import pytest
import torch

import semcomp
from semcomp.parsers import spans
from semcomp.registry import NORMALIZER, TOKENIZERS
from semcomp.sentences import Sentences
from semcomp.text.normalization.rules import BARE, NEGATED
from semcomp.text.scanner.treebank import scanned

WORDS = """
    the film a A x I n t T N s S re ll ve d m em til 90s 7 3 10 not can cannot Cannot its Its it too do ca wo Mr mrs etc
    U e g don isn n't N'T n't 's 's nt amp ab abcdefghijkl abcdefghijklm zzzzzzzzits é ’ \ud800 ... -- ''
"""
PIECES = [*WORDS.split(), *"''\"\"--..,,!?:;()[{&$%#@/*_`~<>=+\\|^\t\n\x0b\x00", "  ", ". . ."]


def tokens_by_place(tokenizer, texts):
    return {int(place): batch[i] for places, batch in scanned(tokenizer, texts) for i, place in enumerate(places)}


@pytest.mark.parametrize("version", [0, 1])
def test_the_scanner_gives_the_tokenizers_tokens(version):
    tokenizer, chance = TOKENIZERS.build({"name": "treebank", "max_tokens": 7, NORMALIZER: version}), random.Random(0)
    texts = [
        "".join(piece + " " * (chance.random() < 0.35) for piece in chance.choices(PIECES, k=chance.randint(0, 7)))
        for _ in range(20_000)
    ]
    texts += [f"{word} a" for word in BARE] + [f"{stem}{end}" for stem in NEGATED.split() for end in ("n't", " n't")]
    texts += [f"its {word}" for word in ("an", "The", "not", "been", "also", "like", "so", "too", "own", "so-so")]
    expected = {place: tokens for place, (tokens, cut) in enumerate(map(tokenizer, texts)) if tokens and not cut}
    found = tokens_by_place(tokenizer, texts)
    assert found.keys() == expected.keys()
    assert [(texts[place], found[place]) for place in found if found[place] != expected[place]] == []


def test_everyday_text_needs_no_regular_expression(monkeypatch):
    tokenizer = TOKENIZERS.build({"name": "treebank"})
    texts = [
        "It's a \"well-made\" film (1,000.5 of them) and... its stars don't act -- do they?!",
        "O'Neil & sons' $5.",
    ]
    expected = dict(enumerate(tokenizer(text)[0] for text in texts))
    monkeypatch.setattr(tokenizer, "split", None)
    assert tokens_by_place(tokenizer, texts) == expected


def test_a_batch_gets_the_trees_of_its_lists_on_any_number_of_threads(monkeypatch):
    parser, chance = semcomp.load("starter").parser, random.Random(0)
    words = ["the", "film", "was", "good", ".", "!?", "''", ")", ","]
    texts = [chance.choices(words, k=chance.randint(1, 15)) for _ in range(200)]
    expected = [parser.parse([tokens])[0] for tokens in texts]
    monkeypatch.setattr(spans, "_TOKENS_PER_THREAD", 1)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    forest = parser.parse_batch(Sentences.of(texts))
    assert [forest[index] for index in range(len(texts))] == expected


def test_raw_texts_get_the_vectors_of_their_tokens_and_bad_ones_are_left():
    model = semcomp.load("starter")
    good = ["Not bad. I'd go again!", "Mr. Café dont care", "no " * 500, "Yes"] * 3
    texts = [" ", *good, None, "no " * 600]
    assert model.backbone.reads_text(model.tokenizer)
    vectors, counts = model.backbone.encode_plain(texts, model.tokenizer)
    assert np.flatnonzero(counts == 0).tolist() == [0, 13, 14]
    np.testing.assert_array_equal(vectors[1:13], model.encode_tokens([model.tokenizer(text)[0] for text in good]))
    assert model.backbone.encode_plain([], model.tokenizer)[0].shape == (0, model.size)
