"""Components in a loose file outside the repository, and what they may declare."""

import json
import os
import re
import sys
from pathlib import Path

import pytest

import semcomp
from semcomp import UserError
from semcomp.io.shards import Shards
from semcomp.metrics.selection import direction
from semcomp.serialization import unpackaged
from semcomp_jobs.runtime_env import packed
from semcomp_platform import evaluate, load_recipe, report, run, sweep
from support.samples import write_table

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs/reference/components.md").read_text()
EXAMPLE = re.search(r"## A new task\n.*?```python\n(.*?)```", MANUAL, re.DOTALL)[1]
MORE = """

import os

from semcomp.models.encoder import Encoded, Encoder
from semcomp.tasks.distillation.initialisation import initialise_student
from semcomp.tasks.distillation.teacher import TeacherEmbeddings


class Workers(DerivedColumn):
    name = "process"

    def compute(self, rows):
        return [os.getpid()] * len(rows)


class Watched(Imitate):
    @classmethod
    def derived_columns(cls, config, resources):
        return [*super().derived_columns(config, resources), Workers()]


class Worsening(Imitate):
    '''Its first metric is best at the first dev score.'''

    directions = {"*_gap": "min"}

    def metrics(self, outcomes):
        rising = 1 / super().metrics(outcomes)["mae"]
        return {"mae": rising, "odd_gap": rising, "count": len(outcomes["errors"])}


class Notes(DerivedColumn):
    name, uses_model = "notes", True

    def compute(self, rows):
        return [self.model.tokenizer(text)[0][:1] for text in rows["text"].to_pylist()]


class Annotated(GradientTask):
    Config = Imitate.Config

    def __init__(self, config, size, labels):
        super().__init__()

    @classmethod
    def derived_columns(cls, config, resources):
        return [Notes()]

    def loss(self, backbone, rows):
        return Loss(backbone(Sentences.from_rows(rows)).vectors.square().sum(), len(rows))

    def outcomes(self, backbone, rows):
        return {"right": np.array([row["notes"] == row["tokens"][:1] for row in rows.to_pylist()])}

    def metrics(self, outcomes):
        return {"accuracy": float(outcomes["right"].mean()), "count": len(outcomes["right"])}


class Pupil(Annotated):
    @classmethod
    def resources(cls, config):
        return ["teacher"]

    @classmethod
    def derived_columns(cls, config, resources):
        return [TeacherEmbeddings(resources["teacher"])]

    def setup(self, context):
        assert initialise_student(context).shape == (96, 96)

    def outcomes(self, backbone, rows):
        return {"right": np.array([len(vector) == 96 for vector in rows["teacher"].to_pylist()])}


class First(Encoder):
    def __init__(self, config, width):
        super().__init__()
        self.size = width

    def forward(self, words, sentences):
        return Encoded(words[sentences.tokens[sentences.offsets[:-1]]])
"""


def forget():
    sys.modules.pop("mine", None)
    unpackaged.CLASSES.clear()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(EXAMPLE + MORE)
    write_table(tmp_path / "texts.csv")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SEMCOMP_CACHE", str(tmp_path / "cache"))
    yield tmp_path
    forget()


def recipe(task, **train):
    train = {"epochs": 4, "patience": None, "learning_rate": 0.02} | train
    parts = {"corpus": "sentences", "words": {"size": 16}, "encoder": "average", "task": task}
    return parts | {"source": "texts.csv", "vectors": "none", "train": train}


def derived(folder, column):
    every = [Shards(manifest.parent) for manifest in folder.glob("cache/shards/*/manifest.json")]
    return [shards for shards in every if shards.columns[-1] == column]


@pytest.mark.slow
def test_a_task_with_its_own_column_trains_on_two_workers_as_on_one(ray_cluster, folder):
    two = run(recipe("mine:Watched"), "two", workers=2)
    (shards,) = derived(folder, "process")
    assert os.getpid() not in {pid for rows in shards.split("all").tables() for pid in rows["process"].to_pylist()}
    one = run(recipe("mine:Watched"), "one")
    assert two.metrics["test"] == pytest.approx(one.metrics["test"], rel=1e-3)
    assert len(derived(folder, "process")) == 1


def test_the_manuals_task_learns_and_is_scored_described_and_reported(folder):
    done = run(recipe("mine:Imitate", epochs=12), "run")
    curve = [json.loads(line) for line in (folder / "run/curves.jsonl").read_text().splitlines()]
    errors = [point["dev"]["mae"] for point in curve if "dev" in point]
    assert done.metrics["dev"]["mae"] == pytest.approx(min(errors)) and min(errors) < 0.7 * errors[0]
    assert evaluate(done, source="texts.csv")["mae"] == pytest.approx(done.metrics["test"]["mae"])
    assert "into 64 buckets" in (folder / "run/model/README.md").read_text()
    forget()
    report("run", "report.md")
    assert f"| {done.metrics['test']['mae']:.3f}" in (folder / "report.md").read_text() and "mine" not in sys.modules


