"""Every error leaves the API as `application/problem+json`, and none echoes the request's body."""

import logging
from typing import Any

import sqlalchemy as sa
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from rowkin.errors import InvalidInput, unknown
from rowkin.specs.base import Spec
from rowkin_store.problems import Fault, Problem, Refusal, problem_of
from rowkin_store.reading.options import ReadOptions
from rowkin_store.requests import KINDS

log = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "5"}, 503: {"Retry-After": "5"}}
_PROBLEM = {"content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}}
DOCUMENTED: dict[int | str, dict[str, Any]] = {
    422: {"description": "The request cannot be carried out as it is.", **_PROBLEM},
    "default": {"description": "Any other failure.", **_PROBLEM},
}


class NothingMore(Exception):
    """Answers 204, which is how an `EventSource` learns not to connect again."""


def respond(error: Exception) -> Response:
    problem, headers = _problem(error), getattr(error, "headers", None)
    if problem.status >= 500 and not isinstance(error, Refusal):
        log.error("The request failed.", exc_info=error)
    return Response(problem.model_dump_json(), problem.status, headers or _HEADERS.get(problem.status), MEDIA_TYPE)


def install(app: FastAPI) -> None:
    async def handle(_: Request, error: Exception) -> Response:
        return respond(error)

    for kind in (Refusal, InvalidInput, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, handle)
    app.add_exception_handler(NothingMore, lambda *_: Response(status_code=204))


def _problem(error: Exception) -> Problem:
    if isinstance(error, RequestValidationError):
        return Fault.INVALID_INPUT.problem(" ".join(map(_sentence, error.errors()[:5])))
    if isinstance(error, HTTPException):
        if isinstance(error.__cause__, Refusal):
            return error.__cause__.problem
        fault = {404: Fault.NOT_FOUND, 405: Fault.METHOD_NOT_ALLOWED}.get(error.status_code, Fault.BAD_REQUEST)
        return fault.problem(f"{error.detail.rstrip('.')}. /docs describes every route.")
    if isinstance(error, ClientDisconnect):
        return Fault.BAD_REQUEST.problem("The connection closed before the body was complete.")
    if isinstance(error, sa.exc.OperationalError | sa.exc.TimeoutError) and "disk is full" not in str(error):
        return Fault.UNAVAILABLE.problem("The database is not answering. Try again shortly.")
    return problem_of(error)


def _sentence(error: dict[str, Any]) -> str:
    path = [str(part)[:60] for part in error["loc"]]
    if error["type"] == "json_invalid":
        return f"The body is not JSON: {error['ctx']['error']} at character {path[-1]}."
    if error["type"].startswith("union_tag") and path == ["body"]:
        return str(unknown("job kind", error["ctx"].get("tag", ""), KINDS))
    if path == ["body"] and error["type"] != "value_error":
        return "The body must be a JSON object, sent with `Content-Type: application/json`."
    if error["type"] == "extra_forbidden":
        known = {"name", *ReadOptions.model_fields} if path[0] == "query" else _fields_of(Spec)
        return str(unknown("option" if path[0] == "query" else "field", path[-1], sorted(known - {path[-1]})))
    place = ".".join(path[1:])
    message = error["msg"].removeprefix("Value error, ")[:500].rstrip(".")
    return f"{f'`{place}`: ' if place else ''}{message}{'' if message.endswith('?') else '.'}"


def _fields_of(model: type[BaseModel]) -> set[str]:
    return set(model.model_fields).union(*map(_fields_of, model.__subclasses__()))
