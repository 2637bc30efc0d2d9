"""`semcomp embed` and `predict`, start-up included, beside bare processes on the same cores, and their cost at scale.

python benchmarks/embedding.py [--model starter-embed-2] [--classifier RUN] [--ray] [--before SOURCE] [--costs]

Prints a line of JSON for each command. Its peer is a process for each core, with one thread, that loads the model and
calls `encode` or `predict` on its share of the texts, and writes nothing. They take turns, and each figure is the
median of the rounds.

`--ray` also times each command on Ray Data, and `--before` as the source in that folder runs it.
`--costs` takes the CPU time of a sample, reading and writing included, and scales it to a billion texts.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from typing import Any

import semcomp_platform
from semcomp.io.paths import sizes
from semcomp.native.threads import set_threads
from semcomp_platform.corpora.prepare import prepare
from semcomp_platform.recipes.schema import TEACHER
from semcomp_platform.runtime.cluster import Cluster, local_cores

BARE = """
import itertools, sys, semcomp
call, lines = getattr(semcomp.load(sys.argv[1]), sys.argv[2]), open(sys.argv[3], encoding="utf-8")
while texts := [line[:-1] for line in itertools.islice(lines, 8192)]:
    call(texts)
"""
SAMPLES = {"starter-embed": 24_576, "starter-embed-2": 16_384, "starter": 16_384, TEACHER: 1024}
"""Enough rows for a second or more."""
FEW = 64
PACKAGES = ("encoders", "platform", "serving", "jobs")


def write_texts(path: Path, texts: list[str], count: int) -> Path:
    with path.open("w", encoding="utf-8") as lines:
        lines.write("text\n" if path.suffix == ".tsv" else "")
        lines.writelines(f"{text}\n" for text in islice(cycle(texts), count))
    return path


def timed(commands: Sequence[Sequence[object]], **variables: str) -> tuple[float, int]:
    """The seconds until all have ended, and the most megabytes that one process held."""
    began, peak = time.perf_counter(), 0
    env = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"} | variables
    for process in [subprocess.Popen([sys.executable, *map(str, one)], env=env, stdout=sys.stderr) for one in commands]:
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit("A process failed.")
        peak = max(peak, usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10))
    return time.perf_counter() - began, peak


def compared(name: str, model: str, texts: list[str], folder: Path, options: argparse.Namespace) -> dict[str, Any]:
    """`embed` reads lines, and `predict` a table. Each writes a folder of Parquet parts."""
    rows, cores, out = options.rows, local_cores(), folder / "out"

    def command(count: int, *flags: str, **variables: str) -> tuple[float, int]:
        source = write_texts(folder / ("texts.txt" if name == "embed" else "texts.tsv"), texts, count)
        files = [source, out] if name == "embed" else ["--source", source, "--out", out]
        measured = timed([["-m", "semcomp_jobs", name, model, *files, *flags]], **variables)
        shutil.rmtree(out)
        return measured

    share, call = write_texts(folder / "share.txt", texts, rows // cores), "encode" if name == "embed" else name
    ways = {
        "semcomp": partial(command, rows),
        "bare": partial(timed, [["-c", BARE, model, call, share]] * cores, OMP_NUM_THREADS="1"),
    }
    command(1024)  # So that no run compiles a kernel.
    if options.ray:
        ways["ray"] = partial(command, rows, "--ray")
    if options.before:
        path = os.pathsep.join(str(options.before / package) for package in PACKAGES)
        command(1024, PYTHONPATH=path)
        ways["before"] = partial(command, rows, PYTHONPATH=path)
    rounds = [{way: work() for way, work in ways.items()} for _ in range(options.rounds)]
    found: dict[str, Any] = {"command": name, "model": model, "cores": cores}
    for way in ways:
        seconds, peak = map(median, zip(*(one[way] for one in rounds), strict=True))
        shares = sorted(round(one["bare"][0] / one[way][0], 2) for one in rounds)
        found[way] = {"rate": round(rows / seconds), "peak_mb": peak, "share": median(shares), "shares": shares}
    return found


def cost(job: Callable[..., Any], model: str, texts: list[str], rows: int, folder: Path) -> dict[str, Any]:
    """A job of a few rows takes as long to start, so the difference is the rows' own. Storage includes the texts."""

    def run(count: int) -> tuple[float, int]:
        source, began = write_texts(folder / "texts.tsv", texts, count), time.process_time()
        job(model, source, out := folder / "out", progress=False)
        measured = time.process_time() - began, sum(sizes(out).values())
        shutil.rmtree(out)
        return measured

    run(FEW if model == TEACHER else 1024)
    (start, _), (seconds, size) = run(FEW), run(rows)
    rate = (rows - FEW) / (seconds - start)
    billion = {"core_hours": round(1e9 / rate / 3600, 1), "gigabytes": round(size / rows)}
    return {"command": job.__name__, "model": model, "rate_a_core": round(rate), "billion": billion}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default="starter-embed-2", help="For embed")
    parser.add_argument("--classifier", help="For predict: a run of table/classify")
    parser.add_argument("--rows", type=int, default=1_000_000, help="The texts are repeated to this many; 0 for none")
    parser.add_argument("--texts", type=Path, help="A text on each line. By default SST's training sentences")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--ray", action="store_true")
    parser.add_argument("--before", type=Path)
    parser.add_argument("--costs", action="store_true")
    options = parser.parse_args()

    if options.texts:
        texts = options.texts.read_text(encoding="utf-8").splitlines()
    else:
        with Cluster() as cluster:
            texts = next(prepare(cluster, "sst").split("train").tables())["text"].to_pylist()
    with tempfile.TemporaryDirectory() as name:
        for command, model in (("embed", options.model), ("predict", options.classifier)):
            if model and options.rows:
                print(json.dumps(compared(command, model, texts, Path(name), options)), flush=True)
        if options.costs:
            set_threads(1)
            jobs = [(semcomp_platform.predict, options.classifier, 24_576)] if options.classifier else []
            for job, model, rows in [*jobs, *((semcomp_platform.embed, *sample) for sample in SAMPLES.items())]:
                print(json.dumps(cost(job, model, texts, rows, Path(name))), flush=True)


if __name__ == "__main__":
    main()
