"""The composers of words against their equations, and on any string."""

from functools import cache

import numpy as np
import pyarrow as pa
import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st

from semcomp import UserError
from semcomp.embeddings.pretrained import read_vectors, standardised
from semcomp.lexical.segmenter import Segmenter
from semcomp.models.backbone import Backbone
from semcomp.models.convolutional.characters import ALPHABET
from semcomp.registry import ENCODERS, TASKS, WORDS
from semcomp.sentences import Sentences
from support.equations import TEXTS, Weights, assert_close, bilstm, build, relu, shaken, sigmoid
from support.words import STEMS, analyses, write_vectors

SMALL = {
    "char-bilstm": {"character_size": 8, "hidden": 24},
    "char-cnn": {"character_size": 6, "filters": [8, 16, 24], "highways": 2},
    "bpe": {"pieces": 330},
    "char-ngrams": {"orders": [2, 3]},
    "morphemes": {},
}
SOME = ["unkindness", "a", "Naïve", "funnily", "日本"]

every_composer = pytest.mark.parametrize("name", SMALL)


def fit(name, vectors=None, known=None, **settings):
    torch.manual_seed(0)
    kind, config = WORDS.resolve({"name": name, "size": 12, "table": False, **SMALL[name], **settings})
    return kind.fit(config, dict.fromkeys(known or analyses(), 3), vectors, analyses()).eval()


@cache
def composer(name):
    return shaken(fit(name))


def letters(w, word):
    rows = [2 + (ord(one) if ord(one) < 256 else 256 + ord(one) % 766) for one in word.lower()]
    return w["characters.weight"][[0, *rows, 1]]


def assert_gives(words, expected, some=SOME):
    with torch.no_grad():
        assert_close(words(some), list(map(expected, some)))


def test_char_bilstm():
    w = Weights(words := composer("char-bilstm"))

    def expected(word):
        states = bilstm(w, "lstm", letters(w, word))
        return w("output", states[-1, :24], states[0, 24:])

    assert_gives(words, expected)


def test_char_cnn():
    w = Weights(words := composer("char-cnn"))

    def expected(word):
        xs = np.pad(own := letters(w, word), ((0, 2), (0, 0)))
        each = [[np.tanh(w(f"filters.{m}", *xs[i : i + m + 1])) for i in range(len(own))] for m in range(3)]
        y = np.concatenate([np.max(one, axis=0) for one in each])
        for layer in range(2):
            new, gate = np.split(w(f"highways.{layer}", y), 2)
            y = sigmoid(gate) * relu(new) + (1 - sigmoid(gate)) * y
        return w("output", y)

    with torch.no_grad():
        np.testing.assert_allclose(words(SOME), list(map(expected, SOME)), rtol=1e-4, atol=1e-4)


def test_bpe():
    w, tokenizer = Weights(words := composer("bpe")), composer("bpe").tokenizer
    assert len(words.split("unkindness")) < 5 and len(words.split("日本")) == 7
    rows = {word: list(map(tokenizer.token_to_id, tokenizer.encode(word.lower()).tokens)) for word in SOME}
    assert_gives(words, lambda word: w["pieces.weight"][rows[word]].mean(axis=0))
    assert fit("bpe").stored_units == words.stored_units


def test_char_ngrams():
    w = Weights(words := composer("char-ngrams"))
    grams = {"unz": [" u", "un", " un"], "Cast": [" c", "ca", "as", "st", "t ", " ca", "cas", "ast", "st "]}
    assert_gives(
        words, lambda word: w["pieces.weight"][[words.rows[one] for one in grams[word]]].mean(axis=0), [*grams]
    )
    assert not words(["日本"]).any()


@pytest.mark.parametrize("composition", ["rvnn", "sum"])
def test_morphemes(composition):
    w = Weights(words := shaken(fit("morphemes", composition=composition, long_stems=False)))
    parts = {"unhappiness": ["happy", "-ness", "un-"], "calm": ["calm"], "Fairly": ["fair", "-ly"]}
    parts["oddballness"] = ["oddball", "-ness"]

    def expected(word):
        p, *affixes = (
            w["morphemes.weight"][words.rows[one]] if one in words.rows else np.zeros(12) for one in parts[word]
        )
        for affix in affixes:
            p = np.tanh(w("cell.join", p, affix)) if composition == "rvnn" else p + affix
        return p

    assert_gives(words, expected, [*parts])


