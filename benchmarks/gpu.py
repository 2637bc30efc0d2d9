"""The CUDA tests and benchmarks, in under ten minutes on a host with no network. docs/speed.md says what it needs.

python benchmarks/gpu.py pack                   where semcomp is installed, with a network
python benchmarks/gpu.py run --out FOLDER       on the GPU host, in a copy of the repository with that kit
"""

import argparse
import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[1]
SOURCES = [str(ROOT / name) for name in ("encoders", "platform", "serving", "jobs", "tests")]
CARRIED = ["annotated-types", "bm25s", "platformdirs", "pycld2", "pydantic", "pydantic-core", "pystemmer"]
CARRIED += ["tensorboardX", "typing-extensions", "typing-inspection"]
"""What the tests need and an image for deep learning tends to lack."""

ENDS = {"kernels": 0.3, "trees": 0.5, "recipes": 0.9, "contract": 1.0}
"""Each stage must end by this share of the time, and may use what those before it left."""
TIMED_OUT = (124, 137, -9)


def pack(kit: Path, python: str) -> None:
    from trees import sst_training_trees

    for made in ("cases", "site"):
        shutil.rmtree(kit / made, ignore_errors=True)
    with tempfile.TemporaryDirectory() as cache:
        own = os.environ | {"PYTHONPATH": os.pathsep.join(SOURCES), "SEMCOMP_CACHE": cache}
        subprocess.run([sys.executable, "-m", "support.packed_cases", kit / "cases"], env=own, check=True)
    (kit / "trees.txt").write_bytes(sst_training_trees().read_bytes())
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", "--only-binary=:all:"]
    pip += [f"--python-version={python}", *(f"--platform=manylinux_2_{libc}_x86_64" for libc in (17, 28))]
    pip += ["--platform=manylinux2014_x86_64", f"--target={kit / 'site'}"]
    subprocess.run([*pip, *(f"{name}=={version(name)}" for name in CARRIED)], check=True)
    print(f"{kit} has {sum(file.stat().st_size for file in kit.rglob('*') if file.is_file()) / 2**20:.1f} MiB.")


def read_tests(report: Path) -> dict[str, Any]:
    """From pytest's JUnit file: the counts, what failed, and the largest of each error that the tests recorded."""
    counts, failed, largest = Counter[str](), [], dict[str, float]()
    for test in ElementTree.parse(report).iterfind(".//testcase[@name]"):
        tags = {child.tag for child in test}
        outcome = "failed" if tags & {"failure", "error"} else "skipped" if "skipped" in tags else "passed"
        counts[outcome] += 1
        if outcome == "failed":
            failed.append(test.attrib["name"])
        for error in test.iter("property"):
            name = error.attrib["name"]
            largest[name] = max(largest.get(name, 0), float(error.attrib["value"]))
    return {"counts": counts, "failed": failed, "largest": largest}


def commands(kit: Path, device: str) -> dict[str, list[str]]:
    alone = ["-m", "pytest", "--confcutdir=tests/gpu"]
    trees = ["benchmarks/trees.py", f"--trees={kit / 'trees.txt'}", f"--device={device}", "--json"]
    return {
        "kernels": [*alone, "tests/gpu/test_kernels.py"],
        "trees": [*trees, "--only", "semcomp_bfloat16", "levels"],
        "recipes": [*alone, "tests/gpu/test_recipes.py"],
        "contract": ["-m", "pytest", "tests/pipeline/test_embed.py", "tests/test_contract.py", "-k", "cuda or gpu"],
    }


def run_stage(command: list[str], seconds: float, log: Path) -> dict[str, Any]:
    """pytest is interrupted and not killed when time is up, so that it reports the tests that it has run."""
    began = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch, log.open("w") as stream:
        report, testing = Path(scratch, "tests.xml"), "pytest" in command
        reporting = [f"--junitxml={report}", "-o", "junit_family=legacy", "--tb=short", "--durations=5"]
        limited = ["timeout", "--signal=INT", "--kill-after=10", f"{max(seconds, 1):.0f}", sys.executable, *command]
        output = stream if testing else subprocess.PIPE
        done = subprocess.run(limited + reporting if testing else limited, cwd=ROOT, stdout=output, stderr=stream)
        found = read_tests(report) if report.exists() else json.loads(done.stdout) if done.returncode == 0 else {}
    failed = found.get("failed") or done.returncode not in (0, *TIMED_OUT)
    status = "failed" if failed else "out of time" if done.returncode else "passed"
    return {"status": status, "seconds": round(time.monotonic() - began), **found}


def run(kit: Path, out: Path, device: str, seconds: float) -> bool:
    """Whether every stage that this host can run has passed. `results.json` is written again after each."""
    began = time.monotonic()
    import torch

    if not (kit / "site").is_dir():
        raise SystemExit(f"{kit} has no kit; make one with `python benchmarks/gpu.py pack`, and copy it here.")
    if device == "cuda" and not torch.cuda.is_available():
        raise SystemExit("PyTorch finds no CUDA device; to rehearse on the CPU, give --device cpu.")
    os.environ["PYTHONPATH"] = os.pathsep.join([*SOURCES, str(kit / "site")])
    os.environ |= {"SEMCOMP_TEST_DEVICE": device, "SEMCOMP_TEST_CASES": str(kit / "cases"), "HF_HUB_OFFLINE": "1"}
    gpus = [torch.cuda.get_device_name(index) for index in range(torch.cuda.device_count())]
    results: dict[str, Any] = {"device": device, "gpus": gpus, "python": platform.python_version()}
    results |= {"torch": torch.__version__, "cudnn": torch.backends.cudnn.version(), "stages": (stages := {})}
    out.mkdir(parents=True, exist_ok=True)
    for name, command in commands(kit, device).items():
        if name == "contract" and not (device == "cuda" and find_spec("ray") and find_spec("polars")):
            stages[name] = {"status": "not run", "reason": "It needs a GPU and a whole install of semcomp."}
        else:
            stages[name] = run_stage(command, began + ENDS[name] * seconds - time.monotonic(), out / f"{name}.log")
        (out / "results.json").write_text(json.dumps(results, indent=2) + "\n")
        print(f"{name}: {json.dumps(stages[name])}", flush=True)
    return all(stage["status"] in ("passed", "not run") for stage in stages.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["pack", "run"])
    parser.add_argument("--kit", type=Path, default=ROOT / "runs/gpu-kit")
    parser.add_argument("--python", default="3.12", help="for pack: the GPU host's version")
    parser.add_argument("--out", type=Path, default=ROOT / "runs/gpu", help="for run: the results and the logs")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--seconds", type=float, default=570, help="for run: the limit on all stages together")
    options = parser.parse_args()
    if options.action == "pack":
        pack(options.kit.resolve(), options.python)
    elif not run(options.kit.resolve(), options.out, options.device, options.seconds):
        sys.exit(1)


if __name__ == "__main__":
    main()
