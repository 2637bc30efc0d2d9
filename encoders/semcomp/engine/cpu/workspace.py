"""Memory for one batch, handed on to the next: the first touch of fresh pages would cost a good part of a step."""

import math
import weakref
from collections import deque
from collections.abc import Mapping

import numpy as np

from semcomp.engine.cpu.products import Floats

_KEPT_BYTES = 1 << 29
_ALIGN = 16
_spare: deque[Floats] = deque(maxlen=2)


class Workspace(dict[str, Floats]):
    """Uninitialised arrays of the given shapes, each starting on a cache line. They are valid while this object is."""

    def __init__(self, shapes: Mapping[str, tuple[int, ...]]) -> None:
        sizes = {name: -(-math.prod(shape) // _ALIGN) * _ALIGN for name, shape in shapes.items()}
        needed = sum(sizes.values()) + _ALIGN
        try:
            memory = _spare.pop()
        except IndexError:
            memory = np.empty(0, np.float32)
        if len(memory) < needed:
            memory = np.empty(needed + needed // 4, np.float32)
        start = -memory.ctypes.data // 4 % _ALIGN
        for name, shape in shapes.items():
            self[name] = np.ndarray(shape, np.float32, memory, 4 * start)
            start += sizes[name]
        if memory.nbytes <= _KEPT_BYTES:
            weakref.finalize(self, _spare.append, memory)
