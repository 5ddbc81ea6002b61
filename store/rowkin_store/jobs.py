"""Jobs, their status and their events. Whatever changes a job or its tasks locks the job's row first."""

import json
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa
from pydantic import BaseModel, Field

from rowkin.results import Result
from rowkin_store import litter
from rowkin_store.database import Connection, Now, new_id, page
from rowkin_store.problems import Fault, Problem, Refusal, not_found
from rowkin_store.tables import events, job_inputs, jobs, tasks

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
FINAL = ("succeeded", "failed", "cancelled")
LATE_WRITER_SECONDS = 600

_WITHOUT_RESULT = [column for column in jobs.columns if column.name != "result"]


class Event(NamedTuple):
    name: str
    data: dict[str, Any]


class Progress(BaseModel):
    fraction: float
    stage: str


class Job(BaseModel):
    id: str
    kind: str
    status: Status
    attempt: int = Field(description="0 until a worker claims the job; higher than 1 after a worker was lost.")
    progress: Progress
    spec: dict[str, Any] = Field(description="As it was submitted.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    error: Problem | None
    result: Result | None = Field(default=None, description="Once the job has succeeded. Null in lists.")


def record(row: Any) -> Job:
    """Without the result, which `as_json` adds unparsed."""
    return Job(**{**row._mapping, "result": None}, progress=Progress(fraction=row.fraction, stage=row.stage))


def as_json(row: Any) -> str:
    return f'{record(row).model_dump_json(exclude={"result"})[:-1]},"result":{row.result or "null"}}}'


def prefix_of(workspace: str, job_id: str) -> str:
    return f"{workspace}/jobs/{job_id}"


def submit(
    connection: Connection, workspace: str, spec: dict[str, Any], inputs: Collection[str], queue: str, limit: int
) -> str:
    waiting = connection.scalar(
        sa.select(sa.func.count()).select_from(jobs).filter_by(status="queued", workspace=workspace)
    )
    if (waiting or 0) >= limit:
        raise Refusal(Fault.TOO_MANY, f"This workspace has {waiting:,} queued jobs, the limit. Wait, or cancel some.")
    job_id = new_id("job")
    fresh = {"status": "queued", "stage": "queued", "attempt": 0, "fraction": 0, "last_event": 0, "created_at": Now()}
    connection.execute(
        jobs.insert().values(id=job_id, workspace=workspace, kind=spec["kind"], spec=spec, queue=queue, **fresh)
    )
    if inputs:
        connection.execute(job_inputs.insert(), [{"job_id": job_id, "dataset_id": one} for one in set(inputs)])
    add_tasks(connection, job_id, workspace, queue, stage=0, parts=[None])
    update(connection, job_id, [("status", {"status": "queued", "attempt": 0})])
    return job_id


def add_tasks(
    connection: Connection, job_id: str, workspace: str, queue: str, stage: int, parts: Sequence[int | None]
) -> None:
    common = {"job_id": job_id, "workspace": workspace, "queue": queue, "stage": stage, "created_at": Now()}
    fresh = tasks.insert().values(**common, status="queued", attempt=0, losses=0)
    connection.execute(fresh, [{"id": new_id("task"), "part": part} for part in parts])


def get(connection: Connection, workspace: str, job_id: str, lock: bool = False, result: bool = False) -> Any:
    query = sa.select(*(jobs.columns if result else _WITHOUT_RESULT)).filter_by(workspace=workspace, id=job_id)
    row = connection.execute(query.with_for_update() if lock else query).first()
    if row is None:
        raise not_found("job", job_id)
    return row


def listed(
    connection: Connection, workspace: str, size: int, token: str | None, status: Status | None, dataset_id: str | None
) -> tuple[list[Job], str | None]:
    query = sa.select(*_WITHOUT_RESULT).filter_by(workspace=workspace, **({"status": status} if status else {}))
    if dataset_id:
        query = query.where(jobs.c.id.in_(sa.select(job_inputs.c.job_id).filter_by(dataset_id=dataset_id)))
    rows, following = page(connection, query, size, token)
    return [record(row) for row in rows], following


def update(connection: Connection, job_id: str, news: Sequence[tuple[str, dict[str, Any]]], **values: Any) -> None:
    """Change the job and append its events. The row's lock numbers them without gaps."""
    change = jobs.update().filter_by(id=job_id).values(last_event=jobs.c.last_event + len(news), **values)
    last = connection.execute(change.returning(jobs.c.last_event)).scalar_one()
    numbered = enumerate(news, last - len(news) + 1)
    if news:
        connection.execute(
            events.insert(),
            [{"job_id": job_id, "number": n, "name": name, "data": json.dumps(data)} for n, (name, data) in numbered],
        )


def end(connection: Connection, job: Any, status: Status, error: Problem | None = None, **values: Any) -> None:
    """The one way to a final status, for a locked job. Its tasks go, which fences out whoever still runs one."""
    claimed = connection.execute(
        tasks.delete().filter_by(job_id=job.id).returning(tasks.c.attempt, tasks.c.stage)
    ).all()
    problem = error.model_dump() if error else None
    news = [("status", {"status": status, "attempt": job.attempt, "error": problem})]
    stage = "done" if status == "succeeded" else status
    update(connection, job.id, news, status=status, stage=stage, error=problem, finished_at=Now(), **values)
    prefix = prefix_of(job.workspace, job.id)
    if status != "succeeded" and any(task.attempt for task in claimed):
        litter.discard(connection, prefix, 0, LATE_WRITER_SECONDS)
    elif len(claimed) > 1:
        litter.discard(connection, f"{prefix}/parts", 0, LATE_WRITER_SECONDS)


def cancel(connection: Connection, workspace: str, job_id: str) -> None:
    """A job that has ended stays as it is."""
    job = get(connection, workspace, job_id, lock=True)
    if job.status not in FINAL:
        end(connection, job, "cancelled")


def delete(connection: Connection, workspace: str, job_id: str) -> None:
    """A dataset that the job generated outlives it, and keeps the blobs."""
    job = get(connection, workspace, job_id, lock=True)
    connection.execute(jobs.delete().filter_by(id=job_id))
    delays = (0,) if job.status in FINAL else (0, LATE_WRITER_SECONDS)
    if (job.kind, job.status) != ("generate", "succeeded"):
        litter.discard(connection, prefix_of(workspace, job_id), *delays)


def events_after(connection: Connection, job_id: str, number: int) -> list[Any]:
    query = sa.select(events).where(events.c.job_id == job_id, events.c.number > number)
    return list(connection.execute(query.order_by(events.c.number)))


def marks(connection: Connection, job_ids: Collection[str]) -> dict[str, tuple[int, bool]]:
    """Each job's last event, and whether it has ended."""
    rows = connection.execute(sa.select(jobs.c.id, jobs.c.last_event, jobs.c.status).where(jobs.c.id.in_(job_ids)))
    return {row.id: (row.last_event, row.status in FINAL) for row in rows}


def counts(connection: Connection) -> dict[str, int]:
    query = sa.select(jobs.c.status, sa.func.count()).group_by(jobs.c.status)
    return {row.status: row[1] for row in connection.execute(query)}
