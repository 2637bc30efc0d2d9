"""A transformer as a baseline or a teacher: its prefix, and its commit on a hub whose branch moves."""

import json
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest
from huggingface_hub import constants, snapshot_download
from hypothesis import given
from hypothesis import strategies as st

import semcomp_platform
from release.stored import as_0_1_wrote_it
from semcomp import UserError
from semcomp.io.prefixes import split_prefix, with_prefix
from semcomp.serialization import reference
from semcomp.serialization.reference import ModelReference, find_model
from semcomp.tasks.distillation.teacher import piece_embeddings
from semcomp_jobs.commands.serve import server_settings
from semcomp_platform import load_recipe
from support.samples import tiny_recipe
from support.sets import pairs

TEXTS = ["not good", "dull"]
NAME, PREFIX = "hf:ann/bert", "#prefix=q:+"


@pytest.fixture
def move(hub, transformer, tmp_path):
    """Pushes another version to `NAME` and gives its commit. What follows is as if in a new process."""
    folder = shutil.copytree(transformer[0], tmp_path / "pushed")

    def push():
        with (folder / "README.md").open("a") as card:
            card.write("A change.\n")
        reference._pinned_once.cache_clear()
        return hub.push("ann/bert", folder)

    yield push
    reference._pinned_once.cache_clear()


def unpinned(name):
    """As release 0.1 found it."""
    return ModelReference(name.removeprefix("hf:"), True)


@pytest.fixture
def lines(tmp_path, monkeypatch):
    """They make two parts."""
    monkeypatch.setattr("semcomp_platform.batch.inputs.reading.CHUNK_ROWS", 1)
    (tmp_path / "texts.txt").write_text("\n".join(TEXTS))
    return tmp_path / "texts.txt"


@pytest.fixture
def scoring(tmp_path):
    (tmp_path / "t.csv").write_text("sentence1,sentence2,score\n" + "".join(f"{a},{b},{s}\n" for a, b, s in pairs(0)))
    return ["--on", "scored-pairs", "--source", tmp_path / "t.csv"]


def prefixed(transformer):
    return transformer[1].encode([f"q: {text}" for text in TEXTS])


@given(st.text())
def test_any_prefix_survives_its_name(prefix):
    for model in ("hf:ann/bert@v1", "s3://bucket/bert?region=here"):
        assert split_prefix(with_prefix(model, prefix)) == (model, prefix)


def test_a_prefix_goes_before_each_text_and_takes_its_room(transformer):
    plain, model = (find_model(f"{transformer[0]}{end}").open() for end in ("", "#prefix=q: "))
    np.testing.assert_allclose(model.encode(TEXTS), prefixed(transformer), atol=1e-6)
    assert model.tokenizer.max_tokens == plain.tokenizer.max_tokens - 2
    with pytest.raises(UserError, match="blank"):
        model.encode([" "])
    pieces = {row["piece"]: row["teacher"] for row in piece_embeddings(model).to_pylist()}
    assert pieces.keys() == set(piece_embeddings(plain)["piece"].to_pylist())
    np.testing.assert_allclose(pieces["good"], transformer[1].encode("q: good", normalize_embeddings=True), atol=0.02)


def test_a_prefix_stands_in_for_the_models_default_prompt(transformer, tmp_path):
    folder = shutil.copytree(transformer[0], tmp_path / "bert")
    config = json.loads((file := folder / "config_sentence_transformers.json").read_text())
    file.write_text(json.dumps(config | {"prompts": {"query": "q: "}, "default_prompt_name": "query"}))
    default, none = (find_model(f"{folder}{end}").open() for end in ("", "#prefix="))
    np.testing.assert_allclose(default.encode(TEXTS), prefixed(transformer), atol=1e-6)
    np.testing.assert_allclose(none.encode(TEXTS), transformer[1].encode(TEXTS), atol=1e-6)
    assert default.tokenizer.max_tokens == none.tokenizer.max_tokens - 2


