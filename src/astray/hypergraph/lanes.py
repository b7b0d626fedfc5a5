"""Eight components at a time: one cache line and one vector addition, which Numba does not find unaided."""

import math
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from astray.arrays import Floats, Ints
from astray.kernels import kernel

LANES = 8


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that begin at a cache line."""
    size = math.prod(shape)
    spare = np.zeros(size + LANES)
    skip = -(spare.ctypes.data // 8) % LANES
    return spare[skip : skip + size].reshape(shape)


def _add_lanes(typing: Any, target: Any, places: Any, source: Any, starts: Any) -> Any:
    """In a kernel: add the lanes of `source` at all `starts` to those of `target` at each of `places`.

    The arrays are C-ordered float64, and the offsets are tuples of flat int64 indices, which nothing checks.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = ir.VectorType(ir.DoubleType(), LANES)

        def pointers(argument: int) -> list[Any]:
            data = context.make_array(signature.args[argument])(context, builder, values[argument]).data
            offsets = cgutils.unpack_tuple(builder, values[argument + 1])
            return [builder.bitcast(builder.gep(data, [offset]), vector.as_pointer()) for offset in offsets]

        total = reduce(builder.fadd, [builder.load(pointer, align=8, typ=vector) for pointer in pointers(2)])
        for pointer in pointers(0):
            builder.store(builder.fadd(builder.load(pointer, align=8, typ=vector), total), pointer, align=8)
        return context.get_dummy_value()

    arrays = all(array.dtype == types.float64 and array.layout == "C" for array in (target, source))
    if arrays and places.dtype == starts.dtype == types.int64:
        return types.void(target, places, source, starts), generate
    return None


add_lanes = intrinsic(_add_lanes)


@kernel
def four_places(indices: Ints, entry: int, stride: int, first: int) -> tuple[int, int, int, int]:
    """The flat places of four entries' columns. Taking four at once lets their cache misses overlap."""
    return (
        indices[np.uint64(entry)] * stride + first,
        indices[np.uint64(entry + 1)] * stride + first,
        indices[np.uint64(entry + 2)] * stride + first,
        indices[np.uint64(entry + 3)] * stride + first,
    )
