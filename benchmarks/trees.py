"""Trees a second for one Tree-LSTM, 300 to 150, in semcomp and its peers. docs/research/speed.md gives the method.

python benchmarks/trees.py [--threads 2] [--device cuda] [--json]

Each contender has a process of its own and the same weights. Its loss, gradient and sentence vectors are checked
against semcomp's before anything is timed. DGL and DyNet are installed into .venv-peers.
"""

import argparse
import json
import multiprocessing
import os
import pkgutil
import resource
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from contenders.work import Work, load_work

CONTENDERS = {
    "semcomp": "contenders.pytorch:Semcomp",
    "semcomp_bfloat16": "contenders.pytorch:SemcompBfloat16",
    "semcomp_bfloat16_onednn": "contenders.pytorch:SemcompOneDnn",
    "recursive": "contenders.pytorch:Recursive",
    "levels": "contenders.pytorch:Levels",
    "dgl": "contenders.with_dgl:DGL",
    "dynet": "contenders.with_dynet:DyNet",
    "limit": "contenders.limits:Limit",
    "limit_numpy": "contenders.limits:NumPyLimit",
    "step": "contenders.pytorch:SemcompStep",
}
ON_A_GPU = ["semcomp", "semcomp_bfloat16", "recursive", "levels"]
PEERS = {"dgl": "dgl==2.1.0", "dynet": "dynet38==2.2"}
PEERS_FOLDER = Path(__file__).parents[1] / ".venv-peers"
BATCHES = (32, 256)


class Worker:
    """The one contender of a process."""

    @classmethod
    def start(cls, name: str, work: Work, threads: int) -> None:
        if name in PEERS:
            sys.path.append(str(PEERS_FOLDER / name))
        kind = pkgutil.resolve_name(CONTENDERS[name])
        if "torch" in sys.modules:
            sys.modules["torch"].set_num_threads(threads)
        cls.model, cls.device = kind(work), work.device
        cls.trees = [cls.model.prepare(example) for example in work.examples]

    @classmethod
    def outputs(cls) -> list[np.ndarray]:
        batch = cls.trees[:32]
        loss = cls.model.learn(batch)
        return [np.array(loss.item() if hasattr(loss, "item") else loss), cls.model.gradient(), cls.model.infer(batch)]

    @classmethod
    def rate(cls, method: str, size: int, seconds: float) -> float:
        """Passes over all the trees, until `seconds` are up."""
        batches = [cls.trees[start : start + size] for start in range(0, len(cls.trees), size)]
        batches = list(map(getattr(cls.model, "plan", list), batches))
        call, passes, began = getattr(cls.model, method), 0, time.perf_counter()
        while not passes or time.perf_counter() - began < seconds:
            for batch in batches:
                call(batch)
            if cls.device == "cuda":
                sys.modules["torch"].cuda.synchronize()
            passes += 1
        return passes * len(cls.trees) / (time.perf_counter() - began)

    @classmethod
    def peak_mb(cls) -> float:
        if cls.device == "cuda":
            return sys.modules["torch"].cuda.max_memory_allocated() / 2**20
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def start_workers(names: list[str], work: Work, threads: int) -> dict[str, ProcessPoolExecutor]:
    os.environ |= {"OMP_NUM_THREADS": str(threads), "OPENBLAS_NUM_THREADS": str(threads), "DGLBACKEND": "pytorch"}
    workers = {}
    for name in names:
        if name in PEERS and not find_spec(name) and not (PEERS_FOLDER / name).exists():
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", PEERS_FOLDER / name]
            subprocess.run([*pip, PEERS[name]], check=True, stdout=sys.stderr)
        worker = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), os.dup2, (2, 1))
        try:
            worker.submit(Worker.start, name, work, threads).result()
            workers[name] = worker
        except NotImplementedError as reason:
            print(f"{name} is left out: {reason}.", file=sys.stderr)
    return workers