def test_mistakes_in_a_prefix_name_their_remedy(transformer, cli, lines, tmp_path):
    remedies = {"#query=q": "#prefix=TEXT", "#prefix=q&a": "%26", "#prefix=" + "a+" * 200: "shorten it"}
    for end, remedy in remedies.items():
        assert remedy in cli.refusal("embed", f"{transformer[0]}{end}", lines, tmp_path / "out")
    assert "leave #prefix= out" in cli.refusal("embed", f"starter{PREFIX}", lines, tmp_path / "out")
    folder = shutil.copytree(transformer[0], tmp_path / "try#size=16")
    assert find_model(str(folder)) == ModelReference(folder, True)
    assert find_model(f"{folder}{PREFIX}") == ModelReference(folder, True, "q: ")


def test_a_recipe_keeps_the_last_space_and_finds_a_teacher_beside_it(transformer, tmp_path):
    for written in (f"{NAME}#prefix=q: ", f"'{NAME}#prefix=q: '", NAME + PREFIX):
        assert split_prefix(load_recipe("distill/fast", [f"teacher={written}"]).teacher) == (NAME, "q: ")
    (tmp_path / "bert").mkdir()
    (tmp_path / "mine.yaml").write_text(f"extends: distill/fast\nteacher: bert{PREFIX}\n")
    assert load_recipe(tmp_path / "mine.yaml").teacher == f"{tmp_path / 'bert'}{PREFIX}"


def test_a_server_is_given_the_commit_and_the_prefix(move, transformer):
    commit, names = move(), [NAME + PREFIX, f"passage={NAME}#prefix=p: ", f"{transformer[0]}{PREFIX}"]
    assert server_settings(names, [])["models"] == [
        {"name": "ann/bert", "path": f"{NAME}@{commit}{PREFIX}"},
        {"name": "passage", "path": f"{NAME}@{commit}#prefix=p:+"},
        {"name": "bert", "path": names[2]},
    ]
    assert find_model(NAME).revision() != find_model(NAME + PREFIX).revision()


def test_a_model_that_was_found_opens_at_its_commit_and_offline(move, hub, transformer, monkeypatch):
    first, found = move(), find_model(NAME + PREFIX)
    second = move()
    np.testing.assert_allclose(found.open().encode(TEXTS), prefixed(transformer), atol=1e-6)
    assert [path for path in hub.asked if path.endswith("/model.safetensors") and first in path]
    assert not [path for path in hub.asked if second in path]

    reference._pinned_once.cache_clear()
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    hub.asked.clear()
    assert find_model(NAME + PREFIX) == find_model(found.name) == found
    np.testing.assert_allclose(find_model(NAME + PREFIX).open().encode(TEXTS), prefixed(transformer), atol=1e-6)
    assert not hub.asked


