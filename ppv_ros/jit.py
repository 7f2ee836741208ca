"""How kernels are compiled, and the bit operations that numba lacks. All of it is portable."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, cast

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])

# NumPy's error model drops the checks for division by zero, which would stop loops vectorising.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and cache it where there is somewhere to write."""
    try:
        return cast("Function", njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # a read-only install with no home directory
        return cast("Function", njit(**_OPTIONS)(function))


def inner(function: Function) -> Function:
    """Compile a function that only kernels call. It must not allocate.

    With no reference counting, passing and slicing arrays is free.
    """
    return cast("Function", njit(no_cpython_wrapper=True, _nrt=False, **_OPTIONS)(function))


def _popcount(_context: Any, word: Any) -> Any:
    return word(word), lambda _context, builder, _signature, values: builder.ctpop(values[0])


def _lowest_bit(_context: Any, word: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.false_bit)

    return word(word), generate


def _prefetch(_context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        start = context.make_array(array)(context, builder, values[0]).data
        address = builder.bitcast(builder.gep(start, [values[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        read, keep, data = (cgutils.int32_t(flag) for flag in (0, 3, 1))
        builder.call(hint, [address, read, keep, data])

    return types.void(array, types.intp), generate


popcount: Callable[[Any], Any] = intrinsic(_popcount)
lowest_bit: Callable[[Any], Any] = intrinsic(_lowest_bit)
prefetch: Callable[[Any, Any], None] = intrinsic(_prefetch)  # starts loading array[index]
