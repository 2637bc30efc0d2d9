"""What some tests need beyond Python's packages, and waiting for servers."""

import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest


def needs(*programs):
    lacking = [name for name in programs if not shutil.which(name)]
    return pytest.mark.skipif(bool(lacking), reason=f"needs {', '.join(lacking)}")


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Waited {seconds} seconds."
        time.sleep(0.1)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as held:
        return held.getsockname()[1]


@contextmanager
def running(log, *command):
    with log.open("w") as stream, subprocess.Popen(list(map(str, command)), stdout=stream, stderr=stream) as process:
        try:
            yield process
        finally:
            process.kill()