def test_offline_the_cache_of_sentence_transformers_serves(move, hub, transformer, tmp_path, monkeypatch):
    commit = hub.push(name := "sentence-transformers/bert", transformer[0])
    snapshot_download(name, cache_dir=tmp_path / "theirs")
    monkeypatch.setenv("SENTENCE_TRANSFORMERS_HOME", str(tmp_path / "theirs"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    for found in map(find_model, (name, f"hf:{name}@{commit}")):
        assert found.name == f"hf:{name}@{commit}"
        np.testing.assert_allclose(found.open().encode(TEXTS), transformer[1].encode(TEXTS), atol=1e-6)


def test_embeddings_resume_with_their_own_commit_and_prefix_alone(move, cli, lines, transformer, tmp_path):
    first, out = move(), tmp_path / "out"
    semcomp_platform.embed(NAME + PREFIX, lines, out)
    max(out.iterdir()).unlink()
    assert "does not come from this model" in cli.refusal("embed", NAME, lines, out)
    move()
    assert f"{NAME}@{first}{PREFIX}" in cli.refusal("embed", NAME + PREFIX, lines, out)
    cli.json("embed", f"{NAME}@{first}#prefix=q: ", lines, out)
    np.testing.assert_allclose(pq.read_table(out)["embedding"].to_pylist(), prefixed(transformer), atol=1e-6)


def test_embeddings_with_no_commit_resume_with_a_warning(move, cli, lines, tmp_path, monkeypatch):
    commit, out = move(), tmp_path / "out"
    with monkeypatch.context() as patch:
        patch.setattr("semcomp_platform.batch.embed.find_model", unpinned)
        cli.json("embed", NAME, lines, out)
    max(out.iterdir()).unlink()
    kept = min(out.iterdir()).stat().st_mtime_ns
    assert "does not come from this model" in cli.refusal("embed", NAME + PREFIX, lines, out)
    for name in (NAME, f"{NAME}@{commit}"):
        result = cli("embed", name, lines, out)
        assert result.exit_code == 0 and "two versions of it will be mixed" in " ".join(result.stderr.split())
    assert len(pq.read_table(out)) == 2 and min(out.iterdir()).stat().st_mtime_ns == kept
    move()
    assert commit in cli.refusal("embed", NAME, lines, out)


def test_kept_results_are_of_one_commit_and_prefix(move, cli, scoring, tmp_path):
    commit = move()
    scores = cli.json("evaluate", NAME + PREFIX, *scoring, "--against", NAME, "--out", "kept")
    assert scores["against"]["spearman"]["difference"] != 0
    subject = json.loads(next((tmp_path / "kept/evaluations").iterdir()).read_text())["model"]
    assert (subject["title"], subject["path"]) == (f"bert{PREFIX}", f"{NAME}@{commit}{PREFIX}")
    assert "another model" in cli.refusal("evaluate", NAME, *scoring, "--out", "kept")
    move()
    assert "another model" in cli.refusal("evaluate", NAME + PREFIX, *scoring, "--out", "kept")


def test_results_with_no_commit_are_added_to_with_a_warning(move, cli, scoring, monkeypatch):
    move()
    with monkeypatch.context() as patch:
        patch.setattr("semcomp_platform.scoring.assess.find_model", unpinned)
        cli.json("evaluate", NAME, *scoring, "--out", "kept")
    result = cli("evaluate", NAME, *scoring, "--out", "kept")
    assert result.exit_code == 0 and "two versions of it will be mixed" in " ".join(result.stderr.split())


def test_a_run_records_its_teacher_and_resumes_with_no_other(move, hub, tmp_path, caplog):
    def run(teacher, steps):
        settings = [f"teacher={teacher}", f"train.max_steps={steps}", "task.contrast=0"]
        return semcomp_platform.run(load_recipe(recipe, settings), out, resume=True, no_test=True, progress=False)

    recipe, out, exact = tiny_recipe("distill/fast", tmp_path), tmp_path / "run", f"{NAME}@{move()}{PREFIX}"
    run(NAME + PREFIX, 1)
    record = json.loads((out / "run.json").read_text())
    assert record["recipe"]["teacher"] == load_recipe(out / "recipe.yaml").teacher == exact
    assert f"`{exact}`" in (out / "model/README.md").read_text()
    with pytest.raises(UserError, match="resume it with --set teacher="):
        run(NAME, 2)
    second = move()
    with pytest.raises(UserError) as refusal:
        run(NAME + PREFIX, 2)
    assert f"--set teacher={exact}" in str(refusal.value)
    run(exact, 2)

    tokenizer = record["recipe"]["tokenizer"] | {"normalizer_version": 0}
    (out / "run.json").write_text(
        json.dumps(record | {"recipe": record["recipe"] | {"teacher": NAME, "tokenizer": tokenizer}})
    )
    as_0_1_wrote_it(out / "run.json")
    with pytest.raises(UserError, match="resume it with --set teacher="):
        run(NAME + PREFIX, 3)
    run(NAME, 3)
    assert "two versions of it will be mixed" in caplog.text
    assert json.loads((out / "run.json").read_text())["recipe"]["teacher"] == f"{NAME}@{second}"
    assert [path for path in hub.asked if path.endswith("/model.safetensors") and second in path]
