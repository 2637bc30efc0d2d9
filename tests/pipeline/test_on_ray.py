"""Small work runs in the calling process. On Ray Data it must give the same shards and counts."""

import pytest
import torch

import semcomp
from semcomp.io.shards import read_shard
from semcomp.tasks.distillation.teacher import TeacherEmbeddings
from semcomp.training.learners import map_reduce
from semcomp_platform.corpora import prepare
from semcomp_platform.data import trees
from semcomp_platform.runtime import mapping
from semcomp_platform.runtime.cluster import Cluster
from semcomp_platform.train.compute import fit
from semcomp_platform.train.plan import Planner
from semcomp_platform.train.run_folder import RunFolder
from support.samples import tiny_recipe


@pytest.fixture
def both_ways(ray_cluster, tmp_path, monkeypatch):
    """Gives `work`'s result in this process and on Ray, each from an empty cache, and what was sent to Ray."""
    monkeypatch.setattr(prepare, "SHARD_ROWS", 40)
    monkeypatch.setattr(trees, "PART_TEXTS", 40)
    monkeypatch.setattr(map_reduce, "SHARDS_TOGETHER", 2)
    sent, results = [], mapping._results
    monkeypatch.setattr(mapping, "_results", lambda *given: sent.append(len(given[2])) or results(*given))

    def run(name, work, *settings):
        recipe, made = tiny_recipe(name, tmp_path, *settings), []
        for ray in (False, True):
            assert not sent
            monkeypatch.setenv("SEMCOMP_CACHE", str(tmp_path / f"cache-{ray}"))
            planner = Planner(own := Cluster(ray=ray), recipe, out := tmp_path / f"run-{ray}")
            made.append(work(own, planner.job(recipe, RunFolder(out), False, {})))
        assert min(sent) > 1, "Each stage should have several parts."
        return *made, len(sent)

    return run


def shards_of(_, job):
    return [read_shard(file) for split in (job.train, job.dev) for file in split.files]


@pytest.mark.slow
def test_preparing_parsing_and_notes(both_ways):
    here, on_ray, stages = both_ways("relations/mv-rnn-features", shards_of)
    assert stages == 3 and {"left", "notes"} <= set(here[0].schema.names)
    assert on_ray == here


@pytest.mark.slow
def test_mined_negatives(both_ways):
    here, on_ray, stages = both_ways("search/pairs", shards_of, "start_from=null")
    assert stages == 2 and all(here[0]["mined"].to_pylist())
    assert on_ray == here


@pytest.mark.slow
def test_the_teachers_column(both_ways):
    here, on_ray, stages = both_ways("distill/fast", shards_of)
    assert stages >= 2 and TeacherEmbeddings.name in here[0].schema.names
    assert on_ray == here


@pytest.mark.slow
def test_counting_that_spreads(both_ways):
    def counts(cluster, job):
        fit(cluster, job)
        assert not (job.out / ".tallies").exists()
        return semcomp.load(job.out / "model").state_dict()

    here, on_ray, stages = both_ways("tweets/pmi-lexicon", counts, "task.min_count=1")
    assert stages == 3 and all(own.any() for own in here.values() if own.ndim > 1)
    torch.testing.assert_close(on_ray, here, rtol=0, atol=0)
