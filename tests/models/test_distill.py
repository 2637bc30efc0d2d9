"""The student's parts against their equations and the libraries that they stand for, and the contrast pairs."""

import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import BertWordPieceTokenizer

import semcomp
from semcomp.embeddings.wordpiece import WordPieces, WordPiecesConfig
from semcomp.lexical.thesaurus import Thesaurus
from semcomp.lexical.wordnet import WordNet
from semcomp.model import Model
from semcomp.registry import ENCODERS, TASKS, TOKENIZERS, WORDS
from semcomp.sentences import Sentences
from semcomp.serialization.config import ModelConfig
from semcomp.tasks.distillation.contrasts import Editor
from semcomp.text.edits import english
from support.distillation import ANTONYMS, write_antonyms

PIECES = ["[UNK]", "the", "film", "is", "not", "good", "bad", "un", "##wise", "##s", "a", "##a", ".", "'", "t", "isn"]
BASIC = TOKENIZERS.build("basic")
REFERENCE = BertWordPieceTokenizer({piece: row for row, piece in enumerate([*PIECES, "[SEP]", "[CLS]"])})


def tokens(text):
    return BASIC(text)[0]


@pytest.fixture(scope="module")
def thesaurus(tmp_path_factory):
    counts = Counter(5 * [*sum(ANTONYMS, ()), "film", "movie"])
    return Thesaurus.of(WordNet(write_antonyms(tmp_path_factory.mktemp("wordnet"))), counts)


def student(**task):
    torch.manual_seed(0)
    parts = WORDS.complete({"name": "wordpiece", "size": 8}), ENCODERS.complete({"name": "gated-conv", "size": 5})
    blueprint = ModelConfig(TOKENIZERS.complete("basic"), *parts, TASKS.complete({"name": "distill", **task}), None, [])
    model = Model(blueprint, WordPieces(WordPiecesConfig(size=8), PIECES), None)
    with torch.no_grad():
        for weight in model.backbone.encoder.parameters():
            weight += 0.3 * torch.randn_like(weight)
    return model


@given(
    st.lists(st.sampled_from([*"aA é_-'.\t\x00\x7f中~1", "Unwises", "isn't", " films "]) | st.characters(codec="utf-8"))
)
def test_words_are_cut_as_berts_tokenizer_cuts_them(parts):
    words = WordPieces(WordPiecesConfig(size=1), PIECES)
    text = "".join(parts)
    assert words.cut(tokens(text))[0].tolist() == REFERENCE.encode(text, add_special_tokens=False).ids


def test_pieces_are_added_and_stored_in_a_byte_each(tmp_path):
    model = student()
    words, table = model.backbone.words, model.backbone.words.table.weight.detach().clone()
    torch.testing.assert_close(words.train()(["Unwises"])[0], table[7:10].sum(dim=0))
    torch.testing.assert_close(model.with_normalizer(1).backbone.words(["zzz"])[0], table[0])
    words.keep_whole(["unwise", "good"])
    assert words.cut(["unwise"])[0].tolist() == [len(PIECES)]
    torch.testing.assert_close(words(["unwise"])[0], table[7:9].sum(dim=0))
    rounded = words.eval()(PIECES[1:8])
    assert 0 < (rounded - table[1:8]).abs().max() < table.abs().max() / 250
    model.save(tmp_path / "model")
    assert words.packed()["table.weight"].dtype == torch.int8
    assert torch.equal(semcomp.load(tmp_path / "model").backbone.words(PIECES[1:8]), rounded)


def test_the_gated_convolution_follows_its_equations():
    encoder, sentences = student().backbone.encoder, Sentences.of([list("abcade"), ["b"], list("ca")])
    words, w = torch.randn(5, 8), {key: value.numpy() for key, value in encoder.state_dict().items()}

    def linear(name, x):
        return x @ w[f"{name}.weight"].T + w[f"{name}.bias"]

    for index, found in enumerate(encoder(words, sentences).vectors.detach()):
        x = words.numpy()[[sentences.words.index(word) for word in sentences[index]]]
        h = linear("from_word", x / np.sqrt((x**2).mean(axis=1, keepdims=True)))
        for layer, r in enumerate((1, 2)):
            padded = np.pad(h, ((r, r), (0, 0)))
            a, g = np.split(linear(f"layers.{layer}", np.hstack([padded[: -2 * r], h, padded[2 * r :]])), 2, axis=1)
            h = h + a / (1 + np.exp(-g))
        np.testing.assert_allclose(found, (x * linear("scale", h) + linear("shift", h)).mean(axis=0), atol=1e-4)


