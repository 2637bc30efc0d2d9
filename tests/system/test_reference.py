"""The generated pages of docs/reference."""

import importlib
import re
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[2] / "docs/reference"

pytestmark = pytest.mark.xdist_group("reference")


@pytest.fixture(scope="module")
def pages():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(FOLDER)
        return importlib.import_module("generate").pages()


def test_the_reference_is_current(pages):
    stale = [file.name for file, text in pages.items() if not file.exists() or file.read_text("utf-8") != text]
    assert not stale, f"{', '.join(stale)} in docs/reference is out of date; run `make reference` and commit that."


def test_every_option_and_setting_has_a_description(pages):
    for name in ("commands.md", "settings.md"):
        rows = re.findall(r"^\| (`.*?`) \|(.*)\|$", pages[FOLDER / name], re.MULTILINE)
        bare = [key for key, cells in rows if not cells.strip().endswith(".")]
        assert len(rows) > 100 and not bare, f"Describe {', '.join(bare)} in a sentence, as help= or description=."


def test_each_link_within_a_page_has_one_heading(pages):
    for text in pages.values():
        headings = [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in re.findall("(?m)^#+ (.*)", text)]
        assert {headings.count(link) for link in re.findall(r"\]\(#([^)]*)\)", text)} == {1}
