"""A hint to the processor, for kernels whose time goes on cache misses."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(context: Any, array: Any, index: Any) -> Any:
    """Start loading `array[index]`, to its last byte, into the cache. No index makes it fail."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        pointer, size = ir.IntType(8).as_pointer(), context.get_abi_sizeof(data.type.pointee)
        first = builder.bitcast(builder.gep(data, [arguments[1]]), pointer)
        flags = [ir.Constant(ir.IntType(32), flag) for flag in (0, 3, 1)]  # Read, keep close, data.
        kind = ir.FunctionType(ir.VoidType(), [pointer, *(flag.type for flag in flags)])
        load = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        for offset in (0, size - 1) if size > 8 else (0,):
            builder.call(load, [builder.gep(first, [ir.Constant(ir.IntType(64), offset)]), *flags])

    return types.void(array, types.intp), generate
