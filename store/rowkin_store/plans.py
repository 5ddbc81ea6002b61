"""How a job is cut into pieces. Its first worker decides, and the others follow, whatever their own settings."""

from importlib.metadata import version
from typing import Self

from pydantic import BaseModel

from rowkin_store.settings import Settings

RELEASE = version("rowkin")


class Plan(BaseModel):
    """All that the pieces depend on, besides the job's spec and its data."""

    release: str
    """Another release may cut the work differently, and cannot read this one's saved answers."""
    shard_cells: int
    memory: int
    """Bytes that a fit may use, which decides the size of some samples."""
    max_k: int
    is_spread: bool

    @classmethod
    def of(cls, settings: Settings, cells: int, tables: int) -> Self:
        """For a job that reads that many cells in all, and sweeps that many tables if it is a study."""
        is_large = cells > settings.shard_cells or tables > 1
        return cls(
            release=RELEASE,
            shard_cells=settings.shard_cells,
            memory=settings.max_job_bytes * 7 // 8,
            max_k=settings.max_k,
            is_spread=is_large and bool(settings.broker_url),
        )
