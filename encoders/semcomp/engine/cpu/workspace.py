"""Memory for one batch, handed on to the next: the first touch of fresh pages would cost a good part of a step."""

import math
from collections import deque
from collections.abc import Hashable, Mapping

import numpy as np

from semcomp.native.rows import Floats

_KEPT_BYTES = 1 << 29
_ALIGN = 16
_spare: deque[Floats] = deque(maxlen=2)


class Workspace:
    """Uninitialised arrays of the given shapes, each starting on a cache line. They are valid while this object is."""

    def __init__(self, shapes: Mapping[Hashable, tuple[int, ...]]) -> None:
        self._shapes, self._starts, needed = shapes, dict[Hashable, int](), 0
        for name, shape in shapes.items():
            self._starts[name] = 4 * needed
            needed += -(-math.prod(shape) // _ALIGN) * _ALIGN
        try:
            self._memory = _spare.pop()
        except IndexError:
            self._memory = np.empty(0, np.float32)
        if len(self._memory) <= needed:
            memory = np.empty(needed + needed // 4 + 2 * _ALIGN, np.float32)
            self._memory = memory[-memory.ctypes.data // 4 % _ALIGN :]
        self._address = self._memory.ctypes.data
        self._keep = _spare.append if self._memory.nbytes <= _KEPT_BYTES else None

    def __getitem__(self, name: Hashable) -> Floats:
        return np.ndarray(self._shapes[name], np.float32, self._memory, self._starts[name])

    def address(self, name: Hashable) -> int:
        return self._address + self._starts[name]

    def __del__(self) -> None:
        if keep := getattr(self, "_keep", None):
            keep(self._memory)
