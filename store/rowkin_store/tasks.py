"""The life of a task: queued → running → done, under a lease, with its attempt number as the fence.

A job starts as one leading task. The leader either ends the job or spreads a stage of parts, and the last part to end
queues the next leader. No task ever waits for another.

Every function that takes a `Claim` and writes raises `Fenced` if the task is no longer that attempt's.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from rowkin_store import jobs, pending_deletions, tables
from rowkin_store.database import Connection, Now
from rowkin_store.jobs import Event, JobRow, Queue
from rowkin_store.plans import RELEASE, Plan
from rowkin_store.problems import Fault, Problem
from rowkin_store.tables import tasks

MAX_LOSSES = 3
"""A job fails when one of its tasks has lost its worker this many times."""
PUBLISHED_PER_WORKSPACE = 2
"""In each queue. The rest of a backlog waits in the database, so other workspaces take turns with it."""
LEASES_TO_AWAIT_RELEASE = 4
"""A spread job starts again if no worker of the release that began it has run it for this long."""
PICK_UP_SECONDS = 0.5
"""A task that is still queued after this long has found no free slot."""


class Fenced(Exception):
    """The task is no longer this attempt's: it was cancelled, deleted or given to another worker."""


class TaskRow(NamedTuple):
    """A row of the table `tasks`."""

    id: str
    workspace: str
    created_at: float
    job_id: str
    queue: Queue
    stage: int
    """Stages count from 1. A leading task has the number of the stage that it follows, so the first has 0."""
    part: int | None
    """None for a leading task."""
    status: Literal["queued", "running", "done"]
    attempt: int
    losses: int
    lease_until: float | None
    published_at: float | None

    @property
    def prefix(self) -> str:
        """Where this attempt at the task writes its blobs."""
        folder = "lead" if self.part is None else "parts"
        return f"{jobs.prefix_of(self.workspace, self.job_id)}/{folder}/{self.id}.{self.attempt}"


class QueuedTask(NamedTuple):
    id: str
    queue: Queue


@dataclass(frozen=True)
class Claim:
    """One attempt at a task."""

    task: TaskRow
    job: JobRow
    """As it was just before the claim."""
    saved: list[list[str]]
    """For each finished stage, the blob prefix of each of its parts."""

    @property
    def prefix(self) -> str:
        return self.task.prefix


def claim(connection: Connection, task_id: str, lease_seconds: float, only_short: bool = False) -> Claim | None:
    """Take a queued task for `lease_seconds`. Returns None if it is not queued, as when a message comes twice.

    A task is also declined if another release began its job, or with `only_short`, if it is long.
    """
    job = _lock_job_of(connection, task_id)
    row = connection.execute(sa.select(tasks).filter_by(id=task_id, status="queued")).first()
    if job is None or row is None or (only_short and row.queue != "short"):
        return None
    if row.stage > 0 and (job.plan is None or job.plan["release"] != RELEASE):
        _restart_if_forsaken(connection, job, lease_seconds)
        return None
    _count_run_time(connection, job, _is_being_run(connection, job))
    take = tasks.update().values(status="running", attempt=tasks.c.attempt + 1, lease_until=Now() + lease_seconds)
    task = TaskRow(**connection.execute(take.filter_by(id=task_id).returning(tasks)).one()._mapping)
    _mark_running(connection, job, attempt=max(job.attempt, task.attempt))
    return Claim(task, job, _prefixes_of_finished_stages(connection, task))


def _restart_if_forsaken(connection: Connection, job: JobRow, lease_seconds: float) -> None:
    """For a job that another release spread. 0.1.0 kept no plan, and no worker of it can be left to wait for."""
    now = connection.execute(sa.select(Now())).scalar_one()
    if job.counted_at and now - job.counted_at < LEASES_TO_AWAIT_RELEASE * lease_seconds:
        return
    for row in connection.execute(tasks.delete().filter_by(job_id=job.id).returning(tasks)).all():
        if row.attempt > 0:
            pending_deletions.schedule_now_and_later(connection, TaskRow(**row._mapping).prefix)
    jobs.add_tasks(connection, job.id, job.workspace, job.queue, stage=0, parts=[None], attempts_made=job.attempt)
    _mark_queued(connection, job)


def _mark_running(connection: Connection, job: JobRow, attempt: int) -> None:
    if job.status == "running" and job.attempt == attempt:
        return
    started_at = sa.func.coalesce(tables.jobs.c.started_at, Now())
    event = jobs.status_event("running", attempt)
    jobs.update(connection, job.id, [event], status="running", attempt=attempt, started_at=started_at)


def _prefixes_of_finished_stages(connection: Connection, task: TaskRow) -> list[list[str]]:
    finished = task.stage if task.part is None else task.stage - 1
    if finished == 0:
        return []
    prefixes: list[list[str]] = [[] for _ in range(finished)]
    parts = sa.select(tasks).where(tasks.c.job_id == task.job_id, tasks.c.part.is_not(None), tasks.c.stage <= finished)
    for row in connection.execute(parts.order_by(tasks.c.part)):
        prefixes[row.stage - 1].append(TaskRow(**row._mapping).prefix)
    return prefixes


