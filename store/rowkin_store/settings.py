"""Every setting, each read from the environment variable `ROWKIN_<NAME>`."""

import logging
import os
from pathlib import Path

from pydantic import Field, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from rowkin_store.reading.options import ReadLimits


def _default_data_dir() -> Path:
    data_home = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share"
    return Path(data_home) / "rowkin"


class Settings(BaseSettings, ReadLimits):
    model_config = SettingsConfigDict(env_prefix="ROWKIN_", env_ignore_empty=True, hide_input_in_errors=True)

    data_dir: Path = Field(
        default_factory=_default_data_dir, description="Holds uploads in progress, and the embedded data."
    )
    database_url: str | None = Field(default=None, description="`postgresql://…`; by default SQLite in the folder.")
    broker_url: str | None = Field(default=None, description="`redis[s]://…`; without it, the API runs the jobs.")
    storage_url: str | None = Field(default=None, description="`file://…` or `s3://…`; by default in the folder.")
    require_key: bool = Field(default=False, description="Ask for a key even on loopback, as behind a proxy.")
    lease_seconds: float = Field(default=30, gt=0, description="How long a silent worker keeps its task.")
    slots: int = Field(default=1, ge=1, description="Tasks that a worker runs at once, sharing its cores.")
    long_job_cells: int = Field(default=2_000_000, description="Rows times columns from which a job counts as long.")
    short_job_seconds: float = Field(default=1.5, gt=0, description="A job that has run for longer counts as long too.")
    shard_cells: int = Field(default=20_000_000, ge=1, description="A larger job fans out over Celery workers.")
    retention_days: float | None = Field(default=None, gt=0, description="Delete jobs and datasets this old.")
    log_level: str = Field(default="INFO", description="Logs are JSON lines on standard error.")

    max_upload_bytes: int = Field(default=4 * 2**30, description="Of one upload, as sent.")
    max_json_bytes: int = Field(default=8 * 2**20, description="Of the body of `POST /assign`.")
    max_json_depth: int = Field(default=32, description="Nesting in a request body.")
    max_profile_bytes: int = Field(
        default=32 * 2**20, description="Of the column profiles of all the datasets that one request lists."
    )
    max_open_bytes: int = Field(
        default=384 * 2**20, description="Memory for open requests in each API process. A workspace may take half."
    )
    max_levels: int = Field(default=50_000, description="Different values in a categorical feature.")
    max_k: int = Field(default=500, le=1000, description="Clusters asked for.")
    max_candidates: int = Field(default=1000, description="Algorithms times values of k in one job.")
    max_queued_jobs: int = Field(default=2000, description="In one workspace.")
    max_streams: int = Field(default=1000, description="Open event streams of one workspace, in each API process.")
    max_job_seconds: float = Field(default=6 * 3600, gt=0, description="For which workers may run one job.")
    max_job_bytes: int = Field(default=8 * 2**30, description="Memory of one compute or helper process.")
    max_helpers_bytes: int = Field(default=16 * 2**30, description="Memory of all helpers of an API process.")

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, folder: Path) -> Path:
        return folder.expanduser().resolve()

    @field_validator("broker_url")
    @classmethod
    def _one_redis(cls, url: str | None) -> str | None:
        if url and url.startswith("sentinel"):
            raise ValueError("Redis Sentinel is not supported. Give one redis:// address, as Redis holds no data")
        if url and not url.startswith(("redis://", "rediss://", "redis+socket://")):
            raise ValueError("It must start with redis://, or with rediss:// for TLS")
        return url

    @field_validator("log_level")
    @classmethod
    def _known_level(cls, level: str) -> str:
        if level.upper() not in logging.getLevelNamesMapping():
            raise ValueError("It must be DEBUG, INFO, WARNING or ERROR")
        return level

    @property
    def read_limits(self) -> ReadLimits:
        """The settings that the reading of a file needs, and no others."""
        return ReadLimits(**self.model_dump(include=set(ReadLimits.model_fields)))

    def folder(self, name: str = "") -> Path:
        """Return a folder inside `data_dir`, making it if need be. Only its owner may read `data_dir`."""
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.data_dir / name).mkdir(exist_ok=True)
        return self.data_dir / name
