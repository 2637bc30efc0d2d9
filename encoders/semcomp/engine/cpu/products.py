"""Matrix products, a tile at a time."""

from typing import NamedTuple

from semcomp.engine.cpu.panels import Matrix, pair_across, pair_along, panel_depth, transpose
from semcomp.engine.cpu.processor import OneDnn, onednn
from semcomp.engine.cpu.tiles import PANEL, TILE_ROWS, tile, transposed_tile
from semcomp.native.lanes import LANES, Row, call, get, put
from semcomp.native.rows import Addresses, Floats, address, addresses, kernel

BLOCK_ROWS = 16 * TILE_ROWS
"""The most rows that are multiplied at a time: they stay in the cache while the panels pass."""

_AMX_ROWS = 16


class Multiplier(NamedTuple):
    """The kernels' addresses, and one thread's scratch memory.

    paired: whether the products are in bfloat16. If so, they are oneDNN's where `library` has addresses
    pairs:  [BLOCK_ROWS] rows for the left-hand matrix in bfloat16, evenly spaced
    spare:  [BLOCK_ROWS, PANEL]
    """

    tile: int
    transposed_tile: int
    paired: bool
    library: OneDnn
    pairs: Addresses
    spare: Row

    @staticmethod
    def room(depth: int, bfloat16: str | None) -> tuple[int, int]:
        """The shape of what `of` needs for products up to this deep."""
        return (BLOCK_ROWS, panel_depth(depth, True) + PANEL) if bfloat16 else (1, 0)

    @classmethod
    def of(cls, bfloat16: str | None, room: Floats) -> "Multiplier":
        """`bfloat16` is as `bfloat16_products` gives it."""
        if not bfloat16:
            return cls(tile(False).address, transposed_tile().address, False, OneDnn(), addresses(room, 0, 0), 0)
        pairs = addresses(room.ravel()[BLOCK_ROWS * PANEL :].reshape(BLOCK_ROWS, -1), BLOCK_ROWS, 0)
        library = onednn() if bfloat16 == "onednn" else None
        return cls(0 if library else tile(True).address, 0, True, library or OneDnn(), pairs, room.ctypes.data)


@kernel
def _tiles(code: int, a: tuple[int, int, int, int], b: Matrix, panel: int, first: Row, out: Addresses) -> None:
    """`a` is a tile's list and offset, and how far each moves with a row. A panel takes `panel` bytes."""
    for column in range(0, b.columns, PANEL):
        panels, width, row = b.panels + column // PANEL * panel, min(PANEL, b.columns - column), 0
        # Tiles of nearly equal height, for a tile of one or two rows leaves the multipliers idle.
        for remaining in range((len(out) + TILE_ROWS - 1) // TILE_ROWS, 0, -1):
            height = (len(out) - row) // remaining
            left, targets = (a[0] + row * a[2], a[1] + row * a[3]), (address(out) + 8 * row, 4 * column)
            call(code, ((*left, panels, b.depth, first, *targets, height, width),))
            row += height


@kernel
def _multiply_pairs(b: Matrix, first: Row, out: Addresses, using: Multiplier) -> None:
    """`multiply` for the rows in `using.pairs`."""
    depth, pairs = panel_depth(b.depth, True), using.pairs
    if not using.library.multiply:
        halved = Matrix(b.panels, (b.depth + 1) // 2, b.columns)
        _tiles(using.tile, (address(pairs), 0, 8, 0), halved, 4 * PANEL * depth, first, out)
        return
    # oneDNN compiles a kernel for each shape, so it gets few, and all of whole AMX tiles. Surplus rows are ignored.
    shape = (len(out) + _AMX_ROWS - 1) // _AMX_ROWS * _AMX_ROWS, PANEL, 2 * depth
    strides = (pairs[1] - pairs[0]) // 2, PANEL, PANEL
    for column in range(0, b.columns, PANEL):
        call(using.library.multiply, (*shape, *strides, 0, pairs[0], b.panels + 4 * column * depth, using.spare, 1))
        for row in range(len(out)):
            start, sums = first if first else out[row], using.spare + 4 * (row * PANEL - column)
            for lane in range(column, min(column + PANEL, b.columns), LANES):
                at = (lane, b.columns)
                put(out[row], 0, at, get(start, 0, at) + get(sums, 0, at))
    call(using.library.release, (1,))


@kernel
def multiply(a: Addresses, b: Matrix, first: Row, out: Addresses, using: Multiplier) -> None:
    """out = first + a b, where `first` is one row for all; or if that is 0, out += a b."""
    for start in range(0, len(a), BLOCK_ROWS):
        rows, targets = a[start : start + BLOCK_ROWS], out[start : start + BLOCK_ROWS]
        if using.paired:
            for row in range(len(rows)):
                pair_along(rows[row], b.depth, using.pairs[row])
            _multiply_pairs(b, first, targets, using)
        else:
            _tiles(using.tile, (address(rows), 0, 8, 0), b, 4 * PANEL * b.depth, first, targets)


@kernel
def add_transposed_product(a: Addresses, start: int, b: Matrix, first: Row, out: Addresses, using: Multiplier) -> None:
    """`multiply` by a[:, start : start + len(out)]ᵀ, for up to BLOCK_ROWS rows of `out`."""
    if not using.paired:
        _tiles(using.transposed_tile, (address(a), 4 * start, 0, 4), b, 4 * PANEL * b.depth, first, out)
        return
    pairs, step = using.pairs, 4 * BLOCK_ROWS
    for k in range(0, panel_depth(len(a), True), LANES):
        for index in range(LANES):
            pair_across(a, k + index, start, start + len(out), using.spare + index * step, len(out))
        for row in range(0, len(out), LANES):
            transpose(using.spare + 4 * row, step, LANES, len(out) - row, pairs[row] + 4 * k, pairs[1] - pairs[0])
    _multiply_pairs(b, first, out, using)
