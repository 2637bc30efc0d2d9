"""Before 3.11.5, as in Debian 12, Python's `re` goes wrong on a possessive repeat of a group."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
ONIGURUMA = ROOT / "encoders/semcomp/text/normalization/rules.py"


def test_no_group_is_repeated_possessively():
    files = [file for top in ("encoders", "platform", "serving", "jobs") for file in (ROOT / top).rglob("*.py")]
    found = [file for file in files if re.search(r"(?<!\\)\)[*+?]\+", file.read_text(encoding="utf-8"))]
    assert found == [ONIGURUMA], "Write (?>(?:x)*) for (?:x)*+."
