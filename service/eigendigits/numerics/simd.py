"""Short float32 vectors that live in registers, for use inside kernels.

Numba vectorises plain loops, but keeps their running sums in memory. A `Vector` value is an LLVM
vector instead: it adds, subtracts and multiplies like a number, and LLVM maps it onto whatever
registers the CPU has. Loads and stores are not bounds-checked, so rows are padded to `LANES`.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from eigendigits.arrays import Array, Floats
from eigendigits.numerics.kernels import jitable

LANES = 32
HALF_LANES = 16
FEW_LANES = 8

Vector: TypeAlias = Any


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        super().__init__(f"Vector{width}")
        self.width = width


class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: _VectorType) -> None:
        super().__init__(manager, lanes, ir.VectorType(ir.FloatType(), lanes.width))


register_model(_VectorType)(_VectorModel)


def _address(context: Any, builder: Any, kinds: Any, values: Any, width: int) -> Any:
    """Point at `width` numbers of the array values[0], from the index tuple values[1]."""
    array = context.make_array(kinds[0])(context, builder, values[0])
    index = [
        context.cast(builder, value, kind, types.intp)
        for value, kind in zip(cgutils.unpack_tuple(builder, values[1]), kinds[1], strict=True)
    ]
    pointer = cgutils.get_item_pointer(context, builder, kinds[0], array, index)
    element = context.get_data_type(kinds[0].dtype)
    return builder.bitcast(pointer, ir.VectorType(element, width).as_pointer())


def _widen(context: Any, builder: Any, value: Any, kind: Any, width: int) -> Any:
    """Repeat a number in every lane; leave lanes as they are."""
    if isinstance(kind, _VectorType):
        return value
    number = context.cast(builder, value, kind, types.float32)
    empty = ir.VectorType(ir.FloatType(), width)(ir.Undefined)
    first = builder.insert_element(empty, number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), width)(None))


def _holds(array: Any, *dtypes: Any) -> bool:
    return array.dtype in dtypes and array.layout == "C"


def _loader(width: int) -> Any:
    def load(_: Any, array: Any, index: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            lanes = builder.load(_address(context, builder, signature.args, values, width), align=1)
            floats = ir.VectorType(ir.FloatType(), width)
            return lanes if lanes.type == floats else builder.sitofp(lanes, floats)

        readable = _holds(array, types.float32, types.int8)
        return (_VectorType(width)(array, index), generate) if readable else None

    return intrinsic(load)


def _store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature.args, values, lanes.width)
        builder.store(values[2], address, align=4)

    return (types.void(array, index, lanes), generate) if _holds(array, types.float32) else None


def _zeros(width: int) -> Any:
    def zeros(_: Any) -> Any:
        return _VectorType(width)(), lambda *_: ir.VectorType(ir.FloatType(), width)(None)

    return intrinsic(zeros)


def _total(_: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        """Add the two halves until one lane is left: the same order on every CPU."""
        (vector,), index = values, ir.IntType(32)
        while half := vector.type.count // 2:
            places = (ir.VectorType(index, half)(list(range(n, n + half))) for n in (0, half))
            vector = builder.fadd(*(builder.shuffle_vector(vector, vector, p) for p in places))
        return builder.extract_element(vector, index(0))

    return types.float32(lanes), generate


def _elementwise(instruction: Callable[[Any, Any, Any], Any], result: Any = None) -> Any:
    """Make a function of lanes and lanes, or lanes and a number, from LLVM instructions."""

    def apply(_: Any, left: Any, right: Any) -> Any:
        lanes = left if isinstance(left, _VectorType) else right

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            pairs = zip(values, signature.args, strict=True)
            return instruction(builder, *(_widen(context, builder, *p, lanes.width) for p in pairs))

        return (result or lanes)(left, right), generate

    return intrinsic(apply)


def _define_operator(symbols: list[Any], instruction: str) -> None:
    """Lower it straight to an instruction: an `overload` would be compiled as a function."""

    def typer(left: Any, right: Any) -> Any:
        return next((kind for kind in (left, right) if isinstance(kind, _VectorType)), None)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs, width = zip(values, signature.args, strict=True), signature.return_type.width
        operands = (_widen(context, builder, *pair, width) for pair in pairs)
        return getattr(builder, instruction)(*operands, flags=["contract"])

    for symbol in symbols:
        type_callable(symbol)(lambda _: typer)
        for kinds in (_VectorType,) * 2, (_VectorType, types.Number), (types.Number, _VectorType):
            lower_builtin(symbol, *kinds)(generate)


def _any_at_most(builder: Any, lanes: Any, bound: Any) -> Any:
    bits = ir.IntType(lanes.type.count)
    mask = builder.bitcast(builder.fcmp_ordered("<=", lanes, bound), bits)
    return builder.icmp_unsigned("!=", mask, bits(0))


_define_operator([operator.add, operator.iadd], "fadd")
_define_operator([operator.sub, operator.isub], "fsub")
_define_operator([operator.mul], "fmul")

load: Callable[[Array, tuple[int, ...]], Vector] = _loader(LANES)
load_half: Callable[[Array, tuple[int, ...]], Vector] = _loader(HALF_LANES)
load_few: Callable[[Array, tuple[int, ...]], Vector] = _loader(FEW_LANES)
store: Callable[[Array, tuple[int, ...], Vector], None] = intrinsic(_store)
zeros: Callable[[], Vector] = _zeros(LANES)
zeros_half: Callable[[], Vector] = _zeros(HALF_LANES)
total: Callable[[Vector], np.float32] = intrinsic(_total)
any_at_most: Callable[[Vector, Any], bool] = _elementwise(_any_at_most, types.boolean)
maximum: Callable[[Vector, Any], Vector] = _elementwise(
    lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b)
)


@jitable
def padded(count: int) -> int:
    """Round up to whole lanes."""
    return (count + LANES - 1) // LANES * LANES


def aligned(shape: tuple[int, ...]) -> Floats:
    """Return an empty array that begins a cache line, since a load across two costs double."""
    spare = np.empty((size := math.prod(shape)) + 16, np.float32)
    start = -spare.ctypes.data % 64 // 4
    return spare[start : start + size].reshape(shape)


def to_panels(rows: Array, filler: float = 0.0) -> Floats:
    """Regroup (N, D) as (⌈N / LANES⌉, D, LANES): one load gives a coordinate of LANES rows."""
    count, width = rows.shape
    filled = np.full((-(-count // LANES) * LANES, width), filler, np.float32)
    filled[:count] = rows
    panels = aligned((len(filled) // LANES, width, LANES))
    panels[:] = filled.reshape(-1, LANES, width).transpose(0, 2, 1)
    return panels
