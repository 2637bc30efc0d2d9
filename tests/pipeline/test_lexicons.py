"""Lexicons: counting them, their files, and the models that use them."""

import gzip
import math
import shutil
from collections import Counter

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import f1_score

import semcomp
from semcomp.io.shards import Shards
from semcomp.lexical.lexicon import read_lexicon
from semcomp.sentences import Sentences
from semcomp.training.learners import map_reduce
from semcomp_platform import load_recipe
from semcomp_platform.corpora import prepare
from support.samples import built, tiny_model
from support.tweets import write_semeval

NRC = "must try\t2.5\t30\t2\n#fail\t-1.5\t1\t9\n:)\t1.25\t8\t2\n007\t0.0\t4\t4\n"


@pytest.fixture(scope="module")
def counted(cli, tmp_path_factory):
    """A lexicon's run, counted in several parts; and its shards."""
    folder = tmp_path_factory.mktemp("lexicon")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(prepare, "SHARD_ROWS", 90)
        patch.setattr(map_reduce, "SHARDS_TOGETHER", 2)
        cli.json("prepare", "tweets", "--source", write_semeval(folder / "tweets", 600), "--out", folder / "shards")
        settings = ["--source", folder / "shards", "--set=task.smoothing=0.5", "--set=task.min_count=3"]
        metrics = cli.json("run", "tweets/pmi-lexicon", "--out", folder / "run", *settings)
    return folder / "run", Shards(folder / "shards"), metrics


def test_counts_and_scores_equal_a_plain_loops(counted):
    run, shards, _ = counted
    counts, tokens = {label: Counter() for label in ("positive", "negative", "neutral")}, Counter()
    for row in (row for table in shards.split("train").tables() for row in table.to_pylist()):
        words = [word.lower() for word in row["tokens"]]
        counts[row["label"]].update(" ".join(words[i : i + n]) for n in (1, 2, 3) for i in range(len(words) - n + 1))
        tokens[row["label"]] += len(words)
    expected = {}
    for term, total in (counts["positive"] + counts["negative"]).items():
        if total >= 3:
            p, n = counts["positive"][term], counts["negative"][term]
            score = math.log((p + 0.5) / tokens["positive"]) - math.log((n + 0.5) / tokens["negative"])
            expected[term] = (pytest.approx(score), p, n)
    assert len(shards.split("train").files) > 4 and {term.count(" ") for term in expected} == {0, 1, 2}
    assert {term: tuple(rest) for term, *rest in read_lexicon(run).rows()} == expected
    assert not (run / ".tallies").exists()


def test_semevals_score_is_the_mean_f1_of_the_polarities_on_each_test_file(counted):
    run, shards, metrics = counted
    rows = pl.concat(pl.DataFrame(table) for table in shards.split("test").tables())
    rows = rows.with_columns(said=pl.Series([one["label"] for one in semcomp.load(run).predict(rows["text"])]))
    parts = {"semeval": rows} | {name: own for (name,), own in rows.group_by("part")}
    assert set(parts) == {"semeval", "twitter-2013test-a", "twitter-2014test-a"}
    for name, own in parts.items():
        expected = f1_score(own["label"], own["said"], labels=["positive", "negative"], average="macro")
        assert metrics["test"][f"{name}_f1"] == pytest.approx(expected) and 0 < expected < 1


def test_a_lexicon_goes_through_each_form_and_still_labels_alike(cli, counted, tmp_path):
    source, texts = counted[0], ["The film is very good", "a dull plot :(", "zzz"]
    for name in ("a.parquet", "b.txt", "model"):
        assert cli.json("lexicon", source, tmp_path / name)["terms"] == len(read_lexicon(counted[0]))
        source = tmp_path / name
    first, last = read_lexicon(counted[0]), read_lexicon(source)
    assert first.drop("score").equals(last.drop("score"))
    np.testing.assert_allclose(first["score"], last["score"], atol=5e-4)
    for own, found in zip(semcomp.load(counted[0]).predict(texts), semcomp.load(source).predict(texts), strict=True):
        odds = [one["probabilities"]["positive"] / one["probabilities"]["negative"] for one in (own, found)]
        assert odds[0] == pytest.approx(odds[1], rel=0.01) and own["known"] == found["known"]
    assert "exists" in cli.refusal("lexicon", source, tmp_path / "b.txt")
    assert "FILE.txt" in cli.refusal("lexicon", source, tmp_path / "b.csv")


