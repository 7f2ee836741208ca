"""How kernels are compiled, and the bit operations that numba lacks. All of it is portable."""

from __future__ import annotations

import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

from ppv_ros.arrays import Ints, Scalar

Function = TypeVar("Function", bound=Callable[..., Any])

LANES = 16
NO_KEY = np.int32(2**31 - 1)
_KERNEL_FOLDERS = ("features", "words", "recognition", "retrieval")

# NumPy's error model drops the checks for division by zero, which would stop loops vectorising.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


@cache
def _digest() -> str:
    package = Path(__file__).parent
    texts = (
        path.read_bytes()
        for folder in _KERNEL_FOLDERS
        for path in sorted(package.glob(f"{folder}/*.py"))
    )
    shared = ((package / name).read_bytes() for name in ("jit.py", "features/features.py"))
    relevant = (text for text in texts if b"ppv_ros.jit" in text)
    return f"{zlib.crc32(b''.join([*shared, *relevant])):08x}"


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and cache it where there is somewhere to write."""
    # numba's cache looks only at a kernel's own file, though kernels take in others' constants.
    function.__qualname__ += f"_{_digest()}"
    try:
        return cast("Function", njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # a read-only install with no home directory
        return cast("Function", njit(**_OPTIONS)(function))


def inner(function: Function) -> Function:
    """Compile a function that only kernels call. It must not allocate.

    With no reference counting, passing and slicing arrays is free.
    """
    return cast("Function", njit(no_cpython_wrapper=True, _nrt=False, **_OPTIONS)(function))


def inline(function: Function) -> Function:
    """Like `inner`, for the few lines at the heart of a loop."""
    options = {"no_cpython_wrapper": True, "_nrt": False, "forceinline": True, **_OPTIONS}
    return cast("Function", njit(**options)(function))


@inline
def padded(count: int) -> int:
    """Loops over whole blocks run as vector code alone, with no scalar tail."""
    return (count + 2 * LANES - 1) // (2 * LANES) * (2 * LANES)


@inner
def next_key(keys: Ints, last: Scalar) -> Scalar:
    """The least key above `last`, or NO_KEY. For a few of many, that is quicker than sorting."""
    least, floor = NO_KEY, np.int32(last)
    for at in range(len(keys)):
        least = min(least, keys[at] if keys[at] > floor else NO_KEY)
    return least


def _popcount(_context: Any, word: Any) -> Any:
    return word(word), lambda _context, builder, _signature, values: builder.ctpop(values[0])


def _at_most(_context: Any, array: Any, _index: Any, _bound: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        vector = ir.VectorType(ir.IntType(16), LANES)
        start = context.make_array(array)(context, builder, values[0]).data
        loaded = builder.load(
            builder.bitcast(builder.gep(start, [values[1]]), vector.as_pointer()), align=2
        )
        bounds = builder.insert_element(vector(None), values[2], cgutils.int32_t(0))
        bounds = builder.shuffle_vector(bounds, bounds, ir.VectorType(cgutils.int32_t, LANES)(None))
        flags = builder.bitcast(builder.icmp_unsigned("<=", loaded, bounds), ir.IntType(LANES))
        return builder.zext(flags, ir.IntType(64))

    return types.uint64(array, types.uint64, types.uint16), generate


def _prefetch(_context: Any, array: Any, _index: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        start = context.make_array(array)(context, builder, values[0]).data
        address = builder.bitcast(builder.gep(start, [values[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        read, keep, data = (cgutils.int32_t(flag) for flag in (0, 3, 1))
        builder.call(hint, [address, read, keep, data])

    return types.void(array, types.intp), generate


popcount: Callable[[Any], Any] = intrinsic(_popcount)
# A bit for each of the LANES 16-bit values from array[index] on: is it at most the bound?
at_most: Callable[[Any, Any, Any], Any] = intrinsic(_at_most)
prefetch: Callable[[Any, Any], None] = intrinsic(_prefetch)  # starts loading array[index]
