"""Threads for compiled code in a process that may have no PyTorch."""

import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

_pending: int | None = None
"""A count that was set before PyTorch was imported."""


def _torch() -> Any:
    """None until it is imported whole, which another thread may be doing."""
    torch = sys.modules.get("torch")
    return None if torch is None or getattr(torch.__spec__, "_initializing", False) else torch


def set_threads(count: int) -> None:
    """For compiled code, and for PyTorch whether it is imported already or by a model later."""
    global _pending
    _pending = count
    pass_threads_to_torch()


def pass_threads_to_torch() -> None:
    global _pending
    if (count := _pending) is not None and (torch := _torch()):
        _pending = None
        # PyTorch gives a new thread the count that any other last set, when it is first asked.
        torch.get_num_threads()
        torch.set_num_threads(count)


def thread_count() -> int:
    """PyTorch's, if it is imported; else what was set, or `OMP_NUM_THREADS`, or the processors that may be used."""
    if _pending is not None:
        return _pending
    if torch := _torch():
        return torch.get_num_threads()
    if (given := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(given):
        return int(given)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


# A forked child inherits OpenMP's pool without its threads, and would wait for them for ever.
os.register_at_fork(after_in_child=lambda: set_threads(1))


def in_threads(work: Callable[[int], None], parts: int) -> None:
    """Call `work` once for each part. It should spend its time in code that releases the GIL."""
    waiting = iter(range(parts))

    def body() -> None:
        for part in waiting:
            work(part)

    if parts == 1 or (helpers := min(thread_count(), parts) - 1) < 1:
        return body()
    with ThreadPoolExecutor(helpers) as pool:
        others = [pool.submit(body) for _ in range(helpers)]
        body()
    for other in others:
        other.result()