def test_nrcs_file_labels_text_and_says_what_it_knew(cli, tmp_path):
    (tmp_path / "unigrams-pmilexicon.txt.gz").write_bytes(gzip.compress(NRC.encode()))
    cli.json("lexicon", tmp_path, tmp_path / "model")
    (found,) = cli.json("predict", tmp_path / "model", "A MUST try #fail")["predictions"]
    assert found["probabilities"]["positive"] == pytest.approx(1 / (1 + math.exp(-(2.5 - 1.5) / 2)))
    assert [(one["text"], one["start"], one["grade"]) for one in found["known"]] == [
        ("MUST try", 1, 4),
        ("#fail", 3, 1),
    ]
    assert "MUST try (+2) | #fail (-1)" in cli("predict", tmp_path / "model", "A MUST try #fail").stdout


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + NRC.replace("\n", "\r\n\r\n"),
        "My lexicon\nTerm\tScore\tPositive\tNegative\n" + NRC + "\t\t\t\n",
        NRC.replace("\t", ";").replace(".", ","),
        NRC.replace("\t", ",").replace("must try", '"must try"'),
        '"' + NRC.strip().replace("\t", '"\t"').replace("\n", '"\n"') + '"',
        NRC + NRC,
    ],
)
def test_a_lexicon_as_people_save_it(tmp_path, text):
    (tmp_path / "clean.txt").write_text(NRC)
    (tmp_path / "saved.txt").write_bytes(text.encode())
    assert read_lexicon(tmp_path / "saved.txt").equals(read_lexicon(tmp_path / "clean.txt"))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", NRC + "good\tNaN\t1\t1", "line 5"),
        ("a.txt", "good\tNaN\t1\t1\n" + NRC, "line 1"),
        ("a.txt", NRC + "good\t1e999", "line 5"),
        ("a.txt", NRC + "good\t1\t2", "line 5"),
        ("a.txt", NRC + "#fail\t2\t1\t1", "'#fail'"),
        ("a.txt", "just words\n", "no terms"),
        ("a.parquet", NRC, "no Parquet"),
    ],
)
def test_a_bad_lexicon_is_named(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(semcomp.UserError, match=message):
        read_lexicon(tmp_path / name)


def test_a_model_needs_neither_its_lexicon_nor_its_treebank_again(cluster, tmp_path):
    (tmp_path / "made").mkdir()
    _, model, _ = tiny_model(cluster, "tweets/dag-lstm", tmp_path / "made")
    shutil.move(tmp_path / "made" / "start", tmp_path / "model")
    shutil.rmtree(tmp_path / "made")
    (found,) = semcomp.load(tmp_path / "model").predict(["The film is very good"])
    assert [found] == model.predict(["The film is very good"])
    assert {(one["source"], one["stop"] - one["start"] > 1) for one in found["known"]} >= {
        ("auto", True),
        ("manu", True),
    }


def test_a_missing_lexicon_says_how_to_get_one(cli, tmp_path):
    arguments = ["--source", write_semeval(tmp_path / "tweets"), "--out", tmp_path / "run"]
    assert "tweets/pmi-lexicon" in cli.refusal("run", "tweets/dag-lstm", *arguments)


TREES = {
    "train": "(4 (4 (2 Must) (2 try)) (1 (2 the) (2 soup)))\n(0 (0 (2 no) (2 way)) (2 out))",
    "dev": "(3 (3 (2 must) (2 try)) (3 (2 dev) (2 only)))",
    "test": "(1 (1 (2 test) (2 only)) (4 (2 no) (2 way)))",
}


@pytest.fixture
def treebank(tmp_path):
    (folder := tmp_path / "trees").mkdir()
    for split, text in TREES.items():
        (folder / f"{split}.txt").write_text(text)
    return folder


@pytest.mark.parametrize(("name", "preset"), [("sst/merge-gated", "manu"), ("tweets/dag-lstm", "no-auto")])
def test_manu_phrases_come_from_the_training_file_alone(cluster, tmp_path, treebank, name, preset):
    paths = {"source": treebank} if "sst" in name else {"source": write_semeval(tmp_path / "t"), "treebank": treebank}
    recipe = load_recipe(name, ["encoder.shortest=2", "words.size=4", "parser=balanced"], preset=preset, **paths)
    known = built(cluster, recipe).backbone.encoder.known
    expected = {
        "must try": 4,
        "the soup": 1,
        "no way": 0,
        "no way out": 0,
        "try the": -1,
        "dev only": -1,
        "test only": -1,
    }
    for phrase, grade in expected.items():
        assert known.find(Sentences.of([words := phrase.split()]))[0, len(words) - 1].tolist() == [-1, grade]
    assert len(known.tables["manu.keys"]) == 4


def test_seen_and_unseen_ngrams_are_scored_apart(cluster, treebank):
    recipe = load_recipe("sst/merge-tensor", ["words.size=4", "parser=balanced"], preset="manu", source=treebank)
    model, shards = built(cluster, recipe), prepare.prepare(cluster, "sst", treebank)
    model.task.output.bias.data[4] = 100
    metrics = model.task.metrics(model.outcomes(next(shards.split("test").tables())))
    assert [metrics[f"{kind}_{name}"] for kind in ("seen", "unseen") for name in ("accuracy", "count")] == [1, 1, 0, 1]


def test_a_term_that_is_only_a_byte_order_mark_is_left_out(tmp_path):
    (tmp_path / "terms.txt").write_text("good\t5\t9\t0\n\ufeff\t5\t5\t0\nbad\t-5\t0\t9\n", encoding="utf-8")
    assert sorted(read_lexicon(tmp_path / "terms.txt")["term"]) == ["bad", "good"]


@pytest.mark.parametrize(
    ("start", "line"),
    [("term,score\ngood,\n", 2), ("term,score\ngood,high\n", 2), ("good,#N/A\n", 1), ('"very\ngood",1\n', 1)],
)
def test_a_faulty_first_entry_is_not_taken_for_a_title(tmp_path, start, line):
    (tmp_path / "terms.csv").write_text(f"{start}bad,-1\n")
    with pytest.raises(semcomp.UserError, match=f"line {line}, is not a term"):
        read_lexicon(tmp_path / "terms.csv")
