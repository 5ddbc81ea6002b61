"""Jobs, their status and their events. Whatever changes a job or its tasks locks the job's row first."""

import json
import re
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa
from pydantic import BaseModel, Field

from rowkin.results import Best, Result
from rowkin_store import contents, idempotency, pending_deletions, tables
from rowkin_store.database import Connection, Now, new_id
from rowkin_store.paging import page
from rowkin_store.problems import Fault, Problem, Refusal, not_found
from rowkin_store.tables import job_inputs, jobs, tasks

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Queue = Literal["short", "long"]
FINAL = ("succeeded", "failed", "cancelled")

_WITHOUT_RESULT = [column for column in jobs.columns if column.name != "result"]
_OPENING_IN_0_1_0 = re.compile(r'\{"structure":[^,]+,"recommended":')
"""Of a stored result. Later ones have `best` between these two fields."""


class JobRow(NamedTuple):
    """A row of the table `jobs`."""

    id: str
    workspace: str
    created_at: float
    kind: str
    spec: dict[str, Any]
    queue: Queue
    status: Status
    attempt: int
    fraction: float
    stage: str
    """The words of its progress. A task's `stage` is another thing, a number."""
    last_event: int
    started_at: float | None
    finished_at: float | None
    error: dict[str, Any] | None
    prefix: str | None
    plan: dict[str, Any] | None
    run_seconds: float
    counted_at: float | None
    renames: int
    spec_bytes: int
    result: str | None = None
    """JSON, once the job has succeeded and if it was asked for."""


class Event(NamedTuple):
    """Something to tell a job's followers. The names are `status`, `progress` and `candidate`."""

    name: str
    data: dict[str, Any]


class StoredEvent(NamedTuple):
    number: int
    """Each job's events count from 1."""
    name: str
    data: str
    """JSON."""


class JobState(NamedTuple):
    """As much of a job as its followers need in order to know whether to look again."""

    last_event: int
    has_ended: bool


class Progress(BaseModel):
    fraction: float
    stage: str