def renew(connection: Connection, claim: Claim, lease_seconds: float, events: Sequence[Event] = ()) -> None:
    """Extend the lease, and record the events that the task has sent since the last renewal."""
    job = _fenced(connection, claim, lease_until=Now() + lease_seconds)
    if not events:
        return
    progress = {}
    for event in events:
        if event.name == "progress":
            progress = {"fraction": max(job.fraction, event.data["fraction"]), "stage": event.data["stage"]}
    with_attempt = [Event(event.name, event.data | {"attempt": claim.task.attempt}) for event in events]
    jobs.update(connection, job.id, with_attempt, **progress)


def is_held(connection: Connection, claim: Claim) -> bool:
    """Whether the task is still this attempt's. Unlike `renew`, this takes no lock."""
    return connection.scalar(sa.select(tasks.c.id).filter_by(**_fence(claim))) is not None


def was_accepted(connection: Connection, claim: Claim) -> bool:
    """Whether this attempt's blobs are in use, as after a commit whose acknowledgement was lost."""
    as_part = sa.select(tasks.c.id).filter_by(id=claim.task.id, attempt=claim.task.attempt, status="done")
    as_result = sa.select(tables.jobs.c.id).filter_by(id=claim.job.id, prefix=claim.prefix)
    return connection.execute(as_part.union(as_result)).first() is not None


def count_as_long(connection: Connection, claim: Claim) -> None:
    """Move the claim's job to the long queue, with all its tasks."""
    job = _fenced(connection, claim, queue="long")
    jobs.update(connection, job.id, [], queue="long")
    connection.execute(tasks.update().filter_by(job_id=job.id, queue="short").values(queue="long", published_at=None))


def next_short_task(connection: Connection, claim: Claim) -> str | None:
    """The id of the short task that the claim is to make way for, if one is waiting for a slot.

    Making way wastes work. So none is made for the claim's own workspace, nor for one whose job has had to make way
    and has not ended yet.
    """
    other = tasks.alias()
    ended_attempts = other.c.attempt - sa.case((other.c.status == "running", 1), else_=0)
    made_way = sa.select(other.c.workspace).where(
        other.c.status.in_(["queued", "running"]), other.c.queue == "long", ended_attempts > other.c.losses
    )
    waiting = sa.select(tasks.c.id).filter_by(status="queued", queue="short")
    waiting = waiting.where(tasks.c.created_at < Now() - PICK_UP_SECONDS)
    waiting = waiting.where(tasks.c.workspace != claim.job.workspace, tasks.c.workspace.not_in(made_way))
    return connection.scalar(waiting.order_by(tasks.c.id).limit(1))


def make_way(connection: Connection, held: Claim, task_id: str, lease_seconds: float) -> Claim | None:
    """Give back the held task and claim a short one in its place. If another slot was quicker, keep it and return None.

    The workspace's backlog is likely to turn out long too, so it moves to the long queue.
    """
    successor = claim(connection, task_id, lease_seconds, only_short=True)
    if successor is None:
        return None
    release(connection, held, is_lost=False)
    backlog = sa.select(tasks.c.id).filter_by(workspace=held.job.workspace, status="queued", queue="short")
    move = tasks.update().where(tasks.c.id.in_(backlog.with_for_update(skip_locked=True)))
    connection.execute(move.values(queue="long", published_at=None))
    return successor


def spread(connection: Connection, claim: Claim, parts: int, plan: Plan) -> None:
    """End a leading task by queuing the next stage, of `parts` tasks, which are to follow its plan."""
    job = _fenced(connection, claim, status="done")
    jobs.update(connection, job.id, [], plan=plan.model_dump())
    jobs.add_tasks(connection, job.id, job.workspace, job.queue, claim.task.stage + 1, range(parts))


def finish_part(connection: Connection, claim: Claim) -> None:
    """End a part. The last one of its stage queues the next leading task."""
    job = _fenced(connection, claim, status="done")
    unfinished = sa.select(tasks.c.id).where(tasks.c.job_id == job.id, tasks.c.status != "done")
    if connection.scalar(unfinished.limit(1)) is None:
        jobs.add_tasks(connection, job.id, job.workspace, job.queue, claim.task.stage, [None])


def complete_job(connection: Connection, claim: Claim, result: str) -> None:
    """End the job with its result, which is JSON. This attempt's blobs become the job's."""
    job = _fenced(connection, claim, status="done")
    jobs.end(connection, job, "succeeded", result=result, prefix=claim.prefix, fraction=1)


