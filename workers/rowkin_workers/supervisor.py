"""Sees one task through: claims it, renews its lease while the compute process works, and commits the outcome."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

import sqlalchemy as sa

from rowkin_store import clusterings, datasets, jobs, logs, tables, tasks
from rowkin_store.child_process import ChildDied
from rowkin_store.database import Connection
from rowkin_store.problems import Fault, Refusal, problem_of
from rowkin_store.requests import earlier_id, parse_request
from rowkin_store.store import Store
from rowkin_store.tasks import Claim, Fenced
from rowkin_workers.compute import ComputeProcess
from rowkin_workers.dispatch import Dispatcher
from rowkin_workers.orders import Answer, EarlierClustering, Order

log = logging.getLogger(__name__)

TICK_SECONDS = 0.1
BLOATED_BYTES = 2**30


class _Stopping(Exception):
    """The worker was told to shut down."""


@dataclass
class Supervisor:
    store: Store
    dispatcher: Dispatcher
    compute: ComputeProcess
    stopping: threading.Event

    def run(self, task_id: str) -> None:
        """Never raises. Whatever it cannot record, the reaper mends once the lease runs out."""
        is_spread = False
        try:
            with self.store.database.writing() as connection:
                lease = self.store.settings.lease_seconds
                claim = None if self.stopping.is_set() else tasks.claim(connection, task_id, lease)
                order = _order_or_fail(connection, claim) if claim else None
            if claim and order:
                logs.ids.set({"job_id": claim.job.id, "task_id": task_id})
                self.compute.send(order)
                self.dispatcher.dispatch()
                is_spread = self._see_through(claim)
        except Exception:
            log.exception("The task was dropped, and will be requeued.")
            self.compute.kill()
        logs.ids.set(None)
        self.dispatcher.dispatch()
        if not self.stopping.is_set():
            if self.compute.memory > BLOATED_BYTES and not is_spread:
                self.compute.kill()
            self.compute.start()

    def _see_through(self, claim: Claim) -> bool:
        """Returns whether the job goes on, in which case the compute process holds work for its next task."""
        news: list[jobs.Event] = []
        try:
            try:
                answer = self._watch(claim, news)
                self._commit(claim, answer, news)
                log.info("The task %s.", "failed" if answer.error else "is done")
                return not answer.error and not answer.result
            except (ChildDied, _Stopping) as stop:
                self.compute.kill()
                is_lost = isinstance(stop, ChildDied) and not self.stopping.is_set()
                self._write(lambda connection: tasks.give_back(connection, claim, is_lost))
                log.warning(
                    "The task was given back, because %s.", "its compute process died" if is_lost else "of a stop"
                )
        except Fenced:
            self.compute.kill()
            with self.store.database.reading() as connection:
                is_ours = tasks.was_accepted(connection, claim)
            if not is_ours:
                self.store.blobs.delete(claim.prefix)
            log.info("The task was cancelled or taken over.")
        return False

    def _watch(self, claim: Claim, news: list[jobs.Event]) -> Answer:
        settings = self.store.settings
        started = ticked = renewed = time.monotonic()
        while True:
            message = self.compute.receive(TICK_SECONDS / 2)
            if message and message.answer:
                return message.answer
            news.extend([message.event] if message and message.event else [])
            now = time.monotonic()
            if now - ticked < TICK_SECONDS:
                continue
            ticked = now
            if self.stopping.is_set():
                raise _Stopping
            if excess := self._excess(claim.seconds_used + now - started):
                self.compute.kill()
                return Answer(error=Fault.OVER_LIMIT.problem(excess))
            try:
                if news or now - renewed > settings.lease_seconds / 4:
                    with self.store.database.writing() as connection:
                        tasks.renew(connection, claim, settings.lease_seconds, news)
                    news.clear()
                    renewed = now
                else:
                    with self.store.database.reading() as connection:
                        if not tasks.is_held(connection, claim):
                            raise Fenced
            except sa.exc.DBAPIError:
                if now - renewed > settings.lease_seconds:
                    raise

    def _excess(self, seconds: float) -> str | None:
        limits = self.store.settings
        if seconds > limits.max_job_seconds:
            return (
                f"The job passed its limit of {limits.max_job_seconds:g} seconds. Try fewer algorithms or values of k."
            )
        if self.compute.memory > limits.max_job_bytes:
            return (
                f"The job passed its limit of {limits.max_job_bytes / 2**20:,.0f} MiB. Try fewer columns or candidates."
            )
        return None

    def _commit(self, claim: Claim, answer: Answer, news: list[jobs.Event]) -> None:
        def commit(connection: Connection) -> None:
            datasets.hold_inputs(connection, claim.job.id)
            if news:
                tasks.renew(connection, claim, self.store.settings.lease_seconds, news)
            if answer.error:
                tasks.end_job(connection, claim, "failed", error=answer.error)
            elif answer.result:
                tasks.end_job(connection, claim, "succeeded", result=answer.result, prefix=claim.prefix, fraction=1)
                clusterings.save(connection, answer.rows)
                if answer.dataset:
                    dataset_id, name, read = answer.dataset
                    datasets.create(connection, claim.job.workspace, dataset_id, name, claim.prefix, read)
            elif answer.parts:
                tasks.spread(connection, claim, answer.parts)
            else:
                tasks.finish_part(connection, claim)

        try:
            self._write(commit)
        except (Fenced, sa.exc.OperationalError):
            raise
        except Exception as error:
            log.exception("The result could not be stored.")
            answer = Answer(error=problem_of(error))
            self._write(commit)

    def _write(self, change: Callable[[Connection], None]) -> None:
        """Outlasts a database restart of up to one lease, so that finished work is not thrown away."""
        deadline = time.monotonic() + self.store.settings.lease_seconds
        while True:
            try:
                with self.store.database.writing() as connection:
                    return change(connection)
            except sa.exc.OperationalError:
                if time.monotonic() > deadline or self.stopping.wait(0.25):
                    raise


def _order_or_fail(connection: Connection, claim: Claim) -> Order | None:
    job, earlier = claim.job, None
    try:
        if clustering_id := earlier_id(parse_request(job.spec)):
            row = clusterings.locate(connection, job.workspace, clustering_id)
            clusters = clusterings.summary(connection, clustering_id)
            sizes = {one.cluster: one.size for one in clusters} | {-1: row.outliers}
            earlier = EarlierClustering(**row._mapping, names={one.cluster: one.name for one in clusters}, sizes=sizes)
    except Refusal as deleted:
        tasks.end_job(connection, claim, "failed", error=deleted.problem)
        return None
    inputs = connection.scalars(sa.select(tables.job_inputs.c.dataset_id).filter_by(job_id=job.id)).all()
    return Order(
        job_id=job.id,
        workspace=job.workspace,
        request=job.spec,
        datasets={dataset_id: datasets.get(connection, job.workspace, dataset_id) for dataset_id in inputs},
        earlier=earlier,
        prefix=claim.prefix,
        part=claim.task.part,
        saved=claim.saved,
    )
