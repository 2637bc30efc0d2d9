"""`search/adapt` and `search/pairs`, from users' files to a model."""

import json

import numpy as np
import pyarrow as pa
import pytest
from safetensors.numpy import load_file

import semcomp
from semcomp import UserError
from semcomp_platform import evaluate, load_recipe, report, run, sweep
from semcomp_platform.corpora.prepare import prepare
from semcomp_platform.runtime.cluster import Cluster
from support.search import SUBJECTS, TERMS, documents, write_beir, write_documents, write_query_pairs, write_rows

SMALL = {"words.size": 32, "train.epochs": 2, "train.evaluate_epochs": 1}


def rows_by_split(corpus, source):
    shards = prepare(Cluster(), corpus, source, tokenizer={"name": "basic", "max_tokens": 2048})
    return {name: pa.concat_tables(shards.split(name).tables()).to_pylist() for name in shards.rows}, shards.manifest


def test_it_learns_what_only_the_corpus_says(adapted):
    def found(model):
        return int((model.similarity(SUBJECTS, TERMS).argmax(axis=1) == np.arange(10)).sum())

    assert found(adapted.model) == 10 and found(semcomp.load("starter-embed")) < 5
    assert "test" not in adapted.metrics and adapted.metrics["dev"]["count"] == 15
    assert evaluate(adapted, source=adapted.folder.parent / "documents.csv", split="dev")["mrr"] == pytest.approx(
        adapted.metrics["dev"]["mrr"]
    )
    assert "weighted by IDF" in (adapted.folder / "model/README.md").read_text()


def test_long_documents_are_covered_whole_and_a_dev_sentence_is_never_trained_on(tmp_path):
    sentences = [f"Sentence number w{index} is about something else." for index in range(3000)]
    rows = [{"title": "Book", "text": " ".join(sentences)}, {"title": "", "text": "\u200b"}, *documents()[:1] * 2]
    splits, manifest = rows_by_split("documents", write_rows(tmp_path / "a.csv", rows, Title="title", TEXT="text"))
    trained, asked = (
        " ".join(row[key] for row in splits[name]) for name, key in (("train", "text"), ("dev", "query_text"))
    )
    assert all((sentence in trained) != (sentence in asked) for sentence in sentences)
    assert {row["text"] for row in splits["dev"]} < {row["text"] for row in splits["train"]}
    assert len({row["document"] for row in splits["train"]}) == 2 < len(splits["dev"])
    assert all(row["tokens"][: len(row["title"])] == row["title"] != [] for row in splits["train"])
    assert manifest["splits"]["train"]["dropped"] == {"blank text": 1, "repeated": 1}
    assert manifest["splits"]["train"]["cut"] == 0


def test_a_group_stays_in_one_split_and_held_out_documents_are_not_trained_on(tmp_path):
    rows = [row | {"subject": row["id"].partition("-")[0]} for row in documents()]
    table = write_rows(tmp_path / "a.csv", rows, question="query", answer="text", subject="subject")
    splits, _ = rows_by_split(
        {"name": "query-pairs", "query": "question", "document": "answer", "group": "subject"}, table
    )
    terms = {name: {term for row in own for term in TERMS if term in row["tokens"]} for name, own in splits.items()}
    assert [len(terms[name]) for name in ("train", "dev", "test")] == [8, 1, 1] and len(
        set.union(*terms.values())
    ) == 10
    assert sum(bool(row["query"]) for row in splits["train"]) == 48 == len(splits["train"]) / 2
    with pytest.raises(UserError, match=r"no column 'file'.*corpus\.group"):
        rows_by_split({"name": "query-pairs", "query": "question", "document": "answer", "group": "file"}, table)


def test_beir_gives_its_splits_and_what_was_judged_wrong_as_negatives(tmp_path):
    splits, manifest = rows_by_split("query-pairs", write_beir(tmp_path / "beir"))
    queries = {name: {row["query_text"] for row in own} - {""} for name, own in splits.items()}
    assert queries["test"] == {row["query"] for row in documents()[1::3]} and manifest["made_splits"] == ["dev"]
    assert (len(queries["train"]), len(queries["dev"]), len(set.union(*queries.values()))) == (36, 4, 60)
    assert all(bool(row["negative"]) == bool(row["query"]) for row in splits["train"])
    assert sum(not row["query"] for row in splits["train"]) == 60
    assert len(rows_by_split("documents", tmp_path)[0]["train"]) == 60


