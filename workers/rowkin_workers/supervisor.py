"""Runs one task: claims it, renews its lease while the compute process works, and commits the outcome."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa
from pydantic_core import from_json

from rowkin.results import OUTLIER
from rowkin_store import clusterings, contents, datasets, logs, pending_deletions, tasks
from rowkin_store.child_process import ChildDied
from rowkin_store.database import Connection
from rowkin_store.jobs import Event, JobRow
from rowkin_store.plans import Plan
from rowkin_store.problems import Fault, Problem, Refusal, problem_of
from rowkin_store.requests import earlier_clustering_id, parse_request
from rowkin_store.settings import Settings
from rowkin_store.store import Store
from rowkin_store.tasks import Claim, Fenced
from rowkin_workers.compute import ComputeProcess
from rowkin_workers.dispatch import Dispatcher
from rowkin_workers.orders import Answer, EarlierClustering, Order, piece_path, pieces_prefix

log = logging.getLogger(__name__)

CHECK_SECONDS = 0.1
"""Between looks at a running task's limits and lease. A cancel takes effect within about this time."""
RENEWALS_PER_LEASE = 4
RETRY_SECONDS = 0.25
MAX_IDLE_BYTES = 2**30
"""A compute process that still holds more after a job is replaced, which returns the memory to the system."""
LOADING_SECONDS = 1
"""A new compute process takes about this long to load the kernels of its first job, however small that is."""


class _Stopping(Exception):
    """The worker was told to shut down."""


class _MadeWay(Exception):
    """The express slot's job turned out long, and its task has been exchanged for a short one."""

    def __init__(self, successor: Claim) -> None:
        self.successor = successor


@dataclass
class _Attempt:
    """A claimed task while it runs. Times are those of `time.monotonic`."""

    claim: Claim
    plan: Plan
    is_long: bool
    unsaved: list[Event] = field(default_factory=list)
    is_working: bool = False
    """False while the compute process loads or compiles."""
    worked_seconds: float = 0
    started_at: float = field(default_factory=time.monotonic)
    checked_at: float = field(default_factory=time.monotonic)
    renewed_at: float = field(default_factory=time.monotonic)


