"""The package outside its checkout."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest

ROOT = Path(__file__).parents[2]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]


def contents(folder):
    files = (file for file in folder.glob("semcomp*/**/*.*") if not re.search("__pycache__|-info", str(file)))
    return {file.relative_to(folder): file.read_bytes() for file in files}


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", folder, ROOT], check=True)
    subprocess.run([*PIP, "install", *OFFLINE, "--target", folder / "site", *folder.glob("*.whl")], check=True)
    return folder / "site"


@pytest.mark.slow
def test_the_wheel_trains_and_embeds(from_wheel, tmp_path):
    def output(*command):
        env = os.environ | {"PYTHONPATH": str(from_wheel)}
        return subprocess.check_output([sys.executable, *command], cwd=tmp_path, env=env, text=True)

    assert output("-c", "import semcomp_jobs; print(semcomp_jobs.__file__)").startswith(str(from_wheel))
    assert "positive" in output(from_wheel / "bin/semcomp", "predict", "starter", "wonderful")
    (tmp_path / "texts.txt").write_text("not bad\nnot good\n")
    # A recurrent encoder, for a new install would spend a minute compiling a tree's kernels.
    quick = ["--set=encoder={name: lstm, size: 48}", "--set=train.max_steps=5"]
    output(from_wheel / "bin/semcomp", "run", "synthetic/tree-lstm", "--out", "run", *quick)
    output(from_wheel / "bin/semcomp", "embed", "run/model", "texts.txt", "vectors")
    assert [len(vector) for vector in pq.read_table(tmp_path / "vectors")["embedding"]] == [48, 48]


@pytest.mark.skipif(not (shutil.which("git") and (ROOT / ".git").exists()), reason="needs git and a clone")
@pytest.mark.slow
def test_a_git_url_installs_the_same_files(from_wheel, tmp_path):
    listed = subprocess.check_output(["git", "ls-files", "-co", "--exclude-standard"], cwd=ROOT, text=True)
    for name in listed.splitlines():
        if (ROOT / name).is_file():
            (tmp_path / "clone" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, tmp_path / "clone" / name)
    for step in (["init"], ["add", "."], ["-c", "user.name=test", "-c", "user.email=test", "commit", "-m", "All"]):
        subprocess.run(["git", *step], cwd=tmp_path / "clone", check=True, capture_output=True)
    url = f"git+{(tmp_path / 'clone').as_uri()}"
    subprocess.run([*PIP, "install", *OFFLINE, "--target", tmp_path / "site", url], check=True)
    assert contents(tmp_path / "site") == contents(from_wheel)
    data = ["semcomp_platform/recipes/sst/tree-lstm.yaml", "semcomp_serving/page/page.js"]
    assert {*map(Path, [*data, "semcomp/pretrained/starter-embed/weights.safetensors"])} <= {*contents(from_wheel)}
