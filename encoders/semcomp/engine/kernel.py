"""The operations in which a fused cell's kernels are written, beside `+`, `-` and `*`.

get(row, block, at)           the columns in hand of one block of a row
put(row, block, at, value)
add(row, block, at, value)
sigmoid(value), tanh(value)
"""

from semcomp.engine.cpu.lanes import At, Row, add, get, put, sigmoid, tanh

__all__ = ["At", "Row", "add", "get", "put", "sigmoid", "tanh"]
