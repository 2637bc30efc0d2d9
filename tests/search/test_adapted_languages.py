"""`search/adapt` on documents that are not in English."""

import json

import numpy as np
import pytest

import semcomp
import semcomp_platform
from semcomp.embeddings.idf_pieces import LANGUAGES
from semcomp.inference.pieces.stems import stemmer

THINGS = ["крокодила", "пианино", "телескопа", "виноградника", "самолёта", "библиотеки"]
RUSSIAN = [f"Вчера вечером мы долго стояли около {thing}. Потом все вместе пошли домой пить чай." for thing in THINGS]


def adapted(out, texts, version=2):
    settings = {"train.max_steps": 1, "words.size": 128, "tokenizer.normalizer_version": version}
    semcomp_platform.run("search/adapt", out, source={"text": texts}, settings=settings, progress=False)
    return out / "model"


@pytest.fixture(scope="module")
def russian(tmp_path_factory):
    return adapted(tmp_path_factory.mktemp("russian"), RUSSIAN)


def test_a_form_that_the_corpus_lacks_has_its_stems_vector(russian):
    model = semcomp.load(russian)
    seen, unseen = model.encode(THINGS[2:4]), model.encode(["телескопами", "виноградникам"])
    np.testing.assert_allclose(seen, unseen, atol=1e-6)
    assert not np.allclose(seen[0], seen[1], atol=1e-3)


def test_no_rare_word_or_stem_is_readable(russian):
    pieces = json.loads((russian / "pieces.json").read_text())
    assert "вечером" in pieces and not [piece for piece in pieces if "телес" in piece or piece.startswith("stem ")]


def test_a_run_with_an_earlier_normaliser_has_no_stems_rows(russian, tmp_path):
    """Its checkpoint has a row for each word."""
    assert (russian / LANGUAGES).is_file() and not (adapted(tmp_path, RUSSIAN, 1) / LANGUAGES).exists()


def test_stems_follow_each_script_and_leave_numbers_and_syllables_whole():
    stem = stemmer(("ar", 0.6), ("en", 0.4))
    assert stem("بالكتاب") == stem("الكتاب") and stem("microscopes") == stem("microscope") != stem("microsoft")
    assert [stem(word) for word in ("a4111", "เรื่อง", "##ing", "!")] == [None] * 4


def test_a_question_mark_hardly_moves_a_query(russian):
    plain, *asked = semcomp.load(russian).encode(["телескопа", "телескопа?", "телескопа؟"])
    assert min(one @ plain / np.linalg.norm(one) / np.linalg.norm(plain) for one in asked) > 0.98


def test_the_forms_of_a_word_that_the_corpus_lacks_match_each_other_alone(russian):
    one, same, other = semcomp.load(russian).encode(["кораблями", "корабля", "коровами"])
    np.testing.assert_allclose(one, same, atol=1e-6)
    assert abs(one @ other) < 0.4 * np.linalg.norm(one) * np.linalg.norm(other)
