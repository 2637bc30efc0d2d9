"""An open `Index` answers from one version of its folder, or not at all."""

import shutil
import uuid

import pytest

from semcomp import UserError
from semcomp.io.atomic import atomic_write
from semcomp.io.paths import RemotePath, as_path, remove_folder
from semcomp.search import Index, store
from semcomp_platform import embed
from support.untrained import untrained

OLD, NEW = ["good film", "bad film", "dull"], ["dull", "awful", "good film"]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """The model, and its embeddings of `OLD`, of `NEW`, and of both, in parts of two rows."""
    folder = tmp_path_factory.mktemp("open")
    untrained().save(folder / "model")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("semcomp_platform.batch.inputs.reading.CHUNK_ROWS", 2)
        for name, texts in {"old": OLD, "new": NEW, "more": [*NEW, *OLD]}.items():
            (source := folder / f"{name}.txt").write_text("\n".join(texts))
            embed(folder / "model", source, folder / name)
    return folder


@pytest.fixture(params=["disk", "store"])
def out(request, made, tmp_path):
    folder = tmp_path / "vectors" if request.param == "disk" else as_path(f"mock:///{uuid.uuid4().hex}")
    rebuild(folder, made / "old")
    return folder


def copy(file, out):
    with atomic_write(out / file.name) as draft:
        shutil.copy(file, draft)


def rebuild(out, source):
    remove_folder(out)
    if isinstance(out, RemotePath):
        out.call(lambda filesystem, path: filesystem.create_dir(path))
    for file in source.iterdir():
        copy(file, out)


@pytest.mark.parametrize("kept_bytes", [0, store.KEPT_BYTES])
@pytest.mark.parametrize("successor", ["new", "more", None])
def test_a_rebuilt_or_deleted_folder_is_refused(made, out, successor, kept_bytes, monkeypatch):
    monkeypatch.setattr(store, "KEPT_BYTES", kept_bytes)
    index = Index(out)
    assert index.search("good film", 1, bm25=True)[0]["columns"] == {"text": "good film"}
    remove_folder(out)
    if successor:
        rebuild(out, made / successor)
    with pytest.raises(UserError, match="has changed since it was opened"):
        index.search("good film", 1, bm25=True)
    rebuild(out, made / "old")
    assert index.search("good film", 1)[0]["row"] == 1


def test_a_part_that_is_replaced_while_it_is_read_is_refused(made, out, monkeypatch):
    index, read = Index(out), store.read_part
    monkeypatch.setattr(store, "read_part", lambda *what: rebuild(out, made / "new") or read(*what))
    with pytest.raises(UserError, match="has changed since it was opened"):
        index.search("good film")


@pytest.mark.parametrize("other", ["new", "more"])
def test_parts_of_another_job_are_never_searched_with_these(made, out, other):
    copy(max((made / other).iterdir()), out)
    with pytest.raises(UserError, match="parts of several embed commands"):
        Index(out)
