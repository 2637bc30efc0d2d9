"""The time and memory of one `semcomp search`, from its start to its end, beside an earlier checkout's. Prints JSON.

python benchmarks/search_command.py INDEX QUERY [--before CHECKOUT] [--rounds 3]

Each figure is the median of the rounds, which follow one that fills the caches of bytecode and of kernels.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median


def measured(checkout: Path, index: str, query: str) -> dict[str, float]:
    path = os.pathsep.join(str(checkout / folder) for folder in ("encoders", "platform", "serving", "jobs"))
    command, began = [sys.executable, "-m", "semcomp_jobs", "search", index, query], time.perf_counter()
    process = subprocess.Popen(command, env=os.environ | {"PYTHONPATH": path}, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    seconds = time.perf_counter() - began
    return {"seconds": seconds, "cpu_seconds": usage.ru_utime + usage.ru_stime, "peak_mb": usage.ru_maxrss * 1.024e-3}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("index")
    parser.add_argument("query")
    parser.add_argument("--before", type=Path, help="A checkout of an earlier commit, which can read the index.")
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    checkouts = {"semcomp": Path(__file__).parents[1]} | ({"before": given.before} if given.before else {})
    rounds = [
        {name: measured(checkout, given.index, given.query) for name, checkout in checkouts.items()}
        for _ in range(1 + given.rounds)
    ][1:]
    for name, figures in rounds[0].items():
        print(json.dumps({"of": name} | {key: round(median(one[name][key] for one in rounds), 2) for key in figures}))
