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
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Piece = TypeVar("Piece")
Answer = TypeVar("Answer")

_NAME = "rowkin-kernel"


def thread_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(os.environ.get("ROWKIN_THREADS") or cores or 1)


@cache
def _pool(threads: int, _process: int) -> ThreadPoolExecutor:
    """Keyed by process, because a fork keeps the pool and loses its threads."""
    return ThreadPoolExecutor(threads, thread_name_prefix=_NAME)


def stream(work: Callable[[Piece], Answer], pieces: Iterable[Piece]) -> Iterator[Answer]:
    """Like `map`, in parallel, holding only a few pieces at a time. Nested calls run in their caller's thread."""
    threads = thread_count()
    alone = isinstance(pieces, list | range) and len(pieces) < 2
    if alone or threads == 1 or threading.current_thread().name.startswith(_NAME):
        yield from map(work, pieces)
        return
    pending: deque[Future[Answer]] = deque()
    for piece in pieces:
        pending.append(_pool(threads, os.getpid()).submit(work, piece))
        if len(pending) > 2 * threads:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def each(work: Callable[[Piece], Answer], pieces: Iterable[Piece]) -> list[Answer]:
    return list(stream(work, pieces))


def slices(count: int, size: int) -> list[slice]:
    return [slice(start, min(count, start + size)) for start in range(0, count, size)]


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def serial_blas() -> AbstractContextManager[Any]:
    """BLAS threads would spin beside the pool's and starve it."""
    return _libraries().limit(limits=1, user_api="blas")
