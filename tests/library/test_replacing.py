"""A model that is saved over another."""

import os
import threading
import uuid
from itertools import count
from pathlib import Path
from unittest.mock import Mock

import pytest
import torch
from pyarrow import fs

import semcomp
from semcomp.io import paths
from semcomp.io.paths import RemotePath, as_path, sizes
from semcomp.serialization import folder as folders
from semcomp.serialization.reference import find_model
from support.touchy import save_touchy


class Killed(BaseException):
    pass


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """Of one shape, so that a mixture would load. The first has a file that the others lack."""
    made = [save_touchy(tmp_path_factory.mktemp("model")) for _ in range(3)]
    for index, model in enumerate(made):
        model.config.encoder["name"], model.about = "average", {"title": index}
        for weight in model.parameters():
            torch.nn.init.constant_(weight, index)
    made[0].seen = torch.arange(3).numpy().astype("uint64")
    return made


def which(path):
    model = semcomp.load(path)
    assert set(model.encode(["good film"])[0]) == {model.about["title"]}
    return model.about["title"]


@pytest.fixture
def store(monkeypatch):
    """Its objects are written one at a time, and `store.before_write` is called before each change."""
    memory, turn = fs._MockFileSystem(), threading.RLock()

    class Store:
        before_write = Mock()

        def __getattr__(self, name):
            def call(*arguments, **options):
                with turn:
                    if name in ("open_output_stream", "copy_file", "delete_file", "delete_dir"):
                        self.before_write()
                        memory.create_dir(arguments[-1].rpartition("/")[0])
                    return getattr(memory, name)(*arguments, **options)

            return call

    monkeypatch.setattr(paths, "_filesystem", lambda _: (Store(), "bucket"))
    return Store


def killed_after(store, writes, model, target):
    """Whether the save was cut short."""
    store.before_write = Mock(side_effect=[None] * writes + [Killed] * 99)
    try:
        model.save(target)
    except Killed:
        return True
    finally:
        store.before_write = Mock()
    return False


def test_on_a_store_one_is_whole_wherever_the_writer_is_killed(store, models, tmp_path):
    digests, found = [], []
    for index, model in enumerate(models):
        model.save(tmp_path / str(index))
        digests.append(find_model(tmp_path / str(index)).digest())
    for writes in count():
        models[0].save(target := as_path(f"mock://bucket/{uuid.uuid4().hex}"))
        killed = killed_after(store, writes, models[1], target)
        found.append(which(target))
        assert find_model(target).digest() == digests[found[-1]]
        killed_after(store, writes // 2, models[2], target)
        assert which(target) in (found[-1], 2)
        models[2].save(target)
        assert which(target) == 2
        assert sorted(str(file.relative_to(target)) for file in sizes(target)) == sorted(os.listdir(tmp_path / "2"))
        if not killed:
            break
    assert found == sorted(found) and found.count(0) > 3 and found.count(1) > 3


@pytest.mark.parametrize("writes", [3, 5, 7, 99])
@pytest.mark.parametrize("reads", [1, 3])
def test_a_reader_that_a_save_overtakes_gets_one_of_them(store, models, monkeypatch, reads, writes):
    models[0].save(target := as_path("mock://bucket/model"))
    call, calls = RemotePath.call, count()

    def overtaken(path, operation):
        if operation.__name__ == "read" and next(calls) == reads:
            killed_after(store, writes, models[1], target)
        return call(path, operation)

    monkeypatch.setattr(RemotePath, "call", overtaken)
    assert which(target) == (writes > 4)


def test_on_a_disk_too(models, tmp_path, monkeypatch):
    models[0].save(target := tmp_path / "model")
    verify, saves = folders.verify, [models[1]]

    def overtaken(*arguments):
        verify(*arguments)
        while saves:
            saves.pop().save(target)

    monkeypatch.setattr(folders, "verify", overtaken)
    assert which(target) == 1
    monkeypatch.setattr(Path, "rename", Mock(side_effect=AssertionError("For a moment there would be no model.")))
    models[2].save(target)
    assert which(target) == 2 and os.listdir(tmp_path) == ["model"]
