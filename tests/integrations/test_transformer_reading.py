"""A transformer is read as it was trained: with its head, its prompts and its routes."""

import json
import pickle

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.special import expit, softmax

from semcomp import UserError
from semcomp.inference.embedder import for_side, unit_length
from semcomp.search import Index
from semcomp.serialization.reference import find_model
from semcomp.tasks.distillation.teacher import piece_embeddings, teacher_matrix
from semcomp.tasks.retrieval.contrastive import Contrastive
from semcomp_platform import embed, predict
from support.command import Command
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


def test_predict_takes_a_cross_encoder_and_embed_refuses_it(reranker, tmp_path):
    (folder, real), cli = reranker, Command()
    expected = expit(logits(real, PAIRS))
    np.testing.assert_allclose(predict(folder, PAIRS)["predicted_score"], expected, atol=1e-5)
    assert predict(folder, [("a " * 15, "b " * 15), *PAIRS], tmp_path / "out.csv")["cut"] == 1
    assert cli.json("predict", folder, *PAIRS[0])["predictions"][0]["score"] == pytest.approx(expected[0], abs=1e-5)
    assert cli("predict", folder, "good " * 28, "b").exit_code == 0
    assert "--explain" in cli.refusal("predict", folder, *PAIRS[0], "--explain")
    with pytest.raises(UserError, match="is a cross-encoder"):
        embed(folder, TEXTS, tmp_path / "vectors")


def cosines(index):
    return [hit["cosine"] for hit in sorted(index.search("good"), key=lambda hit: hit["row"])]


def test_search_reads_queries_and_documents_each_in_its_way(two_sided, tmp_path):
    folder, real = two_sided
    embed(folder, TEXTS, tmp_path / "vectors")
    np.testing.assert_allclose(
        pq.read_table(tmp_path / "vectors")["embedding"].to_pylist(), real.encode_document(TEXTS), atol=1e-5
    )
    expected = unit_length(real.encode_document(TEXTS)) @ unit_length(real.encode_query("good"))
    np.testing.assert_allclose(cosines(Index(tmp_path / "vectors")), expected, atol=1e-5)


def test_embeddings_of_no_side_are_resumed_and_searched_as_they_were_made(two_sided, tmp_path, monkeypatch):
    """A router's default route is that of documents, so its queries gain theirs."""
    (folder, real), out = two_sided, tmp_path / "vectors"
    monkeypatch.setattr("semcomp_platform.batch.inputs.reading.CHUNK_ROWS", 2)
    (source := tmp_path / "texts.txt").write_text("\n".join(TEXTS))
    embed(folder, source, out)
    first, last = sorted(out.iterdir())
    last.unlink()
    table = pq.read_table(first)
    record = json.loads(table.schema.metadata[b"semcomp"]) | {"format_version": 1}
    del record["side"]
    table = table.set_column(1, table.field(1), pa.array(real.encode(TEXTS[:2]).tolist(), table.field(1).type))
    pq.write_table(table.replace_schema_metadata({"semcomp": json.dumps(record)}), first)
    embed(folder, source, out)
    query = real.encode("good") if real.prompts["document"] else real.encode_query("good")
    np.testing.assert_allclose(cosines(Index(out)), unit_length(real.encode(TEXTS)) @ unit_length(query), atol=1e-5)


def test_a_teacher_of_search_reads_passages_as_documents(tmp_path):
    real, config = save_prompted(tmp_path / "model"), Contrastive.Config(mine=False)
    (column,) = Contrastive.derived_columns(config, {"teacher": find_model(tmp_path / "model")})
    vectors = teacher_matrix(pa.table({"teacher": column.compute(pa.table({"text": TEXTS}))}))
    np.testing.assert_allclose(vectors, unit_length(real.encode_document(TEXTS)), atol=0.02)
