"""The record of how `index-1.tar.xz` was made: an index in version 1 of its format, with a change not yet compacted.

    PYTHONPATH=tests python -m release.make_index_fixture

Once that version is released the fixture stands for files that users have, so never make it again.
"""

import tarfile
import tempfile
from datetime import date
from pathlib import Path
from unittest.mock import patch

from release.stored import HERE
from semcomp.io.paths import sizes
from semcomp.search import Index
from support.indexes import build, small_model

ROWS = [
    {"id": 1, "title": "Kettles", "text": "A good kettle is cleaned with vinegar.", "Last seen": date(2024, 5, 1)},
    {"id": 2, "text": "C++ is dull, but os.path.join is great.", "tags": ["code"]},
    {"id": 3, "text": "茶壶要用热水洗。"},
    {"id": 4, "text": "A deleted ladder."},
]


def main():
    with tempfile.TemporaryDirectory() as name, patch("semcomp.search.stored.manifest.SMALL", 0):
        index = Index(build(Path(name, "index"), ROWS, small_model(Path(name))))
        index.delete(4)
        index.add({"id": 5, "text": "An awful violin."})
        with tarfile.open(HERE / "index-1.tar.xz", "w:xz") as archive:
            for file in sorted(sizes(index.folder)):
                with file.open("rb") as stream:
                    (member := tarfile.TarInfo(str(file.relative_to(name)))).size = file.stat().st_size
                    archive.addfile(member, stream)


if __name__ == "__main__":
    main()
