"""Where results are kept."""

import re
from pathlib import Path

HERE = Path(__file__).parent
RUNS = HERE.parent / "runs" / "results"
SEEDS = 3


def file_of(name: str) -> Path:
    """A result's name is its recipe's, then any preset, then `untrained` if it is."""
    return HERE / f"{re.sub('[/ ]', '.', name)}.json"
