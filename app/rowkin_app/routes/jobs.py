"""Jobs: submit, follow, cancel."""

import hashlib
import json
import re
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Body, Depends, Header, Query, Response
from fastapi.responses import HTMLResponse
from fastapi.sse import EventSourceResponse, ServerSentEvent
from starlette.concurrency import run_in_threadpool

from rowkin_app.errors import NoMoreEvents
from rowkin_app.routes.examples import JOBS
from rowkin_app.service import IdempotencyKey, Page, Paging, PathId, Service, Shared, Workspace
from rowkin_store import jobs, pending_deletions
from rowkin_store.admission import admit
from rowkin_store.idempotency import IdempotentRequest
from rowkin_store.jobs import FINAL, Job, JobRow, Status, StoredEvent
from rowkin_store.problems import Fault, Refusal
from rowkin_store.requests import ID_PATTERN, AnyRequest, JobRequest

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])

MAX_WAIT_SECONDS = 60
Prefer = Annotated[
    str | None,
    Header(alias="Prefer", description="`wait=N` holds the reply until the job ends, or N seconds (at most 60) pass."),
]
LastEvent = Annotated[int, Header(alias="Last-Event-ID", ge=0, lt=2**31)]


class JobPage(Page[Job]):
    pass


@router.post("", status_code=202, response_model=Job)
async def submit_job(
    service: Shared,
    workspace: Workspace,
    request: Annotated[JobRequest, Body(openapi_examples=JOBS)],
    prefer: Prefer = None,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """A spec that cannot run is refused here, with 422."""
    job_id = await run_in_threadpool(_submit, service, workspace, request, idempotency_key)
    response = await get_job(service, workspace, job_id, prefer)
    response.status_code = 202
    response.headers["Location"] = f"{router.prefix}/{job_id}"
    return response


@router.get("")
def list_jobs(
    service: Shared,
    workspace: Workspace,
    paging: Paging,
    status: Status | None = None,
    dataset_id: Annotated[str | None, Query(pattern=ID_PATTERN)] = None,
) -> JobPage:
    """Newest first, without their results."""
    with service.store.database.reading() as connection:
        items, token = jobs.list_page(connection, workspace, paging.size, paging.token, status, dataset_id)
    return JobPage(items=items, next_page_token=token)


@router.get("/{job_id}", response_model=Job)
async def get_job(service: Shared, workspace: Workspace, job_id: PathId, prefer: Prefer = None) -> Response:
    job = await run_in_threadpool(_read, service, workspace, job_id)
    headers = {}
    seconds = _preferred_wait(prefer)
    if seconds is not None:
        headers["Preference-Applied"] = f"wait={seconds}"
        if job.status not in FINAL:
            await service.watcher.wait(job_id, seconds)
            job = await run_in_threadpool(_read, service, workspace, job_id)
    return Response(jobs.as_json(job), headers=headers, media_type="application/json")


@router.post("/{job_id}/cancel", response_model=Job)
def cancel_job(service: Shared, workspace: Workspace, job_id: PathId) -> Response:
    """Takes effect at once. A job that has already ended stays as it is."""
    with service.store.database.writing() as connection:
        jobs.cancel(connection, workspace, job_id)
    service.dispatcher.dispatch()
    return Response(jobs.as_json(_read(service, workspace, job_id)), media_type="application/json")


@router.delete("/{job_id}", status_code=204)
def delete_job(service: Shared, workspace: Workspace, job_id: PathId) -> None:
    """Stops the job if it is running, and deletes it with its clusterings."""
    with service.store.database.writing() as connection:
        jobs.delete(connection, workspace, job_id)
    pending_deletions.delete_due(service.store.database, service.store.blobs)


@router.get("/{job_id}/report", response_class=HTMLResponse)
def get_job_report(
    service: Shared,
    workspace: Workspace,
    job_id: PathId,
    clustering_id: Annotated[
        str | None, Query(pattern=ID_PATTERN, description="Show this candidate, not the best one.")
    ] = None,
) -> HTMLResponse:
    """One self-contained page. Answers 409 until the job has succeeded."""
    from rowkin_app.report.page import POLICY, render  # Loads matplotlib.

    job = _read(service, workspace, job_id)
    if job.status != "succeeded":
        raise Refusal(Fault.CONFLICT, f"The job is {job.status}; only one that has succeeded has a report.")
    page = render(service.store, service.models, job, clustering_id)
    return HTMLResponse(page, headers={"Content-Security-Policy": POLICY})


async def _open_stream(
    service: Shared, workspace: Workspace, job_id: PathId, seen: LastEvent = 0
) -> AsyncIterator[None]:
    """Refusals must come before the stream starts, or they would break a 200."""
    job = await run_in_threadpool(_read, service, workspace, job_id, with_result=False)
    if job.status in FINAL and seen >= job.last_event:
        raise NoMoreEvents
    limit = service.store.settings.max_streams
    if service.open_streams[workspace] >= limit:
        raise Refusal(Fault.TOO_MANY, f"This workspace has {limit:,} open streams, the limit. Close some, or poll.")
    service.open_streams[workspace] += 1
    try:
        yield
    finally:
        service.open_streams[workspace] -= 1


@router.get(
    "/{job_id}/events",
    response_class=EventSourceResponse,
    dependencies=[Depends(_open_stream)],
    responses={204: {"description": "The job has ended, and no event is left."}},
)
async def stream_job_events(service: Shared, job_id: PathId, seen: LastEvent = 0) -> AsyncIterator[ServerSentEvent]:
    """`status`, `progress` and `candidate` events, from the start or after `Last-Event-ID`, until the job ends."""
    while not service.stopping.is_set():
        has_ended, events = await run_in_threadpool(_read_events, service, job_id, seen)
        for event in events:
            seen = event.number
            yield ServerSentEvent(id=str(event.number), event=event.name, raw_data=event.data)
        if has_ended:
            return
        await service.watcher.wait(job_id, MAX_WAIT_SECONDS, after_event=seen)


def _preferred_wait(prefer: str | None) -> int | None:
    """The seconds to wait, if the `Prefer` header asks for a wait."""
    match = re.search(r'(?i)\bwait\s*=\s*"?(\d{1,18})', prefer or "")
    return min(int(match[1]), MAX_WAIT_SECONDS) if match else None


def _read(service: Service, workspace: str, job_id: str, with_result: bool = True) -> JobRow:
    with service.store.database.reading() as connection:
        return jobs.get(connection, workspace, job_id, with_result=with_result)


def _read_events(service: Service, job_id: str, after: int) -> tuple[bool, list[StoredEvent]]:
    """Whether the job has ended, and its new events. They are read in that order, so that the last is never missed."""
    with service.store.database.reading() as connection:
        has_ended = jobs.states(connection, [job_id])[job_id].has_ended
        return has_ended, jobs.events_after(connection, job_id, after)


def _submit(service: Service, workspace: str, request: AnyRequest, key: str | None) -> str:
    store = service.store
    spec = request.model_dump(mode="json", exclude_unset=True)
    fingerprint = hashlib.sha256(json.dumps(spec, sort_keys=True).encode()).hexdigest()
    idempotent = IdempotentRequest(workspace, key, fingerprint)
    earlier_job_id = idempotent.already_created(store.database)
    if earlier_job_id:
        return earlier_job_id
    admission = admit(store, workspace, request)
    max_queued = store.settings.max_queued_jobs
    job_id = idempotent.create_once(
        store.database,
        lambda connection: jobs.submit(connection, workspace, spec, admission.inputs, admission.queue, max_queued),
    )
    service.dispatcher.dispatch()
    return job_id