@dataclass
class Supervisor:
    """Runs the tasks of one slot, one at a time, in its compute process. Setting `stopping` releases the task."""

    store: Store
    dispatcher: Dispatcher
    compute: ComputeProcess
    stopping: threading.Event
    is_express: bool = False
    """The slot is kept for short jobs."""
    on_long_task: Callable[[], None] = lambda: None
    """Called when the slot takes a long task, or its task turns out long."""

    def run(self, task_id: str) -> None:
        """Never raises. Whatever it cannot record, the reaper mends once the lease runs out."""
        successor = self._run_one(task_id)
        while successor:
            successor = self._run_one(successor)

    def _run_one(self, task: str | Claim) -> Claim | None:
        """Run the task of an id or a claim. Return the claim that it made way for, if it did."""
        job_continues = False
        successor = None
        try:
            job_continues = self._claim_and_run(task)
        except _MadeWay as made_way:
            successor = made_way.successor
        except Exception:
            log.exception("The task was dropped, and will be requeued.")
            self.compute.kill()
        logs.ids.set(None)
        self.dispatcher.dispatch()
        if not self.stopping.is_set():
            # While a job continues, the process holds work for its next task.
            if self.compute.memory > MAX_IDLE_BYTES and not job_continues:
                self.compute.kill()
            self.compute.start()
        return successor

    def _claim(self, connection: Connection, task_id: str) -> Claim | None:
        if self.stopping.is_set():
            return None
        return tasks.claim(connection, task_id, self.store.settings.lease_seconds, only_short=self.is_express)

    def _claim_and_run(self, task: str | Claim) -> bool:
        """Return whether the task was finished and its job continues in further tasks."""
        with self.store.database.writing() as connection:
            claim = task if isinstance(task, Claim) else self._claim(connection, task)
            if claim is None:
                return False
            try:
                earlier = _earlier_clustering(connection, claim.job)
            except Refusal as deleted:
                tasks.fail_job(connection, claim, deleted.problem)
                return False
            order = _order(connection, claim, earlier, self.store.settings)
        logs.ids.set({"job_id": claim.job.id, "task_id": claim.task.id})
        attempt = _Attempt(claim, order.plan, is_long=claim.job.queue == "long")
        if attempt.is_long:
            self.on_long_task()
        if self.compute.is_new:
            attempt.worked_seconds = -LOADING_SECONDS
        self.compute.send(order)
        self.dispatcher.dispatch()  # The claim has made room for the workspace's next task.
        try:
            return self._finish_or_release(attempt)
        except Fenced:
            self._abandon(claim)
            return False

    def _finish_or_release(self, attempt: _Attempt) -> bool:
        """Return what `_claim_and_run` does."""
        try:
            answer = self._await_answer(attempt)
            self._commit(attempt, answer)
        except ChildDied:
            self._release(attempt.claim, "its compute process died", is_lost=not self.stopping.is_set())
            return False
        except _Stopping:
            self._release(attempt.claim, "of a stop")
            return False
        except _MadeWay:
            self.compute.kill()
            log.warning("The task was given back, because it turned out long.")
            raise
        log.info("The task %s.", "failed" if answer.error else "is done")
        return not answer.error and not answer.result

    def _release(self, claim: Claim, cause: str, is_lost: bool = False) -> None:
        self.compute.kill()
        self._retrying(lambda: self._write(tasks.release, claim, is_lost))
        log.warning("The task was given back, because %s.", cause)

    def _abandon(self, claim: Claim) -> None:
        """Stop work on a task that is no longer this attempt's, and delete what it wrote."""
        self.compute.kill()
        with self.store.database.reading() as connection:
            was_accepted = tasks.was_accepted(connection, claim)
        if not was_accepted:
            self.store.blobs.delete(claim.prefix)
        log.info("The task was cancelled or taken over.")

    def _await_answer(self, attempt: _Attempt) -> Answer:
        """Keep the lease and enforce the limits until the answer comes."""
        while True:
            message = self.compute.receive(CHECK_SECONDS / 2)
            if message:
                attempt.is_working = not message.is_compiling
                if message.answer:
                    return message.answer
                if message.event:
                    attempt.unsaved.append(message.event)
            if time.monotonic() - attempt.checked_at < CHECK_SECONDS:
                continue
            self._attend(attempt)
            problem = self._exceeded_limit(attempt.claim.job.run_seconds + attempt.checked_at - attempt.started_at)
            if problem:
                self.compute.kill()
                return Answer(error=problem)

    def _attend(self, attempt: _Attempt) -> None:
        """Keep the lease, and raise `Fenced`, `_Stopping` or `_MadeWay` if the task is not to go on.

        A database that does not answer is put up with while the lease lasts.
        """
        if self.stopping.is_set():
            raise _Stopping
        now = time.monotonic()
        if attempt.is_working:
            attempt.worked_seconds += now - attempt.checked_at
        attempt.checked_at = now
        try:
            self._keep_lease(attempt)
            self._mind_length(attempt)
        except sa.exc.DBAPIError:
            if now - attempt.renewed_at > self.store.settings.lease_seconds:
                raise

    def _keep_lease(self, attempt: _Attempt) -> None:
        """Renew the lease if that is due or there are events to store, and otherwise see that it is still held."""
        lease_seconds = self.store.settings.lease_seconds
        if attempt.unsaved or attempt.checked_at - attempt.renewed_at > lease_seconds / RENEWALS_PER_LEASE:
            self._write(tasks.renew, attempt.claim, lease_seconds, attempt.unsaved)
            attempt.unsaved.clear()
            attempt.renewed_at = attempt.checked_at
            return
        with self.store.database.reading() as connection:
            if not tasks.is_held(connection, attempt.claim):
                raise Fenced

    def _mind_length(self, attempt: _Attempt) -> None:
        """A job that turns out long moves to the long queue. It keeps the express slot until a short one needs it."""
        job = attempt.claim.job
        seconds = attempt.worked_seconds + (job.run_seconds if attempt.claim.task.stage else 0)
        if not attempt.is_long and seconds > self.store.settings.short_job_seconds:
            self._write(tasks.count_as_long, attempt.claim)
            attempt.is_long = True
            self.on_long_task()
        if attempt.is_long and self.is_express:
            self._make_way_if_needed(attempt.claim)

    def _make_way_if_needed(self, claim: Claim) -> None:
        with self.store.database.reading() as connection:
            waiting_id = tasks.next_short_task(connection, claim)
        if waiting_id is None:
            return
        successor = self._write(tasks.make_way, claim, waiting_id, self.store.settings.lease_seconds)
        if successor:
            raise _MadeWay(successor)

    def _exceeded_limit(self, job_seconds: float) -> Problem | None:
        limits = self.store.settings
        if job_seconds > limits.max_job_seconds:
            return Fault.OVER_LIMIT.problem(
                f"The job passed its limit of {limits.max_job_seconds:g} seconds. Try fewer algorithms or values of k."
            )
        if self.compute.memory > limits.max_job_bytes:
            return Fault.OVER_LIMIT.problem(
                f"The job passed its limit of {limits.max_job_bytes / 2**20:,.0f} MiB. Try fewer columns or candidates."
            )
        return None

    def _commit(self, attempt: _Attempt, answer: Answer) -> None:
        """Store the answer. If the database rejects it, fail the job instead."""
        try:
            self._retrying(lambda: self._store(attempt, answer))
        except Fenced, _Stopping, _MadeWay, sa.exc.OperationalError:
            raise
        except Exception as error:
            log.exception("The result could not be stored.")
            failure = Answer(error=problem_of(error))
            self._retrying(lambda: self._store(attempt, failure))

    def _store(self, attempt: _Attempt, answer: Answer) -> None:
        """Many rows are inserted a piece at a time, so that others can write in between."""
        claim = attempt.claim
        if answer.result and (answer.stored_pieces or claim.task.attempt > 1):
            self._clear_earlier_pieces(attempt)
        for number in range(answer.stored_pieces):
            self._attend(attempt)
            rows = from_json(self.store.blobs.get(piece_path(claim.prefix, number)))
            with self._holding(claim) as connection:
                clusterings.save(connection, rows)
        self._write(self._store_answer, attempt, answer)

    def _clear_earlier_pieces(self, attempt: _Attempt) -> None:
        """An earlier try may have left some, under the same ids."""
        job_id = attempt.claim.job.id
        with self._holding(attempt.claim) as connection:
            contents.discard(connection, job_id)
        while self._write(contents.delete_some, job_id):
            self._attend(attempt)

    @contextmanager
    def _holding(self, claim: Claim) -> Iterator[Connection]:
        """A transaction during which the task stays this attempt's, and its datasets stay. Raises `Fenced`."""
        with self.store.database.writing() as connection:
            datasets.lock_inputs(connection, claim.job.id)
            tasks.renew(connection, claim, self.store.settings.lease_seconds)
            yield connection

    def _store_answer(self, connection: Connection, attempt: _Attempt, answer: Answer) -> None:
        claim = attempt.claim
        datasets.lock_inputs(connection, claim.job.id)
        if attempt.unsaved:
            tasks.renew(connection, claim, self.store.settings.lease_seconds, attempt.unsaved)
        if answer.error:
            tasks.fail_job(connection, claim, answer.error)
        elif answer.result:
            tasks.complete_job(connection, claim, answer.result)
            clusterings.save(connection, from_json(answer.rows))
            if answer.stored_pieces:
                pending_deletions.schedule(connection, pieces_prefix(claim.prefix))
            if answer.dataset:
                made = answer.dataset
                datasets.create(connection, claim.job.workspace, made.id, made.name, claim.prefix, made.ingested)
        elif answer.parts:
            tasks.spread(connection, claim, answer.parts, attempt.plan)
        else:
            tasks.finish_part(connection, claim)

    def _write[Outcome](self, change: Callable[..., Outcome], *arguments: Any) -> Outcome:
        """Call `change` with a transaction and the arguments."""
        with self.store.database.writing() as connection:
            return change(connection, *arguments)

    def _retrying(self, write: Callable[[], None]) -> None:
        """Try again for up to one lease, so that a database restart wastes no finished work."""
        deadline = None
        while True:
            try:
                return write()
            except sa.exc.OperationalError:
                deadline = deadline or time.monotonic() + self.store.settings.lease_seconds
                if time.monotonic() > deadline or self.stopping.wait(RETRY_SECONDS):
                    raise