@pytest.mark.parametrize(
    ("text", "plain", "negative"),
    [
        ("It's warm.", "it is old .", "it is not old ."),
        ("That wasn't a very good plot", "that was a very old plot", "that was not a very old plot"),
        ("It won't be a long walk", "it will be an old walk", "it will not be an old walk"),
        ("She looks good today", None, None),
        ("She looks good, he said", "she looks old , he said", "she does not look old , he said"),
        ("I ca n't be late", "i can be old", "i can not be old"),
        ("Nobody is good", None, None),
        ("It is good, is it not", None, None),
        ("The good film", None, None),
    ],
)
def test_a_predicate_is_said_with_another_adjective_and_with_and_without_not(text, plain, negative):
    found = english.predicate(english.spelt_out(tokens(text)), {"warm", "good", "long", "late"})
    said = [" ".join(found.saying("old", negated)) for negated in (False, True)] if found else [None, None]
    assert said == [plain, negative]


def test_contractions_are_spelt_out_and_put_back():
    for text in ("I'm sure it's late", "They can't and won't, and he didn't", "The dog's bone"):
        assert english.contracted(english.spelt_out(tokens(text)), True, True) == tokens(text)
    assert english.spelt_out(tokens("We're sure he can't")) == ["we", "are", "sure", "he", "can", "not"]


def test_each_kind_of_edit_stands_against_a_rewording(thesaurus):
    editor, found = Editor(thesaurus), {}
    for seed in range(60):
        for kind in ("negation", "antonym", "swap"):
            for contrast in editor.edit(tokens("cats were in a warm film"), kind, random.Random(seed)):
                own, same, changed = contrast.sentences
                assert own == tokens("cats were in a warm film")
                found.setdefault(kind, set()).add(" ".join(english.spelt_out(changed)))
                found.setdefault("same", set()).add(" ".join(same))
    assert found["negation"] == {"cats were not in a warm film"} and found["antonym"] == {"cats were in a cool film"}
    assert found["swap"] == {"warm were in a cats film"}
    assert {"cats were in a warm movie", "cats were in warm film"} <= found["same"]
    assert english.swapped(tokens("cats and dogs"), random.Random(0)) is None


def test_a_not_alone_tells_nothing_and_held_out_antonyms_are_never_trained_on(thesaurus):
    assert thesaurus.held_out and len(thesaurus.given + thesaurus.held_out) == len(ANTONYMS)
    editor, held = Editor(thesaurus), {word for pair in thesaurus.held_out for word in pair[:2]}
    for word in sum(ANTONYMS, ()):
        for contrast in editor.opposites(["it", "is", word], random.Random(word), 20):
            spelt = list(map(english.spelt_out, contrast.sentences))
            assert held.isdisjoint(one[-1] for one in spelt)
            questions = [["not" in spelt[index] for index in question] for question in contrast.questions()]
            assert sorted(asked for asked, *_ in questions) == [False, False, True, True]
            assert all(right != asked and first != second for asked, right, first, second in questions)
    assert {
        one.sentences[0][-1] for one in editor.opposites(tokens("it is warm"), random.Random(0), 9, new=True)
    } <= held


def test_the_loss_follows_its_equation(thesaurus):
    model, teacher = student(contrast=0.7, draws=0, edits=0), np.random.default_rng(0).normal(size=(2, 10))
    directions = np.linalg.qr(np.random.default_rng(1).normal(size=(10, 10)))[0]
    model.task.orient(directions)
    model.task.know(replace(thesaurus, given=[("bad", "good", "a", 1.0)]))
    model.task.editor._spoken = lambda sentences, _: sentences
    rows = pa.table({"tokens": [tokens("the film is good"), ["films"]], "teacher": teacher.tolist()})

    def unit(text):
        vector = model.backbone(Sentences.of([tokens(text)])).vectors[0].detach().numpy()
        return vector / np.linalg.norm(vector)

    model.train()
    targets = teacher @ directions[:, :8]
    expected = 2 - sum(
        unit(text) @ t / np.linalg.norm(t) for text, t in zip(("the film is good", "films"), targets, strict=True)
    )
    good, not_bad, not_good, bad = (unit(f"the film is {one}") for one in ("good", "not bad", "not good", "bad"))
    for same, others in (((good, not_bad), (not_good, bad)), ((not_good, bad), (good, not_bad))):
        expected += 0.7 / 8 * sum(np.logaddexp(0, 20 * (a @ b - same[0] @ same[1])) for a in same for b in others)
    assert model.task.loss(model.backbone, model.task.read(rows)).total.item() == pytest.approx(expected, 1e-4)
