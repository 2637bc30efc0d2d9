"""Relations, from the corpus's files to the command line and a server's batch."""

import csv
import shutil

import pytest

import semcomp
from semcomp.tasks.relations.features import RelationFeatures
from semcomp_platform.corpora.prepare import prepare
from semcomp_serving.batching.batch import run_batch
from semcomp_serving.batching.work import Work
from semcomp_serving.config import Limits
from support.relations import EXAMPLES, feature_settings, write_task8
from support.samples import tiny_model

GOOD, CROSSED = "The <e1>storm</e1> led to the <e2>box</e2> that day.", "<e1>a <e2>b</e1> c</e2>"


def write_rows(path, rows):
    with path.open("w", newline="") as stream:
        csv.writer(stream).writerows([("text", "label"), *rows])
    return path


def test_task8_is_read_and_a_bad_line_is_named(cluster, tmp_path):
    shards = prepare(cluster, "semeval2010-task8", write_task8(tmp_path))
    assert (shards.rows["train"] + shards.rows["dev"], shards.rows["test"]) == (100, 20)
    row = next(shards.split("test").tables()).to_pylist()[0]
    assert (row["text"], row["label"]) == EXAMPLES[100]
    assert (row["tokens"][:6], row["entities"]) == (["The", "storm", "led", "to", "the", "dog"], [1, 2, 5, 6])
    for text, message in (('1\t"a"\nOther\n\n2 b\n', "line 4, is not an id"), ('1\t"a"\nOthr\n', "line 1, .* labels")):
        (tmp_path / "TRAIN_FILE.TXT").write_text(text)
        with pytest.raises(semcomp.UserError, match=message):
            prepare(cluster, "semeval2010-task8", tmp_path)


def test_a_users_table_is_annotated_once_learned_and_needs_no_wordnet_afterwards(cli, cluster, tmp_path, monkeypatch):
    table, annotated = write_rows(tmp_path / "mine.csv", [*EXAMPLES, (CROSSED, "Other")]), []
    real = RelationFeatures.notes
    monkeypatch.setattr(RelationFeatures, "notes", lambda task, own: annotated.append(len(own)) or real(task, own))
    tiny_model(cluster, "treebank/pcfg", tmp_path)
    settings = [*feature_settings(tmp_path), f"parser={tmp_path / 'start'}", "corpus=marked-table", "words.size=12"]
    settings += ["words.frozen=false", "task.dropout=0"]
    settings += ["train.epochs=6", "train.batch_size=16", "train.learning_rate=0.03", "train.word_learning_rate=0.5"]
    options = ["--source", table, "--out", tmp_path / "run", *(f"--set={one}" for one in settings)]
    assert cli.json("run", "relations/mv-rnn-features", *options)["test"]["macro_f1"] == 1
    assert sum(annotated) == len(EXAMPLES)
    shutil.rmtree(tmp_path / "wordnet")
    dropped = semcomp.load(tmp_path / "run" / "model").about["data"]["dropped"].values()
    assert [own for own in dropped if own] == [{"the text has crossed entities": 1}]
    said = cli("predict", tmp_path / "run", GOOD, "The <e2>box</e2> led to the <e1>dog</e1> that day.").stdout
    assert [line.split()[0] for line in said.splitlines()[::3]] == ["Cause-Effect(e1,e2)", "Cause-Effect(e2,e1)"]
    assert "e1: dog | e2: box | constituent: " in said


def test_faulty_marks_cost_only_their_own_item(cli, cluster, tmp_path):
    tiny_model(cluster, "relations/rvnn", tmp_path)
    start = tmp_path / "start"
    assert "index 1 has crossed entities" in cli.refusal("predict", start, GOOD, CROSSED)
    table = write_rows(tmp_path / "texts.csv", [("plain", "x"), (GOOD, "x")])
    bad, good = cli.json("predict", start, "--source", table)["predictions"]
    assert "lacks the mark <e1>" in bad["error"] and "label" not in bad

    works = [Work("labels", [GOOD, CROSSED]), Work("labels", [GOOD]), Work("vectors", [CROSSED, "a b c"])]
    refused, answered, embedded = run_batch(semcomp.load(start), "", works, Limits()).outcomes
    assert (refused.status, refused.param) == (400, "input[1]") and "crossed" in refused.message
    assert answered.values[0]["probabilities"] == pytest.approx(good["probabilities"])
    assert embedded.values[0] == pytest.approx(embedded.values[1])
