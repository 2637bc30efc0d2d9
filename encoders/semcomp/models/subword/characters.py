"""Characters as rows of a table that needs no vocabulary."""

from collections.abc import Sequence

import numpy as np

from semcomp.structure.trees import Indices, offsets_of

ROWS = 1024
BEGIN, END = 0, 1


def characters(words: Sequence[str]) -> tuple[Indices, Indices]:
    """The rows of the words' characters back to back, each word between `BEGIN` and `END`; and the words' lengths.

    Latin-1's characters have a row each. All others share 766, by their code points' remainders.
    """
    points = np.frombuffer("".join(f" {word} " for word in words).encode("utf-32-le"), "<u4").astype(np.int64)
    rows, lengths = 2 + np.where(points < 256, points, 256 + points % (ROWS - 258)), np.array([*map(len, words)]) + 2
    offsets = offsets_of(lengths)
    rows[offsets[:-1]], rows[offsets[1:] - 1] = BEGIN, END
    return rows, lengths
