"""fastText's format: a text on each line, with its labels among the words as `__label__NAME`."""

import json
import re
from collections.abc import Iterator, Mapping
from itertools import islice

import pyarrow as pa

from semcomp.io.files import read_lines
from semcomp.io.paths import AnyPath
from semcomp_platform.data.tables.columns import CHUNK_ROWS, require_columns
from semcomp_platform.data.tables.faults import OnBadRow

_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*")


def _label(line: str) -> str:
    labels = _LABEL.findall(line)
    return json.dumps(labels, ensure_ascii=False) if len(labels) > 1 else "".join(labels)


def read_fasttext(path: AnyPath, wanted: Mapping[str, str], encoding: str, on_bad: OnBadRow) -> Iterator[pa.Table]:
    """The columns `text` and `label`. Several labels are a list in JSON."""
    require_columns(["text", "label"], wanted, f"{path}, in fastText's format,")
    lines = filter(str.strip, read_lines(path, encoding, nul=True))
    while chunk := list(islice(lines, CHUNK_ROWS)):
        columns = {"text": [_LABEL.sub("", line).strip() for line in chunk], "label": list(map(_label, chunk))}
        yield pa.table({name: pa.array(cells, pa.large_string()) for name, cells in columns.items()})
