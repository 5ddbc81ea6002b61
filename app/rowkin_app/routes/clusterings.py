"""Clusterings: their clusters, labels and hierarchy, and the placing of new rows."""

import re
from typing import Annotated, Any

from fastapi import APIRouter, Body, Path, Query
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field, StrictBool, StrictFloat, StrictInt, field_validator

from rowkin.features.source import Source
from rowkin.results import Assignment, Explanation, Hierarchy, RowExplanation
from rowkin.specs.base import Spec
from rowkin_app import downloads
from rowkin_app.routes.examples import ROWS
from rowkin_app.service import PathId, Service, Shared, Workspace
from rowkin_store import clusterings, datasets
from rowkin_store.clusterings import Clustering, ClusteringRow
from rowkin_store.datasets import StoredDataset
from rowkin_store.problems import Fault, Refusal
from rowkin_store.reading.rows import read_rows

router = APIRouter(prefix="/v1/clusterings/{clustering_id}", tags=["clusterings"])

Cell = StrictBool | StrictInt | StrictFloat | str


def _label_files() -> dict[int | str, Any]:
    """The download's media types, for OpenAPI."""
    content = {}
    for form, media_type in downloads.MEDIA_TYPES.items():
        schema = {"type": "array", "items": {"type": "object"}} if form == "json" else {"type": "string"}
        content[media_type.split(";")[0]] = {"schema": schema}
    return {200: {"content": content}}


class NewRows(Spec):
    rows: list[dict[str, Cell | list[Cell] | None]] = Field(min_length=1, max_length=1000)


class Assignments(BaseModel):
    assignments: list[Assignment]


class NewName(Spec):
    name: str = Field(max_length=200)

    @field_validator("name")
    @classmethod
    def _visible(cls, name: str) -> str:
        if not name.strip() or re.search(r"[\x00-\x1f]", name):
            raise ValueError("Give a name of one line that is not blank.")
        return name


@router.get("")
def get_clustering(service: Shared, workspace: Workspace, clustering_id: PathId) -> Clustering:
    with service.store.database.reading() as connection:
        return clusterings.get(connection, workspace, clustering_id)


@router.patch("/clusters/{cluster}")
def rename_cluster(
    service: Shared,
    workspace: Workspace,
    clustering_id: PathId,
    cluster: Annotated[int, Path(ge=0, lt=2**15)],
    body: NewName,
) -> Clustering:
    with service.store.database.writing() as connection:
        clusterings.rename(connection, workspace, clustering_id, cluster, body.name)
    return get_clustering(service, workspace, clustering_id)


@router.get("/labels", response_class=StreamingResponse, responses=_label_files())
def download_labels(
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
    clustering, dataset = locate(service, workspace, clustering_id)
    source = dataset.source(service.store.blobs)
    wanted = _wanted_columns(columns or [], source)
    titles = None
    if names:
        with service.store.database.reading() as connection:
            titles = {one.cluster: one.name for one in clusterings.summary(connection, clustering_id)}
    extra = downloads.as_uploaded(source, wanted) if wanted else None
    tables = downloads.labelled(clusterings.read_labels(service.store.blobs, clustering), extra, titles)
    headers = {"Content-Disposition": f'attachment; filename="labels.{form}"'}
    return StreamingResponse(downloads.encoded(tables, form), headers=headers, media_type=downloads.MEDIA_TYPES[form])


@router.post("/assign")
def assign_rows(
    service: Shared, workspace: Workspace, clustering_id: PathId, body: Annotated[NewRows, Body(openapi_examples=ROWS)]
) -> Assignments:
    """Place up to 1,000 new rows. Columns are matched by name, and any that are not features are ignored."""
    clustering, dataset = locate(service, workspace, clustering_id)
    predictor = service.models.of(clustering)
    features = [column for column in dataset.columns if column.name in predictor.encoder.names]
    return Assignments(assignments=predictor.assign(read_rows(body.rows, features, dataset.rules)))


@router.get("/explanation")
def explain_clustering(service: Shared, workspace: Workspace, clustering_id: PathId) -> Explanation:
    """Column importance and, for each cluster, a short rule, telling combinations of values and typical rows."""
    from rowkin.clusterings.explanation import explanation_of  # Loads numba, which most API processes never need.

    clustering, _ = locate(service, workspace, clustering_id)
    return explanation_of(service.models.of(clustering))


@router.get("/rows/{row}")
def explain_row(
    service: Shared, workspace: Workspace, clustering_id: PathId, row: Annotated[int, Path(ge=0)]
) -> RowExplanation:
    """Why a dataset row is in its cluster. For pretopomd: which clauses held, with each weight and threshold."""
    clustering, dataset = locate(service, workspace, clustering_id)
    if row >= dataset.rows:
        raise Refusal(Fault.NOT_FOUND, f"There is no row {row}; they are numbered from 0 to {dataset.rows - 1}.")
    predictor = service.models.of(clustering)
    [batch] = dataset.source(service.store.blobs).batches(predictor.encoder.names, slice(row, row + 1))
    return predictor.explain_row(batch)


@router.get("/hierarchy")
def get_hierarchy(
    service: Shared,
    workspace: Workspace,
    clustering_id: PathId,
    every_set: Annotated[bool, Query(description="Keep the sets that are equivalent to a larger one.")] = False,
    members: Annotated[bool, Query(description="List each set's rows.")] = False,
    limit: Annotated[int, Query(ge=1, le=20_000, description="The most sets to return.")] = 1000,
) -> Hierarchy:
    """The dendrogram or quasi-hierarchy, where the method has one. The options are for a quasi-hierarchy."""
    from rowkin.clusterings.hierarchies import hierarchy_record  # Loads numba too.

    clustering, _ = locate(service, workspace, clustering_id)
    hierarchy = service.models.of(clustering).hierarchy
    if hierarchy:
        return hierarchy_record(hierarchy, every_set, members, limit)
    raise Refusal(
        Fault.NOT_FOUND, f"{clustering.algorithm} makes no hierarchy; hierarchical, genie, rock and pretopomd do."
    )


def locate(service: Service, workspace: str, clustering_id: str) -> tuple[ClusteringRow, StoredDataset]:
    """The clustering's row and its dataset."""
    with service.store.database.reading() as connection:
        clustering = clusterings.locate(connection, workspace, clustering_id)
        return clustering, datasets.get(connection, workspace, clustering.dataset_id)


def _wanted_columns(entries: list[str], source: Source) -> list[str]:
    """An entry is a column's name, which may hold commas, or else a list of names. Refuses a name that is not there."""
    known = {column.name for column in source.columns}
    names = []
    for entry in entries:
        names += [entry] if entry in known else entry.split(",")
    return [source.column(name).name for name in dict.fromkeys(names)]
