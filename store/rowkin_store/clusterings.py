"""Clusterings with their scores, clusters and descriptors in SQL, and their labels and models in blobs."""

import json
from collections import defaultdict
from collections.abc import Generator, Iterator
from typing import Any, NamedTuple

import pyarrow as pa
import sqlalchemy as sa
from pydantic import Field
from pydantic_core import to_json

from rowkin.results import Candidate, Cluster, Descriptor, Score
from rowkin.specs.indices import INDICES
from rowkin_store import contents, tables
from rowkin_store.blobs import Blobs
from rowkin_store.database import Connection, insert_rows
from rowkin_store.problems import not_found

LABELS = "labels.arrow"
MODELS = "models.npz"
BATCH_CELLS = 4_000_000
FEWEST_BATCH_ROWS = 4096
MOST_BATCH_ROWS = 2**17
"""A download holds one batch."""
PIECE_BYTES = 2**21
RECIPE = "(recipe)"
"""The key under which the column `details` also holds the clustering's recipe."""
Rows = dict[str, list[Any]]
"""For each table's name, rows of values in the order of its columns."""


class ClusteringRow(NamedTuple):
    """A row of the table `clusterings`, with its job's `prefix`, `kind` and `renames`."""

    id: str
    workspace: str
    job_id: str
    dataset_id: str
    position: int
    """Among its job's candidates, and so in the job's blobs."""
    algorithm: str
    variant: str
    k: int
    outliers: int
    details: str
    """JSON: the candidate's details, and `RECIPE`."""
    columns: str
    """JSON: each feature and its kind."""
    weighted_outliers: float | None
    prefix: str
    kind: str
    renames: int


class ClusterSummary(NamedTuple):
    cluster: int
    name: str
    size: int


class Clustering(Candidate):
    job_id: str
    dataset_id: str
    clusters: list[Cluster] = Field(
        description="By number, which is largest first unless they follow an earlier clustering."
    )
    recipe: dict[str, Any] | None = Field(
        description=(
            "The body of a `cluster` job, less `dataset_id`, that gives the same labels on the same data. "
            "Null for the clusterings of `validate` and `assign` jobs, and for those that 0.1.0 stored."
        )
    )


def as_rows(made: list[Any], workspace: str, job_id: str, dataset_id: str, earlier_id: str | None) -> Rows:
    """From the core's clusterings of one job. The compute process makes the rows for its supervisor.

    `earlier_id` is the clustering that the job builds on, whose numbers its recipes must ask for too.
    """
    rows: Rows = {"clusterings": [], "scores": [], "clusters": [], "descriptors": []}
    for position, clustering in enumerate(made):
        candidate = clustering.candidate
        key = candidate.clustering_id
        owners = workspace, job_id, dataset_id
        summary = candidate.algorithm, candidate.variant, candidate.k, candidate.outliers
        recipe = clustering.recipe
        if recipe and earlier_id:
            recipe = recipe | {"align_to": earlier_id}
        details = json.dumps(candidate.details | {RECIPE: recipe})
        kinds = json.dumps(clustering.predictor.encoder.kinds)
        rows["clusterings"].append((key, *owners, position, *summary, details, kinds, candidate.weighted_outliers))
        for index, score in candidate.scores.items():
            rows["scores"].append((key, index, *vars(score).values()))
        for number, name in clustering.names.items():
            scores = json.dumps(clustering.cluster_scores[number])
            weighted_size = clustering.predictor.weighted_sizes.get(number)
            rows["clusters"].append((key, number, name, clustering.sizes[number], scores, weighted_size))
            ranked = enumerate(clustering.descriptors[number])
            rows["descriptors"] += [(key, number, rank, *descriptor) for rank, descriptor in ranked]
    return rows


def in_pieces(rows: Rows) -> Iterator[bytes]:
    """The JSON of `Rows` that are each small enough for one transaction. The clusterings' own rows come first."""
    named = [(name, values) for name, own in rows.items() for values in own]
    for start in range(0, len(named), contents.ROWS_AT_ONCE):
        yield from _halved_until_small(named[start : start + contents.ROWS_AT_ONCE])