class Job(BaseModel):
    id: str
    kind: str
    status: Status
    attempt: int = Field(description="0 until a worker claims the job; higher than 1 if it had to start again.")
    progress: Progress
    spec: dict[str, Any] = Field(description="As it was submitted.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    error: Problem | None
    result: Result | None = Field(default=None, description="Once the job has succeeded. Null in lists.")


def record(job: JobRow) -> Job:
    """The job as the API shows it, without its result."""
    progress = Progress(fraction=job.fraction, stage=job.stage)
    return Job.model_validate(job._asdict() | {"progress": progress, "result": None})


def as_json(job: JobRow) -> str:
    """The job as the API sends it. The result can be large, so its stored JSON is spliced in without being parsed."""
    opening = record(job).model_dump_json(exclude={"result"}).removesuffix("}")
    return f'{opening},"result":{result_json(job)}}}'


def result_json(job: JobRow) -> str:
    """The job's result, or `null`. One that 0.1.0 stored gains today's fields, with `best` from its recommendation."""
    if job.result is None:
        return "null"
    if not _OPENING_IN_0_1_0.match(job.result):
        return job.result
    result = Result.model_validate_json(job.result)
    if result.recommended:
        result.best = Best(**dict(result.recommended))
    return result.model_dump_json()


def prefix_of(workspace: str, job_id: str) -> str:
    """The prefix of all of a job's blobs."""
    return f"{workspace}/jobs/{job_id}"


def submit(
    connection: Connection, workspace: str, spec: dict[str, Any], inputs: Collection[str], queue: Queue, max_queued: int
) -> str:
    """Queue a job with its first task, and return its id. `inputs` are the ids of the datasets that it depends on."""
    count_queued = sa.select(sa.func.count()).select_from(jobs).filter_by(status="queued", workspace=workspace)
    queued = connection.execute(count_queued).scalar_one()
    if queued >= max_queued:
        raise Refusal(Fault.TOO_MANY, f"This workspace has {queued:,} queued jobs, the limit. Wait, or cancel some.")
    job_id = new_id("job")
    connection.execute(
        jobs.insert().values(
            id=job_id,
            workspace=workspace,
            created_at=Now(),
            kind=spec["kind"],
            spec=spec,
            spec_bytes=len(json.dumps(spec)),
            queue=queue,
            status="queued",
            attempt=0,
            fraction=0,
            stage="queued",
            last_event=0,
        )
    )
    if inputs:
        links = [{"job_id": job_id, "dataset_id": dataset_id} for dataset_id in set(inputs)]
        connection.execute(job_inputs.insert(), links)
    add_tasks(connection, job_id, workspace, queue, stage=0, parts=[None])
    update(connection, job_id, [status_event("queued", attempt=0)])
    return job_id


def add_tasks(
    connection: Connection,
    job_id: str,
    workspace: str,
    queue: Queue,
    stage: int,
    parts: Sequence[int | None],
    attempts_made: int = 0,
) -> None:
    """Queue a task for each of `parts`. A part of None is the leading task."""
    insert = tasks.insert().values(
        job_id=job_id,
        workspace=workspace,
        created_at=Now(),
        queue=queue,
        stage=stage,
        status="queued",
        attempt=attempts_made,
        losses=0,
    )
    connection.execute(insert, [{"id": new_id("task"), "part": part} for part in parts])


def get(connection: Connection, workspace: str, job_id: str, lock: bool = False, with_result: bool = False) -> JobRow:
    """Raises a `Refusal` if the workspace has no such job. `lock` holds its row until the transaction ends."""
    columns = jobs.columns if with_result else _WITHOUT_RESULT
    query = sa.select(*columns).filter_by(workspace=workspace, id=job_id)
    if lock:
        query = query.with_for_update()
    row = connection.execute(query).first()
    if row is None:
        raise not_found("job", job_id)
    return JobRow(**row._mapping)


def list_page(
    connection: Connection, workspace: str, size: int, token: str | None, status: Status | None, dataset_id: str | None
) -> tuple[list[Job], str | None]:
    """Return a page of the workspace's jobs, newest first and without results, and the token of the next."""
    query = sa.select(*_WITHOUT_RESULT).filter_by(workspace=workspace)
    if status:
        query = query.filter_by(status=status)
    if dataset_id:
        query = query.where(jobs.c.id.in_(sa.select(job_inputs.c.job_id).filter_by(dataset_id=dataset_id)))
    rows, next_token = page(connection, query, jobs.c.spec_bytes, size, token)
    return [record(JobRow(**row._mapping)) for row in rows], next_token


def status_event(status: Status, attempt: int, **more: Any) -> Event:
    return Event("status", {"status": status, "attempt": attempt, **more})


def update(connection: Connection, job_id: str, events: Sequence[Event], **values: Any) -> None:
    """Set columns of the job to `values`, and append its events. The row's lock numbers them without gaps."""
    change = jobs.update().filter_by(id=job_id).values(last_event=jobs.c.last_event + len(events), **values)
    last_number = connection.execute(change.returning(jobs.c.last_event)).scalar_one()
    rows = [
        {"job_id": job_id, "number": number, "name": event.name, "data": json.dumps(event.data)}
        for number, event in enumerate(events, start=last_number - len(events) + 1)
    ]
    if rows:
        connection.execute(tables.events.insert(), rows)


def end(connection: Connection, job: JobRow, status: Status, error: Problem | None = None, **values: Any) -> None:
    """The one way to a final status, for a locked job. Its tasks go, which fences out whoever still runs one."""
    task_attempts = connection.scalars(tasks.delete().filter_by(job_id=job.id).returning(tasks.c.attempt)).all()
    problem = error.model_dump() if error else None
    event = status_event(status, job.attempt, error=problem)
    stage = "done" if status == "succeeded" else status
    update(connection, job.id, [event], status=status, stage=stage, error=problem, finished_at=Now(), **values)

    prefix = prefix_of(job.workspace, job.id)
    has_run = any(attempt > 0 for attempt in task_attempts)
    had_parts = len(task_attempts) > 1
    if has_run and status != "succeeded":
        contents.discard(connection, job.id)
        pending_deletions.schedule_now_and_later(connection, prefix)
    elif had_parts:
        pending_deletions.schedule_now_and_later(connection, f"{prefix}/parts")


def cancel(connection: Connection, workspace: str, job_id: str) -> None:
    """A job that has ended stays as it is."""
    job = get(connection, workspace, job_id, lock=True)
    if job.status not in FINAL:
        end(connection, job, "cancelled")


def delete(connection: Connection, workspace: str, job_id: str) -> None:
    """Delete a job in any status, with its tasks, events, clusterings and blobs."""
    job = get(connection, workspace, job_id, lock=True)
    contents.discard(connection, job_id)
    idempotency.forget(connection, job_id)
    connection.execute(jobs.delete().filter_by(id=job_id))
    if job.kind == "generate" and job.status == "succeeded":
        return  # The dataset that it made outlives it, and owns the blobs.
    if job.status in FINAL:
        pending_deletions.schedule(connection, prefix_of(workspace, job_id))
    else:
        pending_deletions.schedule_now_and_later(connection, prefix_of(workspace, job_id))


def events_after(connection: Connection, job_id: str, number: int, limit: int) -> list[StoredEvent]:
    """The job's first `limit` events that are numbered above `number`, in order."""
    events = tables.events.c
    query = sa.select(events.number, events.name, events.data).where(events.job_id == job_id, events.number > number)
    return [StoredEvent(*row) for row in connection.execute(query.order_by(events.number).limit(limit))]


def states(connection: Connection, job_ids: Collection[str]) -> dict[str, JobState]:
    """The state of each of these jobs, by id. One that has been deleted counts as ended."""
    found = dict.fromkeys(job_ids, JobState(last_event=0, has_ended=True))
    query = sa.select(jobs.c.id, jobs.c.last_event, jobs.c.status).where(jobs.c.id.in_(job_ids))
    for row in connection.execute(query):
        found[row.id] = JobState(row.last_event, has_ended=row.status in FINAL)
    return found


def count_by_status(connection: Connection) -> dict[str, int]:
    """Over all workspaces. A status that no job has is left out."""
    query = sa.select(jobs.c.status, sa.func.count().label("jobs")).group_by(jobs.c.status)
    return {row.status: row.jobs for row in connection.execute(query)}