def differences(workers: dict[str, ProcessPoolExecutor]) -> dict[str, float]:
    """How far each loss, gradient and set of root vectors is from semcomp's, as a share of its largest number."""
    outputs = {n: w.submit(Worker.outputs).result() for n, w in workers.items() if not n.startswith(("limit", "step"))}
    found = {}
    for name, own in outputs.items():
        pairs = zip(own, outputs["semcomp"], strict=True)
        found[name] = float(np.max([np.abs(a - b).max() / np.abs(b).max() for a, b in pairs]))
        if not found[name] < (2e-2 if "bfloat16" in name else 1e-4):
            raise SystemExit(f"{name} differs from semcomp by {found[name]:.1e}, so their speeds cannot be compared.")
    return found


def measure(workers: dict[str, ProcessPoolExecutor], rounds: int, seconds: float) -> dict[str, Any]:
    """Medians over rounds in which the contenders take turns, after one that warms them up."""
    rates = defaultdict(list)
    for _ in range(rounds + 1):
        for mode, method in {"train": "learn", "infer": "infer", "step": "step"}.items():
            for size in BATCHES:
                for name, worker in workers.items():
                    if (name == "step") == (mode == "step"):
                        rate = worker.submit(Worker.rate, method, size, seconds).result()
                        rates[mode, str(size), "semcomp" if name == "step" else name].append(rate)
    result: dict[str, Any] = defaultdict(lambda: defaultdict(dict))
    for (mode, size, name), values in rates.items():
        result[mode][size][name] = round(statistics.median(values[1:]))
    return result


def over_best_peer(rates: dict[str, int]) -> float:
    peers = [rate for name, rate in rates.items() if not name.startswith(("semcomp", "limit"))]
    return round(rates["semcomp"] / max(peers), 2) if peers else 0.0


def table(result: dict[str, Any]) -> str:
    columns = [(mode, str(size)) for mode in ("train", "infer") for size in BATCHES]
    rows = [["", *(f"{mode} {size}" for mode, size in columns), "peak MB"]]
    for name in result["train"]["32"]:
        peak = result["peak_memory_mb"].get(name)
        rows.append([name, *(f"{result[mode][size][name]:,}" for mode, size in columns), f"{peak:,}" if peak else ""])
    if "step" in result:
        rows.append(["semcomp, whole step", *(f"{rates['semcomp']:,}" for rates in result["step"].values())])
    rows.append(["over the best peer", *(f"{result['over_best_peer'][mode][size]:.2f}" for mode, size in columns)])
    return "\n".join(f"{row[0]:<24}" + "".join(f"{cell:>11}" for cell in row[1:]) for row in rows)


def sst_training_trees() -> Any:
    from semcomp_platform.corpora.public.sst import split_files
    from semcomp_platform.registry import CORPORA

    return split_files(CORPORA.build("sst").locate(None))["train"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--trees", type=Path, help="a file of sentiment trees; by default SST's training set")
    parser.add_argument("--count", type=int, default=512, help="how many of them to use")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, help="these beside semcomp, and no others")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=0.5, help="the shortest turn")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()

    names = list(dict.fromkeys(["semcomp", *(options.only or (ON_A_GPU if options.device == "cuda" else CONTENDERS))]))
    work = load_work(options.trees or sst_training_trees(), options.count, options.device)
    workers = start_workers(names, work, options.threads)
    checked = differences(workers)
    result = measure(workers, options.rounds, options.seconds)
    result["over_best_peer"] = {
        mode: {size: over_best_peer(rates) for size, rates in result[mode].items()} for mode in ("train", "infer")
    }
    result["peak_memory_mb"] = {name: round(workers[name].submit(Worker.peak_mb).result()) for name in checked}
    result |= {"differences": checked, "threads": options.threads, "device": options.device, "trees": options.count}
    print(json.dumps(result) if options.json else table(result))


if __name__ == "__main__":
    main()
