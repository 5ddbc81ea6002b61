"""Runs one task: claims it, renews its lease while the compute process works, and commits the outcome."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

import sqlalchemy as sa

from rowkin.results import OUTLIER
from rowkin_store import clusterings, datasets, logs, tasks
from rowkin_store.child_process import ChildDied
from rowkin_store.database import Connection
from rowkin_store.jobs import Event, JobRow
from rowkin_store.problems import Fault, Problem, Refusal, problem_of
from rowkin_store.requests import earlier_clustering_id, parse_request
from rowkin_store.store import Store
from rowkin_store.tasks import Claim, Fenced
from rowkin_workers.compute import ComputeProcess
from rowkin_workers.dispatch import Dispatcher
from rowkin_workers.orders import Answer, EarlierClustering, Order

log = logging.getLogger(__name__)

CHECK_SECONDS = 0.1
"""Between looks at a running task's limits and lease. A cancel takes effect within about this time."""
RENEWALS_PER_LEASE = 4
RETRY_SECONDS = 0.25
MAX_IDLE_BYTES = 2**30
"""A compute process that still holds more after a job is replaced, which returns the memory to the system."""


class _Stopping(Exception):
    """The worker was told to shut down."""


@dataclass
class Supervisor:
    """Runs the tasks of one slot, one at a time, in its compute process. Setting `stopping` releases the task."""

    store: Store
    dispatcher: Dispatcher
    compute: ComputeProcess
    stopping: threading.Event

    def run(self, task_id: str) -> None:
        """Never raises. Whatever it cannot record, the reaper mends once the lease runs out."""
        job_continues = False
        try:
            job_continues = self._claim_and_run(task_id)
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

    def _claim_and_run(self, task_id: str) -> bool:
        """Return whether the task was finished and its job continues in further tasks."""
        with self.store.database.writing() as connection:
            if self.stopping.is_set():
                return False
            claim = tasks.claim(connection, task_id, self.store.settings.lease_seconds)
            if claim is None:
                return False
            try:
                earlier = _earlier_clustering(connection, claim.job)
            except Refusal as deleted:
                tasks.fail_job(connection, claim, deleted.problem)
                return False
            order = _order(connection, claim, earlier)
        logs.ids.set({"job_id": claim.job.id, "task_id": task_id})
        self.compute.send(order)
        self.dispatcher.dispatch()  # The claim has made room for the workspace's next task.
        try:
            return self._finish_or_release(claim)
        except Fenced:
            self._abandon(claim)
            return False

    def _finish_or_release(self, claim: Claim) -> bool:
        """Return what `_claim_and_run` does."""
        unsaved: list[Event] = []
        try:
            answer = self._await_answer(claim, unsaved)
        except ChildDied:
            self._release(claim, is_lost=not self.stopping.is_set())
            return False
        except _Stopping:
            self._release(claim, is_lost=False)
            return False
        self._commit(claim, answer, unsaved)
        log.info("The task %s.", "failed" if answer.error else "is done")
        return not answer.error and not answer.result

    def _release(self, claim: Claim, is_lost: bool) -> None:
        self.compute.kill()
        self._write(lambda connection: tasks.release(connection, claim, is_lost))
        log.warning("The task was given back, because %s.", "its compute process died" if is_lost else "of a stop")

    def _abandon(self, claim: Claim) -> None:
        """Stop work on a task that is no longer this attempt's, and delete what it wrote."""
        self.compute.kill()
        with self.store.database.reading() as connection:
            was_accepted = tasks.was_accepted(connection, claim)
        if not was_accepted:
            self.store.blobs.delete(claim.prefix)
        log.info("The task was cancelled or taken over.")

    def _await_answer(self, claim: Claim, unsaved: list[Event]) -> Answer:
        """Keep the lease and enforce the limits until the answer comes. Events wait in `unsaved` until stored."""
        started_at = checked_at = renewed_at = time.monotonic()
        while True:
            message = self.compute.receive(CHECK_SECONDS / 2)
            if message and message.answer:
                return message.answer
            if message and message.event:
                unsaved.append(message.event)

            now = time.monotonic()
            if now - checked_at < CHECK_SECONDS:
                continue
            checked_at = now
            if self.stopping.is_set():
                raise _Stopping
            problem = self._exceeded_limit(job_seconds=self._seconds_charged(claim) + now - started_at)
            if problem:
                self.compute.kill()
                return Answer(error=problem)
            if self._keep_lease(claim, unsaved, since_renewal=now - renewed_at):
                unsaved.clear()
                renewed_at = now

    def _seconds_charged(self, claim: Claim) -> float:
        """A job that passed its limit while no worker ran it was held up by an outage, which is not its fault."""
        if claim.seconds_used > self.store.settings.max_job_seconds:
            return 0
        return claim.seconds_used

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

    def _keep_lease(self, claim: Claim, events: list[Event], since_renewal: float) -> bool:
        """Renew the lease if that is due or there are events to store, and return whether it was renewed.

        Raises `Fenced` if the task is lost. A database that does not answer is put up with while the lease lasts.
        """
        lease_seconds = self.store.settings.lease_seconds
        try:
            if events or since_renewal > lease_seconds / RENEWALS_PER_LEASE:
                with self.store.database.writing() as connection:
                    tasks.renew(connection, claim, lease_seconds, events)
                return True
            with self.store.database.reading() as connection:
                if not tasks.is_held(connection, claim):
                    raise Fenced
        except sa.exc.DBAPIError:
            if since_renewal > lease_seconds:
                raise
        return False

    def _commit(self, claim: Claim, answer: Answer, events: list[Event]) -> None:
        """Store the answer. If the database rejects it, fail the job instead."""
        try:
            self._write(lambda connection: self._store_answer(connection, claim, answer, events))
        except (Fenced, sa.exc.OperationalError):
            raise
        except Exception as error:
            log.exception("The result could not be stored.")
            failure = Answer(error=problem_of(error))
            self._write(lambda connection: self._store_answer(connection, claim, failure, events))

    def _store_answer(self, connection: Connection, claim: Claim, answer: Answer, events: list[Event]) -> None:
        datasets.lock_inputs(connection, claim.job.id)
        if events:
            tasks.renew(connection, claim, self.store.settings.lease_seconds, events)
        if answer.error:
            tasks.fail_job(connection, claim, answer.error)
        elif answer.result:
            tasks.complete_job(connection, claim, answer.result)
            clusterings.save(connection, answer.rows)
            if answer.dataset:
                made = answer.dataset
                datasets.create(connection, claim.job.workspace, made.id, made.name, claim.prefix, made.ingested)
        elif answer.parts:
            tasks.spread(connection, claim, answer.parts)
        else:
            tasks.finish_part(connection, claim)

    def _write(self, change: Callable[[Connection], None]) -> None:
        """Run a transaction, trying again for up to one lease so that a database restart wastes no finished work."""
        deadline = time.monotonic() + self.store.settings.lease_seconds
        while True:
            try:
                with self.store.database.writing() as connection:
                    change(connection)
                return
            except sa.exc.OperationalError:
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


def _order(connection: Connection, claim: Claim, earlier: EarlierClustering | None) -> Order:
    job = claim.job
    return Order(
        job_id=job.id,
        workspace=job.workspace,
        request=job.spec,
        datasets=datasets.inputs_of(connection, job.workspace, job.id),
        earlier=earlier,
        prefix=claim.prefix,
        part=claim.task.part,
        saved=claim.saved,
    )