def test_a_column_is_computed_again_only_when_its_settings_or_its_code_change(folder):
    for index, (task, expected) in enumerate(
        [("mine:Imitate", 1), ("mine:Imitate", 1), ({"name": "mine:Imitate", "buckets": 8}, 2)]
    ):
        run(recipe(task, epochs=1), f"run{index}")
        assert len(derived(folder, "letters")) == expected
    (folder / "mine.py").write_text(EXAMPLE.replace("text.lower()", "text.casefold()"))
    forget()
    run(recipe("mine:Imitate", epochs=1), "edited")
    assert len(derived(folder, "letters")) == 3


@pytest.mark.parametrize("metric", [None, "odd_gap"])
def test_the_checkpoint_with_the_lowest_error_is_kept(metric):
    training = run(recipe("mine:Worsening", metric=metric), "run").metrics["training"]
    assert training["best_step"] == training["steps"] // 4


@pytest.mark.slow
def test_the_trial_with_the_lowest_error_wins(ray_cluster):
    values = recipe("mine:Imitate", epochs=1, batch_size=4) | {"search": {"train.learning_rate": [1e-6, 0.02]}}
    metrics = sweep(values, "sweep", trials=2, parallel=1).metrics
    assert metrics["winner"]["settings"] == {"train.learning_rate": 0.02}
    assert metrics["winner"]["dev"] == metrics["dev"]["mae"] == min(trial["dev"] for trial in metrics["trials"])


def test_a_declared_direction_comes_before_the_usual_one():
    assert [direction({}, name) for name in ("mae", "root_accuracy", "shuffled_loss")] == ["min", "max", "min"]
    assert direction({"*loss": "min", "weight_loss": "max"}, "weight_loss") == "max"
    with pytest.raises(UserError, match="no direction 'lower'"):
        direction({"mae": "lower"}, "mae")


def test_a_task_with_no_parser_gets_its_notes():
    done = run(recipe("mine:Annotated", epochs=1), "run")
    assert done.model.parser is None and done.metrics["test"]["accuracy"] == 1
    assert evaluate(done, source="texts.csv")["accuracy"] == 1


def test_a_task_that_asks_for_a_teacher_gets_it():
    done = run(recipe("mine:Pupil", epochs=1), "run", settings={"teacher": "starter"})
    assert done.metrics["test"]["accuracy"] == 1 and done.model.about["teacher"] == "starter"


def test_a_task_of_no_kind_is_told_what_to_subclass():
    with pytest.raises(UserError, match="subclass GradientTask"):
        run(recipe("semcomp.tasks.classification.labelling:Labelling"), "run", settings={"corpus": "table"})


def test_a_model_folder_imports_nothing_until_the_user_allows_it(cli, folder, monkeypatch):
    cli.json(
        "run", "table/average", "--source=texts.csv", "--out=run", "--set=encoder=mine:First", "--set=train.epochs=1"
    )
    expected = semcomp.load("run").predict(["good"])[0]["probabilities"]
    forget()
    monkeypatch.syspath_prepend(folder)
    assert "SEMCOMP_IMPORT=mine" in cli.refusal("predict", "run", "good") and "mine" not in sys.modules
    monkeypatch.setenv("SEMCOMP_IMPORT", "mine")
    assert cli.json("predict", "run", "good")["predictions"][0]["probabilities"] == expected

    # A class of a script is found in a module that the user lists.
    model = semcomp.load("run")
    for name, saved in (("__main__:First", "script"), ("pathlib:Path", "other")):
        model.config.encoder["name"] = name
        model.save(saved)
    assert type(semcomp.load("script").backbone.encoder).__name__ == "First"
    forget()
    monkeypatch.delenv("SEMCOMP_IMPORT")
    assert "script or a notebook" in cli.refusal("predict", "script", "good")
    assert "no component 'Path'" in cli.refusal("predict", "other", "good")


def test_a_module_is_found_beside_its_recipe_and_goes_with_a_job(folder, monkeypatch):
    (folder / "mine.yaml").write_text("extends: table/average\nencoder: mine:First\n")
    monkeypatch.chdir(folder.parent)
    assert load_recipe(folder / "mine.yaml").encoder == {"name": "mine:First"}
    with packed(["list"], None, [folder / "mine.py"]) as (_, sent):
        assert (sent / "mine.py").read_text() == EXAMPLE + MORE


@pytest.mark.parametrize(
    ("encoder", "message"),
    [
        ("absent:First", "absent cannot be imported"),
        ("mine:Last", "no component 'Last'"),
        ("mine:Imitate", "no Encoder"),
        (dict, "no Encoder"),
    ],
)
def test_a_wrong_class_is_named(encoder, message):
    with pytest.raises(UserError, match=message):
        load_recipe("table/average", {"encoder": encoder})


def test_the_platform_names_no_family_of_tasks_outside_its_corpora_evaluations_recipes_and_estimators():
    package = ROOT / "platform/semcomp_platform"
    allowed = {"corpora", "estimators", "evaluations", "recipes", "registry.py", "__init__.py"}
    files = [file for file in package.rglob("*.py") if file.relative_to(package).parts[0] not in allowed]
    files.remove(package / "batch/deduplication/rules.py")  # It lists English nouns, such as "student".
    family = re.compile(
        r"distil|teach|student|\brelations?\b|classif|skip.?thought|seq2seq|lexicon|morphem|contrastive", re.IGNORECASE
    )
    assert len(files) > 40 and [file.name for file in files if family.search(file.read_text())] == []
