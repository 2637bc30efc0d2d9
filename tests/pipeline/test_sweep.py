import json
from statistics import fmean

import pytest

import semcomp
from semcomp_platform import load_recipe
from semcomp_platform.recipes.names import recipe_names
from semcomp_platform.sweeps.ledger import Trial
from semcomp_platform.sweeps.space import Space
from semcomp_platform.sweeps.table import table

RECIPE = """
extends: synthetic/tree-lstm
corpus: {sentences: 600}
train: {epochs: 4, weight_decay: 0.001, word_learning_rate: 0.05}
search:
  train.learning_rate: [1.0e-7, 1.0e-6, 0.02, 1.0e-5, 1.0e+30]
"""


def space(text):
    return Space(load_recipe("sst/tree-lstm", ["search=null", f"search={text}"]))


@pytest.mark.slow
def test_a_sweep_stops_poor_trials_outlives_a_failing_one_and_tests_only_its_winner(cli, ray_cluster, tmp_path):
    (tmp_path / "r.yaml").write_text(RECIPE)
    command = ["sweep", tmp_path / "r.yaml", "--out", out := tmp_path / "out", "--seeds=2", "--parallel=1"]
    first = cli.json(*command, "--trials=3", "--no-test")
    assert "--resume" in cli.refusal(*command)
    assert "--seeds" in cli.refusal(*command, "--resume", "--seeds=3")
    assert "train.epochs" in cli.refusal(*command, "--resume", "--set", "train.epochs=2")
    result = cli.json(*command, "--trials=9", "--resume")
    assert "test" not in first and result["trials"][:3] == first["trials"]

    trials = {trial["settings"]["train.learning_rate"]: trial for trial in result["trials"]}
    assert len(result["trials"]) == len(trials) == 5
    assert trials[1e30]["status"] == "failed" and "NaN" in trials[1e30]["error"]
    stopped = [trial for trial in result["trials"] if trial["status"] == "stopped"]
    assert stopped and all(trial["dev_scores"] < 4 for trial in stopped)
    assert result["winner"] == trials[0.02] and result == json.loads((out / "metrics.json").read_text())

    assert all("test" not in json.loads(file.read_text()) for file in out.glob("trials/*/*/metrics.json"))
    seeds = [
        json.loads(file.read_text())["dev"]
        for file in sorted(out.glob(f"trials/00{trials[0.02]['number']}/*/metrics.json"))
    ]
    assert seeds[0] != seeds[1] and trials[0.02]["dev"] == fmean(dev["root_accuracy"] for dev in seeds)
    assert not list(out.glob("trials/*/*/checkpoints"))
    assert semcomp.load(out).about["metrics"] == {"dev": seeds[0], "test": result["test"]}
    cli.json("report", out, "--out", tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert page.count('class="won"') == 1 and page.count(">stopped<") == len(stopped) and "Learning curves" in page
    again = cli.json("run", out / "recipe.yaml", "--out", tmp_path / "again")
    assert again["test"] == pytest.approx(result["test"], abs=1e-4)


@pytest.mark.parametrize(
    "name", [name for name in recipe_names() if name not in ("tweets/majority", "phrases/mitchell-lapata")]
)
def test_every_recipe_with_a_setting_to_choose_has_a_space_that_it_accepts(name):
    recipe = load_recipe(name)
    assert recipe.changed(settings := Space(recipe).next([])).settings().items() >= settings.items()


def test_scores_steer_the_search():
    searched, trials = space("{encoder.size: {low: 1, high: 1000}, train.clip: {low: 1e-2, high: 9, log: true}}"), []
    for number in range(40):
        settings = searched.next(trials)
        assert isinstance(settings["encoder.size"], int) and 0.01 <= settings["train.clip"] <= 9
        trials.append(Trial(number, settings, "finished", "loss", dev=[{"loss": abs(settings["encoder.size"] - 800)}]))
    # At random the mean distance would be 340.
    assert fmean(-trial.score for trial in trials[20:]) < 230
    assert table(trials).row_count == 20


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{}", "no search space"),
        ("{train.learning_rat: [1]}", "did you mean 'train.learning_rate'"),
        ("{corpus: [sst]}", "cannot vary"),
        ("{encoder.size: [8, -1]}", "cannot be -1"),
        ("{encoder.size: 8}", "neither choices nor a range"),
        ("{encoder.size: {low: 8}}", "'search.encoder.size.high' is missing"),
        ("{encoder.dropout: {low: 0, high: 0.5, log: true}}", "no range"),
    ],
)
def test_a_mistake_in_the_space_is_named(text, cause):
    with pytest.raises(semcomp.UserError, match=cause):
        space(text)
