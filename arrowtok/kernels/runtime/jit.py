"""The decorators that compile kernels: on first use, and once per machine."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit
from numba.core.compiler_lock import global_compiler_lock
from numba.core.types.misc import unliteral

import arrowtok.kernels.runtime.forks  # noqa: F401  # Importing it makes compiling safe to fork.
from arrowtok.kernels.runtime.disk_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

_SHARED_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a loop that Python calls. It may not allocate, which spares reference counting."""
    return _cached(function, _nrt=False)


def brief_kernel(function: Function) -> Function:
    """A kernel that keeps the GIL, because it ends sooner than another thread would wake."""
    return _cached(function, _nrt=False, nogil=False)


def allocating_kernel(function: Function) -> Function:
    """A kernel that may create arrays. It is slower to compile, and to call helpers from.

    No helper may return an array to it: helpers count no references, so it would be freed twice.
    """
    return _cached(function)


def inlined(function: Function) -> Function:
    """A small helper that only kernels call."""
    return _helper(function, forceinline=True)


def subroutine(function: Function) -> Function:
    """A helper that only kernels call, too large or too seldom run to be worth inlining."""
    return _helper(function)


def _helper(function: Function, **options: bool) -> Function:
    """Compile a function for kernels to call. It is cached as a part of each of them."""
    compiler = njit(_nrt=False, no_cpython_wrapper=True, **_SHARED_OPTIONS, **options)
    dispatcher = compiler(function)
    template_for = dispatcher.get_call_template
    # Numba would compile the helper once more for each constant that it is called with.
    dispatcher.get_call_template = lambda args, kws: template_for(tuple(map(unliteral, args)), kws)
    return cast(Function, dispatcher)


def _cached(function: Function, **options: bool) -> Function:
    dispatcher = njit(**_SHARED_OPTIONS | options)(function)
    disk_cache = dispatcher._cache = KernelCache(function, allocates=options.get("_nrt", True))
    load_or_compile = dispatcher.compile

    def compile_once(signature: Any) -> Any:
        # Workers that start cold queue here, and all but the first find the result on disk.
        with global_compiler_lock, disk_cache.locked():
            return load_or_compile(signature)

    dispatcher.compile = compile_once
    # It imports every installed extension of Numba. Kernels use none, and compiling does it anyway.
    dispatcher._compilation_chain_init_hook = lambda: None
    return cast(Function, dispatcher)


@inlined
def as_int64(number: int) -> int:
    """Widen an int32 from an array, or each helper that is given it would compile once more."""
    return number + 0  # Numba's arithmetic is 64 bits wide, while its `int()` keeps the type.
