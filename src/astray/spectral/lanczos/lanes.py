"""Eight floats as one value inside a kernel. Numba does not vectorise a sum over scattered rows by itself.

LLVM maps the type to whatever SIMD registers the machine has.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from astray.arrays import Floats

LANES = 8
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("astray_lanes")


_LANES = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def zero_block(rows: int) -> Floats:
    """A rows × LANES array of zeros, each row on one cache line."""
    memory = np.zeros((rows + 1) * LANES)
    start = -memory.ctypes.data % 64 // 8
    return memory[start : start + rows * LANES].reshape(rows, LANES)


def _row(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    assert signature.args[0].layout == "C"
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [arguments[1]])


def _load(_: Any, block: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_row(context, builder, signature, arguments), align=8)

    return _LANES(block, types.int64), emit


def _store(_: Any, block: Any, row: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _row(context, builder, signature, arguments), align=8)

    return types.void(block, types.int64, _LANES), emit


def _splat(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.Constant(_VECTOR, None)
        for lane in range(LANES):
            vector = builder.insert_element(vector, arguments[0], ir.IntType(32)(lane))
        return vector

    return _LANES(types.float64), emit


def _define(operation: Any, instruction: str) -> None:
    type_callable(operation)(lambda _: lambda x, y: _LANES if x == y == _LANES else None)
    lower_builtin(operation, _LanesType, _LanesType)(
        lambda context, builder, signature, arguments: getattr(builder, instruction)(*arguments)
    )


load: Any = intrinsic(_load)
"""`load(block, row)`: one row of a C-ordered block."""
store: Any = intrinsic(_store)
"""`store(block, row, value)`."""
splat: Any = intrinsic(_splat)
"""`splat(number)`: the number in every lane."""
_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
