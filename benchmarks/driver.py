"""What the driver spends on an input on S3, and on ten times as much. See docs/research/speed.md.

PYTHONPATH=tests python benchmarks/driver.py [--rows N] [--json]

It starts the test cluster, and so needs what that needs. The driver runs on the head, which has no CPUs for workers.
"""

import argparse
import json
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import polars as pl
import psutil

from cluster.machines import ADDRESSES, Machine, Machines

FILES = 10
UPLOAD = """
import pathlib, sys
from semcomp.io.paths import as_path
for file in pathlib.Path(sys.argv[1]).iterdir():
    as_path(f"s3://semcomp/{file}").upload(file)
"""


def upload(laptop: Machine, kind: str, rows: int) -> tuple[str, int]:
    """Synthetic rows, each a short text beside a long id. Gives their URI and their size in MB."""
    (folder := laptop.disk / f"{kind}-{rows}").mkdir()
    number = pl.int_range(rows)
    whole = pl.select(
        id=pl.concat_str(number.hash(seed) for seed in range(12)),
        text=pl.format("the film {} is not good", number),
        label=number % 3,
    )
    for index, part in enumerate(whole.iter_slices(rows // FILES)):
        file = folder / f"part-{index}.{kind}"
        part.write_parquet(file, row_group_size=20_000) if kind == "parquet" else part.write_csv(file)
    laptop.run("python", "-c", UPLOAD, folder.name, check=True)
    return f"s3://semcomp/{folder.name}", sum(file.stat().st_size for file in folder.iterdir()) >> 20


def disk_bytes(head: Machine) -> int:
    """Ray's own folder, with its logs, is left out."""
    total = 0
    for top in head.disk.iterdir():
        with suppress(OSError):
            total += sum(file.stat().st_size for file in [top, *top.rglob("*")]) if top.name != "ray" else 0
    return total


def received_bytes(head: Machine) -> int:
    lines = Path(f"/proc/{head.first.pid}/net/dev").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if "eth0:" in line)


def measure(head: Machine, *command: str) -> dict[str, float]:
    began, disk_before, received_before = time.monotonic(), disk_bytes(head), received_bytes(head)
    process = head.start("semcomp", *command, f"--address={ADDRESSES['head']}:6379", stdout=subprocess.DEVNULL)
    memory, disk, busy = 0, disk_before, 0.0
    while process.poll() is None:
        with suppress(psutil.Error, IndexError):
            driver = process.children()[0]
            memory, busy = max(memory, driver.memory_info().rss), max(busy, sum(driver.cpu_times()[:2]))
        disk = max(disk, disk_bytes(head))
        time.sleep(0.2)
    if process.returncode:
        raise SystemExit(f"semcomp {command[0]} failed.")
    sizes = {"memory_mb": memory, "disk_mb": disk - disk_before, "received_mb": received_bytes(head) - received_before}
    times = {"cpu_seconds": round(busy, 1), "seconds": round(time.monotonic() - began)}
    return {name: round(size / 2**20, 1) for name, size in sizes.items()} | times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=200_000, help="of the smaller input")
    parser.add_argument("--json", action="store_true")
    options, result = parser.parse_args(), {}
    with Machines() as machines:
        for kind in ("parquet", "csv"):
            for rows in (options.rows, 10 * options.rows):
                source, size = upload(machines["laptop"], kind, rows)
                commands = {
                    "embed": ["starter", source, f"{source}-vectors"],
                    "prepare": ["table", f"--source={source}", f"--out={source}-shards"],
                }
                for name, arguments in commands.items():
                    result[f"{name}, {kind}, {rows}"] = {"input_mb": size} | measure(machines["head"], name, *arguments)
    print(json.dumps(result) if options.json else "\n".join(f"{key:<28}{result[key]}" for key in result))


if __name__ == "__main__":
    main()
