"""Refuses a request's body that is too large or too deeply nested, before anything parses it."""

import re

from starlette.datastructures import Headers
from starlette.types import Message, Receive, Scope

from rowkin_store.problems import Fault, Refusal
from rowkin_store.settings import Settings

_JSON_STRING = re.compile(rb'"[^"\\]*(?:\\.[^"\\]*)*"?', re.DOTALL)
_BRACKET = re.compile(rb"[][{}]")


def limit_body(scope: Scope, receive: Receive, settings: Settings) -> Receive:
    """Wrap `receive` so that it raises a `Refusal` past the limits. A declared length over them raises at once."""
    is_upload = scope["path"] == "/v1/datasets"
    max_bytes = settings.max_upload_bytes if is_upload else settings.max_json_bytes
    _check_size(int(Headers(scope=scope).get("content-length", 0)), max_bytes)
    received_bytes = 0
    json_chunks = []

    async def receive_within_limits() -> Message:
        nonlocal received_bytes
        message = await receive()
        chunk = message.get("body", b"")
        received_bytes += len(chunk)
        _check_size(received_bytes, max_bytes)
        if not is_upload and message["type"] == "http.request":
            json_chunks.append(chunk)
            if not message.get("more_body"):
                _check_depth(b"".join(json_chunks), settings.max_json_depth)
        return message

    return receive_within_limits


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise Refusal(Fault.BODY_TOO_LARGE, f"The body is over the limit of {limit:,} bytes. Send less at once.")


def _check_depth(body: bytes, limit: int) -> None:
    without_strings = _JSON_STRING.sub(b"", body)
    depth = 0
    for bracket in _BRACKET.finditer(without_strings):
        depth += 1 if bracket[0] in b"[{" else -1
        if depth > limit:
            raise Refusal(Fault.OVER_LIMIT, f"The JSON is nested more than {limit} deep. No request needs that.")
