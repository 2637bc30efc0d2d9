"""The manual's notebook, in a real kernel."""

import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOK = Path(__file__).parents[2] / "docs" / "tour.ipynb"

BEFORE_THE_SWEEP = "import sys\nassert 'ray' not in sys.modules"
AT_THE_END = """
assert labels == ["happy", "unhappy"]
assert bag.metrics["test"]["accuracy"] < 0.8 < tree.metrics["test"]["accuracy"] == scores["accuracy"]
assert [trial["status"] for trial in swept.metrics["trials"]].count("failed") == 0

# A second cluster in one kernel, whose workers have never seen the class.
shared = run(recipe, "runs/shared", source=reviews, vectors="none", workers=2, progress=False)
assert shared.metrics["test"]["accuracy"] > 0.8 and type(shared.model.backbone.encoder) is Product
import psutil
assert not [child for child in psutil.Process().children(recursive=True) if child.status() != "zombie"]
"""


def test_it_imports_only_what_the_manual_names():
    code = "\n".join(cell.source for cell in nbformat.read(NOTEBOOK, 4).cells if cell.cell_type == "code")
    manual = "".join(page.read_text() for page in NOTEBOOK.parent.rglob("*.md"))
    modules = re.findall(r"^(?:from|import) (semcomp\S*)", code, re.MULTILINE)
    assert len(modules) > 3 and all(f"from {module} import" in manual for module in modules)


@pytest.mark.slow
def test_it_trains_evaluates_sweeps_and_predicts(tmp_path):
    notebook = nbformat.read(NOTEBOOK, 4)
    sweep = next(index for index, cell in enumerate(notebook.cells) if "= sweep(" in cell.source)
    notebook.cells.insert(sweep, nbformat.v4.new_code_cell(BEFORE_THE_SWEEP))
    notebook.cells.append(nbformat.v4.new_code_cell(AT_THE_END))
    NotebookClient(notebook, timeout=900, resources={"metadata": {"path": tmp_path}}).execute()

    shown = next(cell for cell in notebook.cells if "bag = run(" in cell.source).outputs
    bars = [output.data["text/html"] for output in shown if output.output_type == "display_data"]
    assert any(re.fullmatch(r'<progress value="[1-9]\d*" max="\d+"></progress> Training: .*', bar) for bar in bars)
    messages = "".join(output.text for output in shown if output.output_type == "stream")
    assert "Epoch 1, dev: accuracy" in messages and "\x1b" not in messages
    assert notebook.cells[-1].outputs == [] and (tmp_path / "report.html").exists()
