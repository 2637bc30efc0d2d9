"""Strings as arrays of code points, and a hash table over them, for kernels."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from semcomp.native.rows import kernel
from semcomp.structure.trees import Indices, offsets_of

Codes = NDArray[np.int32]
SPACE = ord(" ")


def codes_of(text: str) -> Codes:
    return np.frombuffer(bytearray(text, "utf-32-le", "surrogatepass"), np.int32)


def text_of(codes: Codes) -> str:
    return codes.tobytes().decode("utf-32-le", "surrogatepass")


class Strings(NamedTuple):
    """String i is `codes[starts[i] : starts[i + 1] - 1]`, and a space follows each."""

    codes: Codes
    starts: Indices

    @classmethod
    def of(cls, strings: Sequence[str]) -> Self:
        return cls(codes_of(" ".join([*strings, ""])), offsets_of([len(string) + 1 for string in strings]))


def empty_slots(count: int) -> Codes:
    """A hash table for so many strings, with linear probing. A slot holds a string's index, or -1."""
    return np.full(2 << count.bit_length(), -1, np.int32)


@kernel
def slot_of(key: Codes, start: int, stop: int, slots: Codes, codes: Codes, starts: Indices) -> int:
    """The slot that holds `key[start:stop]`, or else the empty one where it belongs. The hash is FNV-1a."""
    hashed = 0x811C9DC5
    for place in range(start, stop):
        hashed = (hashed ^ key[place]) * 0x01000193 & 0xFFFFFFFF
    slot = (hashed ^ hashed >> 15) & len(slots) - 1
    while slots[slot] >= 0:
        first, same = starts[slots[slot]], 0
        if starts[slots[slot] + 1] - 1 - first == stop - start:
            while same < stop - start and codes[first + same] == key[start + same]:
                same += 1
            if same == stop - start:
                break
        slot = slot + 1 & len(slots) - 1
    return slot
