"""Health, readiness and metrics."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, generate_latest
from pydantic import BaseModel

from rowkin_app.service import Shared, Workspace
from rowkin_store import jobs, schema
from rowkin_store.problems import Fault, Refusal

router = APIRouter(tags=["operations"])


class Health(BaseModel):
    status: str = "ok"


@router.get("/healthz")
async def health() -> Health:
    """The process is up."""
    return Health()


@router.get("/readyz")
def readiness(service: Shared) -> Health:
    """Jobs can be accepted: the database has the current schema, and the blobs are in reach. The broker may be away."""
    if not schema.is_current(service.store.database):
        raise Refusal(Fault.UNAVAILABLE, "The database does not have the current schema. Run `rowkin migrate`.")
    service.store.blobs.check()
    return Health()


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def metrics(service: Shared, _: Workspace) -> Response:
    """Prometheus metrics. They are totals over all workspaces, and name none."""
    gauges = CollectorRegistry()
    by_status = Gauge("rowkin_jobs", "Jobs in the database.", ["status"], registry=gauges)
    with service.store.database.reading() as connection:
        counts = jobs.count_by_status(connection)
    for status in ("queued", "running", *jobs.FINAL):
        by_status.labels(status).set(counts.get(status, 0))
    open_streams = Gauge("rowkin_open_streams", "Event streams open in this process.", registry=gauges)
    open_streams.set(service.open_streams.total())
    return Response(generate_latest(service.metrics) + generate_latest(gauges), media_type=CONTENT_TYPE_LATEST)
