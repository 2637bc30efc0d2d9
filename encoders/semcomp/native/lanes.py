"""Vectors as wide as the processor's registers, for numba.

Left to itself, the compiler vectorises some loops and not others, and finishes each with scalar code. These
operations are vector instructions on every processor. A row is the address of its first float32.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, models, overload, register_model

Row = int
At = tuple[int, int]
"""The first of the current columns, and the size of the blocks that a row is made of."""

_TARGET = config.CPU_FEATURES if config.CPU_FEATURES is not None else codegen.get_host_cpu_features()
FEATURES = {feature[1:] for feature in _TARGET.split(",") if feature.startswith("+")}
LANES = 16 if "avx512f" in FEATURES else 8 if "avx" in FEATURES else 4

FLOATS = ir.VectorType(ir.FloatType(), LANES)
INTEGERS = ir.VectorType(ir.IntType(32), LANES)


class _Lanes(types.Type):
    pass


VECTOR = _Lanes("Lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        super().__init__(manager, kind, FLOATS)


def llvm_call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return llvm_call(builder, f"llvm.fmuladd.v{LANES}f32", FLOATS, a, b, c)


def splat(builder: Any, value: Any) -> Any:
    vector = builder.insert_element(ir.VectorType(value.type, LANES)(None), value, INTEGERS.element(0))
    return builder.shuffle_vector(vector, vector, INTEGERS(None))


def across_lanes(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    """All the lanes, combined in each."""
    for halvings in range(1, LANES.bit_length()):
        turn = INTEGERS([lane ^ (LANES >> halvings) for lane in range(LANES)])
        vector = combine(vector, builder.shuffle_vector(vector, vector, turn))
    return vector


def moved(builder: Any, address: Any, count: Any, stride: Any) -> Any:
    """address + count × stride, where either of the last two may be a Python int."""
    count, stride = (address.type(value) if isinstance(value, int) else value for value in (count, stride))
    return builder.add(address, builder.mul(count, stride))


def larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _first(builder: Any, count: Any) -> Any:
    return builder.icmp_signed("<", INTEGERS(list(range(LANES))), splat(builder, builder.trunc(count, ir.IntType(32))))


def load(builder: Any, address: Any, count: Any = None) -> Any:
    """With a `count`, no more numbers than that are read, and the other lanes are zero."""
    pointer = builder.inttoptr(address, FLOATS.as_pointer())
    if count is None:
        return builder.load(pointer, align=4)
    name = f"llvm.masked.load.v{LANES}f32.p0"
    return llvm_call(builder, name, FLOATS, pointer, INTEGERS.element(4), _first(builder, count), FLOATS(None))


def store(builder: Any, address: Any, value: Any, count: Any = None) -> None:
    pointer = builder.inttoptr(address, FLOATS.as_pointer())
    if count is None:
        builder.store(value, pointer, align=4)
        return
    # A masked store is slow on some processors, so a whole vector does without.
    with builder.if_else(builder.icmp_signed(">=", count, count.type(LANES)), likely=True) as (whole, part):
        with whole:
            builder.store(value, pointer, align=4)
        with part:
            name = f"llvm.masked.store.v{LANES}f32.p0"
            llvm_call(builder, name, ir.VoidType(), value, pointer, INTEGERS.element(4), _first(builder, count))


def _place(builder: Any, row: Any, block: Any, at: Any) -> tuple[Any, Any]:
    column, size = cgutils.unpack_tuple(builder, at)
    offset = builder.mul(builder.add(builder.mul(block, size), column), size.type(4))
    return builder.add(row, offset), builder.sub(size, column)


_PLACE = (types.int64, types.int64, types.UniTuple(types.int64, 2))


@intrinsic
def get(typing: Any, row: Any, block: Any, at: Any) -> Any:
    """The current columns of one block of a row."""
    return VECTOR(*_PLACE), lambda context, builder, signature, values: load(builder, *_place(builder, *values))


def _writer(adding: bool) -> Any:
    def write(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address, count = _place(builder, *values[:3])
        store(builder, address, builder.fadd(load(builder, address, count), values[3]) if adding else values[3], count)

    return types.void(*_PLACE, VECTOR), write


@intrinsic
def put(typing: Any, row: Any, block: Any, at: Any, value: Any) -> Any:
    return _writer(adding=False)


@intrinsic
def add(typing: Any, row: Any, block: Any, at: Any, value: Any) -> Any:
    return _writer(adding=True)


@intrinsic
def width(typing: Any, at: Any) -> Any:
    return types.int64(_PLACE[2]), lambda context, builder, signature, values: builder.extract_value(values[0], 1)


def _number(builder: Any, row: Any, index: Any) -> Any:
    return builder.gep(builder.inttoptr(row, FLOATS.element.as_pointer()), [index])


@intrinsic
def get_one(typing: Any, row: Any, index: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return splat(builder, builder.load(_number(builder, *values[:2])))

    return VECTOR(*_PLACE), emit


@intrinsic
def add_sum(typing: Any, row: Any, index: Any, at: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        total = builder.select(_first(builder, _place(builder, *values[:3])[1]), values[3], FLOATS(None))
        total = across_lanes(builder, total, builder.fadd)
        target = _number(builder, *values[:2])
        builder.store(builder.fadd(builder.load(target), builder.extract_element(total, INTEGERS.element(0))), target)

    return types.void(*_PLACE, VECTOR), emit


def _same(number: float) -> Any:
    return FLOATS([number] * LANES)


def _sigmoid(builder: Any, x: Any) -> Any:
    """1 / (1 + 2^n e^r), where -x = n ln 2 + r and e^r is its Taylor series. A NaN stays a NaN."""
    for test, limit in ((">", _same(30)), ("<", _same(-30))):
        x = builder.select(builder.fcmp_ordered(test, x, limit), limit, x)
    # Adding 1.5 × 2^23 rounds to an integer, and leaves it in the lowest bits.
    shifted = multiply_add(builder, x, _same(-1 / math.log(2)), _same(1.5 * 2**23))
    r = multiply_add(builder, builder.fsub(shifted, _same(1.5 * 2**23)), _same(-math.log(2)), builder.fsub(_same(0), x))
    series = _same(1 / math.factorial(6))
    for power in reversed(range(6)):
        series = multiply_add(builder, series, r, _same(1 / math.factorial(power)))
    exponent = builder.add(builder.bitcast(shifted, INTEGERS), INTEGERS([127] * LANES))
    scale = builder.bitcast(builder.shl(exponent, INTEGERS([23] * LANES)), FLOATS)
    return builder.fdiv(_same(1), multiply_add(builder, series, scale, _same(1)))


@intrinsic
def sigmoid(typing: Any, x: Any) -> Any:
    return VECTOR(VECTOR), lambda context, builder, signature, values: _sigmoid(builder, values[0])


@intrinsic
def tanh(typing: Any, x: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return multiply_add(builder, _sigmoid(builder, builder.fadd(values[0], values[0])), _same(2), _same(-1))

    return VECTOR(VECTOR), emit


@intrinsic
def maximum(typing: Any, a: Any, b: Any) -> Any:
    return VECTOR(VECTOR, VECTOR), lambda context, builder, signature, values: larger(builder, *values)


def _define(symbol: Callable, instruction: str) -> None:
    """Arithmetic between vectors, or between a vector and a number."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = (
            value if kind == VECTOR else splat(builder, context.cast(builder, value, kind, types.float32))
            for value, kind in zip(values, signature.args, strict=True)
        )
        return getattr(builder, instruction)(*operands)

    apply = intrinsic(lambda typing, a, b: (VECTOR(a, b), emit))
    overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if VECTOR in (a, b) else None)


for _symbol, _instruction in ((operator.add, "fadd"), (operator.sub, "fsub"), (operator.mul, "fmul")):
    _define(_symbol, _instruction)


@intrinsic
def call(typing: Any, function: Any, arguments: Any) -> Any:
    """Call the `cfunc` at an address. Code that calls by address is compiled, and cached, once for all cells."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        operands = cgutils.unpack_tuple(builder, values[1])
        kind = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        builder.call(builder.inttoptr(values[0], kind.as_pointer()), operands)

    return types.void(types.int64, arguments), emit
