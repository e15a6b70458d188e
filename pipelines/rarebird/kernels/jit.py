"""How kernels are compiled, and the processor instructions that NumPy does not expose."""

import contextlib
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(**options: Any) -> Callable[[Function], Function]:
    """Compile without the GIL, so that a thread pool uses every core."""

    def decorate(function: Function) -> Function:
        jit = numba.njit(nogil=True, error_model="numpy", **options)(function)
        # An executor may have no writable folder at all; it then compiles once per process.
        with contextlib.suppress(RuntimeError):
            jit.enable_caching()
        return cast(Function, jit)

    return decorate


kernel = compiled()
inline_kernel = compiled(inline="always")
# Sums may be reordered into vector lanes: the result is fixed for a processor, not across them.
vector_kernel = compiled(fastmath={"reassoc", "contract", "nsz"})

# Kernels index with unsigned integers, which spares a test for negatives. Mixed with a signed one
# they would become floats, and Numba's int() does not convert them back; this does.
signed = cast(Callable[[Any], int], np.int64)


@intrinsic
def count_ones(_: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return numba.int64(numba.uint64), emit


@intrinsic
def lowest_one(_: Any, word: Any) -> Any:
    """The position of the lowest set bit, or 64 if there is none."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(numba.boolean, False))

    return numba.int64(numba.uint64), emit


@intrinsic
def prefetch(_: Any, table: Any, row: Any, column: Any) -> Any:
    """Start to bring table[row, column] into the cache."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array = context.make_array(table)(context, builder, arguments[0])
        cell = cgutils.get_item_pointer(context, builder, table, array, arguments[1:])
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        for_reading, to_keep, as_data = map(cgutils.int32_t, (0, 3, 1))
        call = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(call, [builder.bitcast(cell, cgutils.voidptr_t), for_reading, to_keep, as_data])

    return numba.void(table, numba.intp, numba.intp), emit
