"""Shell completion, asked for as bash's script asks."""

import os
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from semcomp_jobs.cli import app


def request(line):
    return {"_SEMCOMP_COMPLETE": "complete_bash", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("semcomp se", ["search", "serve"]),
        ("semcomp job st", ["status", "stop"]),
        ("semcomp run --res", ["--resume"]),
        ("semcomp run table/cl", ["table/classify"]),
        ("semcomp sweep --trials 3 synth", ["synthetic/tree-lstm"]),
        ("semcomp predict starter-e", ["starter-embed", "starter-embed-2"]),
        ("semcomp serve starter starter-m", ["starter-match"]),
        ("semcomp search index query --rerank starter-m", ["starter-match"]),
        ("semcomp predict runs/", []),
    ],
)
def test_what_is_offered(line, offered):
    result = CliRunner().invoke(app, env=request(line), prog_name="semcomp")
    assert result.exit_code == 0 and result.stdout.split() == offered


def test_it_imports_nothing_heavy():
    script = """
import atexit, sys
from semcomp_jobs import cli
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
cli.main()
"""
    environment = os.environ | request("semcomp predict starter-m")
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["starter-match"]
    assert not {"torch", "ray", "numba", "numpy", "polars", "pyarrow", "fastapi"} & set(done.stderr.split())
