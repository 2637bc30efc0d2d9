"""The CUDA tests and benchmarks, in under ten minutes on a host with no network.

python benchmarks/gpu.py pack                   where semcomp is installed, with a network
python benchmarks/gpu.py rehearse               there too: on the CPU, at tiny sizes, with only a host's packages
python benchmarks/gpu.py run --out FOLDER       on the GPU host, in a copy of the repository with that kit

`pack` puts tiny models, SST's trees and small wheels into runs/gpu-kit, and fails unless that and the repository fit in
64 MiB with 3 to spare. The host needs PyTorch with Triton, numba, pyarrow, scikit-learn, sentence-transformers, pytest
and the small packages of `ON_THE_HOST` in gpu_kit.py. `run` writes results.json and the logs. The stages, for `--only`:

kernels       the engine against the node-by-node reference
trees, dgl    trees.py beside level batching; and beside DGL, if the host has it
workloads     `encode`, a teacher's pass (with random weights) and the classifier's fine-tuning, each beside the CPU
recipes       each recipe's tiny model scores and learns as on the CPU; two that only count need polars
contract      the tests that need Ray, if the host has it
"""

import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections import Counter
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import gpu_kit
from gpu_kit import ROOT

TIMED_OUT = (124, 137, -9)


class Stage(NamedTuple):
    """It must `end` by this share of the time, and may use what those before it left. The host may lack its `needs`."""

    end: float
    command: list[str]
    needs: tuple[str, ...] = ()


def stages_for(kit: Path, device: str) -> dict[str, Stage]:
    alone = ["-m", "pytest", "--confcutdir=tests/gpu"]
    given, tiny = [f"--trees={kit / 'trees.txt.gz'}", f"--device={device}"], device == "cpu"
    trees = ["benchmarks/trees.py", *given, "--json", *["--count=32", "--rounds=1", "--seconds=0"] * tiny, "--only"]
    workloads = ["benchmarks/gpu_workloads.py", *given, *["--count=128", "--layers=1", "--seconds=0"] * tiny]
    contract = ["-m", "pytest", "tests/pipeline/test_embed.py", "tests/test_contract.py", "-k", "cuda or gpu"]
    return {
        "kernels": Stage(0.25, [*alone, "tests/gpu/test_kernels.py"]),
        "trees": Stage(0.4, [*trees, "semcomp_bfloat16", "levels"]),
        "dgl": Stage(0.5, [*trees, "dgl"], ("dgl",)),
        "workloads": Stage(0.65, workloads),
        "recipes": Stage(1, [*alone, "tests/gpu/test_recipes.py"]),
        "contract": Stage(1, contract, ("ray", "polars")),
    }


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


def run(kit: Path, out: Path, device: str, seconds: float, only: list[str] | None) -> bool:
    """Whether every stage that this host can run has passed. `results.json` is written again after each."""
    began = time.monotonic()
    import torch

    if device == "cuda" and not torch.cuda.is_available():
        raise SystemExit("PyTorch finds no CUDA device; to try the script on the CPU, give `rehearse`.")
    gpus = [torch.cuda.get_device_name(index) for index in range(torch.cuda.device_count())]
    results: dict[str, Any] = {"device": device, "gpus": gpus, "python": platform.python_version()}
    results |= {"torch": torch.__version__, "cudnn": torch.backends.cudnn.version(), "stages": (found := {})}
    stages = {name: stage for name, stage in stages_for(kit, device).items() if not only or name in only}
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ |= gpu_kit.unpack(kit, Path(scratch)) | {"SEMCOMP_TEST_DEVICE": device, "HF_HUB_OFFLINE": "1"}
        for name, (end, command, needs) in stages.items():
            if lacking := [package for package in needs if not find_spec(package)]:
                found[name] = {"status": "not run", "reason": f"This host has no {' or '.join(lacking)}."}
            else:
                left = began + (1 if only else end) * seconds - time.monotonic()
                found[name] = run_stage(command, left, out / f"{name}.log")
            (out / "results.json").write_text(json.dumps(results, indent=2) + "\n")
            print(f"{name}: {json.dumps(found[name])}", flush=True)
    return all(stage["status"] in ("passed", "not run") for stage in found.values())


def rehearse(kit: Path, out: Path, seconds: float, only: list[str] | None) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        command = [gpu_kit.bare_python(kit, Path(scratch)), __file__, "run", "--device=cpu", f"--seconds={seconds}"]
        command += [f"--kit={kit}", f"--out={out}", *(["--only", *only] if only else [])]
        return not subprocess.run(command, env=os.environ | {"PYTHONPATH": ""}).returncode


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["pack", "rehearse", "run"])
    parser.add_argument("--kit", type=Path, default=ROOT / "runs/gpu-kit")
    parser.add_argument("--python", default="3.12", help="for pack: the GPU host's version")
    parser.add_argument("--out", type=Path, default=ROOT / "runs/gpu", help="the results and the logs")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="on a CPU, sizes are tiny")
    parser.add_argument("--seconds", type=float, default=570, help="the limit on all stages together")
    parser.add_argument("--only", nargs="+", choices=stages_for(ROOT, "cpu"), help="these stages, and no others")
    options = parser.parse_args()
    kit = options.kit.resolve()
    if options.action == "pack":
        gpu_kit.pack(kit, options.python)
        return
    gpu_kit.require(kit)
    if options.action == "rehearse":
        sys.exit(not rehearse(kit, options.out, options.seconds, options.only))
    sys.exit(not run(kit, options.out, options.device, options.seconds, options.only))


if __name__ == "__main__":
    main()
