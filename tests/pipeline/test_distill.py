"""Distillation, from text to a student."""

import numpy as np
import pytest

import semcomp
from semcomp.tasks.distillation import teacher
from semcomp_platform import run
from semcomp_platform.registry import CORPORA
from support.books import write_books
from support.distillation import write_antonyms
from support.pairs import write_inference
from support.samples import tiny_model, tiny_recipe


@pytest.mark.slow
def test_a_student_learns_its_teacher_and_that_not_cool_is_warm(cli, cluster, tmp_path, monkeypatch):
    # The opposites come all at once, after some hundreds of steps with no gain.
    settings = ["teacher=starter", "words.size=24", "encoder.size=24", "train.epochs=50", "train.batch_size=16"]
    recipe = tiny_recipe("distill/fast", tmp_path, *settings, "train.learning_rate=0.02", "train.averaging=0")
    metrics = run(recipe, tmp_path / "run").metrics["test"]
    assert metrics["cosine"] > 0.6 and metrics["opposite_accuracy"] > 0.9
    vectors = semcomp.load(tmp_path / "run").encode(
        [f"The plot {one}." for one in ("is warm", "isn't cool", "isn't warm", "is cool")]
    )
    assert np.argmax(vectors[1:] @ vectors[0] / np.linalg.norm(vectors[1:], axis=1)) == 0
    card = (tmp_path / "run/model/README.md").read_text()
    assert "vectors of `starter`" in card and "    A notice." in card

    monkeypatch.setattr(teacher, "_embeddings", None)
    again = cli.json("evaluate", tmp_path / "run", "--source", recipe.source)
    assert again["cosine"] == pytest.approx(metrics["cosine"])


def test_the_shards_hold_the_teachers_vectors_and_the_pieces_start_from_its_vocabulary(cluster, tmp_path, transformer):
    _, model, shards = tiny_model(cluster, "distill/fast", tmp_path, "task.contrast=0")
    rows = next(shards.split("dev").tables())
    theirs = transformer[1].encode(rows["text"].to_pylist(), normalize_embeddings=True)
    np.testing.assert_allclose(rows["teacher"].to_pylist(), theirs, atol=0.02)
    assert set(model.backbone.words.rows) == {piece for piece in transformer[1].tokenizer.vocab if "[" not in piece} | {
        "[UNK]"
    }
    assert not model.task.thesaurus.given and "swap_accuracy" not in model.task.metrics(model.outcomes(rows))


@pytest.mark.parametrize("encoder", ["tree-lstm", "bilstm", "spinn"])
def test_any_encoder_can_be_the_student(cluster, tmp_path, encoder):
    _, model, shards = tiny_model(cluster, "distill/fast", tmp_path, f"encoder={encoder}", "encoder.size=6")
    model.train().loss(model.task.read(next(shards.split("train").tables()))).total.backward()
    assert all(weight.grad is not None for weight in model.backbone.parameters())


def test_a_table_is_a_source_too(tmp_path):
    (tmp_path / "mine.csv").write_text("Id;Text\n" + "".join(f"{n};Sentence {n}, at last\n" for n in range(40)))
    corpus = CORPORA.build("sentences")
    records = list(corpus.records(corpus.locate(tmp_path / "mine.csv")))
    assert [row["text"] for _, row in records] == [f"Sentence {n}, at last" for n in range(40)]
    assert {split for split, _ in records} == {"train", "dev", "test"}


def test_the_open_mixture_has_no_sentence_that_is_scored_anywhere(tmp_path, monkeypatch):
    monkeypatch.setenv("SEMCOMP_DATA", str(tmp_path))
    write_books(tmp_path / "books")
    write_antonyms(tmp_path / "wordnet")
    for name in ("snli", "multinli"):
        write_inference(tmp_path / name, name)
    (tmp_path / "stress/paws").mkdir(parents=True)
    (tmp_path / "stress/paws/dev.tsv").write_text("id\ta\tb\tlabel\n1\tIt is warm !\tSomething else\t0\n")
    corpus = CORPORA.build("sentences")
    rows = [row for _, row in corpus.records(corpus.locate(None))]
    kept = [row["text"] for row in rows if not row["dropped"]]
    assert {"it is cool", "film: moving pictures"} <= set(kept) and len(kept) == len(set(kept))
    assert {"text": "it is warm", "dropped": "in a dev, test or stress set"} in rows
    for name in ("snli", "books"):
        reader = CORPORA.build(name)
        texts = [(split, row["text"]) for split, row in reader.records(tmp_path / name)]
        assert {text for split, text in texts if split != "train"}.isdisjoint(kept)
    assert tmp_path / "stress/paws/dev.tsv" in corpus.files(tmp_path / "books") and "CC BY-SA" in corpus.credit
