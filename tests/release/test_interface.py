"""The names that the releases have documented: imports, commands, flags, recipes, parts, settings and variables."""

import json
from importlib import import_module
from pathlib import Path

import pytest

import semcomp
from release.outputs import of_commands
from release.stored import assert_matches, expected
from support.command import Command

INTERFACE = expected("interface")
DOCUMENTED = {
    "semcomp.config": ["Config"],
    "semcomp.integrations.mteb": ["MTEBEncoder"],
    "semcomp.integrations.sentence_transformers": ["SemcompModule"],
    "semcomp.models.attentive.attention": ["Layout", "Sides", "align", "attend"],
    "semcomp.models.attentive.encoder": ["PairEncoder"],
    "semcomp.models.recurrent.packing": ["scan"],
    "semcomp.models.recursive.encoder": ["RecursiveEncoder"],
    "semcomp.models.subword.composer": ["Composer"],
    "semcomp.parsers.parser": ["Parser"],
    "semcomp.tasks.task": ["Task"],
    "semcomp.component": ["DerivedColumn"],
    "semcomp.embeddings.embedding": ["TokenEmbedding"],
    "semcomp.engine.transfer": ["to_device"],
    "semcomp.search": ["Index"],
    "semcomp.tasks.counting.counting_task": ["CountingTask"],
    "semcomp.tasks.fitting": ["Baseline", "Fitted", "FittingTask"],
    "semcomp.tasks.generation.generation_task": ["GenerationTask"],
    "semcomp.tasks.gradient": ["GradientTask"],
    "semcomp.text.tokens": ["Tokenizer"],
    "semcomp.training": [],
    "semcomp_platform.corpora.corpus": ["Corpus"],
    "semcomp_platform.evaluations.evaluation": ["Evaluation", "pair"],
    "semcomp_platform.evaluations.probes": ["Probe"],
    "semcomp_platform.evaluations.similarity": ["Cosine"],
    "semcomp_serving.app": ["build"],
    "semcomp_serving.middleware": ["middleware"],
}
IN_SIGNATURES = {
    "semcomp.decoding.decoder": ["Decoder", "DecoderConfig"],
    "semcomp.models.backbone": ["Backbone"],
    "semcomp.sentences": ["Sentences"],
    "semcomp.io.shards": ["Split"],
    "semcomp.structure.trees": ["Forest", "Tree"],
    "semcomp.tasks.task": ["Loss", "Metrics", "Outcomes", "Prediction"],
    "semcomp_platform.corpora.corpus": ["Dropped", "Record"],
    "semcomp_platform.evaluations.evaluation": ["Unfit", "Vectors"],
    "semcomp_platform.data.sources.downloads": ["Download"],
}
"""What the documented hooks take, give and raise."""
EXPORTED = {module: [name for name in names if name != "beside"] for module, names in INTERFACE["all"].items()}
EXPORTED["semcomp_platform.data.tables"] = EXPORTED.pop("semcomp_platform.tables")
"""What 0.1.0 had in `__all__`, after the changelog's upgrade steps."""


@pytest.mark.parametrize(
    ("module", "names"),
    [
        pytest.param(module, names, marks=[pytest.mark.slow] if module.endswith("mteb") else [])
        for module, names in [*EXPORTED.items(), *DOCUMENTED.items(), *IN_SIGNATURES.items()]
    ],
    ids=str,
)
def test_an_import_resolves(module, names):
    found = import_module(module)
    assert [name for name in names if not hasattr(found, name)] == []


@pytest.mark.parametrize("name", INTERFACE["commands"])
def test_a_command_takes_its_arguments_and_flags(name):
    found, before = of_commands()[name], INTERFACE["commands"][name]
    assert_matches(found["flags"], before["flags"])
    assert found["arguments"][: len(before["arguments"])] == before["arguments"]
    assert found["required_arguments"] <= before["required_arguments"]
    assert set(found["required_flags"]) <= set(before["required_flags"])


