"""The broad mixture and its filter, columns that resume, and a student in two stages."""

import json
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import semcomp
from semcomp import UserError
from semcomp.component import DerivedColumn
from semcomp_platform import run
from semcomp_platform.corpora.prepare import prepare
from semcomp_platform.data import derived
from semcomp_platform.evaluations.similarity import Cosine
from semcomp_platform.registry import CORPORA, EVALUATIONS
from semcomp_platform.runtime.cluster import Cluster
from support.books import write_books
from support.distillation import write_antonyms
from support.pairs import write_inference
from support.parses import PIPELINE, needs_spacy
from support.samples import tiny_recipe

PARAGRAPHS = ["Owls hunt at night. They have large eyes.", "Bees make honey. The hive is not cold.", "Ice melts."]


class Mine(Cosine):
    folder = "mine"

    def read(self):
        return pl.DataFrame({"text": ["ICE MELTS"], "text2": ["Snow falls"], "score": [1.0]})


@pytest.fixture
def data(tmp_path, monkeypatch):
    def write(name, *lines):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("".join(f"{line}\n" for line in lines))

    monkeypatch.setenv("SEMCOMP_DATA", str(tmp_path))
    write_books(tmp_path / "books")
    write_antonyms(tmp_path / "wordnet")
    for name in ("snli", "multinli"):
        write_inference(tmp_path / name, name)
    edits = ["Ann rides a horse.\tAnn rides.\tentailment", "Ann rides a horse.\tAnn feeds a horse.\tcontradiction"]
    write("counterfactual/nli/revised.train.tsv", "sentence1\tsentence2\tgold_label", *edits)
    write("negated-claims/0.tsv", "sentence\tnegated", "The hive is cold.\tThe hive is not cold.")
    write("wikipedia/AA.jsonl", *(json.dumps({"text": text}) for text in PARAGRAPHS))
    item = {"q1": "What is?", "q2": "What is not?", "doc1": "Ants dig. The hive is not cold!", "doc2": "Ants dig."}
    write("stress/nevir/test.jsonl", json.dumps(item))
    monkeypatch.setattr(
        "semcomp_platform.corpora.public.treebank.CRAFT.records", lambda *_: [("train", {"text": "Mice grew."})]
    )
    write("treebank/craft-treebank.tar.gz")
    return tmp_path


def kept(name):
    corpus = CORPORA.build(name)
    rows = {row["text"]: row for _, row in corpus.records(corpus.locate(None)) if not row["dropped"]}
    return rows, corpus.files(corpus.locate(None))


def test_a_text_is_dropped_for_one_sentence_of_a_scored_passage(data):
    rows, files = kept("broad-mixture")
    assert {PARAGRAPHS[0], PARAGRAPHS[2], "Mice grew.", "film: moving pictures"} < rows.keys()
    assert len({"Owls hunt at night.", "They have large eyes."} & rows.keys()) == 1
    assert not any("hive is not cold" in text for text in rows) and rows["The hive is cold."]["changed"] == []
    assert [rows["Ann rides a horse."][side] for side in ("same", "changed")] == [
        ["Ann rides."],
        ["Ann feeds a horse."],
    ]
    assert data / "stress/nevir/test.jsonl" in files
    assert PARAGRAPHS[0] not in kept({"name": "broad-mixture", "prose": False})[0]


def test_a_new_set_joins_the_filter_and_leaves_the_open_mixture_alone(data, monkeypatch):
    (data / "mine").mkdir()
    (data / "mine/set.txt").write_text("")
    monkeypatch.setitem(EVALUATIONS.built_in, "mine", f"{__name__}:Mine")
    rows, files = kept("broad-mixture")
    assert "Ice melts." not in rows and data / "mine/set.txt" in files
    assert not {data / "mine/set.txt", data / "stress/nevir/test.jsonl"} & set(kept("sentences")[1])


def test_a_missing_part_is_named(data):
    (data / "negated-claims/0.tsv").unlink()
    with pytest.raises(UserError, match=r"negated-claims has no file named \*\.tsv"):
        kept("broad-mixture")


class Devices(DerivedColumn):
    name, uses_gpu = "device", True

    def __init__(self, most):
        self.most, self.calls = most, 0

    def identity(self):
        return 1

    def compute(self, rows):
        if self.calls == self.most:
            raise KeyboardInterrupt
        self.calls += 1
        return [self.device] * len(rows)


def test_a_column_goes_on_where_it_was_stopped_and_takes_gpus_if_there_are_any(tmp_path, monkeypatch):
    shards = prepare(Cluster(), {"name": "synthetic", "sentences": 60}, home=tmp_path)
    with pytest.raises(KeyboardInterrupt):
        derived.ColumnStage(Cluster(), tmp_path, {})._with_column(shards, Devices(2), None)

    def in_this_process(cluster, work, files, title, pool, rows):
        assert pool.gpus == 1
        return [work(file) for file in files]

    monkeypatch.setattr(derived, "map_shards", in_this_process)
    stage = derived.ColumnStage(SimpleNamespace(private=False, room=lambda gpus_per_worker: 2), tmp_path, {})
    done = stage._with_column(shards, Devices(1), None)
    assert [rows["device"][0].as_py() for rows in done.split("all").tables()] == ["cpu", "cpu", "cuda"]
    assert not list(tmp_path.glob(".*.values"))


@needs_spacy
def test_the_second_stage_starts_from_the_firsts_words_and_learns_from_parses(tmp_path):
    first = run(tiny_recipe("distill/words", tmp_path, "train.max_steps=5"), tmp_path / "words").model
    settings = [f"start_from={tmp_path / 'words'}", f"task.parser={PIPELINE}", "train.max_steps=3", "words.frozen=true"]
    metrics = run(tiny_recipe("distill/roles", tmp_path, *settings, "task.parsed=1"), tmp_path / "roles").metrics
    assert metrics["dev"]["polarity_count"] > 0 and metrics["dev"]["question_count"] > 0
    words = semcomp.load(tmp_path / "roles").backbone.words
    np.testing.assert_allclose(words(["film"]).detach(), first.backbone.words(["film"]).detach())
    assert "unwise" in words.rows
