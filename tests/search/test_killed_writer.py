import subprocess
import sys

import pytest

from semcomp.io.paths import sizes
from semcomp.search import Index
from support.indexes import build, small_model
from support.killed_writer import AFTER, BEFORE


def documents(index):
    return {hit["columns"]["id"]: hit["passage"] for hit in index.search("kettle")}


@pytest.mark.slow
def test_a_writer_that_is_killed_at_any_step_leaves_one_whole_version_which_the_next_clears_up(tmp_path):
    first = build(tmp_path / "index", BEFORE, small_model(tmp_path))
    model, out = small_model(tmp_path, seed=1), tmp_path / "killed"
    subprocess.run([sys.executable, "-m", "support.killed_writer", first, model, out], check=True)
    versions, seen = [{row["id"]: row["text"] for row in rows} for rows in (BEFORE, AFTER)], []
    for folder in sorted(out.iterdir()):
        found = documents(index := Index(folder))
        assert found == versions[index.manifest.version - 1]
        assert index.search(found["changed"], bm25=False)[0]["cosine"] == pytest.approx(1, abs=0.01)
        seen.append((folder.name.partition("-")[0], index.manifest.version))
        assert index.delete("kept") == 1 and documents(index).items() == found.items() - {("kept", "A kettle.")}
        assert len(sizes(folder)) <= len(sizes(first)) + 1
    assert all(seen.count((write, version)) > 1 for write in ("add", "rebuild") for version in (1, 2))
