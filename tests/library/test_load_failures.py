"""A whole model that cannot be loaded is not said to be damaged or gone."""

from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import torch

import semcomp
from semcomp.io.shards import read_shard
from semcomp.serialization.reference import find_model
from semcomp.tasks import network
from semcomp_platform.reports import trees
from support.touchy import save_touchy


def saved(folder, encoder="average"):
    model = save_touchy(folder)
    model.config.encoder["name"] = encoder
    model.save(folder)
    return folder


@pytest.mark.parametrize("allocate", [lambda *_: torch.empty(1 << 60, dtype=torch.int8), lambda *_: bytes(1 << 60)])
def test_want_of_memory(cli, tmp_path, monkeypatch, allocate):
    monkeypatch.setattr(network, "load_file", allocate)
    assert "out of memory while loading the model" in cli.refusal("predict", saved(tmp_path), "good")
    monkeypatch.setattr("pyarrow.memory_map", allocate)
    with pytest.raises(semcomp.UserError, match="out of memory"):
        read_shard(tmp_path / "train-00000.arrow")


def test_want_of_permission(tmp_path, monkeypatch):
    monkeypatch.setattr(network, "load_file", Mock(side_effect=PermissionError(13, "Permission denied")))
    with pytest.raises(semcomp.UserError, match=r"cannot be read .*Permission denied"):
        semcomp.load(saved(tmp_path))


def test_a_report_names_the_plug_in_that_is_not_imported(tmp_path, monkeypatch):
    subject = SimpleNamespace(path=saved(tmp_path, "unlisted:Cell"), digest=find_model(tmp_path).digest())
    monkeypatch.setattr(trees, "log", log := Mock())
    assert trees._opened(SimpleNamespace(name="mine", runs=[SimpleNamespace(subject=subject)])) is None
    assert "SEMCOMP_IMPORT=unlisted" in log.warning.call_args.args[0]
