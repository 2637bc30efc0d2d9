"""What training on a frame leaves on the disk, and who may read the cache."""

import os
import stat
import tempfile
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

from semcomp import UserError
from semcomp.io.cache import cache_folder
from semcomp.io.files import digest
from semcomp_platform import embed, evaluate, run
from semcomp_platform.corpora import frame_copies
from semcomp_platform.corpora.prepare import prepare
from semcomp_platform.data.frames import located
from semcomp_platform.train.job import TrainJob
from support.samples import write_table

SMALL = {"words.size": 4, "train.epochs": 1}


@pytest.fixture
def disk(tmp_path, monkeypatch):
    """It holds the cache and the temporary files."""
    (folder := tmp_path / "disk").mkdir()
    monkeypatch.setenv("SEMCOMP_CACHE", str(folder / "cache"))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.fixture
def frame(tmp_path):
    return pd.read_csv(write_table(tmp_path / "reviews.csv")).assign(email="someone@example.org")


def tables_in(folder):
    return sorted(file for file in folder.rglob("*") if file.suffix in (".parquet", ".arrow"))


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def interrupted(frame, out):
    def stop(*_):
        raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(TrainJob, "finish", stop)
        run("table/average", out, source=frame, settings=SMALL)


def test_the_used_columns_of_a_frame_are_kept_until_its_run_is_finished(disk, frame, tmp_path):
    interrupted(frame, out := tmp_path / "run")
    [copy] = [pq.read_table(file) for file in disk.rglob("*.parquet")]
    assert copy["text"].to_pylist() == frame["text"].tolist() and copy["email"].null_count == len(frame)
    finished = run(out / "recipe.yaml", out, resume=True)
    assert not tables_in(disk)
    assert evaluate(finished, source=frame)["count"] == finished.metrics["test"]["count"]
    embed(finished, frame, tmp_path / "vectors")
    with pytest.raises(UserError, match=r"no column 'body'.*'email'"):
        run("table/average", tmp_path / "other", source=frame, settings={"corpus.text": "body"})
    assert not tables_in(disk)


def test_the_copy_for_a_deleted_run_goes(disk, frame, tmp_path):
    interrupted(frame, tmp_path / "run")
    (tmp_path / "run").rename(tmp_path / "elsewhere")
    os.utime(next(disk.rglob("run.txt")), (0, 0))
    with frame_copies.for_training("reviews.csv", {"name": "table"}, tmp_path / "next"):
        assert not tables_in(disk)


def test_a_frame_has_the_digest_of_its_whole_file(frame):
    """A run that began on a whole copy resumes by it."""
    with located(frame) as whole, located(frame, columns=["TEXT", "label"]) as part:
        assert digest([whole]) == digest([part]) and whole.read_bytes() != part.read_bytes()


def test_the_columns_that_a_corpus_uses():
    assert {"a", "b", "text", "split"} <= frame_copies.used_columns({"name": "targets", "label": ["a", "b"]})
    assert "sentence1_binary_parse" in frame_copies.used_columns({"name": "pairs"})
    assert frame_copies.used_columns({"name": "table"}, {"name": "mine:Corpus"}) is None


def test_the_cache_is_for_its_owner_alone(disk):
    cache = cache_folder()
    assert mode(cache) == 0o700
    (cache / "shards").mkdir()
    cache.chmod(0o755)
    assert mode(cache_folder()) == 0o700


def test_a_folder_that_holds_other_things_keeps_its_mode_and_the_caches_parts_are_closed(disk):
    (cache := disk / "cache").mkdir()
    (cache / "shards").mkdir()
    (cache / "notes.txt").touch()
    cache.chmod(0o755)
    assert cache_folder() == cache and [mode(cache / name) for name in ("", "shards", "frames")] == [
        0o755,
        0o700,
        0o700,
    ]


def test_shards_that_are_kept_elsewhere_are_for_their_owner_alone(cluster, tmp_path, monkeypatch):
    monkeypatch.setenv("SEMCOMP_SHARDS", str(tmp_path / "shared"))
    assert mode(prepare(cluster, "table", write_table(tmp_path / "reviews.csv")).folder) == 0o700


@pytest.mark.slow
def test_the_session_folder_of_a_private_ray_is_for_its_owner_alone(ray_cluster):
    import ray

    # A worker that starts opens Ray's own folders again.
    ray.get(ray.remote(lambda: None).remote())
    assert 0o700 in map(mode, Path(ray._private.worker.global_worker.node.get_session_dir_path()).parents)
