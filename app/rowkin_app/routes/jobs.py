"""Jobs: submit, follow, cancel."""

import hashlib
import json
import re
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Body, Depends, Header, Query, Request, Response
from fastapi.responses import HTMLResponse
from fastapi.sse import EventSourceResponse, ServerSentEvent

from rowkin_app import bodies
from rowkin_app.bodies import Unparsed
from rowkin_app.errors import NoMoreEvents
from rowkin_app.helpers.errands import Report
from rowkin_app.report.policy import POLICY
from rowkin_app.routes.base import JSON, BoundedRoute, documented_as
from rowkin_app.routes.examples import JOBS
from rowkin_app.service import IdempotencyKey, Page, Paging, PathId, Service, Shared, Workspace
from rowkin_app.turns import Lane
from rowkin_store import jobs, pending_deletions
from rowkin_store.admission import admit
from rowkin_store.idempotency import IdempotentRequest
from rowkin_store.jobs import FINAL, Job, JobRow, JobState, Status, StoredEvent
from rowkin_store.problems import Fault, Refusal
from rowkin_store.requests import ID_PATTERN, JobRequest

router = APIRouter(prefix="/v1/jobs", tags=["jobs"], route_class=BoundedRoute)

MAX_WAIT_SECONDS = 60
LONGEST_HOLD_SECONDS = 58
"""nginx gives up on a reply after 60 seconds."""
EVENTS_AT_ONCE = 20
Prefer = Annotated[
    str | None,
    Header(alias="Prefer", description="`wait=N` holds the reply until the job ends, or N seconds (at most 60) pass."),
]
LastEvent = Annotated[int, Header(alias="Last-Event-ID", ge=0, lt=2**31)]


class JobPage(Page[Job]):
    pass


@router.post("", status_code=202, response_model=Job)
async def submit_job(
    request: Request,
    service: Shared,
    workspace: Workspace,
    body: Annotated[Unparsed, documented_as(JobRequest), Body(title="Request", openapi_examples=JOBS)],
    _: Prefer = None,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """A spec that cannot run is refused here, with 422."""
    job_id = await service.lanes.submissions.run(workspace, _submit, service, workspace, body, idempotency_key)
    response = await _job_after_wait(service, service.lanes.replies, workspace, job_id, _preferred_wait(request))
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
async def get_job(
    request: Request, service: Shared, workspace: Workspace, job_id: PathId, _: Prefer = None
) -> Response:
    return await _job_after_wait(service, service.lanes.queries, workspace, job_id, _preferred_wait(request))


@router.post("/{job_id}/cancel", response_model=Job)
def cancel_job(service: Shared, workspace: Workspace, job_id: PathId) -> Response:
    """Takes effect at once. A job that has already ended stays as it is."""
    with service.store.database.writing() as connection:
        jobs.cancel(connection, workspace, job_id)
    service.dispatcher.dispatch()
    return _job_response(service, workspace, job_id)


@router.delete("/{job_id}", status_code=204)
def delete_job(service: Shared, workspace: Workspace, job_id: PathId) -> None:
    """Stops the job if it is running, and deletes it with its clusterings."""
    with service.store.database.writing() as connection:
        jobs.delete(connection, workspace, job_id)
    pending_deletions.delete_due(service.store.database, service.store.blobs)


@router.get("/{job_id}/report", response_class=HTMLResponse)
async def get_job_report(
    service: Shared,
    workspace: Workspace,
    job_id: PathId,
    clustering_id: Annotated[
        str | None, Query(pattern=ID_PATTERN, description="Show this candidate, not the best one.")
    ] = None,
) -> Response:
    """One self-contained page. Answers 409 until the job has succeeded."""
    reply = await service.document(Report(workspace=workspace, job_id=job_id, clustering_id=clustering_id))
    return reply.response({"content-type": "text/html; charset=utf-8", "content-security-policy": POLICY})


async def _open_stream(
    service: Shared, workspace: Workspace, job_id: PathId, seen: LastEvent = 0
) -> AsyncIterator[None]:
    """Refusals must come before the stream starts, or they would break a 200."""
    state = await service.lanes.queries.run(workspace, _read_state, service, workspace, job_id)
    if state.has_ended and seen >= state.last_event:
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
async def stream_job_events(
    service: Shared, workspace: Workspace, job_id: PathId, seen: LastEvent = 0
) -> AsyncIterator[ServerSentEvent]:
    """`status`, `progress` and `candidate` events, from the start or after `Last-Event-ID`, until the job ends."""
    while not service.stopping.is_set():
        has_ended, events = await service.lanes.replies.run(workspace, _read_events, service, job_id, seen)
        for event in events:
            seen = event.number
            yield ServerSentEvent(id=str(event.number), event=event.name, raw_data=event.data)
        if len(events) == EVENTS_AT_ONCE:
            continue
        if has_ended:
            return
        await service.watcher.wait(job_id, MAX_WAIT_SECONDS, after_event=seen)


def _preferred_wait(request: Request) -> int | None:
    """The seconds to wait, if any `Prefer` header asks for a wait. A route's parameter gets only the first header."""
    match = re.search(r'(?i)\bwait\s*=\s*"?(\d{1,18})', ",".join(request.headers.getlist("prefer")))
    return min(int(match[1]), MAX_WAIT_SECONDS) if match else None


async def _job_after_wait(service: Service, lane: Lane, workspace: str, job_id: str, seconds: int | None) -> Response:
    if seconds is None:
        return await lane.run(workspace, _job_response, service, workspace, job_id)
    response = await lane.run(workspace, _response_if_ended, service, workspace, job_id)
    if response is None:
        await service.watcher.wait(job_id, min(seconds, LONGEST_HOLD_SECONDS))
        response = await service.lanes.replies.run(workspace, _job_response, service, workspace, job_id)
    response.headers["Preference-Applied"] = f"wait={seconds}"
    return response


def _job_response(service: Service, workspace: str, job_id: str) -> Response:
    return Response(jobs.as_json(_read(service, workspace, job_id)), headers=JSON)


def _response_if_ended(service: Service, workspace: str, job_id: str) -> Response | None:
    job = _read(service, workspace, job_id)
    return Response(jobs.as_json(job), headers=JSON) if job.status in FINAL else None


def _read(service: Service, workspace: str, job_id: str) -> JobRow:
    with service.store.database.reading() as connection:
        return jobs.get(connection, workspace, job_id, with_result=True)


def _read_state(service: Service, workspace: str, job_id: str) -> JobState:
    with service.store.database.reading() as connection:
        job = jobs.get(connection, workspace, job_id)
    return JobState(job.last_event, has_ended=job.status in FINAL)


def _read_events(service: Service, job_id: str, after: int) -> tuple[bool, list[StoredEvent]]:
    """Whether the job has ended, and its new events. They are read in that order, so that the last is never missed."""
    with service.store.database.reading() as connection:
        has_ended = jobs.states(connection, [job_id])[job_id].has_ended
        return has_ended, jobs.events_after(connection, job_id, after, EVENTS_AT_ONCE)


def _submit(service: Service, workspace: str, body: Unparsed, key: str | None) -> str:
    store = service.store
    request = bodies.parse_spec(body, JobRequest, store.settings.max_json_depth)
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
