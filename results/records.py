"""Where results are kept."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

HERE = Path(__file__).parent
RUNS = HERE.parent / "runs" / "results"
SEEDS = 3


def file_of(name: str) -> Path:
    """A result's name is its recipe's, then any preset, then `untrained` if it is."""
    return HERE / f"{re.sub('[/ ]', '.', name)}.json"


def write(file: Path, facts: Mapping[str, object], name: str, rows: Sequence[object]) -> None:
    """JSON with a line for each fact, and for each of the rows, which stand last under `name`."""
    lines = [f" {json.dumps(key)}: {json.dumps(value)}," for key, value in facts.items()]
    lines += [f' "{name}": [', ",\n".join(f"  {json.dumps(row)}" for row in rows), " ]"]
    file.write_text("\n".join(["{", *lines, "}\n"]))
