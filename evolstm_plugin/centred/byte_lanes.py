"""Operations on many bytes at once, which Numba would not vectorise. For use in kernels."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import typeof
from numba.core import cgutils, types
from numba.extending import intrinsic

from tree_sim.accelerate import pointer_to
from tree_sim.bases import LEVEL_SHIFT, UNKNOWN

BYTE_LANES = 64
RATE_UNIT = 16

_BYTE, _SHORT = ir.IntType(8), ir.IntType(16)
_BYTES, _SHORTS = ir.VectorType(_BYTE, BYTE_LANES), ir.VectorType(_SHORT, BYTE_LANES)
_SIXTEEN = ir.VectorType(_BYTE, 16)


def _bytes_at(_: Any, array: Any, index: Any) -> Any:
    """Eight bytes of a contiguous array as one number, the first lowest."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(
            pointer_to(context, builder, array, args[0], args[1], ir.IntType(64)), align=1
        )

    return types.int64(array, types.intp), generate


def _bits_set(_: Any, bits: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, _, args: builder.ctpop(args[0])


def _differences(_: Any, array: Any, index: Any, other: Any, bits: Any) -> Any:
    """Bit n of 16 says whether bytes `index + n` and `other + n` differ in `bits`."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        first, second = (
            builder.load(pointer_to(context, builder, array, args[0], at, _SIXTEEN), align=1)
            for at in args[1:3]
        )
        unlike = builder.and_(
            builder.xor(first, second), _in_every_lane(builder, args[3], _SIXTEEN)
        )
        return builder.bitcast(builder.icmp_unsigned("!=", unlike, _SIXTEEN(None)), _SHORT)

    return types.uint16(array, types.intp, types.intp, types.uint8), generate


def _in_every_lane(builder: Any, byte: Any, kind: Any) -> Any:
    first = builder.insert_element(kind(None), byte, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, kind.count)(None))


def _has_bit(builder: Any, lanes: Any, bit: int) -> Any:
    return builder.icmp_unsigned(
        "!=", builder.and_(lanes, _BYTES([bit] * BYTE_LANES)), _BYTES(None)
    )


def _whole_rates(_: Any, rates: Any) -> Any:
    """The 16 levels' rates, rounded up to a byte each."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        doubles = ir.VectorType(ir.DoubleType(), 16)
        place = pointer_to(context, builder, rates, args[0], cgutils.intp_t(0), doubles)
        scaled = builder.fmul(builder.load(place, align=8), doubles([float(RATE_UNIT)] * 16))
        floors = builder.fptoui(scaled, _SIXTEEN)
        is_over = builder.fcmp_ordered(">", scaled, builder.uitofp(floors, doubles))
        whole = builder.add(floors, builder.zext(is_over, _SIXTEEN))
        levels = [builder.extract_element(whole, cgutils.int32_t(level)) for level in range(16)]
        return cgutils.pack_array(builder, levels)

    return typeof((np.uint8(0),) * 16)(rates), generate


def _rates_of(builder: Any, stored: Any, by_level: Any) -> Any:
    """Each bit of the level halves the choice."""
    rates = [
        _in_every_lane(builder, rate, _BYTES) for rate in cgutils.unpack_tuple(builder, by_level)
    ]
    for shift in range(LEVEL_SHIFT, 8):
        is_odd = _has_bit(builder, stored, 1 << shift)
        rates = [
            builder.select(is_odd, odd, even)
            for even, odd in zip(rates[::2], rates[1::2], strict=True)
        ]
    return rates[0]


def _scale_and_pick(_: Any, bases: Any, chances: Any, noise: Any, rates: Any) -> Any:
    """Multiply the first 64 chances by their levels' rates, in place and rounding up.

    A chance of 255 stands for any larger one too, and stays. Returns a bit for each site: whether
    it is known, and its byte of noise is at most its chance.
    """

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        def every(value: int, kind: Any = _BYTES) -> Any:
            return kind([value] * BYTE_LANES)

        pointers = [
            pointer_to(context, builder, kind, array, cgutils.intp_t(0), _BYTES)
            for kind, array in zip((bases, chances, noise), args, strict=False)
        ]
        stored, bounds, draws = (builder.load(pointer, align=1) for pointer in pointers)
        rate = builder.zext(_rates_of(builder, stored, args[3]), _SHORTS)
        one, most = every(1, _SHORTS), every(255, _SHORTS)
        scaled = builder.mul(builder.add(builder.zext(bounds, _SHORTS), one), rate)
        scaled = builder.udiv(builder.sub(scaled, one), every(RATE_UNIT, _SHORTS))
        scaled = builder.select(builder.icmp_unsigned("<", scaled, most), scaled, most)
        is_certain = builder.icmp_unsigned("==", bounds, every(255))
        scaled = builder.select(is_certain, bounds, builder.trunc(scaled, _BYTES))
        builder.store(scaled, pointers[1], align=1)
        is_known = builder.not_(_has_bit(builder, stored, UNKNOWN))
        picked = builder.and_(builder.icmp_unsigned("<=", draws, scaled), is_known)
        return builder.bitcast(picked, ir.IntType(BYTE_LANES))

    return types.uint64(bases, chances, noise, rates), generate


bytes_at: Callable[[Any, int], int] = intrinsic(_bytes_at)
bits_set: Callable[[Any], int] = intrinsic(_bits_set)
differences: Callable[[Any, int, int, int], int] = intrinsic(_differences)
whole_rates: Callable[[Any], Any] = intrinsic(_whole_rates)
scale_and_pick: Callable[[Any, Any, Any, Any], int] = intrinsic(_scale_and_pick)
