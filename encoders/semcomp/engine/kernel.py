"""The operations in which a fused cell's kernels are written, beside `+`, `-` and `*`.

get(row, block, at)           the current columns of one block of a row
put(row, block, at, value)
add(row, block, at, value)
sigmoid(value), tanh(value)

A kernel that mixes columns can loop over `range(width(at))`, the size of a block, and use:

get_one(row, index, at)          one number of a row, in every column
add_sum(row, index, at, value)   adds the sum of the current columns to one number of a row
"""

from semcomp.native.lanes import At, Row, add, add_sum, get, get_one, put, sigmoid, tanh, width

__all__ = ["At", "Row", "add", "add_sum", "get", "get_one", "put", "sigmoid", "tanh", "width"]