def fail_job(connection: Connection, claim: Claim, error: Problem) -> None:
    """End the claim's job with that error. Raises `Fenced` if the claim has been lost."""
    job = _fenced(connection, claim, status="done")
    jobs.end(connection, job, "failed", error)


def release(connection: Connection, claim: Claim, is_lost: bool) -> None:
    """Queue the task again. `is_lost` counts it towards `MAX_LOSSES`, which a worker that was told to stop does not."""
    job = _fenced(connection, claim, lease_until=None)
    _requeue(connection, job, claim.task, is_lost)


def expired(connection: Connection) -> list[str]:
    """The ids of the running tasks whose lease has run out."""
    return list(connection.scalars(sa.select(tasks.c.id).where(_has_expired())))


def requeue_if_expired(connection: Connection, task_id: str) -> None:
    """The lease is checked again under the job's lock, since it may have been renewed after `expired` listed it."""
    job = _lock_job_of(connection, task_id)
    row = connection.execute(sa.select(tasks).where(tasks.c.id == task_id, _has_expired())).first()
    if job and row:
        _requeue(connection, job, TaskRow(**row._mapping), is_lost=True)


def mark_for_publishing(connection: Connection, lost_after: float) -> list[QueuedTask]:
    """Return the tasks to send to workers now, oldest first, and record the time.

    They are those at the front of each workspace's queues which have not been sent in the last `lost_after` seconds.
    """
    position = sa.func.row_number().over(
        partition_by=(tasks.c.workspace, tasks.c.queue), order_by=(tasks.c.job_id, tasks.c.id)
    )
    queued = sa.select(tasks.c.id, position.label("position")).filter_by(status="queued").subquery()
    at_front = sa.select(queued.c.id).where(queued.c.position <= PUBLISHED_PER_WORKSPACE)
    is_due = tasks.c.published_at.is_(None) | (tasks.c.published_at <= Now() - lost_after)
    due = sa.select(tasks.c.id).where(tasks.c.id.in_(at_front), is_due).with_for_update(skip_locked=True)
    mark = tasks.update().where(tasks.c.id.in_(due)).values(published_at=Now())
    return sorted(
        QueuedTask(row.id, row.queue) for row in connection.execute(mark.returning(tasks.c.id, tasks.c.queue))
    )


def _has_expired() -> sa.ColumnElement[bool]:
    return (tasks.c.status == "running") & (tasks.c.lease_until < Now())


def _requeue(connection: Connection, job: JobRow, task: TaskRow, is_lost: bool) -> None:
    losses = task.losses + 1 if is_lost else task.losses
    if losses >= MAX_LOSSES:
        detail = f"Its worker was lost {MAX_LOSSES} times, which a lack of memory can cause. See the workers' logs."
        jobs.end(connection, job, "failed", Fault.WORKER_LOST.problem(detail))
        return
    connection.execute(
        tasks.update().filter_by(id=task.id).values(status="queued", losses=losses, lease_until=None, published_at=None)
    )
    pending_deletions.schedule_now_and_later(connection, task.prefix)
    if task.stage == 0:  # No work has been saved, so the job starts afresh.
        _mark_queued(connection, job)


def _mark_queued(connection: Connection, job: JobRow) -> None:
    event = jobs.status_event("queued", job.attempt)
    jobs.update(connection, job.id, [event], status="queued", stage="queued", fraction=0, plan=None)


def _fence(claim: Claim) -> dict[str, Any]:
    return {"id": claim.task.id, "attempt": claim.task.attempt, "status": "running"}


def _fenced(connection: Connection, claim: Claim, **values: Any) -> JobRow:
    """Change the task if this attempt still holds it, and return its locked job."""
    job = _lock_job_of(connection, claim.task.id)
    changed = connection.execute(tasks.update().filter_by(**_fence(claim)).values(**values)).rowcount
    if job is None or not changed:
        raise Fenced
    _count_run_time(connection, job, was_running=True)
    return job


def _count_run_time(connection: Connection, job: JobRow, was_running: bool) -> None:
    """Bring `counted_at` up to now. The time since then counts once, however many workers ran the job in it."""
    elapsed = Now() - tables.jobs.c.counted_at if was_running else 0
    change = tables.jobs.update().values(run_seconds=tables.jobs.c.run_seconds + elapsed, counted_at=Now())
    connection.execute(change.filter_by(id=job.id))


def _is_being_run(connection: Connection, job: JobRow) -> bool:
    held = sa.select(tasks.c.id).filter_by(job_id=job.id, status="running").where(tasks.c.lease_until >= Now())
    return job.status == "running" and connection.scalar(held.limit(1)) is not None


def _lock_job_of(connection: Connection, task_id: str) -> JobRow | None:
    job_id = sa.select(tasks.c.job_id).filter_by(id=task_id).scalar_subquery()
    row = connection.execute(sa.select(tables.jobs).where(tables.jobs.c.id == job_id).with_for_update()).first()
    return JobRow(**row._mapping) if row else None