def _earlier_clustering(connection: Connection, job: JobRow) -> EarlierClustering | None:
    """The clustering that the job builds on, if any. Raises a `Refusal` if it has been deleted since submission."""
    clustering_id = earlier_clustering_id(parse_request(job.spec))
    if clustering_id is None:
        return None
    row = clusterings.locate(connection, job.workspace, clustering_id)
    clusters = clusterings.summary(connection, clustering_id)
    names = {cluster.cluster: cluster.name for cluster in clusters}
    sizes = {cluster.cluster: cluster.size for cluster in clusters}
    sizes[OUTLIER] = row.outliers
    return EarlierClustering(
        prefix=row.prefix, position=row.position, algorithm=row.algorithm, variant=row.variant, names=names, sizes=sizes
    )


def _order(connection: Connection, claim: Claim, earlier: EarlierClustering | None, settings: Settings) -> Order:
    job = claim.job
    if job.plan:
        plan = Plan.model_validate(job.plan)
    else:
        plan = Plan.of(settings, datasets.input_cells(connection, job.id), tables=len(job.spec.get("datasets", [])))
    return Order(
        job_id=job.id,
        workspace=job.workspace,
        request=job.spec,
        datasets=datasets.inputs_json(connection, job.id),
        plan=plan,
        earlier=earlier,
        prefix=claim.prefix,
        part=claim.task.part,
        saved=claim.saved,
    )
