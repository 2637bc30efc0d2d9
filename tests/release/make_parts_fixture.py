"""The record of how `embeddings-2.tar.xz` was made: version 2 of the parts, in each type, without the first of two.

    PYTHONPATH=tests python -m release.make_parts_fixture

Once that version is released the fixture stands for files that users have, so never make it again.
"""

import tarfile
import tempfile
from pathlib import Path

from release.stored import HERE
from semcomp.io.paths import sizes
from semcomp_platform import embed

ARCHIVE = HERE / "embeddings-2.tar.xz"
DTYPES = ("float32", "float16", "int8")
# A part has 8,192 rows, and blank ones take no room.
LINES = ["A kettle is cleaned with vinegar.", *[""] * 8191, "The violin needs a new string.", "", "Das Café ist zu."]


def main():
    with tempfile.TemporaryDirectory() as name, tarfile.open(ARCHIVE, "w:xz") as archive:
        (source := Path(name, "lines.txt")).write_text("\n".join(LINES) + "\n", encoding="utf-8")
        for dtype in DTYPES:
            embed("starter-embed", source, Path(name, dtype), dtype=dtype)
        for file in [source, *sorted(file for file in sizes(Path(name)) if file.name.startswith("part-00001"))]:
            with file.open("rb") as stream:
                (member := tarfile.TarInfo(str(file.relative_to(name)))).size = file.stat().st_size
                archive.addfile(member, stream)


if __name__ == "__main__":
    main()