def test_a_known_word_may_be_a_stem_but_not_its_own():
    words = fit("morphemes", known=["kind", "unkind", "boldness", "unfairly"])
    assert words.parts("unkindness") == ["un- kind", "-ness"] and words.parts("unkind") == ["kind", "un-"]
    assert words.parts("unfair") == ["un- fair"] and words.parts("unboldness") == ["bold -ness", "un-"]


def test_stems_start_from_their_words_and_an_unknown_one_borrows_from_its_kin(tmp_path):
    path, known = write_vectors(tmp_path / "vectors.txt"), ["music", "calmly", "calmer", "boldly", "bold"]
    given, words = standardised(read_vectors(path, known, 0, True)), fit("morphemes", path, known, extra=0)
    expected = {"bold": given["bold"], "calm": (given["calmly"] + given["calmer"]) / 2, "musical": given["music"]}
    assert_gives(words, lambda word: expected.get(word, np.zeros(12)), [*expected, "must"])


def test_the_segmenter_undoes_spelling_in_words_that_it_never_saw():
    held = analyses(["lucky", "calm"])
    more = {f"{one}{one[-1]}ed": [one, "ed"] for one in ["stop", "trip", "clap", "wrap"]}
    segment = Segmenter.fit(
        analyses([one for one in STEMS if one not in ("lucky", "calm")]) | more | {"lucky": ["lucky"]}
    )
    assert {word: [one.strip("-") for one in segment(word)] for word in held} == held
    assert segment("untripped") == ("un-", "trip", "-ed") and segment("film-music") == ("film", "music")
    assert segment("--") == ("--",) and segment("x") == ("x",)


@every_composer
@given(st.lists(st.text(st.characters(exclude_categories=()), min_size=1), max_size=4))
@example(["\ud800", "\0", " ", "-", "-ly", "İ" * 50, "un" * 25, "👩‍👩‍👧"])
def test_any_string_gets_a_finite_vector(name, words):
    vectors = composer(name)(words)
    assert vectors.shape == (len(words), 12) and vectors.isfinite().all()


@every_composer
def test_only_the_ends_of_a_long_word_are_read_and_each_word_is_composed_once(name, monkeypatch):
    words, asked = composer(name), []
    compose = words.compose
    monkeypatch.setattr(words, "compose", lambda own: asked.extend(own) or compose(own))
    vectors = words(["un" + "o" * 9994 + "ness", "Good", "un" + "o" * 44 + "ness", "good"])
    assert asked == ["un" + "o" * 44 + "ness", "good"] and torch.equal(vectors[:2], vectors[2:])


@every_composer
@pytest.mark.parametrize("encoder", ["tree-lstm", "bilstm", "cnn"])
def test_any_encoder_learns_through_any_composer(name, encoder):
    texts = [[[*analyses()][5 * ord(letter) % 160] for letter in text] for text in TEXTS]
    words, plain = fit(name, table=True), Sentences.of(texts)
    backbone = Backbone(words, ENCODERS.build({"name": encoder, "size": 4}, 12)).train()
    backbone(Sentences(plain.words, plain.tokens, plain.offsets, build("average")[2].forest)).vectors.sum().backward()
    assert all(weight.grad.to_dense().any() for weight in words.parameters())


@pytest.mark.parametrize("name", ["char-bilstm", "char-cnn", "bpe", "char-ngrams"])
def test_known_words_start_at_their_vectors_and_misspelt_ones_near_them(name, tmp_path, monkeypatch):
    monkeypatch.setattr("semcomp.models.subword.imitation.BATCH", 48)
    given = read_vectors(path := write_vectors(tmp_path / "vectors.txt"), None, 1000, True)
    words = fit(name, path, table=True, imitation=150)
    assert_gives(words, given.get, ["calm", "unfairly", "the"])
    assert [key for key, weight in words.named_parameters() if weight.requires_grad] == ["table.table.weight"]
    meant = [word for word in analyses() if len(word) > 6]
    with torch.no_grad():
        cosines = torch.cosine_similarity(words([word[:3] + "x" + word[3:] for word in meant]), words(meant))
    assert cosines.mean() > 0.7

    words.save(tmp_path)
    loaded = type(words).load(words.config, tmp_path)
    assert [one.requires_grad for one in loaded.parameters()] == [one.requires_grad for one in words.parameters()]


