"""JSON log lines that carry the ids of the request or job at hand, and never a cell's value."""

import json
import logging
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime

ids: ContextVar[dict[str, str] | None] = ContextVar("ids", default=None)
"""Whatever is set here is added to every line that the current thread or task logs."""

_VERBOSE_LIBRARIES = ("alembic", "httpx", "celery.app.trace", "celery.worker.strategy", "numba", "matplotlib")


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": record.getMessage(),
            **(ids.get() or {}),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            _, error, _ = record.exc_info
            if error:
                line["error"] = _describe(error)
                line["traceback"] = "".join(traceback.format_tb(error.__traceback__))
        return json.dumps(line)


def _describe(error: BaseException) -> str:
    """An error's own text may quote the data, so it is left out unless it comes from the system or a connection."""
    name = type(error).__name__
    if isinstance(error, OSError) or name == "OperationalError":
        return f"{name}: {error}"
    return name


def configure(level: str) -> None:
    """Send this process's log to standard error, from a level such as `INFO` up."""
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    logging.basicConfig(level=level.upper(), handlers=[handler], force=True)
    for library in _VERBOSE_LIBRARIES:
        logging.getLogger(library).setLevel(max(logging.WARNING, logging.getLogger().level))