@pytest.mark.slow
def test_pairs_teach_what_the_documents_never_say(tmp_path):
    rows = documents()
    for row in rows:
        subject = row["id"].partition("-")[0]
        row["query"] = row["query"].replace(subject, SUBJECTS[SUBJECTS.index(subject) - 1][::-1])
    table = write_rows(tmp_path / "a.csv", rows, query="query", document="text")
    settings = {"words.size": 96, "train.epochs": 40, "train.evaluate_epochs": 40, "train.word_learning_rate": 0.03}
    scores = evaluate(
        done := run("search/pairs", tmp_path / "run", source=table, settings=settings), "retrieval", source=table
    )
    assert scores["count"] == done.metrics["test"]["count"] == 6
    assert scores["ndcg_at_10"] > 0.3 + scores["bm25_ndcg_at_10"]
    report(done, tmp_path / "report.md")
    assert "fused ndcg at 10" in (tmp_path / "report.md").read_text()


def test_an_adapted_model_keeps_its_vectors_when_pairs_start_from_it(adapted, tmp_path):
    settings = SMALL | {"words.size": 96, "start_from": adapted, "train.word_learning_rate": 0}
    done = run("search/pairs", tmp_path / "run", source=write_query_pairs(tmp_path / "a.csv"), settings=settings)
    assert min(np.diag(done.model.similarity(done.model.encode(TERMS), adapted.model.encode(TERMS)))) > 0.9999


@pytest.mark.slow
def test_a_teacher_is_used_only_if_it_is_named(adapted, transformer, tmp_path):
    source, out = write_documents(tmp_path / "a.csv"), tmp_path / "run"
    assert "teacher" not in adapted.model.about
    assert load_recipe({"corpus": "documents", "encoder": "average", "task": "contrastive"}).teacher == "none"
    taught = run("search/adapt", out, source=source, settings=SMALL | {"teacher": transformer[0]})
    alone = run("search/adapt", tmp_path / "alone", source=source, settings=SMALL)
    assert taught.model.about["teacher"] == str(transformer[0])
    assert not np.allclose(taught.model.encode(TERMS), alone.model.encode(TERMS), atol=1e-3)
    with pytest.raises(UserError, match=r"has teacher=.*, not none; resume it with --set teacher="):
        run("search/adapt", out, source=source, settings=SMALL, resume=True)
    with pytest.raises(UserError, match="Distill cannot do without a teacher"):
        run("distill/fast", tmp_path / "student", source=source, preset="plain", settings={"teacher": "none"})


@pytest.mark.slow
def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path):
    source, settings = write_documents(tmp_path / "a.csv"), SMALL | {"train.batch_size": 16}
    whole = run("search/adapt", tmp_path / "whole", source=source, settings=settings)
    run("search/adapt", tmp_path / "run", source=source, settings=settings | {"train.epochs": 1})
    resumed = run("search/adapt", tmp_path / "run", source=source, settings=settings, resume=True)
    last = [load_file(own.folder / "checkpoints/last.safetensors") for own in (resumed, whole)]
    assert resumed.metrics["training"]["steps"] == 8
    np.testing.assert_equal(*last)


@pytest.mark.parametrize("encoder", ["bilstm", "tree-lstm"])
def test_another_encoder_learns_over_the_same_words(encoder, tmp_path):
    settings = SMALL | {"encoder": {"name": encoder, "size": 16}, "train.epochs": 30, "train.learning_rate": 0.02}
    settings |= {"train.evaluate_epochs": 30, "task.scattered": 0}
    done = run("search/adapt", tmp_path / "run", source=write_documents(tmp_path / "a.csv"), settings=settings)
    curve = [json.loads(line) for line in (done.folder / "curves.jsonl").read_text().splitlines()]
    losses = [point["train"]["loss"] for point in curve if "train" in point]
    assert losses[-1] < 0.9 * losses[0]


@pytest.mark.parametrize(
    ("recipe", "text", "message"),
    [
        ("search/adapt", "text\nalone\nword\n", "under two different texts"),
        ("search/adapt", "body\na b\nc d\n", "corpus.text=NAME"),
        ("search/pairs", "question,answer\na,b\n", "corpus.query=NAME"),
    ],
)
def test_a_table_that_will_not_do_is_refused(cli, tmp_path, recipe, text, message):
    (tmp_path / "a.csv").write_text(text)
    assert message in cli.refusal("run", recipe, "--source", tmp_path / "a.csv", "--out", tmp_path / "run")


@pytest.mark.slow
def test_a_sweep_chooses_by_held_out_sentences(ray_cluster, tmp_path):
    settings = SMALL | {"train.epochs": 4, "train.evaluate_epochs": 2}
    source = write_documents(tmp_path / "a.csv")
    done = sweep("search/adapt", tmp_path / "sweep", source=source, settings=settings, trials=2)
    assert done.metrics["dev"]["mrr"] == max(trial["dev"] for trial in done.metrics["trials"])
    assert "zorvak" in done.model.backbone.words.rows
