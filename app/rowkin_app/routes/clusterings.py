"""Clusterings: their clusters, labels and hierarchy, and the placing of new rows."""

import re
from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import APIRouter, Body, Path, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field, field_validator

from rowkin.errors import TooLarge
from rowkin.results import Explanation, Hierarchy, RowExplanation
from rowkin.specs.base import Spec
from rowkin_app import bodies, downloads
from rowkin_app.bodies import Unparsed
from rowkin_app.helpers import errands
from rowkin_app.helpers.errands import Assignments, NewRows
from rowkin_app.routes.base import JSON, BoundedRoute, documented_as
from rowkin_app.routes.examples import ROWS
from rowkin_app.service import PathId, Service, Shared, Workspace
from rowkin_app.spools import PiecewiseResponse
from rowkin_store import clusterings
from rowkin_store.clusterings import Clustering

router = APIRouter(prefix="/v1/clusterings/{clustering_id}", tags=["clusterings"], route_class=BoundedRoute)

SMALL_CLUSTERING_ROWS = 1000
"""A clustering with more descriptors or clusters is put together by a helper."""


def _label_files() -> dict[int | str, Any]:
    """The download's media types, for OpenAPI."""
    content = {}
    for form, media_type in downloads.MEDIA_TYPES.items():
        schema = {"type": "array", "items": {"type": "object"}} if form == "json" else {"type": "string"}
        content[media_type.split(";")[0]] = {"schema": schema}
    return {200: {"content": content}}


class NewName(Spec):
    name: str = Field(max_length=200)

    @field_validator("name")
    @classmethod
    def _visible(cls, name: str) -> str:
        if not name.strip() or re.search(r"[\x00-\x1f]", name):
            raise ValueError("Give a name of one line that is not blank.")
        return name


@router.get("", response_model=Clustering)
async def get_clustering(service: Shared, workspace: Workspace, clustering_id: PathId) -> Response:
    small = await service.lanes.queries.run(workspace, _read_if_small, service, workspace, clustering_id)
    if small:
        return Response(small, headers=JSON)
    reply = await service.document(errands.Describe(workspace=workspace, clustering_id=clustering_id))
    return reply.response(JSON)


@router.patch("/clusters/{cluster}", response_model=Clustering)
async def rename_cluster(
    service: Shared,
    workspace: Workspace,
    clustering_id: PathId,
    cluster: Annotated[int, Path(ge=0, lt=2**15)],
    body: Annotated[Unparsed, documented_as(NewName), Body()],
) -> Response:
    def rename() -> None:
        name = bodies.parse_spec(body, NewName, service.store.settings.max_json_depth).name
        with service.store.database.writing() as connection:
            clusterings.rename(connection, workspace, clustering_id, cluster, name)

    await service.lanes.submissions.run(workspace, rename)
    return await get_clustering(service, workspace, clustering_id)


@router.get("/labels", response_class=StreamingResponse, responses=_label_files())
async def download_labels(
    request: Request,
    service: Shared,
    workspace: Workspace,
    clustering_id: PathId,
    form: Annotated[downloads.Format, Query(alias="format")] = "csv",
    columns: Annotated[
        list[str] | None, Query(description="Dataset columns to add: repeated, or comma-separated.")
    ] = None,
    names: Annotated[bool, Query(description="Add each cluster's name.")] = False,
) -> StreamingResponse:
    """One line for each dataset row, in order: `row`, `cluster` and, where it was computed, `silhouette`.

    `cluster` is -1 for an outlier and empty for a dropped row.
    """
    lane = service.lanes.downloads
    download = downloads.Download(service.store, workspace, clustering_id, form)
    request.state.closing.push_async_callback(lane.run, workspace, download.close)
    footer_bytes = await lane.run(workspace, download.find, columns or [], names)
    with service.memory.holding(workspace, _affordable(footer_bytes, service)):
        needed_bytes = footer_bytes + await lane.run(workspace, download.open)
    request.state.closing.enter_context(service.memory.holding(workspace, _affordable(needed_bytes, service)))

    async def pieces() -> AsyncIterator[bytes]:
        while (piece := await lane.run(workspace, download.next_piece)) is not None:
            yield piece

    headers = {"Content-Disposition": f'attachment; filename="labels.{form}"'}
    return PiecewiseResponse(pieces(), headers=headers, media_type=downloads.MEDIA_TYPES[form])


@router.post("/assign", response_model=Assignments)
async def assign_rows(
    service: Shared,
    workspace: Workspace,
    clustering_id: PathId,
    body: Annotated[Unparsed, documented_as(NewRows), Body(openapi_examples=ROWS)],
) -> Response:
    """Place up to 1,000 new rows. Columns are matched by name, and any that are not features are ignored."""
    errand = errands.Assign(workspace=workspace, clustering_id=clustering_id, body=body.content)
    reply = await service.reply_to(errand, service.lanes.placing)
    return reply.response(JSON)


@router.get("/explanation", response_model=Explanation)
async def explain_clustering(service: Shared, workspace: Workspace, clustering_id: PathId) -> Response:
    """Column importance and, for each cluster, a short rule, telling combinations of values and typical rows."""
    reply = await service.document(errands.Explain(workspace=workspace, clustering_id=clustering_id))
    return reply.response(JSON)


@router.get("/rows/{row}", response_model=RowExplanation)
async def explain_row(
    service: Shared, workspace: Workspace, clustering_id: PathId, row: Annotated[int, Path(ge=0)]
) -> Response:
    """Why a dataset row is in its cluster. For pretopomd: which clauses held, with each weight and threshold."""
    errand = errands.ExplainRow(workspace=workspace, clustering_id=clustering_id, row=row)
    reply = await service.reply_to(errand, service.lanes.placing)
    return reply.response(JSON)


@router.get("/hierarchy", response_model=Hierarchy)
async def get_hierarchy(
    service: Shared,
    workspace: Workspace,
    clustering_id: PathId,
    every_set: Annotated[bool, Query(description="Keep the sets that are equivalent to a larger one.")] = False,
    members: Annotated[bool, Query(description="List each set's rows.")] = False,
    limit: Annotated[int, Query(ge=1, le=20_000, description="The most sets to return.")] = 1000,
) -> Response:
    """The dendrogram or quasi-hierarchy, where the method has one. The options are for a quasi-hierarchy."""
    errand = errands.ListHierarchy(
        workspace=workspace, clustering_id=clustering_id, every_set=every_set, members=members, limit=limit
    )
    reply = await service.document(errand)
    return reply.response(JSON)


def _read_if_small(service: Service, workspace: str, clustering_id: str) -> str | None:
    with service.store.database.reading() as connection:
        clustering = clusterings.locate(connection, workspace, clustering_id)
        if clusterings.is_larger_than(connection, clustering, SMALL_CLUSTERING_ROWS):
            return None
        return clusterings.get(connection, workspace, clustering_id).model_dump_json()


def _affordable(download_bytes: int, service: Service) -> int:
    """Refuses for good a download that would not fit even if it were alone."""
    if download_bytes > service.memory.most_at_once:
        raise TooLarge(
            f"The download needs {download_bytes / 2**20:,.0f} MiB of memory; the limit is "
            f"{service.memory.most_at_once / 2**20:,.0f}. Ask for fewer `columns`, or for CSV in place of Parquet."
        )
    return download_bytes
