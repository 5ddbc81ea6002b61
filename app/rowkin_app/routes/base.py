"""What every route under /v1 does around its own work."""

import inspect
from collections.abc import Callable, Coroutine
from contextlib import nullcontext
from typing import Any

from fastapi import Request, Response, params
from fastapi.dependencies.utils import get_flat_params
from fastapi.routing import APIRoute
from pydantic import PlainValidator
from starlette.types import Message

from rowkin.errors import InvalidInput, unknown
from rowkin_app import bodies, spools
from rowkin_app.bodies import Unparsed
from rowkin_app.service import Service
from rowkin_store.problems import Fault, Refusal
from rowkin_store.settings import Settings

Handler = Callable[[Request], Coroutine[Any, Any, Response]]

REQUEST_BYTES = 2**16
"""About what any open request holds, in objects and buffers."""
UPLOAD_BYTES = 2**21
"""The most that an upload holds on its way to the disk."""
JSON = {"content-type": "application/json"}


def documented_as(form: Any) -> PlainValidator:
    """Annotates an `Unparsed` body with what the route will parse it as, away from the event loop."""

    def check(body: Any) -> Unparsed:
        if not isinstance(body, Unparsed):
            raise InvalidInput(bodies.NOT_AN_OBJECT)
        return body

    return PlainValidator(check, json_schema_input_type=form)


class BoundedRoute(APIRoute):
    """Refuses unknown query parameters and large bodies, and keeps a large reply out of memory.

    A route that is a plain function runs in the lane `queries`. A coroutine takes the lanes that it needs.
    """

    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()
        is_query = not inspect.iscoroutinefunction(self.endpoint) and not inspect.isasyncgenfunction(self.endpoint)
        fields = get_flat_params(self.dependant)
        options = [one.alias for one in fields if not isinstance(one.field_info, params.Path | params.Header)]

        async def handle_within_bounds(request: Request) -> Response:
            service: Service = request.app.state.service
            workspace = request.state.workspace
            _check_options(request, options)
            limited = _LimitedRequest(request, self._max_body_bytes(service.store.settings))
            body_bytes = limited.expected_bytes if self.body_field else min(limited.expected_bytes, UPLOAD_BYTES)
            request.state.closing.enter_context(service.memory.holding(workspace, REQUEST_BYTES + body_bytes))
            async with service.lanes.queries.turn(workspace) if is_query else nullcontext():
                response = await handle(limited)
            return _spooled_if_large(response, service)

        return handle_within_bounds

    def _max_body_bytes(self, settings: Settings) -> int:
        if self.name == "upload_dataset":
            return settings.max_upload_bytes
        if self.name == "assign_rows":
            return settings.max_json_bytes
        return min(settings.max_json_bytes, bodies.MAX_SPEC_BYTES)


class _LimitedRequest(Request):
    """Raises a `Refusal` when its body passes `max_bytes`, or at once if its declared length does."""

    def __init__(self, request: Request, max_bytes: int) -> None:
        super().__init__(request.scope, self._receive_within_limit)
        self._receive_any = request.receive
        self._max_bytes = max_bytes
        self._received_bytes = 0
        is_chunked = "transfer-encoding" in request.headers
        self.expected_bytes = max_bytes if is_chunked else int(request.headers.get("content-length", 0))
        self._check_size(self.expected_bytes)

    async def json(self) -> Unparsed:
        """FastAPI would parse it on the event loop, and hold up every other request."""
        return Unparsed(await self.body())

    async def _receive_within_limit(self) -> Message:
        message = await self._receive_any()
        self._received_bytes += len(message.get("body", b""))
        self._check_size(self._received_bytes)
        return message

    def _check_size(self, size: int) -> None:
        if size > self._max_bytes:
            detail = f"The body is over the limit of {self._max_bytes:,} bytes. Send less at once."
            raise Refusal(Fault.BODY_TOO_LARGE, detail)


def _check_options(request: Request, options: list[str]) -> None:
    for name in request.query_params:
        if not options:
            raise InvalidInput(f"There is no option {name[:100]!r}; this route takes none.")
        if name not in options:
            raise unknown("option", name, options)


def _spooled_if_large(response: Response, service: Service) -> Response:
    body = getattr(response, "body", b"")
    if len(body) <= spools.PIECE_BYTES:
        return response
    spool = spools.Spool(service.store.settings.data_dir)
    try:
        spool.write(body)
    except OSError:  # With a full disk, callers must still be able to see what they could delete.
        return response
    return spool.response(response.headers, response.status_code)
