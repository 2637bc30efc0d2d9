"""What a `semcomp` command costs. Memory is the peak of the proportional set size, over it and Ray's processes."""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from typing import Any

import psutil


def memory(process: psutil.Process) -> int:
    total = 0
    with suppress(psutil.Error):
        for one in [process, *process.children(recursive=True)]:
            with suppress(psutil.Error):
                total += one.memory_full_info().pss
    return total


def measured(*arguments: Any) -> tuple[dict[str, Any], dict[str, float]]:
    """Its result, and its `seconds` and `peak_gb`."""
    command, peak, began = [sys.executable, "-m", "semcomp_jobs", *arguments, "--json"], 0, time.perf_counter()
    with tempfile.TemporaryFile() as printed:
        process = psutil.Popen(command, stdout=printed)
        while process.poll() is None:
            peak = max(peak, memory(process))
            time.sleep(0.5)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        printed.seek(0)
        return json.load(printed), {"seconds": round(time.perf_counter() - began, 1), "peak_gb": round(peak / 1e9, 2)}
