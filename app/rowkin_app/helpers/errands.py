"""What a helper can be asked to do. The numeric libraries are imported late, since the API itself never needs them."""

from typing import TYPE_CHECKING, ClassVar

from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictFloat, StrictInt

from rowkin.results import Assignment
from rowkin.specs.base import Spec
from rowkin_app import bodies
from rowkin_app.models import ModelCache
from rowkin_store import assembly, clusterings, datasets, jobs
from rowkin_store.clusterings import ClusteringRow
from rowkin_store.database import Connection
from rowkin_store.datasets import StoredDataset
from rowkin_store.idempotency import IdempotentRequest
from rowkin_store.problems import Fault, Refusal
from rowkin_store.reading.rows import read_rows
from rowkin_store.store import Store

if TYPE_CHECKING:
    from rowkin.models.predictor import Predictor

Cell = StrictBool | StrictInt | StrictFloat | str


class NewRows(Spec):
    rows: list[dict[str, Cell | list[Cell] | None]] = Field(min_length=1, max_length=1000)


class Assignments(BaseModel):
    assignments: list[Assignment]


class Errand(BaseModel):
    """A request for one reply. Equal errands get equal replies, for as long as their `edition` stays the same."""

    model_config = ConfigDict(frozen=True, ser_json_bytes="base64", val_json_bytes="base64")
    by_name: ClassVar[dict[str, type[Errand]]] = {}

    workspace: str

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        Errand.by_name[cls.__name__] = cls

    def edition(self, connection: Connection) -> int:
        """A number that changes whenever the reply would. Raises a `Refusal` if what it is about is not there."""
        raise NotImplementedError

    def make(self, store: Store, models: ModelCache) -> str:
        raise NotImplementedError

    def run(self, store: Store, models: ModelCache) -> str:
        """Make the reply. A failure that comes of a delete in the meantime is raised as the 404 that it is."""
        with store.database.checking_on_failure(self.edition):
            return self.make(store, models)


class Report(Errand):
    job_id: str
    clustering_id: str | None

    def edition(self, connection: Connection) -> int:
        job = jobs.get(connection, self.workspace, self.job_id)
        if job.status != "succeeded":
            raise Refusal(Fault.CONFLICT, f"The job is {job.status}; only one that has succeeded has a report.")
        return job.renames

    def make(self, store: Store, models: ModelCache) -> str:
        from rowkin_app.report.page import render

        with store.database.reading() as connection:
            job = jobs.get(connection, self.workspace, self.job_id, with_result=True)
        return render(store, models, job, self.clustering_id)


class Assemble(Errand):
    """The reply is the new dataset's id."""

    part_ids: tuple[str, ...]
    name: str
    idempotency_key: str | None
    fingerprint: str

    def edition(self, connection: Connection) -> int:
        datasets.profile_sizes(connection, self.workspace, self.part_ids)
        return 0

    def make(self, store: Store, models: ModelCache) -> str:
        request = IdempotentRequest(self.workspace, self.idempotency_key, self.fingerprint)
        return assembly.assemble(store, request, self.name, list(self.part_ids))


class _OnClustering(Errand):
    clustering_id: str

    def edition(self, connection: Connection) -> int:
        return clusterings.locate(connection, self.workspace, self.clustering_id).renames

    def _with_dataset(self, store: Store) -> tuple[ClusteringRow, StoredDataset]:
        with store.database.reading() as connection:
            clustering = clusterings.locate(connection, self.workspace, self.clustering_id)
            return clustering, datasets.get(connection, self.workspace, clustering.dataset_id)

    def _fit_of(self, store: Store, clustering: ClusteringRow, dataset: StoredDataset) -> StoredDataset:
        """The dataset by whose rules the clustering reads rows. It is its own, unless an `assign` job made it."""
        with store.database.reading() as connection:
            fit_id = datasets.fit_id(connection, clustering)
            return dataset if fit_id == dataset.id else datasets.get(connection, self.workspace, fit_id)


class Describe(_OnClustering):
    def make(self, store: Store, models: ModelCache) -> str:
        with store.database.reading() as connection:
            return clusterings.get(connection, self.workspace, self.clustering_id).model_dump_json()


class Assign(_OnClustering):
    body: bytes

    def make(self, store: Store, models: ModelCache) -> str:
        rows = bodies.parse(bodies.Unparsed(self.body), NewRows, store.settings.max_json_depth).rows
        clustering, dataset = self._with_dataset(store)
        predictor = models.of(clustering)
        names = set(predictor.encoder.columns)
        fit = self._fit_of(store, clustering, dataset)
        features = [column for column in fit.columns if column.name in names]
        return Assignments(assignments=predictor.assign(read_rows(rows, features, fit.rules))).model_dump_json()


class Explain(_OnClustering):
    def make(self, store: Store, models: ModelCache) -> str:
        from rowkin.clusterings.explanation import explanation_of

        return explanation_of(_with_own_rows(store, models, *self._with_dataset(store))).model_dump_json()


class ExplainRow(_OnClustering):
    row: int

    def make(self, store: Store, models: ModelCache) -> str:
        clustering, dataset = self._with_dataset(store)
        if self.row >= dataset.rows:
            detail = f"There is no row {self.row}; they are numbered from 0 to {dataset.rows - 1}."
            raise Refusal(Fault.NOT_FOUND, detail)
        predictor = models.of(clustering)
        source = dataset.source_read_as(self._fit_of(store, clustering, dataset), predictor.encoder.kinds, store.blobs)
        [batch] = source.batches(predictor.encoder.columns, slice(self.row, self.row + 1))
        return predictor.explain_row(batch).model_dump_json()


class ListHierarchy(_OnClustering):
    every_set: bool
    members: bool
    limit: int

    def make(self, store: Store, models: ModelCache) -> str:
        from rowkin.clusterings.hierarchies import hierarchy_record

        clustering, dataset = self._with_dataset(store)
        predictor = _with_own_rows(store, models, clustering, dataset)
        if not predictor.hierarchy:
            detail = f"{clustering.algorithm} makes no hierarchy; hierarchical, genie, rock and pretopomd do."
            raise Refusal(Fault.NOT_FOUND, detail)
        record = hierarchy_record(predictor.hierarchy, self.every_set, self.members, self.limit, predictor.assigned)
        return record.model_dump_json()


def _with_own_rows(store: Store, models: ModelCache, clustering: ClusteringRow, dataset: StoredDataset) -> Predictor:
    """0.1.0 kept no rows of an `assign` job's table with its predictor, so those are read from the dataset."""
    from rowkin.clusterings.assigned import with_assigned_rows

    predictor = models.of(clustering)
    if clustering.kind != "assign" or predictor.assigned:
        return predictor
    return with_assigned_rows(predictor, dataset.source(store.blobs))
