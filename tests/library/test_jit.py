"""numba's cache across an upgrade, and in a process that compiles nothing."""

import importlib
import subprocess
import sys

import pytest

from semcomp.native import jit

KERNEL = """
from typing import NamedTuple
from semcomp.native.jit import jit
{name} = NamedTuple("{name}", [("value", int)])
@jit()
def doubled(given):
    return 2 * given.value
"""


def test_a_release_does_not_read_the_cache_of_another(tmp_path, monkeypatch):
    """That cache names a class which the new release has renamed."""
    monkeypatch.syspath_prepend(tmp_path)
    for version, name in (("1.0", "Before"), ("2.0", "Afterwards")):
        monkeypatch.setattr(jit, "__version__", version)
        monkeypatch.delitem(sys.modules, "upgraded_kernel", raising=False)
        (tmp_path / "upgraded_kernel.py").write_text(KERNEL.format(name=name))
        module = importlib.import_module("upgraded_kernel")
        assert module.doubled(getattr(module, name)(4)) == 8
    assert len(list(tmp_path.rglob("*.nbi"))) == 2


KERNELS = """
import sys
import numpy as np
from semcomp.native.jit import jit
from semcomp.native.rows import kernel
@kernel
def first(numbers):
    return numbers[0]
@jit()
def allocating(count):
    return np.empty(count)
print(first(np.arange(3, 5)), len(allocating(2)), "numba.np.linalg" in sys.modules)
"""


@pytest.mark.slow
def test_cached_code_runs_without_the_compiler(tmp_path):
    (script := tmp_path / "cached_kernels.py").write_text(KERNELS)
    said = [subprocess.check_output([sys.executable, script], text=True).strip() for _ in range(2)]
    assert said == ["3 2 True", "3 2 False"]
