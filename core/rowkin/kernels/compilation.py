"""The two decorators for hot loops. Kernels are serial and release the GIL; `rowkin.kernels.parallel` spreads them."""

from collections.abc import Callable
from typing import Any

import numba
from numba.core import event

from rowkin.kernels.disk_cache import keep_on_disk


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function on its first call with each set of argument types, and keep the code on disk.

    Indices are checked only under NUMBA_BOUNDSCHECK=1, and dividing by zero gives infinity or NaN, as in numpy. numba
    tests every signed index for being negative, which the hottest loops avoid by casting theirs to an unsigned type.
    """
    compiled = numba.njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    keep_on_disk(compiled)
    return compiled


step: Callable[[Callable[..., Any]], Callable[..., Any]] = numba.njit(
    forceinline=True, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True
)
"""Marks a part of a kernel, which is inlined so that lanes stay in registers. Only compiled code can call it."""


def on_compiling(begin: Callable[[], None], end: Callable[[], None]) -> None:
    """From now on, call `begin` and `end` around the compiling of any kernel that is not in the cache."""

    class Listener(event.Listener):
        def on_start(self, compiling: event.Event) -> None:
            if _is_kernel(compiling.data["dispatcher"]):
                begin()

        def on_end(self, compiling: event.Event) -> None:
            if _is_kernel(compiling.data["dispatcher"]):
                end()

    event.register("numba:compile", Listener())


def _is_kernel(dispatcher: Any) -> bool:
    """numba also reports steps, which do not release the GIL, and other libraries' functions."""
    return dispatcher.py_func.__module__.startswith("rowkin.") and bool(dispatcher.targetoptions.get("nogil"))