def test_every_name_is_still_listed():
    listed = Command().json("list")
    for kind, names in INTERFACE["list"].items():
        assert set(names) <= set(listed[kind])


@pytest.fixture
def objection(tmp_path):
    """What `run` has against a recipe. One that it accepts gets no further than the folder, which is in use."""
    (taken := tmp_path / "taken").mkdir()
    (taken / "notes.txt").touch()

    def to(recipe, *options):
        if isinstance(recipe, dict):
            (tmp_path / "recipe.yaml").write_text(json.dumps(recipe))
            recipe = tmp_path / "recipe.yaml"
        refusal = Command().refusal("run", recipe, "--out", taken, *options)
        return None if str(taken) in refusal else refusal

    return to


def test_every_recipe_and_preset_is_accepted(objection):
    choices = [(name,) for name in INTERFACE["list"]["recipes"]]
    choices += [(name, f"--preset={one}") for name, presets in INTERFACE["presets"].items() for one in presets]
    assert {choice: why for choice in choices if (why := objection(*choice))} == {}
    assert "no-such" in objection("sst/rntn", "--preset=no-such")


@pytest.mark.parametrize("kind", ["corpus", "tokenizer", "words", "encoder", "task", "parser"])
def test_every_part_takes_its_settings(objection, kind):
    """The recipe around it has every other key. No recipe could name the parser `trained`."""
    parts = [part for part in INTERFACE["parts"][kind] if part["name"] != "trained"]
    assert {part["name"]: why for part in parts if (why := objection(INTERFACE["recipe"] | {kind: part}))} == {}
    assert "no_such" in objection(INTERFACE["recipe"] | {kind: parts[0] | {"no_such": 1}})


@pytest.mark.parametrize("evaluation", INTERFACE["parts"]["evaluation"], ids=lambda one: one["name"])
def test_an_evaluation_takes_its_settings(stored, tmp_path, evaluation):
    """With settings that it accepts, it goes on to look for its files."""
    settings = [f"--set=corpus.{key}={json.dumps(value)}" for key, value in evaluation.items() if key != "name"]
    command = ["evaluate", stored / "models/average", "--on", evaluation["name"], "--source", tmp_path / "absent"]
    assert str(tmp_path / "absent") in Command().refusal(*command, *settings)
    assert "no_such" in Command().refusal(*command, *settings, "--set=corpus.no_such=1")


def test_a_serve_config_takes_its_settings():
    from ray.serve import Application

    from semcomp_serving.app import build

    assert isinstance(build(INTERFACE["server"]), Application)
    with pytest.raises(semcomp.UserError, match="no_such"):
        build(INTERFACE["server"] | {"no_such": 1})


@pytest.mark.parametrize("variable", ["SEMCOMP_CACHE", "SEMCOMP_SHARDS"])
def test_variables_say_where_a_corpus_is_and_where_its_shards_go(cli, stored, tmp_path, monkeypatch, variable):
    monkeypatch.setenv("SEMCOMP_DATA", str(stored / "inputs/data"))
    monkeypatch.setenv(variable, str(tmp_path))
    # Without the normaliser, the shards are those of 0.1.0.
    result = cli.json("prepare", "sst", "--set", "tokenizer.normalizer_version=0")
    before = json.loads((stored / "shards/manifest.json").read_text())
    assert Path(result["folder"]).is_relative_to(tmp_path) and result["fingerprint"] == before["fingerprint"]


@pytest.mark.slow
def test_the_adapters_give_the_models_vectors(stored):
    from sentence_transformers import SentenceTransformer

    from semcomp.integrations.mteb import MTEBEncoder
    from semcomp.integrations.sentence_transformers import SemcompModule

    folder, before = str(stored / "models/student"), expected("models")["student"]
    texts, vectors = before["question"]["texts"], before["outputs"]["encode"]
    assert_matches(SentenceTransformer(modules=[SemcompModule(folder)], device="cpu").encode(texts), vectors)
    assert_matches(MTEBEncoder(folder, name="our/student").encode([{"text": texts}]), vectors)
