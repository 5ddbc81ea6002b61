"""Wakes the requests that wait on a job. One query serves them all, so none holds a connection."""

import asyncio
import contextlib
import logging
import threading
import time
from dataclasses import dataclass, field

from starlette.concurrency import run_in_threadpool

from rowkin_store import jobs
from rowkin_store.database import Database
from rowkin_store.jobs import JobState

log = logging.getLogger(__name__)

MIN_POLL_SECONDS = 0.005
MAX_POLL_SECONDS = 0.05
RETRY_SECONDS = 0.5


@dataclass(frozen=True, eq=False)
class _Waiter:
    job_id: str
    after_event: int | None
    since: float = field(default_factory=time.monotonic)
    woken: asyncio.Event = field(default_factory=asyncio.Event)

    def is_satisfied_by(self, state: JobState) -> bool:
        has_new_event = self.after_event is not None and state.last_event > self.after_event
        return state.has_ended or has_new_event


class Watcher:
    """Polls the database while any request is waiting. Setting `stopping` wakes them all."""

    def __init__(self, database: Database, stopping: threading.Event) -> None:
        self._database = database
        self._stopping = stopping
        self._waiters: set[_Waiter] = set()
        self._poller: asyncio.Task[None] | None = None

    async def wait(self, job_id: str, seconds: float, after_event: int | None = None) -> None:
        """Return when the job ends or is deleted, when it has an event past `after_event`, or after `seconds`."""
        waiter = _Waiter(job_id, after_event)
        self._waiters.add(waiter)
        if self._poller is None or self._poller.done():
            self._poller = asyncio.create_task(self._poll())
        try:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(waiter.woken.wait(), seconds)
        finally:
            self._waiters.discard(waiter)

    async def _poll(self) -> None:
        while waiters := list(self._waiters):
            job_ids = {waiter.job_id for waiter in waiters}
            try:
                states = await run_in_threadpool(self._read_states, job_ids)
            except Exception:
                log.warning("Jobs could not be watched; trying again.")
                states = dict.fromkeys(job_ids, JobState(last_event=0, has_ended=False))
                await asyncio.sleep(RETRY_SECONDS)
            for waiter in waiters:
                if waiter.is_satisfied_by(states[waiter.job_id]) or self._stopping.is_set():
                    waiter.woken.set()
            await asyncio.sleep(_poll_interval(waiters))

    def _read_states(self, job_ids: set[str]) -> dict[str, JobState]:
        with self._database.reading() as connection:
            return jobs.states(connection, job_ids)


def _poll_interval(waiters: list[_Waiter]) -> float:
    """A job that has just begun may be about to end, so it is looked at more often, unless there are many to query."""
    shortest_wait = time.monotonic() - max(waiter.since for waiter in waiters)
    for_latency = shortest_wait / 20  # Polling then adds at most 5% to a wait.
    for_load = len(waiters) / 5000  # The queries then read about 5,000 rows a second.
    return min(MAX_POLL_SECONDS, max(MIN_POLL_SECONDS, for_latency, for_load))
