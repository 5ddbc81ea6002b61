"""The middleware that every request passes: it gets an id, its access is checked, and it is logged."""

import logging
import time
from contextlib import AsyncExitStack

from prometheus_client import Histogram
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rowkin_app import errors
from rowkin_app.access import Authenticator
from rowkin_store import logs
from rowkin_store.database import new_id
from rowkin_store.store import Store

log = logging.getLogger(__name__)

_PROTECTED_PATHS = ("/v1", "/metrics")
_PROBE_ROUTES = ("health", "readiness")


class Gate:
    def __init__(self, app: ASGIApp, store: Store, is_public: bool, durations: Histogram) -> None:
        """`is_public` is passed to `Authenticator`. `durations` has the labels route and status."""
        self._app = app
        self._authenticator = Authenticator(store.database, is_public)
        self._durations = durations

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started = time.perf_counter()
        request_id = new_id("req")
        logs.ids.set({"request_id": request_id})
        status = 0  # Until the response starts.

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message).update({"X-Request-Id": request_id, "X-Content-Type-Options": "nosniff"})
            await send(message)

        try:
            if scope["path"].startswith(_PROTECTED_PATHS):
                scope["state"]["workspace"] = await run_in_threadpool(self._authenticator.workspace_of, scope)
            async with AsyncExitStack() as scope["state"]["closing"]:  # For what must last until the reply is sent.
                await self._app(scope, receive, send_with_headers)
        except Exception as error:
            if status:  # It is too late to send a problem instead.
                raise
            await errors.respond(error)(scope, receive, send_with_headers)
        finally:
            self._record(scope, status, seconds=time.perf_counter() - started)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        route = getattr(scope.get("route"), "name", "none")
        self._durations.labels(route, status).observe(seconds)
        fields = {"route": route, **scope.get("path_params", {}), "status": status, "seconds": round(seconds, 4)}
        level = logging.DEBUG if route in _PROBE_ROUTES else logging.INFO
        log.log(level, "Answered.", extra={"fields": fields})
