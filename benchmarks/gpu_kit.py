"""What travels to a GPU host beside the repository, and a Python with nothing but what such a host has."""

import gzip
import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import venv
from collections.abc import Iterable
from importlib.metadata import distribution, version
from importlib.util import find_spec
from pathlib import Path
from zipfile import ZipFile

from packaging.requirements import Requirement

ROOT = Path(__file__).resolve().parents[1]
SOURCES = [str(ROOT / name) for name in ("encoders", "tests", "platform", "serving", "jobs")]
PYTHON = sysconfig.get_python_version()

ON_THE_HOST = ["filelock", "numba", "protobuf", "psutil", "pyarrow", "pytest", "python-dateutil", "pyyaml"]
ON_THE_HOST += ["regex", "safetensors", "scikit-learn", "sentence-transformers", "torch", "triton"]
"""What an image for deep learning has, with all that these require."""
CARRIED = ["annotated-types", "bm25s", "platformdirs", "pydantic", "pydantic-core", "pystemmer"]
CARRIED += ["tensorboardX", "typing-extensions", "typing-inspection"]
"""What the stages need and such an image tends to lack."""

LIMIT_MIB, SPARE_MIB = 64, 3
"""For the kit and the repository's files together, and how much of that must stay free."""


def pack_cases(kit: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        own = os.environ | {"PYTHONPATH": os.pathsep.join(SOURCES), "SEMCOMP_CACHE": f"{scratch}/cache"}
        subprocess.run([sys.executable, "-m", "support.packed_cases", f"{scratch}/cases"], env=own, check=True)
        with tarfile.open(kit / "cases.tar.xz", "w:xz") as archive:
            archive.add(f"{scratch}/cases", "cases")


def pack_trees(kit: Path) -> None:
    from semcomp.io.files import read_lines
    from trees import sst_training_trees

    (kit / "trees.txt.gz").write_bytes(gzip.compress("".join(read_lines(sst_training_trees())).encode()))


def pack_wheels(kit: Path, python: str) -> None:
    """They stay zipped until the host needs them."""
    shutil.rmtree(kit / "wheels", ignore_errors=True)
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
    pip += [f"--python-version={python}", *(f"--platform=manylinux_2_{libc}_x86_64" for libc in (17, 24, 28))]
    pip += ["--platform=manylinux2014_x86_64", f"--dest={kit / 'wheels' / python}"]
    subprocess.run([*pip, *(f"{name}=={version(name)}" for name in CARRIED)], check=True)


def _mib(files: Iterable[Path]) -> float:
    return sum(file.lstat().st_size for file in files if file.is_file()) / 2**20


def check_size(kit: Path) -> None:
    """The repository's files are those that git tracks or does not ignore."""
    git = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.run(git, cwd=ROOT, capture_output=True, text=True, check=True).stdout.split("\0")
    packed = set(kit.rglob("*"))
    own, project = _mib(packed), _mib({ROOT / name for name in names} - packed)
    sizes = f"{kit} has {own:.1f} MiB and the repository {project:.1f}: {own + project:.1f} of {LIMIT_MIB}"
    if own + project > LIMIT_MIB - SPARE_MIB:
        raise SystemExit(f"{sizes}, of which {SPARE_MIB} must stay free; ignore or remove large files, or carry less.")
    print(f"{sizes}.")


def pack(kit: Path, python: str) -> None:
    kit.mkdir(parents=True, exist_ok=True)
    pack_wheels(kit, python)
    pack_trees(kit)
    pack_cases(kit)
    check_size(kit)


def require(kit: Path) -> None:
    if not (kit / "cases.tar.xz").is_file():
        raise SystemExit(f"{kit} has no kit; make one with `python benchmarks/gpu.py pack`, and copy it here.")


def unpack(kit: Path, folder: Path) -> dict[str, str]:
    """Gives the environment in which the stages find what was unpacked."""
    if not (wheels := list(kit.glob(f"wheels/{PYTHON}/*.whl"))) and not find_spec("pydantic"):
        raise SystemExit(f"{kit} has no wheels for this Python; pack it again with --python {PYTHON}.")
    for wheel in wheels:
        with ZipFile(wheel) as archive:
            archive.extractall(folder / "site")
    with tarfile.open(kit / "cases.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    path = os.pathsep.join([*SOURCES, str(folder / "site")])
    return {"PYTHONPATH": path, "SEMCOMP_TEST_CASES": str(folder / "cases"), "SEMCOMP_CACHE": str(folder / "cache")}


def with_requirements(names: Iterable[str]) -> set[str]:
    found, waiting = set[str](), list(names)
    while waiting:
        if (package := distribution(waiting.pop())).name not in found:
            found.add(package.name)
            needs = map(Requirement, package.requires or ())
            waiting += [need.name for need in needs if not need.marker or need.marker.evaluate({"extra": ""})]
    return found


def bare_python(kit: Path, folder: Path) -> Path:
    """A virtual environment of links to the packages `ON_THE_HOST`, and to the `CARRIED` if no wheels suit it."""
    venv.create(folder, symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
    names = with_requirements(ON_THE_HOST) | set([] if (kit / "wheels" / PYTHON).is_dir() else CARRIED)
    for package in map(distribution, names):
        for top in {file.parts[0] for file in package.files or ()} - {"..", "__pycache__"}:
            if not (site / top).is_symlink():
                (site / top).symlink_to(str(package.locate_file(top)))
    return folder / "bin/python"
