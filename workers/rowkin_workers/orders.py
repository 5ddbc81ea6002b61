"""What a supervisor and its compute process say to each other, as lines of JSON."""

from typing import Any, NamedTuple

from pydantic import BaseModel

from rowkin_store.datasets import StoredDataset
from rowkin_store.jobs import Event
from rowkin_store.plans import Plan
from rowkin_store.problems import Problem
from rowkin_store.reading.ingest import Ingested


class EarlierClustering(BaseModel):
    """The clustering that a job builds on. `names` and `sizes` are by cluster number, and `sizes` has the outliers."""

    prefix: str
    """Of its job's blobs."""
    position: int
    """Among its job's clusterings."""
    algorithm: str
    variant: str
    names: dict[int, str]
    sizes: dict[int, int]


class Order(BaseModel):
    """All that a task needs, so that the compute process never touches the database."""

    job_id: str
    workspace: str
    request: dict[str, Any]
    datasets: dict[str, str]
    """The JSON of each `StoredDataset`, by id."""
    plan: Plan
    earlier: EarlierClustering | None
    prefix: str
    """Where this attempt writes its blobs."""
    part: int | None
    """Which part of the next stage to compute, or None for a leading task."""
    saved: list[list[str]]
    """For each finished stage, the blob prefix of each of its parts."""

    def dataset(self, dataset_id: str) -> StoredDataset:
        return StoredDataset.model_validate_json(self.datasets[dataset_id])


class GeneratedDataset(NamedTuple):
    id: str
    name: str
    ingested: Ingested


class Answer(BaseModel):
    """An error, a result, a number of parts to spread, or none of them from a part that has saved its share."""

    error: Problem | None = None
    parts: int | None = None
    result: str | None = None
    """JSON."""
    rows: str = "{}"
    """The JSON of the SQL rows of the result's clusterings, or of the last piece of them."""
    stored_pieces: int = 0
    """How many pieces come before that one. They are blobs; see `piece_path`."""
    dataset: GeneratedDataset | None = None


class Message(BaseModel):
    """What the compute process sends for an order: an empty message, any number of events, and then one answer."""

    event: Event | None = None
    answer: Answer | None = None
    is_compiling: bool = False
    """Until the next message, the process compiles a kernel, which says nothing of how long the job is."""


def pieces_prefix(prefix: str) -> str:
    return f"{prefix}/rows"


def piece_path(prefix: str, number: int) -> str:
    """Where an attempt leaves a piece of its SQL rows, until the supervisor has inserted them."""
    return f"{pieces_prefix(prefix)}/{number}.json"
