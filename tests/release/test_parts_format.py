"""Version 2 of the embeddings' parts, in each type."""

import tarfile

import pyarrow.parquet as pq
import pytest

from release.make_parts_fixture import ARCHIVE, DTYPES, LINES
from semcomp.search import Index
from semcomp_platform import embed


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_half_written_folder_is_finished_and_searched(tmp_path, dtype):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    (kept,) = (out := tmp_path / dtype).iterdir()
    before = kept.read_bytes()
    assert embed("starter-embed", tmp_path / "lines.txt", out, dtype=dtype)["rows"] == len(LINES)
    assert kept.read_bytes() == before and len({pq.read_schema(part).types[-1] for part in out.iterdir()}) == 1
    for hits, row in zip(Index(out).search([LINES[0], LINES[-1]], top=1), (1, len(LINES)), strict=True):
        assert (hits[0]["row"], hits[0]["cosine"]) == (row, pytest.approx(1, abs=1e-3))
