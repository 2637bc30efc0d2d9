"""Vectors from hashes, for words that a model cannot read."""

import numpy as np
import pytest
import torch

import semcomp
from semcomp.inference.pieces.hashed_vectors import hashed_vectors
from semcomp.integrations.exporting import without_hashed
from support.untrained import untrained

PIECES = {"name": "wordpiece", "size": 64}
DIFFERENT = [
    ("👍", "👎"),
    ("I love it 👍🏽", "I love it 👎🏽"),
    ("我喜欢这部电影", "我讨厌这部电影"),
    ("कुल", "कूल"),
    ("काली", "कीला"),
    ("ดี", "ดู"),
    ("ሰላም", "ውሃ"),
    ("a" * 101, "b" * 101),
]


@pytest.fixture(scope="module", params=["starter-embed", "starter-embed-2"])
def shipped(request):
    return semcomp.load(request.param)


def test_a_hashed_vector_never_changes():
    assert np.rint(hashed_vectors([""], 4, 73.9) + 127.5).tolist() == [[0x46, 0xB9, 0xDD, 0x2B]]


def test_texts_that_had_one_vector_differ_on_both_paths(shipped):
    first, second = map(list, zip(*DIFFERENT, strict=True))
    fast = shipped.encode(first + second, normalize=True)
    cosines = shipped.similarity(*np.split(fast, 2)).diagonal()
    assert cosines.max() < 0.95 and cosines[0] < 0.3
    np.testing.assert_array_equal(shipped.encode(first[:1], normalize=True), fast[:1])
    shipped.precision = "float32"
    assert shipped.similarity(fast, first + second).diagonal().min() > 0.9999


def test_text_that_could_be_read_keeps_its_vectors(shipped):
    texts = ["A naïve café, at 20°.", "Größe", "Новый самовар", "Η λύρα", "中国", "한국", "♥"]
    shipped.precision = "float32"
    before = shipped.with_normalizer(1)
    np.testing.assert_array_equal(shipped.encode(texts), before.encode(texts))
    assert before.similarity(*DIFFERENT[0]) > 0.9999


@pytest.mark.parametrize("words", [PIECES, {"name": "table", "size": 64}])
def test_a_new_model_hashes_after_saving_and_an_earlier_one_never(words, tmp_path):
    model, texts = untrained(words=words, tokenizer="basic"), ["good 👍", "good 👎"]
    model.save(tmp_path / "new")
    model.with_normalizer(1).save(tmp_path / "old")
    new, old = (semcomp.load(tmp_path / name).encode(texts) for name in ("new", "old"))
    np.testing.assert_array_equal(new, model.encode(texts))
    assert (new[0] != new[1]).all() and (old[0] == old[1]).all()
    exported, said = without_hashed(model)
    np.testing.assert_array_equal(exported.encode(texts), old)
    assert "cannot hash" in said["unknown_words"]["note"] and without_hashed(exported)[1] == {}


def test_a_tables_unknown_ascii_words_share_row_0():
    words = untrained().backbone.words
    torch.testing.assert_close(words(["zorvak", "blick"]), words.table.weight[[0, 0]])


def test_training_reaches_the_known_pieces_alone():
    words = untrained(words=PIECES, tokenizer="basic").backbone.words.train()
    (vectors := words(["good₿", "👍", "👎"])).sum().backward()
    learned = words.table.weight.grad.to_dense().any(dim=1).nonzero().flatten().tolist()
    assert learned == [words.rows["good"]] and not torch.equal(vectors[1], vectors[2])
