"""One thread pool for the kernels, which release the GIL.

Work is cut into the same pieces and merged in the same order for any number of threads, so results never depend on it.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from itertools import chain, islice
from typing import Any

from threadpoolctl import ThreadpoolController

from rowkin.kernels.cgroups import core_limit

_THREAD_NAME = "rowkin-kernel"
_PIECES_PER_THREAD = 2
"""One at work and one waiting, so that no thread idles while the caller takes an answer."""


def thread_count() -> int:
    """`ROWKIN_THREADS` if it is set, and otherwise the number of cores that this process may use."""
    setting = os.environ.get("ROWKIN_THREADS")
    if setting:
        return int(setting)
    if hasattr(os, "sched_getaffinity"):
        cores = len(os.sched_getaffinity(0))
        return min(cores, core_limit() or cores)
    return os.cpu_count() or 1


@cache
def _pool(threads: int, _process: int) -> ThreadPoolExecutor:
    """Keyed by process, because a fork keeps the pool and loses its threads."""
    return ThreadPoolExecutor(threads, thread_name_prefix=_THREAD_NAME)


def stream[Piece, Answer](work: Callable[[Piece], Answer], pieces: Iterable[Piece]) -> Iterator[Answer]:
    """Like `map`, in parallel, holding only a few pieces at a time. Nested calls run in their caller's thread."""
    threads = thread_count()
    # The pool's threads must not wait for the pool, which could have none left to do the work.
    is_nested = threading.current_thread().name.startswith(_THREAD_NAME)
    if threads == 1 or is_nested:
        yield from map(work, pieces)
        return
    rest = iter(pieces)
    first_two = list(islice(rest, 2))
    if len(first_two) < 2:
        yield from map(work, first_two)
        return
    pending: deque[Future[Answer]] = deque()
    for piece in chain(first_two, rest):
        pending.append(_pool(threads, os.getpid()).submit(work, piece))
        if len(pending) > _PIECES_PER_THREAD * threads:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def each[Piece, Answer](work: Callable[[Piece], Answer], pieces: Iterable[Piece]) -> list[Answer]:
    """The answer for each piece, in the pieces' order, worked out in parallel."""
    return list(stream(work, pieces))


def slices(count: int, size: int) -> list[slice]:
    """`range(count)` in consecutive slices of `size`. The last may be shorter."""
    return [slice(start, min(count, start + size)) for start in range(0, count, size)]


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def serial_blas() -> AbstractContextManager[Any]:
    """A context in which BLAS keeps to one thread. More would spin beside the pool's threads and starve them."""
    return _libraries().limit(limits=1, user_api="blas")
