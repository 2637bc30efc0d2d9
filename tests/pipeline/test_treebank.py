"""Treebanks, and parsers as models."""

import base64
import re
import shutil
import tarfile

import numpy as np
import pytest

import semcomp
from semcomp import UserError
from semcomp.structure.parses import read_parse
from semcomp_platform import load_recipe, run
from semcomp_platform.corpora.prepare import prepare
from semcomp_platform.registry import CORPORA
from support.samples import tiny_model, tiny_recipe
from support.treebank import sample_trees, write_treebank

TREE = "( (S (NP-SBJ (PRP It)) (VP (VBZ purrs)) (. .)) )\n"
TEXT = "It cut a film with the knife."


def splits_of(folder, names, corpus="treebank"):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(TREE)
    return [split if record["tree"] else None for split, record in CORPORA.build(corpus).records(folder)]


def test_splits_follow_the_names_of_files(tmp_path):
    sample = ["wsj_0159.mrg", "wsj_0160.mrg", "wsj_0180.mrg", "README"]
    assert splits_of(tmp_path / "a", sample) == ["train", "dev", "test"]
    whole = [f"{number[:2]}/WSJ_{number}.MRG" for number in ("0199", "0200", "2172", "2200", "2300", "2400")]
    assert splits_of(tmp_path / "b", whole) == [None, "train", "train", "dev", "test", None]
    assert splits_of(tmp_path / "c", ["Test.txt", "train/a.ptb", "valid.trees"]) == ["test", "train", "dev"]
    (tmp_path / "d").mkdir()
    for number, split in enumerate(["test", "train", "dev"]):
        (tmp_path / "d" / f"craft-ids-{split}.txt").write_text(f"{number}\r\n")
    assert splits_of(tmp_path / "d", [f"{n}.tree" for n in range(4)], "craft") == ["test", "train", "dev", None]


def test_an_archive_is_dealt_out_by_sentence_and_nothing_goes_uncounted(cluster, tmp_path):
    text = "\ufeff" + "".join(sample_trees(200)) + "\n( (S (-NONE- *)) )"
    (tmp_path / "a.mrg").write_bytes(text.replace("\n", "\r\n").encode())
    with tarfile.open(tmp_path / "trees.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "a.mrg", "trees/a.mrg")
    shards = prepare(cluster, "treebank", tmp_path / "trees.tar.gz")
    assert sum(shards.rows.values()) == 200 and shards.manifest["splits"]["train"]["dropped"] == {"no word": 1}
    texts = [set(next(shards.split(name).tables())["text"].to_pylist()) for name in ("train", "dev", "test")]
    assert all(texts) and sum(map(len, texts)) == len(set.union(*texts))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(S (NP (DT a)", "line 2, opens"),
        ("(S (NP a dog))", "line 2, has the word 'a' without a tag"),
        ("(())", "line 2"),
    ],
)
def test_a_bad_tree_is_named(tmp_path, text, message):
    (tmp_path / "bad.mrg").write_text(TREE + text)
    corpus = CORPORA.build("treebank")
    with pytest.raises(UserError, match=f"bad.mrg, {message}"):
        [corpus.example(record) for _, record in corpus.records(tmp_path / "bad.mrg")]


def test_a_cvg_learns_what_its_grammar_cannot_and_is_a_model_like_any_other(cli, cluster, tmp_path):
    settings = ["train.epochs=8", "train.learning_rate=0.02", "train.averaging=0", "train.word_learning_rate=0.3"]
    plain = run(tiny_recipe("treebank/pcfg", tmp_path), tmp_path / "runs/pcfg").metrics["test"]
    learned = run(tiny_recipe("treebank/cvg", tmp_path, *settings), tmp_path / "runs/cvg").metrics["test"]
    assert (
        plain["f1"] < learned["f1"] == plain["oracle_f1"] == 1 and plain["right_branching_f1"] < plain["unlabelled_f1"]
    )
    printed = cli("predict", tmp_path / "runs/cvg", TEXT).stdout
    assert (
        printed
        == "(S (NP (PRP It)) (VP (VBD cut) (NP (DT a) (NN film)) (PP (IN with) (NP (DT the) (NN knife)))) (. .))\n"
    )
    assert "leave --raw-text out" in cli.refusal("evaluate", tmp_path / "runs/cvg", "--raw-text")

    cli.json("report", tmp_path / "runs", "--out", tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    images = [base64.b64decode(image).decode() for image in re.findall(r"svg\+xml;base64,([^\"]+)", page)]
    assert "Composition matrices: cvg" in page and any(re.search(r"DT NN +\S+ \| ", one) for one in images)


@pytest.mark.parametrize("name", ["pcfg", "cvg", "greedy-rvnn"])
def test_a_tree_recipe_borrows_a_parser_and_keeps_it(cluster, tmp_path, name):
    (tmp_path / "lender").mkdir()
    lender = tiny_model(cluster, f"treebank/{name}", tmp_path / "lender")[1]
    borrower = tiny_model(cluster, "table/tree-lstm", tmp_path, f"parser={tmp_path}/lender/start")[1]
    shutil.rmtree(tmp_path / "lender")
    loaded, texts = semcomp.load(tmp_path / "start"), [TEXT, f"{TEXT} Why? {TEXT}", "Yes"]
    for own, theirs in zip(loaded.predict(texts), lender.predict(texts), strict=True):
        assert [one["text"] for one in own["phrases"]] == [one["text"] for one in theirs["phrases"]]
        assert loaded.parser.tag([own["tokens"]]) == [read_parse(theirs["tree"]).tags]
    np.testing.assert_array_equal(loaded.encode(texts), borrower.encode(texts))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["task=max-margin", "encoder=tree-lstm"], "choose one such as cvg"),
        (["task=count-rules"], "other parsers by max-margin"),
        (["task=skip-thought"], "lacks"),
        (["parser=trained"], "named by its folder"),
    ],
)
def test_parts_that_do_not_go_together_are_refused(cluster, tmp_path, settings, message):
    with pytest.raises(UserError, match=message):
        source = write_treebank(tmp_path / "trees")
        run(load_recipe("treebank/cvg", settings, source=source, vectors="none"), tmp_path / "run")
