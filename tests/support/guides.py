"""The guides' examples, for the tests that have what they need."""

import re
from pathlib import Path

GUIDES = Path(__file__).parents[2] / "docs/guides"


def examples(guide, language):
    page = (GUIDES / f"{guide}.md").read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
