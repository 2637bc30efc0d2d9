"""What a run needs is refused before its long stages, and a machine's or a store's faults are named."""

import errno
import json
import shutil
import time

import pytest
import torch

import semcomp_platform as platform
from semcomp import UserError
from semcomp.io import paths
from semcomp.io.paths import as_path
from semcomp.tasks.distillation.teacher import TeacherEmbeddings
from semcomp_platform.runtime.cluster import Cluster
from semcomp_platform.train import plan, run
from support.distillation import write_sentences
from support.samples import write_table
from support.untrained import untrained

PLAIN_STUDENT = {"teacher": "starter-embed", "task.contrast": 0}
NO_FEATURES = {"task.wordnet": None, "task.ner": None, "task.tags": False}


def too_far(*_, **__):
    pytest.fail("A long stage began.")


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_table(tmp_path / "rows.csv", 60)
    (tmp_path / "prose.txt").write_text("Neither vectors, nor a lexicon, nor morphemes\n")
    untrained().save(tmp_path / "average")
    shutil.copytree(tmp_path / "average", tmp_path / "damaged")
    (tmp_path / "damaged/weights.safetensors").write_bytes(b"")
    (tmp_path / "empty").mkdir()
    return tmp_path


@pytest.mark.parametrize(
    ("recipe", "settings", "cause"),
    [
        ("distill/fast", {"task.wordnet": "absent"}, "WordNet"),
        ("distill/fast", PLAIN_STUDENT | {"teacher": "absent"}, "not a model folder"),
        ("distill/fast", PLAIN_STUDENT | {"teacher": "damaged"}, "damaged"),
        ("distill/fast", PLAIN_STUDENT | {"teacher": "sentence-transformers/absent"}, "absent"),
        ("distill/fast", PLAIN_STUDENT | {"train.metric": "cosin"}, "did you mean 'cosine'"),
        ("relations/mv-rnn-features", NO_FEATURES | {"task.ner": "empty"}, "another task.ner"),
        ("relations/mv-rnn-features", NO_FEATURES | {"task.tags": True, "parser": "balanced"}, "parser that tags"),
        (
            "table/tree-lstm",
            {"parser": {"name": "stanza", "options": {"dir": "empty", "download_method": None}}},
            "stanza",
        ),
        ("table/tree-lstm", {"parser": "./average"}, "no parser to lend"),
        ("table/tree-lstm", {"parser": "./damaged"}, "damaged"),
        ("table/average", {"start_from": "absent"}, "not a model folder"),
        ("table/average", {"start_from": "damaged"}, "damaged"),
        ("table/bilstm", {"start_from": "starter", "encoder": "bilstm"}, "encoder.name=tree-lstm, not bilstm"),
        ("table/average", {"vectors": "absent"}, "does not exist"),
        ("table/average", {"vectors": "prose.txt"}, "not a word and its numbers"),
        ("table/average", {"vectors": "empty"}, "cannot be read"),
        ("table/average", {"train.freeze": ["word"]}, "did you mean 'words'"),
        ("tweets/dag-lstm", {"lexicon": "absent"}, "does not exist"),
        ("tweets/dag-lstm", {"lexicon": "prose.txt"}, "has no terms"),
        ("words/morpheme-rvnn", {"morphology": "prose.txt", "corpus.without": None}, "a tab and its morphemes"),
    ],
)
def test_a_bad_input_is_refused_before_the_corpus_is_read(here, monkeypatch, recipe, settings, cause):
    monkeypatch.setattr(plan, "prepare", too_far)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(UserError, match=cause):
        platform.run(recipe, "run", source="rows.csv", settings=settings)
    assert not (here / "run").exists()


def test_an_out_that_cannot_be_written_is_refused_before_the_corpus_is_read(here, monkeypatch):
    monkeypatch.setattr(plan, "prepare", too_far)
    with pytest.raises(UserError, match=r"cannot be written.*--out"):
        platform.run("table/average", "rows.csv/run", source="rows.csv")


def test_a_misspelt_path_to_freeze_is_refused_before_the_teachers_pass(here, monkeypatch):
    monkeypatch.setattr(TeacherEmbeddings, "compute", too_far)
    settings = {"teacher": "average", "words": {"name": "table", "size": 8}, "train.freeze": ["words.tabel"]}
    recipe = {
        "corpus": "sentences",
        "tokenizer": "basic",
        "encoder": "average",
        "task": {"name": "distill", "contrast": 0},
    }
    with pytest.raises(UserError, match=r"did you mean 'words\.table'"):
        platform.run(recipe, "run", source=write_sentences(here / "texts.txt"), settings=settings)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"train.metric": "acuracy"}, "did you mean 'accuracy'"),
        ({"train.freeze": ["task.absent"]}, "train.freeze named 'task.absent'"),
        ({"train.freeze": ["words", "encoder", "task"]}, "no weight is left"),
    ],
)
def test_what_only_the_model_shows_is_refused_before_training(here, monkeypatch, settings, cause):
    monkeypatch.setattr(run, "fit", too_far)
    with pytest.raises(UserError, match=cause):
        platform.run("table/average", "run", source="rows.csv", settings=settings)
    assert not list(here.glob("run/*"))


@pytest.fixture
def old_driver(monkeypatch):
    """PyTorch counts GPUs through NVML, which any driver answers, and fails only on starting CUDA."""

    def start_cuda(*_):
        raise RuntimeError("The NVIDIA driver on your system is too old (found version 12020).")

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "get_device_name", start_cuda)
    monkeypatch.setattr(torch.cuda, "_lazy_init", start_cuda)


def test_with_an_old_driver_a_run_uses_the_cpu(here, old_driver):
    done = platform.run("table/average", "run", source="rows.csv", settings={"train.epochs": 1, "train.metric": "loss"})
    assert done.metrics["dev"]["count"] and json.loads((here / "run/run.json").read_text())["hardware"]["gpus"] == []


def test_with_an_old_driver_a_gpu_is_refused(here, old_driver, monkeypatch):
    monkeypatch.setattr(Cluster, "capacity", lambda _: [(2, 1.0)])
    with pytest.raises(UserError, match="NVIDIA driver"):
        platform.run("table/average", "run", source="rows.csv", gpus_per_worker=1)


@pytest.mark.parametrize(
    "complaint",
    [
        "Bucket 'modles' not found",
        "google::cloud::Status(NOT_FOUND: The specified bucket does not exist.)",
        "AWS Error UNKNOWN during HeadObject operation: InvalidBucketName",
    ],
)
def test_a_misspelt_bucket_is_no_outage(monkeypatch, complaint):
    def filesystem(root):
        raise OSError(errno.EIO, complaint)

    monkeypatch.setattr(paths, "_filesystem", filesystem)
    monkeypatch.setattr(time, "sleep", lambda _: pytest.fail("It waited to try again."))
    with pytest.raises(UserError, match=r"s3://modles/run.*check the bucket"):
        as_path("s3://modles/run").exists()