def _halved_until_small(named: list[tuple[str, Any]]) -> Iterator[bytes]:
    piece = defaultdict(list)
    for name, values in named:
        piece[name].append(values)
    text = to_json(piece, inf_nan_mode="null")
    if len(text) <= PIECE_BYTES or len(named) == 1:
        yield text
    else:
        yield from _halved_until_small(named[: len(named) // 2])
        yield from _halved_until_small(named[len(named) // 2 :])


def save(connection: Connection, rows: Rows) -> None:
    """Insert what `as_rows` made, or a piece of it. Nothing can be read until the job has succeeded."""
    for name, values in rows.items():
        insert_rows(connection, tables.metadata.tables[name], values)


def locate(connection: Connection, workspace: str, clustering_id: str) -> ClusteringRow:
    """Refuses with 404 if the workspace has no such clustering."""
    owned = tables.clusterings.c.workspace == workspace, tables.clusterings.c.id == clustering_id
    query = sa.select(tables.clusterings, *tables.jobs.c["prefix", "kind", "renames"]).join(tables.jobs)
    row = connection.execute(query.where(*owned, tables.jobs.c.status == "succeeded")).first()
    if row is None:
        raise not_found("clustering", clustering_id)
    return ClusteringRow(**row._mapping)


def get(connection: Connection, workspace: str, clustering_id: str) -> Clustering:
    """The API's record, with every score, cluster and descriptor."""
    row = locate(connection, workspace, clustering_id)

    def children(table: sa.Table) -> Any:
        return connection.execute(sa.select(table).filter_by(clustering_id=row.id).order_by(*table.primary_key))

    descriptors = defaultdict(list)
    for one in children(tables.descriptors):
        descriptors[one.cluster].append(Descriptor(**dict(one._mapping) | json.loads(one.details or "{}")))
    clusters = [
        Cluster(
            cluster=one.cluster,
            name=one.name,
            size=one.size,
            weighted_size=one.weighted_size,
            scores=json.loads(one.scores),
            descriptors=descriptors[one.cluster],
        )
        for one in children(tables.clusters)
    ]
    scores = {one.name: Score(**one._mapping) for one in children(tables.scores)}
    locate(connection, workspace, clustering_id)  # If it has been deleted meanwhile, some of that was missing.
    details = json.loads(row.details)
    recipe = details.pop(RECIPE, None)
    largest_first = sorted(clusters, key=lambda cluster: -cluster.size)
    is_weighted = row.weighted_outliers is not None
    return Clustering(
        clustering_id=row.id,
        job_id=row.job_id,
        dataset_id=row.dataset_id,
        algorithm=row.algorithm,
        variant=row.variant,
        k=row.k,
        outliers=row.outliers,
        details=details,
        sizes=[cluster.size for cluster in largest_first],
        weighted_sizes=[cluster.weighted_size for cluster in largest_first] if is_weighted else None,
        weighted_outliers=row.weighted_outliers,
        scores={name: scores[name] for name in INDICES if name in scores},
        clusters=clusters,
        recipe=recipe,
    )


def is_larger_than(connection: Connection, clustering: ClusteringRow, rows: int) -> bool:
    """Whether its clusters and descriptors are more than that many together."""
    own = sa.select(tables.descriptors.c.rank).filter_by(clustering_id=clustering.id)
    return clustering.k > rows or connection.scalar(own.offset(rows - clustering.k).limit(1)) is not None


def summary(connection: Connection, clustering_id: str) -> list[ClusterSummary]:
    """By cluster number."""
    query = sa.select(*tables.clusters.c["cluster", "name", "size"]).filter_by(clustering_id=clustering_id)
    return [ClusterSummary(*row) for row in connection.execute(query.order_by(tables.clusters.c.cluster))]


def rename(connection: Connection, workspace: str, clustering_id: str, cluster: int, name: str) -> None:
    """Refuses with 404 if there is no such clustering or cluster."""
    row = locate(connection, workspace, clustering_id)
    connection.execute(tables.jobs.update().filter_by(id=row.job_id).values(renames=tables.jobs.c.renames + 1))
    update = tables.clusters.update().filter_by(clustering_id=row.id, cluster=cluster).values(name=name)
    if not connection.execute(update).rowcount:
        raise not_found("cluster", f"{clustering_id}/{cluster}")


def write_labels(blobs: Blobs, prefix: str, row_values: list[dict[str, Any]]) -> None:
    """One Arrow file for a job, from each clustering's `cluster` column and any other values of each row.

    A column's name there ends with its clustering's position, as in `cluster 0`.
    """
    columns = {f"{name} {position}": cells for position, own in enumerate(row_values) for name, cells in own.items()}
    schema = pa.record_batch({name: cells[:1] for name, cells in columns.items()}).schema
    rows = len(row_values[0]["cluster"])
    batch_rows = min(MOST_BATCH_ROWS, max(FEWEST_BATCH_ROWS, BATCH_CELLS // len(columns)))
    options = pa.ipc.IpcWriteOptions(compression="lz4")
    with blobs.writer(f"{prefix}/{LABELS}") as sink, pa.ipc.new_file(sink, schema, options=options) as writer:
        for start in range(0, rows, batch_rows):
            batch = [cells[start : start + batch_rows] for cells in columns.values()]
            writer.write(pa.record_batch(batch, schema=schema))


def read_labels(blobs: Blobs, clustering: ClusteringRow) -> Generator[pa.RecordBatch]:
    """The columns of one clustering, under their plain names."""
    suffix = f" {clustering.position}"
    with blobs.open(f"{clustering.prefix}/{LABELS}") as file:
        names = pa.ipc.open_file(file).schema.names
        own = [place for place, name in enumerate(names) if name.endswith(suffix)]
        reader = pa.ipc.open_file(file, options=pa.ipc.IpcReadOptions(included_fields=own, use_threads=False))
        for place in range(reader.num_record_batches):
            batch = reader.get_batch(place)
            yield batch.rename_columns([name.removesuffix(suffix) for name in batch.schema.names])