def test_a_composer_starts_from_another(tmp_path):
    path = write_vectors(tmp_path / "vectors.txt")
    donor, own = shaken(fit("char-cnn", known=["calm"], table=True)), fit("char-cnn", path, table=True, imitation=0)
    kept = own(["fair"])
    own.adopt(donor)
    torch.testing.assert_close(own(["calm", "qwerty", "fair"]), torch.cat([donor(["calm", "qwerty"]), kept]))
    with pytest.raises(UserError, match="other pieces"):
        fit("bpe").adopt(fit("bpe", known=["calm"]))


def test_typos_come_in_training_alone():
    words, some = shaken(fit("char-cnn", typos=0.5)), list(analyses())
    clean = words(some)
    assert (
        torch.equal(words(some), clean)
        and 0.35 < torch.isclose(words.train()(some), clean).all(1).float().mean() < 0.65
    )


@pytest.mark.parametrize("pooling", ["flat", "max", "layers"])
def test_the_character_network(pooling):
    torch.manual_seed(0)
    encoder = ENCODERS.build({"name": "characters", "length": 155, "features": 6, "size": 7, "pooling": pooling}, 0)
    w, texts = Weights(encoder), [["Oil", "up", "5", "%"], ["naïve", "日本", "\ud800"], ["abc"] * 50]

    def expected(tokens):
        x, maxima = np.zeros((155, 68)), []
        for place, letter in enumerate(reversed(" ".join(tokens).lower()[:155])):
            x[place] = [letter == one for one in ALPHABET]
        for layer, m in enumerate([7, 7, 3, 3, 3, 3]):
            filters, bias = w[f"convolutions.{layer}.weight"], w[f"convolutions.{layer}.bias"]
            x = relu(np.array([np.einsum("oim,mi->o", filters, x[t : t + m]) + bias for t in range(len(x) - m + 1)]))
            x = x[: len(x) // 3 * 3].reshape(-1, 3, 6).max(axis=1) if layer in (0, 1, 5) else x
            maxima.append(x.max(axis=0))
        pooled = {"flat": x.T.ravel(), "max": maxima[-1], "layers": np.hstack(maxima)}[pooling]
        return relu(w("second", relu(w("first", pooled))))

    with torch.no_grad():
        assert_close(encoder(None, Sentences.of(texts)).vectors, list(map(expected, texts)))


def test_ranking_windows():
    backbone = Backbone(words := composer("morphemes"), ENCODERS.build("average", 12))
    task = TASKS.build({"name": "rank-windows", "reach": 1, "size": 5}, 12, [])
    task.attach(backbone)
    task.rivals, w = ["calm", "bolder", "unfair"], Weights(task)
    texts = [["calm", "music", "calm", "Calm", "unkindly", "calm"], ["film"], ["happier", "cast"]]
    batch = task.read(pa.table({"tokens": texts}))
    x = {word: words([word])[0].detach().numpy() for word in batch.words} | {"": np.zeros(12)}

    def score(before, middle, after):
        left, right = np.split(w["around.weight"], 2)
        return w("score", np.tanh(left @ x[before] + w("middle", x[middle]) + right @ x[after]))[0]

    losses, names = np.zeros(3), [*batch.words, ""]
    for (before, after), (true, rival), owner in zip(batch.around, batch.middles, batch.owners, strict=True):
        window = [names[one] for one in (before, true, after)]
        assert "|".join(window) in "|".join(["", *texts[owner], ""]) and names[rival] != names[true].lower()
        losses[owner] += max(0, 1 - score(*window) + score(window[0], names[rival], window[2]))
    with torch.no_grad():
        assert_close(task.outcomes(backbone, batch)["losses"], losses)
        assert task.loss(backbone, batch) == (pytest.approx(losses.sum(), abs=1e-4), len(batch.owners))
    assert losses.all()
