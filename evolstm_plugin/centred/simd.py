"""Sixteen float32 values as one Numba value, so that the network's arithmetic is SIMD.

The order of every operation is fixed here, so results are the same on every processor.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from tree_sim.accelerate import inlined, pointer_to
from tree_sim.arrays import Bytes, Floats32

LANES = 16
Lanes = Any
as_float32: Callable[[Any], float] = np.float32  # type: ignore[assignment]

_FLOATS, _INTS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)
_SHORTS = ir.VectorType(ir.IntType(16), LANES)


class LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("lanes")


_LANES = LanesType()
register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def aligned_empty(size: int, border: int = 64) -> Bytes:
    spare = np.empty(size + 2 * border, np.uint8)
    return spare[-spare.ctypes.data % border :][:size]


def aligned(values: Any) -> Floats32:
    """A float32 copy that starts on a cache line, so that no load straddles two."""
    copy = aligned_empty(4 * np.size(values)).view(np.float32).reshape(np.shape(values))
    copy[...] = values
    return copy


def _load(_: Any, array: Any, index: Any) -> Any:
    """Sixteen values from a contiguous array, from its `index`-th item on."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(pointer_to(context, builder, array, args[0], args[1], _FLOATS), align=4)

    return _LANES(array, types.intp), generate


def _load_sum(_: Any, first: Any, index: Any, second: Any, other: Any) -> Any:
    """The sums of sixteen int16 from each of two arrays."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        left, right = (
            builder.load(pointer_to(context, builder, kind, array, at, _SHORTS), align=2)
            for kind, (array, at) in ((first, args[:2]), (second, args[2:]))
        )
        sums = builder.add(builder.sext(left, _INTS), builder.sext(right, _INTS))
        return builder.sitofp(sums, _FLOATS)

    return _LANES(first, types.intp, second, types.intp), generate


def _lanes_of_bytes(_: Any, number: Any) -> Any:
    """Its eight bytes, the lowest first, and then zeros."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        wide = builder.zext(args[0], ir.IntType(8 * LANES))
        return builder.uitofp(builder.bitcast(wide, ir.VectorType(ir.IntType(8), LANES)), _FLOATS)

    return _LANES(types.int64), generate


def _store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        builder.store(
            args[2], pointer_to(context, builder, array, args[0], args[1], _FLOATS), align=4
        )

    return types.void(array, types.intp, _LANES), generate


