"""Submitting, following and stopping jobs, with the store as the only shared storage."""

import json
import shutil

import pytest

from support.search import write_beir


def test_a_job_trains_on_two_nodes_and_its_model_loads_from_its_uri(laptop, unbroken):
    assert unbroken["model"] == "s3://semcomp/unbroken/model"
    assert unbroken["test"]["root_accuracy"] > 0.7 and unbroken["test"]["count"] == 300
    label = laptop.python("semcomp.load('s3://semcomp/unbroken').predict(['the film is bad'])[0]['label']")
    assert label == "negative"
    # By its objects, for SeaweedFS lists a folder for a while after the last of them has gone.
    names = laptop.python("sorted({file.key.split('/')[2] for file in sizes(as_path('s3://semcomp/unbroken'))})")
    expected = "checkpoints curves.jsonl evaluations metrics.json model recipe.yaml run.json shards tensorboard"
    assert names == expected.split()


def test_shards_on_the_store_are_replaced_reused_and_scored(laptop, unbroken):
    prepare = ["prepare", "sst", "--source", "s3://semcomp/sst", "--out", "s3://semcomp/shards"]
    assert laptop.json(*prepare, "--set", "tokenizer.max_tokens=9")["tokenizer"]["max_tokens"] == 9
    assert laptop.submit(*prepare).result()["tokenizer"]["max_tokens"] == 512
    listing = "{str(file): info.mtime_ns for file, info in as_path('s3://semcomp/shards').listing().items()}"
    before = laptop.python(listing)
    laptop.json(*prepare)
    assert laptop.python(listing) == before and len(before) == 4
    scores = laptop.submit("evaluate", unbroken["model"], "--source", "s3://semcomp/shards").result()
    assert {name: scores[name] for name in unbroken["test"]} == pytest.approx(unbroken["test"], abs=1e-6)
    raw = laptop.submit("evaluate", unbroken["model"], "--source", "s3://semcomp/sst", "--raw-text").result()
    assert raw["count"] == 300


def test_a_suite_is_spread_over_the_nodes_and_reported_from_the_store(laptop, unbroken):
    done = laptop.submit("evaluate", unbroken["model"], "--on=sst5", "--source=s3://semcomp/sst").result()
    figures = laptop.json("report", unbroken["model"], "--out", "s3://semcomp/report.csv")["figures"]
    assert [one["mean"] for one in figures if one["evaluation"] == "sst5"] == [done["accuracy"]]


def test_search_is_learned_on_two_nodes_scored_and_used_from_the_store(laptop):
    write_beir(laptop.disk / "beir")
    laptop.upload("beir")
    source, model, vectors = "--source=s3://semcomp/beir", "s3://semcomp/search", "s3://semcomp/search-vectors"
    settings = ["--set=words.size=64", "--set=train.epochs=8", "--set=task.mine=true"]
    done = laptop.submit("run", "search/adapt", source, "--workers=2", "--out", model, *settings).result()
    alone = laptop.json("run", "search/adapt", source, "--out", "alone", *settings)
    assert done["dev"] == pytest.approx(alone["dev"], rel=1e-3)
    scores = laptop.submit("evaluate", model, "--on=retrieval", source).result()
    assert scores["count"] == 20 and scores["ndcg_at_10"] > 0.6
    laptop.json("embed", model, "s3://semcomp/beir/corpus.jsonl", vectors, "--passages")
    assert (
        laptop.json("search", vectors, "repair a violin", "--bm25")["results"][0]["columns"]["_id"] == "violin-repair"
    )


@pytest.mark.parametrize(("out", "cause"), [("~/run", "does not share"), ("run", "the job's own folder")])
def test_a_path_that_workers_cannot_see_is_refused_before_any_work(laptop, machines, out, cause):
    job = laptop.submit("run", "my recipe.yaml", "--out", out)
    assert job.end() == 2 and cause in job.log and "s3://" in job.log and "rows" not in job.log
    assert json.loads(job.output)["status"] == "failed" and not (machines["head"].disk / "run").exists()


def test_more_workers_than_a_cluster_with_no_autoscaler_has_are_refused_at_once(laptop):
    job = laptop.submit("run", "my recipe.yaml", "--workers=3", "--out", "s3://semcomp/too-many")
    assert job.end() == 2 and "the cluster has 2 CPUs and 0 GPUs; lower" in job.log and "autoscaler" not in job.log


def test_a_model_that_only_the_driver_has_is_refused(laptop, machines, unbroken):
    laptop.python("as_path('s3://semcomp/unbroken/model').download(pathlib.Path('model'))")
    shutil.move(laptop.disk / "model", machines["head"].disk)
    job = laptop.submit("embed", "~/model", "s3://semcomp/vectors.txt", "s3://semcomp/never")
    assert job.end() == 2 and "does not share" in job.log and "MODEL" in job.log


def test_a_job_left_running_can_be_seen_keeps_other_machines_out_and_can_be_stopped(laptop):
    endless = ["run", "my recipe.yaml", "--out", "s3://semcomp/endless", "--set", "train.epochs=9999"]
    job = laptop("submit", "--no-wait", "--", "semcomp", *endless).stdout.strip()
    assert laptop.json("job", "status", job)["status"] in ("pending", "running")
    follower = laptop.machine.start("semcomp", "job", "logs", job, "--follow", stdout=-1, stderr=-1)
    assert any("Training for" in line for line in follower.stdout)
    rival = laptop(*endless, "--resume")
    assert rival.returncode == 2 and "Another command, on head, is writing" in rival.stderr, rival.stderr
    assert laptop.json("job", "stop", job)["status"] == "stopped"
    assert "stopped" in follower.communicate()[1] and follower.returncode != 0
    assert "sst train: 2,400 rows" in laptop("job", "logs", job).stdout
    assert f"{job} stopped" in laptop("job", "status").stdout


def test_mistakes_end_in_one_sentence(laptop):
    def refusal(*command):
        result = laptop.machine.run(*command)
        assert result.returncode == 2 and "Traceback" not in result.stderr, result.stderr
        return result.stderr.splitlines()[-1]

    assert "RAY_AUTH_TOKEN" in refusal("env", "RAY_AUTH_TOKEN=wrong", "semcomp", "submit", "--", "list")
    assert "RAY_AUTH_TOKEN" in refusal("env", "-u", "RAY_AUTH_TOKEN", "-u", "RAY_AUTH_MODE", "semcomp", "job", "status")
    assert "no job" in refusal("semcomp", "job", "stop", "absent")
    assert "--address" in refusal("semcomp", "submit", "--address", "http://head:8266", "--", "list")
    assert "credentials" in refusal("env", "AWS_SECRET_ACCESS_KEY=wrong", "semcomp", "predict", "s3://semcomp/x", "a")
    assert "not a model folder" in refusal("semcomp", "predict", "s3://semcomp/absent", "a")
    assert "not a run" in refusal("semcomp", "run", "my recipe.yaml", "--out", "s3://semcomp/sst")
