"""What the routes share: the service's parts, and the annotations by which a route asks for them."""

import threading
from collections import Counter
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Header, Path, Query, Request
from fastapi.security import HTTPBearer
from prometheus_client import CollectorRegistry
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool

from rowkin_app.helpers.errands import Errand
from rowkin_app.helpers.pool import Helpers, InProcess
from rowkin_app.spools import KeptReplies, Spool
from rowkin_app.turns import Lane, Lanes, MemoryAllowance
from rowkin_app.watch import Watcher
from rowkin_store.reading.isolated import Readers
from rowkin_store.requests import ID_PATTERN
from rowkin_store.store import Store
from rowkin_workers.dispatch import Dispatcher


@dataclass(frozen=True)
class Service:
    """The long-lived parts of one API process."""

    store: Store
    dispatcher: Dispatcher
    watcher: Watcher
    helpers: Helpers | InProcess
    readers: Readers
    metrics: CollectorRegistry
    stopping: threading.Event
    memory: MemoryAllowance
    lanes: Lanes = field(default_factory=Lanes)
    kept: KeptReplies = field(default_factory=KeptReplies)
    open_streams: Counter[str] = field(default_factory=Counter)
    """The number of event streams of each workspace."""

    async def reply_to(self, errand: Errand, lane: Lane) -> Spool:
        """Have a helper run the errand, when its workspace's turn comes."""
        return await lane.run(errand.workspace, self._spooled_reply, errand)

    async def document(self, errand: Errand) -> Spool:
        """The errand's reply, which is made only if it is not kept from an earlier request."""
        key = errand, await self.lanes.queries.run(errand.workspace, self._edition_of, errand)
        reply = self.kept.get(key)
        if reply is None:
            async with self.lanes.documents.turn(errand.workspace):
                # A workspace has one turn at a time, so a request ahead of this one may have made it by now.
                reply = self.kept.get(key) or await run_in_threadpool(self._spooled_reply, errand)
                self.kept.keep(key, reply)
        return reply

    def _edition_of(self, errand: Errand) -> int:
        with self.store.database.reading() as connection:
            return errand.edition(connection)

    def _spooled_reply(self, errand: Errand) -> Spool:
        reply = Spool(self.store.settings.data_dir)
        self.helpers.run(errand, reply.write)
        return reply


class Page[Item](BaseModel):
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