def _splat(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        first = builder.insert_element(_FLOATS(ir.Undefined), args[0], cgutils.int32_t(0))
        return builder.shuffle_vector(first, first, _INTS([0] * LANES))

    return _LANES(types.float32), generate


def _greater(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _fused(builder: Any, *operands: Any) -> Any:
    signature = ir.FunctionType(_FLOATS, [_FLOATS] * 3)
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.fma.v{LANES}f32")
    return builder.call(function, operands)


def _multiply_add(_: Any, first: Any, second: Any, third: Any) -> Any:
    """`first * second + third`, rounded once."""
    return _LANES(*[_LANES] * 3), lambda context, builder, _, args: _fused(builder, *args)


def _first_lane(_: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.extract_element(args[0], cgutils.int32_t(0))

    return types.float32(_LANES), generate


def _first_below(_: Any, left: Any, right: Any) -> Any:
    """The first lane in which `left` is the smaller, or LANES."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        below = builder.bitcast(builder.fcmp_ordered("<", *args), ir.IntType(LANES))
        return builder.zext(builder.cttz(below, cgutils.false_bit), cgutils.intp_t)

    return types.intp(_LANES, _LANES), generate


def _binary(emit: Callable[[Any, Any, Any], Any]) -> Any:
    def operation(_: Any, left: Any, right: Any) -> Any:
        return _LANES(_LANES, _LANES), lambda context, builder, _, args: emit(builder, *args)

    return intrinsic(operation)


def _reduction(emit: Callable[[Any, Any, Any], Any]) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        lanes = args[0]
        for distance in (8, 4, 2, 1):
            partners = _INTS([lane ^ distance for lane in range(LANES)])
            lanes = emit(builder, lanes, builder.shuffle_vector(lanes, lanes, partners))
        return builder.extract_element(lanes, cgutils.int32_t(0))

    return intrinsic(lambda _, lanes: (types.float32(_LANES), generate))


def _pick(_: Any, weights: Any, draw: Any) -> Any:
    """The lane in which `draw`, from [0, 1), falls when the lanes share that span by weight."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        sums = args[0]
        for distance in (1, 2, 4, 8):
            earlier = _INTS([(lane - distance) % LANES for lane in range(LANES)])
            counted = _FLOATS([float(lane >= distance) for lane in range(LANES)])
            sums = _fused(builder, builder.shuffle_vector(sums, sums, earlier), counted, sums)
        whole = builder.shuffle_vector(sums, sums, _INTS([LANES - 1] * LANES))
        past = builder.fcmp_ordered(">", sums, builder.fmul(whole, args[1]))
        # Rounding must not land the draw on a lane that has no weight.
        possible = builder.fcmp_ordered(
            ">", args[0], builder.fmul(whole, _FLOATS([2.0**-40] * LANES))
        )
        past, possible = (builder.bitcast(mask, ir.IntType(LANES)) for mask in (past, possible))
        first = builder.cttz(builder.and_(past, possible), cgutils.false_bit)
        last = builder.sub(first.type(LANES - 1), builder.ctlz(possible, cgutils.false_bit))
        lane = builder.select(builder.icmp_signed("<", first, last), first, last)
        return builder.sext(lane, cgutils.intp_t)

    return types.intp(_LANES, _LANES), generate


def _exp(_: Any, lanes: Any) -> Any:
    """e**x = 2**n * e**r with |r| < 0.35, and a Taylor series for e**r. Saturates at ±80."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        def constant(value: float) -> Any:
            return _FLOATS([float(np.float32(value))] * LANES)

        x = builder.fneg(_greater(builder, builder.fneg(args[0]), constant(-80)))
        x = _greater(builder, x, constant(-80))
        biased = _fused(builder, x, constant(1 / math.log(2)), constant(127.5))
        exponent = builder.fptosi(biased, _INTS)
        whole = builder.fsub(builder.sitofp(exponent, _FLOATS), constant(127))
        for part in (0.693359375, math.log(2) - 0.693359375):  # the first product is exact
            x = _fused(builder, whole, constant(-part), x)
        series = constant(1 / math.factorial(6))
        for order in range(5, -1, -1):
            series = _fused(builder, series, x, constant(1 / math.factorial(order)))
        power = builder.bitcast(builder.shl(exponent, _INTS([23] * LANES)), _FLOATS)
        return builder.fmul(series, power)

    return _LANES(_LANES), generate


def _define(python_operator: Any, instruction: str) -> None:
    """With no Python function in between, which Numba would have to compile."""
    type_callable(python_operator)(
        lambda _: lambda left, right: _LANES if left == right == _LANES else None
    )
    lower_builtin(python_operator, LanesType, LanesType)(
        lambda context, builder, _, args: getattr(builder, instruction)(*args)
    )


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")

load: Callable[[Floats32, int], Lanes] = intrinsic(_load)
load_sum: Callable[[Any, int, Any, int], Lanes] = intrinsic(_load_sum)
lanes_of_bytes: Callable[[Any], Lanes] = intrinsic(_lanes_of_bytes)
multiply_add: Callable[[Lanes, Lanes, Lanes], Lanes] = intrinsic(_multiply_add)
first_lane: Callable[[Lanes], float] = intrinsic(_first_lane)
first_below: Callable[[Lanes, Lanes], int] = intrinsic(_first_below)
store: Callable[[Floats32, int, Lanes], None] = intrinsic(_store)
splat: Callable[[Any], Lanes] = intrinsic(_splat)
exp: Callable[[Lanes], Lanes] = intrinsic(_exp)
pick: Callable[[Lanes, Lanes], int] = intrinsic(_pick)
maximum: Callable[[Lanes, Lanes], Lanes] = _binary(_greater)
total: Callable[[Lanes], float] = _reduction(ir.IRBuilder.fadd)
largest: Callable[[Lanes], float] = _reduction(_greater)


@inlined
def multiply_four(
    rows: Floats32, units: int, matrix: Floats32, columns: int, products: Floats32
) -> None:
    """Add the products of four rows and a matrix to four others. All are contiguous."""
    for lane in range(0, columns, LANES):
        first, second = load(products, lane), load(products, columns + lane)
        third, fourth = load(products, 2 * columns + lane), load(products, 3 * columns + lane)
        for unit in range(units):
            weights = load(matrix, unit * columns + lane)
            first = multiply_add(weights, splat(rows[0, unit]), first)
            second = multiply_add(weights, splat(rows[1, unit]), second)
            third = multiply_add(weights, splat(rows[2, unit]), third)
            fourth = multiply_add(weights, splat(rows[3, unit]), fourth)
        store(products, lane, first)
        store(products, columns + lane, second)
        store(products, 2 * columns + lane, third)
        store(products, 3 * columns + lane, fourth)
