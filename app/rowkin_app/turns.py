"""Shares an API process's threads and memory among the workspaces, so that none can take them all."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakValueDictionary

import anyio

from rowkin_store.problems import Fault, Refusal

PATIENCE_SECONDS = 20
"""How long a request waits for a turn. Proxies commonly give up after 60."""
REST_SECONDS = 0.03
ASSURED_BYTES = 2**20
"""A request up to this size is small. A workspace's small ones may hold this much even when all the rest is taken."""
SMALL_SHARE = 1 / 16
"""Of the total, for a workspace's small requests when its large ones have used up its half."""


class Lane:
    """Limits how much of one kind of work runs at once.

    A request first queues behind its own workspace, and only then among all. So however many requests one workspace
    has sent, just `each` of them can be ahead of another's.
    """

    def __init__(self, each: int, total: int, patience: float | None = PATIENCE_SECONDS) -> None:
        """A request that has waited for `patience` seconds is refused. With None, it waits as long as it takes."""
        self._each = each
        self._patience = patience
        self._own: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
        self._shared = asyncio.Semaphore(total)
        self._threads = anyio.CapacityLimiter(total)

    @asynccontextmanager
    async def turn(self, workspace: str) -> AsyncIterator[None]:
        """Raises a `Refusal`: 429 if the workspace's own requests were in the way, and 503 if others' were."""
        deadline = None if self._patience is None else asyncio.get_running_loop().time() + self._patience
        own = self._own.setdefault(workspace, asyncio.Semaphore(self._each))
        async with _acquired(own, deadline, _too_many), _acquired(self._shared, deadline, _too_busy):
            yield

    async def run[Outcome](self, workspace: str, work: Callable[..., Outcome], *arguments: Any) -> Outcome:
        """Call `work` in a thread, when the workspace's turn comes."""
        async with self.turn(workspace):
            return await anyio.to_thread.run_sync(work, *arguments, limiter=self._threads)


class RestingLane(Lane):
    """For work in which native code holds Python's lock for long stretches, as in parsing a large body.

    A small request needs the lock dozens of times, and would wait out one stretch after another. So such work is
    followed by a rest, in which the others can finish.
    """

    async def run[Outcome](self, workspace: str, work: Callable[..., Outcome], *arguments: Any) -> Outcome:
        def work_and_rest() -> Outcome:
            started = time.thread_time()
            try:
                return work(*arguments)
            finally:
                if time.thread_time() - started > REST_SECONDS:
                    time.sleep(REST_SECONDS)

        return await super().run(workspace, work_and_rest)


@dataclass(frozen=True)
class Lanes:
    """A lane for each kind of work, so that quick kinds never queue behind slow ones."""

    queries: Lane = field(default_factory=lambda: Lane(each=3, total=24))
    """Small reads and writes of the database."""
    replies: Lane = field(default_factory=lambda: Lane(each=2, total=8, patience=None))
    """The reads of a request that can no longer be refused: it has made something, or its stream has begun."""
    downloads: Lane = field(default_factory=lambda: Lane(each=1, total=4, patience=None))
    """The next piece of a download."""
    submissions: Lane = field(default_factory=lambda: RestingLane(each=1, total=4))
    uploads: Lane = field(default_factory=lambda: Lane(each=2, total=4, patience=None))
    """The reading of a file, which would have to be sent again if it were refused."""
    placing: Lane = field(default_factory=lambda: Lane(each=1, total=3))
    """Rows that are placed by a model."""
    documents: Lane = field(default_factory=lambda: Lane(each=1, total=2))
    """Reports, explanations, hierarchies and large clusterings."""


class MemoryAllowance:
    """Counts the memory that open requests hold for as long as their clients take. Use it on the event loop only."""

    def __init__(self, total_bytes: int) -> None:
        self._total_bytes = total_bytes
        self.most_at_once = total_bytes * 3 // 4
        """For one request, so that some is always left for other workspaces."""
        self._held: Counter[str] = Counter()
        self._held_by_small: Counter[str] = Counter()
        """The part of `_held` that small requests hold."""

    @contextmanager
    def holding(self, workspace: str, size: int) -> Iterator[None]:
        """Raises a `Refusal` past half of the total for one workspace, or past the total for all.

        A workspace that holds next to nothing may take more than half at once, as its largest downloads must. Its
        polls and cancels still go through.
        """
        if size > ASSURED_BYTES:
            self._check_own_share(workspace, size)
            self._check_total(size)
            with _counting(self._held, workspace, size):
                yield
            return
        small_bytes = self._held_by_small[workspace] + size
        if small_bytes > ASSURED_BYTES:
            if small_bytes > SMALL_SHARE * self._total_bytes:
                self._check_own_share(workspace, size)
            self._check_total(size)
        with _counting(self._held, workspace, size), _counting(self._held_by_small, workspace, size):
            yield

    def _check_own_share(self, workspace: str, size: int) -> None:
        own = self._held[workspace]
        if own > ASSURED_BYTES and own + size > self._total_bytes / 2:
            raise _too_many()

    def _check_total(self, size: int) -> None:
        if self._held.total() + size > self._total_bytes + ASSURED_BYTES:
            raise _too_busy()


@contextmanager
def _counting(held: Counter[str], workspace: str, size: int) -> Iterator[None]:
    held[workspace] += size
    try:
        yield
    finally:
        held[workspace] -= size
        if not held[workspace]:
            del held[workspace]


@asynccontextmanager
async def _acquired(
    semaphore: asyncio.Semaphore, deadline: float | None, refusal: Callable[[], Refusal]
) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout_at(deadline):
            await semaphore.acquire()
    except TimeoutError:
        raise refusal() from None
    try:
        yield
    finally:
        semaphore.release()


def _too_many() -> Refusal:
    return Refusal(Fault.TOO_MANY, "This workspace has too many requests under way. Send fewer at once.")


def _too_busy() -> Refusal:
    return Refusal(Fault.UNAVAILABLE, "The service is busy. Try again shortly.")
