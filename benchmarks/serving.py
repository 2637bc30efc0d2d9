"""`semcomp serve`, on Ray and standalone, beside its peers. docs/research/speed.md gives the figures.

python benchmarks/serving.py [MODEL] [--servers NAME...] [--flood | --soak MINUTES] [--json]

The load comes from wrk, which must be installed.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from semcomp_platform.corpora.prepare import prepare
from semcomp_platform.runtime.cluster import Cluster
from serving_flood import floods
from serving_peers import PEERS

OURS = {"ray": ["--set=max_replicas=1"], "standalone": ["--standalone"]}
RATIOS = [
    ("alone_p50_ms", "ray", "nothing"),
    ("single_per_second", "ray", "nothing"),
    ("alone_p50_ms", "standalone", "fastapi"),
    ("alone_p50_ms", "standalone", "uvicorn"),
    ("single_per_second", "standalone", "fastapi"),
    ("single_per_second", "standalone", "uvicorn"),
    ("batch_64_per_second", "standalone", "uvicorn"),
    ("batch_64_per_second", "ray", "uvicorn"),
    ("start_seconds", "standalone", "ray"),
    ("memory_mb", "standalone", "ray"),
]
LOAD = """
local bodies, at = {}, 0
function init(arguments)
  for line in io.lines(arguments[1]) do
    bodies[#bodies + 1] = wrk.format("POST", nil, {["Content-Type"] = "application/json"}, line)
  end
end
function request() at = at % #bodies + 1 return bodies[at] end
function done(all, latency)
  local failed = all.errors.connect + all.errors.read + all.errors.write + all.errors.status + all.errors.timeout
  print(all.requests / all.duration * 1e6, latency:percentile(50) / 1e3, latency:percentile(99) / 1e3, failed)
end
"""


@contextmanager
def started(server: str, model: str) -> Iterator[tuple[psutil.Popen, str]]:
    if server in OURS:
        arguments = ["-m", "semcomp_jobs", "serve", model, "--port=0", "--json", *OURS[server]]
    else:
        arguments = [str(Path(__file__).with_name("serving_peers.py")), server, model]
    with psutil.Popen([sys.executable, *arguments], stdout=subprocess.PIPE) as process:
        try:
            yield process, json.loads(process.stdout.readline())["url"]
        finally:
            process.terminate()


def load(url: str, bodies: Path, connections: int, seconds: int) -> dict[str, float]:
    (script := bodies.with_name("load.lua")).write_text(LOAD)
    options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=30s", f"--script={script}"]
    output = subprocess.check_output(["wrk", *options, f"{url}/v1/embeddings", "--", bodies], text=True)
    rate, p50, p99, failed = map(float, output.splitlines()[-1].split())
    if failed:
        raise SystemExit(f"{failed:g} requests failed.")
    return {"requests_per_second": rate, "p50_ms": p50, "p99_ms": p99}


def memory_mb(server: psutil.Process) -> int:
    """Of the command and all of Ray, with shared pages counted once."""
    total = 0
    for process in [server, *server.children(recursive=True)]:
        with suppress(psutil.Error):
            total += getattr(memory := process.memory_full_info(), "pss", memory.uss)
    return total >> 20


def write_bodies(path: Path, texts: list[str], size: int) -> Path:
    batches = (texts[start : start + size] for start in range(0, len(texts) - size + 1, size))
    path.write_text("".join(json.dumps({"input": batch, "encoding_format": "base64"}) + "\n" for batch in batches))
    return path


def measure(server: str, model: str, one: Path, many: Path, seconds: int) -> dict[str, float]:
    began = time.perf_counter()
    with started(server, model) as (process, url):
        result = {"start_seconds": time.perf_counter() - began}
        load(url, one, 32, 2)
        alone, single = load(url, one, 1, seconds), load(url, one, 32, seconds)
        result |= {"alone_p50_ms": alone["p50_ms"], "single_per_second": single["requests_per_second"]}
        result |= {"single_p99_ms": single["p99_ms"], "memory_mb": memory_mb(process)}
        if not server.startswith("nothing"):
            result["batch_64_per_second"] = load(url, many, 16, seconds)["requests_per_second"]
    return result


def compare(servers: list[str], model: str, one: Path, many: Path, rounds: int, seconds: int) -> dict:
    """The servers run in turn, and a figure is the median of the rounds."""
    turns = defaultdict(list)
    for _ in range(rounds):
        for server in servers:
            turns[server].append(measure(server, model, one, many, seconds))
    result: dict = {
        name: {key: round(statistics.median(turn[key] for turn in own), 3) for key in own[0]}
        for name, own in turns.items()
    }
    for key, server, peer in RATIOS:
        if server in turns and peer in turns:
            result[f"{key}, {server} / {peer}"] = round(result[server][key] / result[peer][key], 2)
    return result


def flood(servers: list[str], model: str, texts: list[str], seconds: int) -> dict:
    result = {}
    for server in servers:
        with started(server, model) as (_, url):
            result |= {f"{server}, {kind}": own for kind, own in floods(url, texts, seconds).items()}
    return result


def soak(server: str, model: str, one: Path, many: Path, minutes: int) -> dict:
    memory, requests = [], 0.0
    with started(server, model) as (process, url):
        for _ in range(minutes):
            requests += 30 * sum(load(url, bodies, 32, 30)["requests_per_second"] for bodies in (one, many))
            memory.append(memory_mb(process))
    return {"mb_each_minute": memory, "memory_ratio": round(memory[-1] / memory[0], 3), "requests": round(requests)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", nargs="?", default="starter-embed")
    usual = ["nothing", "ray", "uvicorn", "fastapi", "standalone"]
    parser.add_argument("--servers", nargs="+", choices=[*OURS, *PEERS], default=usual)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=int, default=10)
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--flood", action="store_true", help="time single texts beside large requests instead")
    instead.add_argument("--soak", type=int, metavar="MINUTES", help="follow the memory under load instead")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()

    with Cluster() as cluster:
        texts = next(prepare(cluster, "sst").split("train").tables())["text"].to_pylist()
    ours = [server for server in options.servers if server in OURS]
    with tempfile.TemporaryDirectory() as folder:
        one, many = (write_bodies(Path(folder, f"{size}.jsonl"), texts, size) for size in (1, 64))
        if options.flood:
            result = flood(ours, options.model, texts, options.seconds)
        elif options.soak:
            result = {server: soak(server, options.model, one, many, options.soak) for server in ours}
        else:
            result = compare(options.servers, options.model, one, many, options.rounds, options.seconds)
    print(json.dumps(result) if options.json else "\n".join(f"{key:<42}{result[key]}" for key in result))


if __name__ == "__main__":
    main()
