"""What a supervisor and its compute process say to each other, as lines of JSON."""

from typing import Any

from pydantic import BaseModel

from rowkin_store.clusterings import Rows
from rowkin_store.datasets import StoredDataset
from rowkin_store.jobs import Event
from rowkin_store.problems import Problem
from rowkin_store.reading.ingest import Ingested


class EarlierClustering(BaseModel):
    prefix: str
    position: int
    algorithm: str
    variant: str
    names: dict[int, str]
    sizes: dict[int, int]


class Order(BaseModel):
    """All that a task needs, so that the compute process never touches the database."""

    job_id: str
    workspace: str
    request: dict[str, Any]
    datasets: dict[str, StoredDataset]
    earlier: EarlierClustering | None
    prefix: str
    part: int | None
    saved: list[list[str]]


class Answer(BaseModel):
    """An error, a result, a number of parts to spread, or none of them from a part that has saved its share."""

    error: Problem | None = None
    parts: int | None = None
    result: str | None = None
    rows: Rows = {}
    dataset: tuple[str, str, Ingested] | None = None
    """The id, name and profile of one that the job has made."""


class Message(BaseModel):
    event: Event | None = None
    answer: Answer | None = None
