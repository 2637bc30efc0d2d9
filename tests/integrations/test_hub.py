"""Models by their repository's name, from a hub on loopback."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pyarrow.parquet as pq
import pytest
from huggingface_hub import constants

import semcomp
from semcomp.serialization.config import read_config
from semcomp.serialization.reference import find_model
from semcomp_jobs.commands.serve import server_settings
from semcomp_platform import load_recipe
from support.sets import pairs
from support.untrained import untrained

TEXTS = ["the film is good", "dull"]


def push(hub, folder, repo, seed=0, branch="main"):
    (model := untrained(seed=seed)).save(folder)
    return model.encode(TEXTS), hub.push(repo, folder, branch)


def test_a_name_gives_the_pushed_model_at_each_revision(hub, tmp_path):
    first, commit = push(hub, tmp_path / "a", "ann/tiny")
    assert np.array_equal(semcomp.load("hf:ann/tiny").encode(TEXTS), first)
    second, trial = push(hub, tmp_path / "a", "ann/tiny", 1)[0], push(hub, tmp_path / "a", "ann/tiny", 2, "trial")[0]
    assert not np.array_equal(first, second)
    for revision, expected in {"": second, f"@{commit}": first, "@trial": trial}.items():
        assert np.array_equal(semcomp.load(f"hf:ann/tiny{revision}").encode(TEXTS), expected)


def test_offline_the_cache_serves(hub, tmp_path, monkeypatch):
    expected, _ = push(hub, tmp_path / "a", "ann/kept")
    semcomp.load("hf:ann/kept")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    hub.asked.clear()
    assert np.array_equal(semcomp.load("hf:ann/kept").encode(TEXTS), expected)
    with pytest.raises(semcomp.UserError, match="HF_HUB_OFFLINE"):
        semcomp.load("hf:ann/other")
    assert not hub.asked


def test_a_path_never_goes_online(hub, tmp_path, cli):
    push(hub, tmp_path / "a", "runs/sst")
    assert "write hf:runs/sst" in cli.refusal("predict", "runs/sst", "good")
    assert "write hf:runs/sst" in cli.refusal("evaluate", "runs/sst", "--on", "stsb")
    assert not hub.asked


def test_mistakes_name_their_remedy(hub, tmp_path, cli):
    push(hub, tmp_path / "a", "ann/real")
    (tmp_path / "a" / "weights.safetensors").unlink()
    hub.push("ann/half", tmp_path / "a")
    (tmp_path / "a" / "config.json").unlink()
    hub.push("ann/notes", tmp_path / "a")
    remedies = {"ann/rael": "HF_TOKEN", "ann/real@v9": "no revision v9", "a/b/c": "OWNER/NAME", "": "OWNER/NAME"}
    for name, remedy in (remedies | {"ann/half": "incomplete", "ann/notes": "push a model folder"}).items():
        assert remedy in cli.refusal("predict", f"hf:{name}", "good")


def test_commands_take_the_name(hub, tmp_path, cli):
    (expected, commit), name = push(hub, tmp_path / "a", "ann/used"), "hf:ann/used"
    assert cli.json("predict", name, *TEXTS) == cli.json("predict", "a", *TEXTS)

    (tmp_path / "texts.txt").write_text("\n".join(TEXTS))
    cli.json("embed", name, "texts.txt", "vectors")
    assert np.array_equal(pq.read_table("vectors")["embedding"].to_pylist(), expected)
    assert cli.json("neighbours", name, "vectors", "dull")["neighbours"][0][0]["text"] == "dull"

    (tmp_path / "t.csv").write_text("sentence1,sentence2,score\n" + "".join(f"{a},{b},{s}\n" for a, b, s in pairs(0)))
    scoring = ["--on", "scored-pairs", "--source", "t.csv", "--out", "scores"]
    assert cli.json("evaluate", name, *scoring)["spearman"] == cli.json("evaluate", "a", *scoring)["spearman"]

    assert server_settings([name], [])["models"] == [{"name": "ann/used", "path": f"{name}@{commit}"}]
    assert load_recipe("sst/average", [f"start_from={name}"]).start_from == name
    hub.asked.clear()
    assert find_model(name).revision() == find_model(f"{name}@{commit}").revision() and not hub.asked


@pytest.mark.slow
def test_a_transformer_is_told_apart_by_its_files(hub, transformer):
    folder, theirs = transformer
    hub.push("ann/bert", folder, "v1")
    with pytest.raises(semcomp.UserError, match="sentence-transformers"):
        semcomp.load("hf:ann/bert@v1")
    assert not [path for path in hub.asked if path.endswith(".safetensors")]
    found = find_model("hf:ann/bert@v1")
    assert found.is_baseline
    np.testing.assert_allclose(found.open().encode(TEXTS), theirs.encode(TEXTS), atol=1e-6)


@pytest.mark.slow
def test_a_new_process_follows_hf_endpoint_and_stays_light(hub, tmp_path):
    hub.push("ann/trees", shutil.copytree(read_config("starter")[0], tmp_path / "copy"))
    script = f"""import json, sys, semcomp
vectors = semcomp.load("hf:ann/trees").encode({TEXTS}).tolist()
print(json.dumps([vectors, [name for name in ("ray", "mteb", "onnx", "transformers") if name in sys.modules]]))"""
    vectors, heavy = json.loads(subprocess.check_output([sys.executable, "-c", script], env=os.environ))
    np.testing.assert_allclose(vectors, semcomp.load("starter").encode(TEXTS), atol=1e-6)
    assert not heavy
