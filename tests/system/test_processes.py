"""The command as a process of its own, with its own private Ray."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from support.plugin import ENTRY_POINTS

SEMCOMP = [sys.executable, "-m", "semcomp_jobs"]


def test_help_imports_nothing_heavy():
    traced = subprocess.run(
        [sys.executable, "-X", "importtime", *SEMCOMP[1:], "--help"], capture_output=True, text=True
    )
    imported = set(re.findall(r"\| +(\w+)", traced.stderr))
    assert "embed" in traced.stdout and "typer" in imported
    assert not imported & {"torch", "ray", "numpy", "pyarrow", "polars", "numba", "pydantic"}


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
@pytest.mark.slow
def test_a_run_with_plug_ins_contacts_only_loopback_and_leaves_home_alone(tmp_path):
    (metadata := tmp_path / "site/plugin-1.dist-info").mkdir(parents=True)
    (metadata / "METADATA").write_text("Name: plugin\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text(ENTRY_POINTS)
    (tmp_path / "home").mkdir()
    (tmp_path / "lines.txt").write_text("".join(f"word{index} {'!.'[index % 2]}\n" for index in range(60)))
    (tmp_path / "mine.yaml").write_text("corpus: shouts\nencoder: tanh-tree\nsource: lines.txt\n")
    # None of the shared cluster's settings may help this one.
    env = {key: value for key, value in os.environ.items() if not key.startswith(("RAY_", "GLOO_"))}
    env |= {"HOME": str(tmp_path / "home"), "PYTHONPATH": f"{tmp_path / 'site'}{os.pathsep}{env['PYTHONPATH']}"}

    strace = ["strace", "-f", "--seccomp-bpf", "-qq", "-o", "calls", "-e", "trace=connect,sendto,sendmsg,sendmmsg"]
    command = [*strace, *SEMCOMP, "run", "mine.yaml", "--out", "run", "--ray", "--json"]
    result = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["dev"]["accuracy"] == 1
    calls = (tmp_path / "calls").read_text(errors="replace")
    addresses = set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', calls))
    assert addresses and addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert "htons(53)" not in calls
    assert not list((tmp_path / "home").iterdir())
