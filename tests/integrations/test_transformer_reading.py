"""A transformer is read as it was trained: with its head, its prompts and its routes."""

import pickle

import numpy as np
import pytest
from scipy.special import expit, softmax

from semcomp import UserError
from semcomp.inference.embedder import for_side
from semcomp.serialization.reference import find_model
from semcomp.tasks.distillation.teacher import piece_embeddings
from support.transformer import save_bert, save_cross_encoder, save_prompted, save_routed, save_static

TEXTS = ["not good", "dull", "a good film"]
PAIRS = [("good", text) for text in TEXTS]
NLI = ["contradiction", "entailment", "neutral"]


def saved_by(save, factory):
    folder = factory.mktemp("transformers") / "model"
    return folder, save(folder)


@pytest.fixture(scope="module")
def reranker(tmp_path_factory):
    return saved_by(save_cross_encoder, tmp_path_factory)


@pytest.fixture(scope="module", params=[save_prompted, save_routed])
def two_sided(request, tmp_path_factory):
    return saved_by(request.param, tmp_path_factory)


def logits(model, pairs):
    return model.predict(pairs, activation_fn=lambda logits: logits)


def test_a_cross_encoder_runs_with_its_head_however_it_was_saved(reranker, hub, tmp_path):
    folder, real = reranker
    real.save(str(tmp_path / "again"), create_model_card=False)
    hub.push("ann/reranker", folder)
    for name in (folder, tmp_path / "again", "hf:ann/reranker"):
        model = find_model(name).open()
        verdicts = model.predict(PAIRS)
        np.testing.assert_allclose([one["logit"] for one in verdicts], logits(real, PAIRS), atol=1e-5)
        np.testing.assert_allclose([one["score"] for one in verdicts], expit(logits(real, PAIRS)), atol=1e-5)
        with pytest.raises(UserError, match="is a cross-encoder"):
            model.encode(TEXTS)
    with pytest.warns(UserWarning, match="1 of the pairs were cut to 29 tokens"):
        model.predict([("a " * 15, "b " * 14), ("a " * 15, "b " * 15)])


def test_a_cross_encoder_with_labels_gives_their_probabilities(tmp_path):
    expected = softmax(logits(save_cross_encoder(tmp_path, NLI), PAIRS), axis=1)
    verdicts = find_model(tmp_path).open().predict(PAIRS)
    np.testing.assert_allclose([[one["probabilities"][name] for name in NLI] for one in verdicts], expected, atol=1e-5)
    assert [one["label"] for one in verdicts] == [NLI[index] for index in expected.argmax(axis=1)]


@pytest.mark.parametrize("head", ["SequenceClassification", "TokenClassification", "QuestionAnswering"])
def test_no_other_head_is_dropped(head, tmp_path):
    with pytest.raises(UserError, match=f"is a BertFor{head}, whose head"):
        find_model(save_bert(tmp_path, f"BertFor{head}")).open()


def test_each_side_has_its_prompt_and_route_in_one_batch(two_sided):
    folder, real = two_sided
    model = find_model(folder).open()
    tokens = [for_side(model, side).tokenizer(text)[0] for side in ("query", "document", None) for text in TEXTS]
    expected = np.concatenate([real.encode_query(TEXTS), real.encode_document(TEXTS), real.encode(TEXTS)])
    assert not np.allclose(expected[:3], expected[3:6], atol=1e-2)
    np.testing.assert_allclose(model.encode_tokens(pickle.loads(pickle.dumps(tokens))), expected, atol=1e-5)
    assert for_side(model, "query").tokenizer.max_tokens > for_side(model, "document").tokenizer.max_tokens


def test_a_router_with_no_default_reads_other_text_as_a_document(tmp_path):
    real = save_routed(tmp_path / "model", default_route=None, allow_empty_key=False)
    np.testing.assert_allclose(find_model(tmp_path / "model").open().encode(TEXTS), real.encode_document(TEXTS), 1e-4)


def test_a_static_model_reads_a_text_of_any_length_and_can_teach(tmp_path):
    real, texts = save_static(tmp_path), [*TEXTS, "good " * 2000 + "not " * 2000]
    model = find_model(tmp_path).open()
    np.testing.assert_allclose(model.encode(texts), real.encode(texts), atol=1e-6)
    assert not model.tokenizer(texts[-1])[1]
    pieces = set(piece_embeddings(model)["piece"].to_pylist())
    assert {"good", "##b"} <= pieces and not any("[" in piece for piece in pieces)


def test_a_model_of_whole_words_is_a_baseline_too(tmp_path):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Pooling, WordEmbeddings
    from sentence_transformers.sentence_transformer.modules.tokenizer import WhitespaceTokenizer

    words = WordEmbeddings(WhitespaceTokenizer(["PAD", "good", "dull", "film"]), np.eye(4, dtype=np.float32))
    (real := SentenceTransformer(modules=[words, Pooling(4)], device="cpu")).save(
        str(tmp_path), create_model_card=False
    )
    np.testing.assert_allclose(find_model(tmp_path).open().encode(TEXTS), real.encode(TEXTS), atol=1e-6)
