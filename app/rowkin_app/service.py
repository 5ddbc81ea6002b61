"""What the routes share: the service's parts, and the annotations by which a route asks for them."""

import threading
from collections import Counter
from dataclasses import dataclass, field
from typing import Annotated, Generic, TypeVar

from fastapi import Depends, Header, Path, Query, Request
from fastapi.security import HTTPBearer
from prometheus_client import CollectorRegistry
from pydantic import BaseModel

from rowkin_app.models import ModelCache
from rowkin_app.watch import Watcher
from rowkin_store.reading.isolated import Readers
from rowkin_store.requests import ID_PATTERN
from rowkin_store.store import Store
from rowkin_workers.dispatch import Dispatcher

Item = TypeVar("Item")


@dataclass(frozen=True)
class Service:
    """The long-lived parts of one API process."""

    store: Store
    dispatcher: Dispatcher
    watcher: Watcher
    models: ModelCache
    readers: Readers
    metrics: CollectorRegistry
    stopping: threading.Event
    open_streams: Counter[str] = field(default_factory=Counter)
    """The number of event streams of each workspace."""


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next_page_token: str | None = None


@dataclass(frozen=True)
class _Paging:
    size: int
    token: str | None


async def _service(request: Request) -> Service:
    return request.app.state.service


async def _workspace(request: Request, _: Annotated[object, Depends(HTTPBearer(auto_error=False))]) -> str:
    """The gate has checked the key; the scheme is named here so that the schema shows it."""
    return request.state.workspace


async def _paging(
    page_size: Annotated[int, Query(ge=1, le=1000)] = 100,
    page_token: Annotated[str | None, Query(pattern=ID_PATTERN)] = None,
) -> _Paging:
    return _Paging(page_size, page_token)


Shared = Annotated[Service, Depends(_service)]
Workspace = Annotated[str, Depends(_workspace)]
Paging = Annotated[_Paging, Depends(_paging)]
PathId = Annotated[str, Path(pattern=ID_PATTERN)]
IdempotencyKey = Annotated[
    str | None, Header(alias="Idempotency-Key", pattern=r"^[ -~]{1,255}$", description="A repeat makes nothing new.")
]
