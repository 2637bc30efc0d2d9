"""What imports what, beyond the layers that `make lint` checks."""

import subprocess
import sys
from graphlib import TopologicalSorter

import grimp

from release.stored import ARCHIVE_0_2, unpack


def test_no_modules_import_each_other_in_a_circle_even_late_or_for_types():
    graph = grimp.build_graph("semcomp", "semcomp_platform", "semcomp_serving", "semcomp_jobs", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "semcomp.model" in imports["semcomp"]
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports)


def test_what_predicts_imports_nothing_that_trains(tmp_path):
    folder = unpack(tmp_path, ARCHIVE_0_2) / "models/class"
    script = f"""
import sys, semcomp
semcomp.load({str(folder)!r}, precision="float32").predict(["a dog"], explain=True)
semcomp.load("starter").predict(["a dog"])
semcomp.load("starter-embed-2", precision="float32").encode(["a dog"])
print(*sys.modules)
"""
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "semcomp.tasks.head.linear_head" in imported
    training = "semcomp.training", "semcomp.linear.solver", "semcomp.tasks.head.table_fit", "sklearn", "ray"
    assert [name for name in imported if name.startswith(training)] == []
