"""Lets a reverse proxy serve the API under a path of its own, such as /rowkin."""

import re
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rowkin_store.problems import Fault, Refusal

_PREFIX = re.compile(r"(/[\w~-][\w.~-]*)*", re.ASCII)


class PathPrefix:
    """Middleware for a proxy that strips a prefix from each path, and names it in `X-Forwarded-Prefix`.

    It goes inside the gate, which must see the path that the routes are chosen by.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        prefix = _prefix(scope) if scope["type"] == "http" else ""
        if not prefix:
            await self._app(scope, receive, send)
            return
        scope["root_path"] = prefix
        scope["path"] = prefix + scope["path"]

        async def send_with_prefix(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if "location" in headers:
                    headers["location"] = _as_seen_by_caller(headers["location"], prefix)
            await send(message)

        await self._app(scope, receive, send_with_prefix)


def _prefix(scope: Scope) -> str:
    prefix = Headers(scope=scope).get("x-forwarded-prefix", "").removesuffix("/")
    if not _PREFIX.fullmatch(prefix):  # It is written into /docs and into redirects.
        raise Refusal(Fault.BAD_REQUEST, "`X-Forwarded-Prefix` must be a plain path, such as /rowkin.")
    return prefix


def _as_seen_by_caller(location: str, prefix: str) -> str:
    """Routes give a path. Starlette's redirects give a URL that has the prefix, but maybe not the caller's host."""
    url = urlsplit(location)
    if url.netloc:
        return url._replace(scheme="", netloc="").geturl()
    return prefix + location
