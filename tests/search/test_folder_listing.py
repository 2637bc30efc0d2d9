"""What a folder of documents holds."""

import os

import pytest
from pyarrow import fs

from semcomp.io import paths
from semcomp.readers import Unreadable, list_folder

DOCUMENTS = ["A.MD", "docs.md/b.rst", "docs.md/naïve [1] #%20.txt"]
HIDDEN = [".git/c.txt", "docs.md/.d.md", "~$e.docx", "__MACOSX/f.md"]


def write(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"The text of {name!a}.")


@pytest.mark.parametrize("on_store", [False, True])
def test_every_file_is_accounted_for(tmp_path, monkeypatch, on_store):
    write(tmp_path / "top", *DOCUMENTS, *HIDDEN, "logo.png", "LICENSE", "model/config.json", "model/README.md")
    monkeypatch.setattr(paths, "_filesystem", lambda root: (fs.LocalFileSystem(), str(tmp_path)))
    folder = paths.as_path("s3://bucket/top") if on_store else tmp_path / "top"
    listing = list_folder(folder, lambda folder, names: "config.json" in names)
    assert [entry.path for entry in listing.files] == DOCUMENTS
    assert listing.others == ["LICENSE", "logo.png"]
    assert listing.ignored == [".git", "__MACOSX", "docs.md/.d.md", "model", "~$e.docx"]
    assert listing.files[0].read().chunks[0].text == "The text of 'A.MD'."
    (tmp_path / "top/A.MD").write_text("Changed.")
    changed = [old.stamp != new.stamp for old, new in zip(listing.files, list_folder(folder).files, strict=False)]
    assert changed == [True, False, False]


def test_links_neither_loop_nor_leave_the_folder_nor_repeat_a_file(tmp_path):
    write(tmp_path, "secret/key.txt", "top/docs/a.md", "top/..data/b.md", "top/..data/more/c.md")
    links = {"docs/up": "..", "same.md": "docs/a.md", "out": "../secret", "key.txt": "../secret/key.txt"}
    links |= {"self.md": "self.md", "gone.md": "none", "b.md": "..data/b.md", "more": "..data/more"}
    for name, target in (links | {"..data/more/again": "."}).items():
        (tmp_path / "top" / name).symlink_to(target)
    os.mkfifo(tmp_path / "top/pipe.txt")
    listing = list_folder(tmp_path / "top")
    assert [entry.path for entry in listing.files] == ["b.md", "docs/a.md", "more/c.md"]
    assert listing.ignored == ["..data", "docs/up", "more/again", "same.md"]
    assert listing.refused == {
        **dict.fromkeys(["out", "key.txt"], "is a link that leaves the folder"),
        **dict.fromkeys(["self.md", "gone.md"], "is a broken link"),
        "pipe.txt": "is not a regular file",
    }


def test_a_name_that_is_not_utf8_is_escaped(tmp_path):
    try:
        write(tmp_path, os.fsdecode(b"caf\xe9.txt"))
    except OSError:
        pytest.skip("This file system takes only UTF-8 names.")
    (entry,) = list_folder(tmp_path).files
    assert entry.path == "caf\\xe9.txt" and entry.read().title == "caf\\xe9"


def test_what_cannot_be_opened_ends_nothing(tmp_path, monkeypatch):
    def listdir(folder, real=os.listdir):
        if folder.name == "locked":
            raise PermissionError(13, "Permission denied")
        return real(folder)

    write(tmp_path, "locked/a.md", "gone.md", "huge.pdf")
    os.truncate(tmp_path / "huge.pdf", 10**9)
    with monkeypatch.context() as patched:
        patched.setattr(os, "listdir", listdir)
        listing = list_folder(tmp_path)
    assert listing.unlisted == {"locked": "cannot be opened (permission denied)"}
    (tmp_path / "gone.md").unlink()
    for entry, cause in zip(listing.files, ["no such file", "limit of 250 MB"], strict=True):
        with pytest.raises(Unreadable, match=cause):
            entry.read()
