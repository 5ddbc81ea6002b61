"""The two decorators for hot loops. Kernels are serial and release the GIL; `rowkin.kernels.parallel` spreads them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import event


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    compiled = numba.njit(function, cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    save = compiled._cache.save_overload

    def save_alone(*arguments: Any) -> None:
        """numba takes no lock, so two processes could file two signatures under one name, for good."""
        from filelock import FileLock

        with FileLock(Path(compiled.stats.cache_path, "kernels.lock")):
            save(*arguments)

    compiled._cache.save_overload = save_alone
    return compiled


# A step of a kernel, merged into its caller so that lanes stay in registers.
step: Callable[[Callable[..., Any]], Callable[..., Any]] = numba.njit(
    forceinline=True, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True
)


def on_compiling(begin: Callable[[], None], end: Callable[[], None]) -> None:
    """Call these around the compiling of any kernel that is not in the cache."""

    def for_kernels(tell: Callable[[], None], happened: Any) -> None:
        dispatcher = happened.data["dispatcher"]
        if dispatcher.py_func.__module__.startswith("rowkin.") and dispatcher.targetoptions.get("nogil"):
            tell()

    class Listener(event.Listener):
        def on_start(self, happened: Any) -> None:
            for_kernels(begin, happened)

        def on_end(self, happened: Any) -> None:
            for_kernels(end, happened)

    event.register("numba:compile", Listener())
