"""What does not need several machines to be seen."""

import os
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

from semcomp import UserError
from semcomp.io.paths import as_path
from semcomp_jobs.runtime_env import packed
from semcomp_platform import load_recipe
from semcomp_platform.runtime.autoscaler import wait_seconds
from semcomp_platform.runtime.cluster import Cluster
from semcomp_platform.runtime.mapping import Pool, map_shards


@dataclass
class DiesOnce:
    folder: Path

    def __call__(self, part):
        if part == 2 and not (mark := self.folder / "died").exists():
            mark.touch()
            os._exit(1)
        return part * part


@pytest.mark.parametrize("pool", [None, Pool()])
@pytest.mark.slow
def test_the_part_of_a_worker_that_dies_is_done_again(ray_cluster, tmp_path, pool):
    from ray import cloudpickle

    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    assert map_shards(Cluster(ray=True), DiesOnce(tmp_path), range(5), "Squaring", pool, rows=5) == [0, 1, 4, 9, 16]
    assert (tmp_path / "died").exists()


@pytest.mark.parametrize("value", ["soon", "-1", "nan", "inf"])
def test_a_wait_that_is_no_number_of_seconds_is_refused(monkeypatch, value):
    monkeypatch.setenv("SEMCOMP_WAIT_SECONDS", value)
    with pytest.raises(UserError, match="SEMCOMP_WAIT_SECONDS"):
        wait_seconds()


def test_a_uri_keeps_its_options_and_may_hold_no_secret(tmp_path):
    assert str(as_path("s3://bucket/a b/?region=x") / "model" / "../c") == "s3://bucket/a b/c?region=x"
    assert as_path((tmp_path / "a b").as_uri()) == (tmp_path / "a b").resolve()
    assert load_recipe("sst/tree-lstm", source="s3://bucket/sst").source == "s3://bucket/sst"
    with pytest.raises(UserError, match="secret") as refusal:
        as_path("s3://name:hunter2@bucket/run")
    assert "hunter2" not in str(refusal.value)
    with pytest.raises(UserError, match="no store"):
        as_path("s4://bucket/run").exists()


def test_a_job_takes_its_recipe_whole_and_a_wheel_unpacked(tmp_path):
    (tmp_path / "base.yaml").write_text("extends: sst/bilstm\ntrain: {epochs: 2}\n")
    (recipe := tmp_path / "mine.yaml").write_text("extends: base.yaml\nsource: s3://bucket/sst\n")
    with zipfile.ZipFile(wheel := tmp_path / "mine-1-py3-none-any.whl", "w") as archive:
        archive.writestr("mine/__init__.py", "")
    with packed(["run", "--no-test", str(recipe)], str(recipe), [wheel]) as (command, folder):
        assert yaml.safe_load((folder / command[2]).read_text())["extends"] == "sst/bilstm"
        assert load_recipe(folder / command[2]) == load_recipe(recipe) and (folder / "mine/__init__.py").exists()


def test_a_mistake_in_a_job_is_found_before_the_cluster_is_asked(cli, tmp_path):
    submit = ["submit", "--address", "ray://localhost"]
    assert "did you mean 'sweep'" in cli.refusal(*submit, "--", "swep")
    assert "--out" in cli.refusal(*submit, "--", "run", "sst/bilstm")
    assert "pyproject.toml" in cli.refusal(*submit, "--plugin", tmp_path, "--", "list")
    assert "not set here" in cli.refusal(*submit, "--env", "SEMCOMP_UNSET", "--", "list")
    assert "not a dashboard's address" in cli.refusal(*submit, "--", "list")
