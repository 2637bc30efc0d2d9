"""Morpheme models with some words hidden, and AG News."""

import json

import numpy as np
import pytest

import semcomp
from semcomp import UserError
from semcomp_platform.corpora.morphology import read_analyses
from semcomp_platform.corpora.prepare import prepare
from semcomp_platform.registry import CORPORA
from support.books import write_books
from support.mirror import served, write_checksums
from support.words import analyses, write_morphology, write_news, write_vectors

HIDDEN = ["unkindness", "calm", "tidily", "owl"]


@pytest.fixture
def run(cli, tmp_path):
    (tmp_path / "hidden.txt").write_text("\n".join(HIDDEN).title())
    settings = [f"--set=corpus.without={tmp_path / 'hidden.txt'}", "--vectors", tmp_path / "vectors.txt"]
    settings += [f"--set=morphology={write_morphology(tmp_path / 'm.tsv')}", "--set=train.batch_size=16"]
    write_vectors(tmp_path / "vectors.txt")
    return lambda out, *more: cli.json("run", "words/morpheme-rvnn", *settings, *more, "--out", tmp_path / out)


def test_hidden_words_get_vectors_that_owe_nothing_to_their_own(run, tmp_path):
    first = run("first")
    model = semcomp.load(first["model"])
    assert first["test"]["cosine"] > 0.85 and model.about["data"]["dropped"]["train"]["hidden"] >= 2
    calm, calmly, boldly = (one / np.linalg.norm(one) for one in model.encode(["calm", "calmly", "boldly"]))
    assert calm @ calmly > calm @ boldly + 0.2
    lines = [line.split(" ") for line in (tmp_path / "vectors.txt").read_text().splitlines()]
    lines = [[word, *(numbers[::-1] if word in HIDDEN else numbers)] for word, *numbers in lines]
    (tmp_path / "vectors.txt").write_text("\n".join(map(" ".join, lines)))
    np.testing.assert_array_equal(semcomp.load(run("second")["model"]).encode(HIDDEN), model.encode(HIDDEN))


def test_morphemes_learn_from_windows_of_books_that_lack_the_hidden_words(run, tmp_path):
    books = write_books(tmp_path / "books", sentences=100)
    result = run("run", "--preset=context", "--source", books, "--set=train={epochs: 4, learning_rate: 0.01}")
    rivals = json.loads((tmp_path / "run/model/rivals.json").read_text())
    assert result["test"]["window_accuracy"] > 0.85 and "fox" in rivals and "owl" not in rivals


def test_what_a_morpheme_model_lacks_is_named(cli, tmp_path, monkeypatch):
    command = ["run", "words/morpheme-rvnn", "--out", tmp_path / "run"]
    assert "--vectors" in cli.refusal(*command)
    command += ["--vectors", write_vectors(tmp_path / "vectors.txt")]
    assert "corpus.without=null" in cli.refusal(*command)
    with served(write_checksums(tmp_path)) as mirror:
        monkeypatch.setenv("SEMCOMP_MIRROR", mirror.url)
        assert "morphology=PATH" in cli.refusal(*command, "--set=corpus.without=null")


def test_analyses_are_read_with_or_without_marks(tmp_path):
    path = write_morphology(tmp_path / "m.tsv")
    assert read_analyses([path]) == analyses()
    path.write_bytes(b"\xef\xbb\xbfUnkind\tun kind\r\n\r\n\t\r\ncalm\tcalm\r\n")
    assert read_analyses([path], {"calm"}) == {"unkind": ["un", "kind"]}
    path.write_text("calm\tcalm\nunkind,un kind\n")
    with pytest.raises(UserError, match="line 2"):
        read_analyses([path])


def test_ag_news_drops_training_texts_that_are_in_test(cluster, tmp_path):
    folder = write_news(tmp_path / "news")
    (folder / "train.csv").rename(tmp_path / "train.csv")
    rows = [f'kings "vote" for {word} . \t 0\n' for word in analyses()] + ['the "quick" teams jump . \t 1\n']
    (folder / "train-sample.tsv").write_text("".join(["sentence \t label\n", *rows]))
    shards = prepare(cluster, "ag-news", folder)
    assert shards.rows["train"] + shards.rows["dev"] == 160 and 5 < shards.rows["dev"] < 30
    assert sum(own["dropped"].get("also in test", 0) for own in shards.manifest["splits"].values()) == 1
    assert shards.manifest["subset"] == "160 of its 120,000 training texts"
    first = next(shards.split("test").tables()).to_pylist()[1]
    assert (first["text"], first["label"]) == ('Teams The "rough" teams jump.', "sports")
    assert set(next(shards.split("train").tables())["label"].to_pylist()) == {"world"}

    (folder / "train.csv").write_text('Class Index,Title,Description\n1,a,b\n"5","a","b"\n')
    with pytest.raises(UserError, match=r"train\.csv, line 3"):
        list(CORPORA.build("ag-news").records(folder))


def test_analysed_words_with_decomposed_accents_are_those_of_the_text(tmp_path):
    (tmp_path / "words.tsv").write_text("cafe\u0301s\tcafe\u0301 @@s\n", encoding="utf-8")
    assert read_analyses([tmp_path / "words.tsv"]) == {"caf\xe9s": ["caf\xe9", "s"]}
