"""The cell of docs/guides/extend.md, added from outside the package."""

import sys
from pathlib import Path

import numpy as np
import pytest

import semcomp
from semcomp import engine
from semcomp.registry import ENCODERS
from semcomp.training.loop import Trainer, score
from support.engine_checks import ODD, check
from support.samples import tiny_model


@pytest.mark.slow
def test_the_docs_cell_is_batched_trained_saved_and_used(cluster, tmp_path, monkeypatch, request):
    page = (Path(__file__).parents[2] / "docs/guides/extend.md").read_text(encoding="utf-8")
    code, entry = (page.partition(f"```{kind}\n")[2].partition("```")[0] for kind in ("python", "toml"))
    (tmp_path / "my_encoder.py").write_text(code)
    (info := tmp_path / "mine-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (info / "entry_points.txt").write_text(entry.replace("project.entry-points.", "").replace('"', ""))
    monkeypatch.syspath_prepend(tmp_path)
    request.addfinalizer(lambda: sys.modules.pop("my_encoder", None))
    assert len(code.splitlines()) < 36

    check(engine.run, ODD["wide levels"], kind=lambda w, size: ENCODERS.build({"name": "gated", "size": size}, w).cell)
    settings = ["encoder={name: gated, size: 20}", "corpus.sentences=600", "train.epochs=3"]
    recipe, model, shards = tiny_model(cluster, "synthetic/tree-lstm", tmp_path, *settings)
    Trainer(model, recipe.train, shards.split("train"), shards.split("dev"), tmp_path / "run").fit()
    assert score(model, shards.split("test"))["phrase_accuracy"] > 0.85
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(semcomp.load(tmp_path / "model").encode(["not good"]), model.encode(["not good"]))
