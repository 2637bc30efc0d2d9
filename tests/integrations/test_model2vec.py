"""Exported means of word pieces, opened by model2vec and by sentence-transformers."""

import numpy as np
import pytest
from model2vec import StaticModel

from semcomp import UserError
from semcomp.integrations.exporting import without_hashed
from semcomp.integrations.model2vec import export
from semcomp_platform import load_recipe
from support.odd_texts import odd_texts
from support.untrained import untrained

PIECES = {"name": "wordpiece", "size": 6}


def test_both_libraries_give_the_models_vectors(cli, tmp_path):
    from sentence_transformers import SentenceTransformer

    (model := untrained("average", PIECES, "basic")).save(tmp_path / "model")
    manifest = cli.json("export", tmp_path / "model", "--format", "model2vec", "--out", out := tmp_path / "out")
    assert manifest["unknown_words"]["hashed"] is False
    texts = ["good ☃", "o" * 100, "o" * 101 + " good", "good film " * 200 + "dull " * 100, *odd_texts(1000)]
    texts = [text for text in texts if model.tokenizer(text)[0]]
    expected, static = without_hashed(model)[0].encode(texts, normalize=True), StaticModel.from_pretrained(out)
    np.testing.assert_allclose(static.encode(texts), expected, atol=1e-4)
    np.testing.assert_allclose(SentenceTransformer(str(out), device="cpu").encode(texts), expected, atol=1e-4)
    assert not static.encode([" "]).any()


@pytest.mark.parametrize("recipe", ["search/adapt", "search/pairs"])
def test_the_preset_that_a_refusal_names_makes_a_plain_mean(recipe, tmp_path):
    with pytest.raises(UserError, match="--preset static"):
        export(untrained(load_recipe(recipe).encoder, PIECES, "basic"), tmp_path)
    assert (
        export(untrained(load_recipe(recipe, preset="static").encoder, PIECES, "basic"), tmp_path)["difference"] < 1e-5
    )


def test_what_would_give_other_vectors_there_is_refused(tmp_path):
    models = {
        "over table words": untrained(),
        "no normaliser": untrained("average", PIECES, "basic").with_normalizer(0),
    }
    for reason, model in models.items():
        with pytest.raises(UserError, match=reason):
            export(model, tmp_path)
    assert not list(tmp_path.iterdir())
