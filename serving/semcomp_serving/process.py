"""The interpreter's settings in a process that serves a model."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def starting() -> Iterator[None]:
    """Around the loading of its models.

    A full garbage collection of PyTorch's modules takes a tenth of a second. Several would lengthen the start, and a
    later one would stop every request.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
    gc.freeze()
    # The trees of a large request are many objects, which frequent collections would go over again and again.
    gc.set_threshold(20_000)
    # The event loop waits this long for a model's thread to let go of the GIL, and does so after every system call.
    sys.setswitchinterval(0.0002)
