"""`evaluate` reads a table by its model's columns, and scores a transformer as it was trained."""

import json

import numpy as np
import pytest
from scipy.stats import spearmanr

from semcomp import UserError
from semcomp.inference.embedder import unit_length
from semcomp.io.files import digest
from semcomp_platform import evaluate
from semcomp_platform.corpora.tables.documents import QueryPairs, QueryPairsConfig
from semcomp_platform.scoring.learned_reading import LearnedReading
from support.pairs import BAD, GOOD
from support.sets import sentences
from support.transformer import save_cross_encoder, save_prompted
from support.untrained import untrained

TEXTS = list(dict.fromkeys(sentences(GOOD) + sentences(BAD)))
WORDS = ["good", "not", "a b", "dull", "not good", "c d e", "film", "good x"]


def remembering(folder, corpus, **data):
    """A model that records this corpus. Only its `config.json` is read for that."""
    untrained().save(folder)
    config = json.loads((file := folder / "config.json").read_text())
    file.write_text(json.dumps(config | {"about": {"data": {"corpus": {"encoding": "utf-8", **corpus}, **data}}}))
    return folder


def write_table(file, **columns):
    file.write_text(
        "".join(json.dumps(dict(zip(columns, row, strict=True))) + "\n" for row in zip(*columns.values(), strict=True))
    )
    return file


def test_a_set_of_the_users_is_read_by_the_models_columns_for_both_models(tmp_path):
    model = remembering(tmp_path / "model", {"name": "graded-pairs", "first": "a", "second": "b", "score": "grade"})
    other = remembering(tmp_path / "other", {"name": "table", "text": "text"})
    first, second, grades = TEXTS[:8], TEXTS[-8:], list(range(8))
    decoys = {"sentence1": first[::-1], "sentence2": second[::-1], "score": [1, 2] * 4}
    table = write_table(tmp_path / "t.jsonl", a=first, b=second, grade=grades, **decoys)
    expected = spearmanr(untrained().similarity(first, second).diagonal(), grades)[0]
    scores = evaluate(other, "scored-pairs", source=table, against=model, progress=False)
    assert scores["spearman"] == scores["against"]["spearman"]["value"] == pytest.approx(expected)
    rival = remembering(tmp_path / "rival", {"name": "pairs", "first": "b", "second": "a"})
    with pytest.raises(UserError, match="and the other from"):
        evaluate(model, "scored-pairs", source=table, against=rival, progress=False)


def test_only_the_table_that_a_model_learned_from_is_split_its_way(tmp_path):
    learned, fresh = (
        write_table(tmp_path / name, q=WORDS, answer=WORDS, page=pages)
        for name, pages in (("a.jsonl", WORDS), ("b.jsonl", WORDS[::-1]))
    )
    corpus = {"query": "q", "document": "answer", "group": "page"}
    known = digest(QueryPairs(QueryPairsConfig()).files(learned))
    model = remembering(tmp_path / "model", {"name": "query-pairs", **corpus}, source_digest=known)
    same, other = (LearnedReading(QueryPairsConfig, {}, table, [model]) for table in (learned, fresh))
    assert (same.settings, same.version) == (corpus, 0)
    assert other.settings == {"query": "q", "document": "answer"} and other.version > 0


def test_a_cross_encoder_scores_pairs_and_is_refused_where_vectors_are_needed(tmp_path):
    real, pairs = save_cross_encoder(model := tmp_path / "model"), list(zip(WORDS, WORDS[::-1], strict=True))
    table = write_table(tmp_path / "t.jsonl", sentence1=WORDS, sentence2=WORDS[::-1], score=range(8), label="ab" * 4)
    expected = spearmanr(real.predict(pairs), range(8))[0]
    assert evaluate(model, "scored-pairs", source=table, progress=False)["spearman"] == pytest.approx(expected)
    with pytest.raises(UserError, match="is a cross-encoder"):
        evaluate(model, "labelled-pairs", source=table, progress=False)


def test_a_model_of_inference_is_scored_by_entailment_both_ways_and_from_passage_to_question(tmp_path):
    real = save_cross_encoder(model := tmp_path / "model", ["contradiction", "entailment", "neutral"])

    def log_odds(premises, hypotheses):
        logits = real.predict(list(zip(premises, hypotheses, strict=True)), activation_fn=lambda x: x).astype(float)
        return logits[:, 1] - np.logaddexp(logits[:, 0], logits[:, 2])

    q1, q2, d1, d2 = (np.random.default_rng(seed).choice(WORDS, 40).tolist() for seed in range(4))
    d2 = [f"{text} z" for text in d2]
    table = write_table(tmp_path / "t.jsonl", sentence1=q1, sentence2=d2, score=range(40))
    expected = spearmanr((log_odds(q1, d2) + log_odds(d2, q1)).round(5), range(40))[0]
    assert evaluate(model, "scored-pairs", source=table, progress=False)["spearman"] == pytest.approx(
        expected, abs=0.02
    )
    items = write_table(tmp_path / "test.jsonl", q1=q1, q2=q2, doc1=d1, doc2=d2)
    right = (log_odds(d1, q1) > log_odds(d2, q1)) & (log_odds(d2, q2) > log_odds(d1, q2))
    assert evaluate(model, "nevir", source=items, progress=False)["pairwise_accuracy"] == right.mean()


def test_a_model_that_reads_pairs_together_is_scored_by_its_grades(tmp_path):
    (model := untrained({"name": "decomposable", "size": 4}, task="relatedness")).save(tmp_path / "model")
    pairs = list(zip(TEXTS[:12], TEXTS[::-1], strict=False))
    first, second = zip(*pairs, strict=True)
    table = write_table(tmp_path / "t.jsonl", sentence1=first, sentence2=second, score=range(12), label="ab" * 6)
    expected = spearmanr([one["score"] for one in model.predict(pairs)], range(12))[0]
    scores = evaluate(tmp_path / "model", "scored-pairs", source=table, progress=False)
    assert scores["spearman"] == pytest.approx(expected) and "spearman" in scores["intervals"]
    with pytest.raises(UserError, match="gives no vector"):
        evaluate(tmp_path / "model", "labelled-pairs", source=table, progress=False)


def test_nevirs_questions_are_queries_and_its_passages_documents(tmp_path):
    real = save_prompted(model := tmp_path / "model")
    columns = dict(
        zip(("q1", "q2", "doc1", "doc2"), np.random.default_rng(0).choice(WORDS, (4, 60)).tolist(), strict=True)
    )
    columns["doc2"] = [f"{text} z" for text in columns["doc2"]]

    def accuracy(query, document):
        q1, q2, d1, d2 = (unit_length((query if "q" in name else document)(columns[name])) for name in columns)
        return np.mean(((q1 * (d1 - d2)).sum(axis=1) > 1e-6) & ((q2 * (d1 - d2)).sum(axis=1) < -1e-6))

    scores = evaluate(model, "nevir", source=write_table(tmp_path / "test.jsonl", **columns), progress=False)
    assert scores["pairwise_accuracy"] == accuracy(real.encode_query, real.encode_document)
    assert scores["pairwise_accuracy"] != accuracy(real.encode, real.encode)
