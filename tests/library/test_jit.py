"""numba's cache across an upgrade."""

import importlib
import sys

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
