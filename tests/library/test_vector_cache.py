"""The cached copy of a file of word vectors gives what the text gives, or is made again."""

import errno
import hashlib
import os
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from semcomp import UserError
from semcomp.embeddings import vector_cache, vector_file
from semcomp.embeddings.pretrained import read_vectors
from semcomp.embeddings.vector_cache import cached_copy
from semcomp.io import hashes
from semcomp.io.files import digest, fingerprint
from semcomp_platform.data.sources.downloads import Download

NUMBERS = [
    [f"{value:.{3 + row % 15}g}" for value in values] for row, values in enumerate(np.sin(np.r_[:90]).reshape(-1, 3))
]
NUMBERS[7] = ["1.00000005960464477539062500000001", "1e-46", "-0"]
NUMBERS[20] = ["1_0", "+.5", "٣"]
TEXT = "".join(f"w{row} {' '.join(numbers)}\n" for row, numbers in enumerate(NUMBERS))
EXPECTED = [(f"w{row}", np.array(numbers, np.float32).tobytes()) for row, numbers in enumerate(NUMBERS)]


def read(path, wanted=None, extra=100):
    return [(word, vector.tobytes()) for word, vector in read_vectors(path, wanted, extra, True).items()]


@pytest.fixture
def path(tmp_path, monkeypatch):
    """A file that counts as large, and has several blocks."""
    monkeypatch.setenv("SEMCOMP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(hashes, "LARGE", 0)
    monkeypatch.setattr(vector_file, "BLOCK_CHARACTERS", 400)
    (tmp_path / "v.txt").write_text(TEXT, encoding="utf-8")
    return tmp_path / "v.txt"


@pytest.fixture
def opened(monkeypatch):
    paths, real = [], Path.open
    monkeypatch.setattr(Path, "open", lambda self, *args, **more: paths.append(self) or real(self, *args, **more))
    return paths


def test_a_second_reading_gives_the_same_bits_without_opening_the_file(path, opened):
    expected = fingerprint([(path.name, hashlib.sha256(TEXT.encode()).hexdigest())])
    assert read(path) == EXPECTED and path in opened
    opened.clear()
    assert read(path) == EXPECTED and digest([path]) == expected
    assert read(path, {"w29", "w3"}, 2) == [EXPECTED[row] for row in (0, 1, 3, 29)]
    assert path not in opened


def test_a_download_is_hashed_once(path, opened):
    download = Download("http://127.0.0.1:9/v.txt", hashlib.sha256(TEXT.encode()).hexdigest())
    (target := path.parent / "cache/downloads" / download.sha256[:12] / "v.txt").parent.mkdir(parents=True)
    path.rename(target)
    assert download.fetch("--vectors") == download.fetch("--vectors") == target
    assert opened.count(target) == 1


def test_an_edit_is_noticed_though_it_keeps_the_size_and_the_date(path):
    before, status = (read(path), digest([path])), path.stat()
    path.write_text(TEXT.replace("w0 ", "x0 "), encoding="utf-8")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert read(path) == [("x0", EXPECTED[0][1]), *EXPECTED[1:]] and digest([path]) != before[1]
    assert len(list(cached_copy(path).parent.glob("*.arrow"))) == 1


def test_no_damage_to_the_cache_changes_the_result(path):
    expected = read(path), digest([path])
    for file in [cached_copy(path), *(path.parent / "cache/hashes").iterdir()]:
        whole = file.read_bytes()
        spoilt = [b"", whole[:-9], whole[: len(whole) // 2].ljust(len(whole), b"\0")]
        spoilt += [
            whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :] for at in range(0, len(whole), len(whole) // 40)
        ]
        for content in spoilt:
            file.write_bytes(content)
            assert (read(path), digest([path])) == expected


def test_a_bad_number_is_an_error_only_in_a_line_that_is_used(path):
    path.write_text(TEXT + "\nbad 1 x 3\nhuge 1 1e39 3\nlast 1 2 3\n", encoding="utf-8")
    assert [word for word, _ in read(path, {"last"}, 1)] == ["w0", "last"] and cached_copy(path).exists()
    for word, line in (("bad", 32), ("huge", 33)):
        with pytest.raises(UserError, match=f"line {line}, has a value that is not a finite"):
            read(path, {word}, 0)


def test_the_first_fault_is_the_one_named_and_nothing_is_kept(path):
    path.write_text("a 1 2\nb 1 x\nc 1\n")
    for word, line in (("b", 2), ("a", 3)):
        with pytest.raises(UserError, match=f"line {line},"):
            read(path, {word}, 0)
    assert [file.suffix for file in cached_copy(path).parent.iterdir()] in ([], [".lock"])


def test_a_cache_that_cannot_be_written_is_no_failure(path, monkeypatch):
    expected = digest([path])
    monkeypatch.setenv("SEMCOMP_CACHE", str(path / "under-a-file"))
    monkeypatch.setattr(tempfile, "tempdir", str(path / "nor-here"))
    assert read(path) == EXPECTED and digest([path]) == expected


def test_a_disk_that_fills_is_no_failure(path, monkeypatch):
    room, real = [1], pa.record_batch

    def filling(*args):
        if not room:
            raise OSError(errno.ENOSPC, "No space left on device")
        room.pop()
        return real(*args)

    monkeypatch.setattr(pa, "record_batch", filling)
    assert read(path) == EXPECTED
    assert [file.suffix for file in cached_copy(path).parent.iterdir()] in ([], [".lock"])


def test_of_two_readers_at_once_one_parses_and_a_killed_writers_draft_goes(path, monkeypatch):
    (draft := cached_copy(path).with_name(f".{cached_copy(path).name}.0123abcd.draft")).parent.mkdir(parents=True)
    draft.touch()
    parsed, together, turn = [], threading.Barrier(2), vector_cache._turn_to_write
    monkeypatch.setattr(
        vector_cache, "parse_blocks", lambda path: parsed.append(path) or vector_file.parse_blocks(path)
    )
    monkeypatch.setattr(vector_cache, "_turn_to_write", lambda *args: (together.wait(30), turn(*args))[1])
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(read, [path, path])) == [EXPECTED, EXPECTED]
    assert parsed == [path] and not draft.exists()
