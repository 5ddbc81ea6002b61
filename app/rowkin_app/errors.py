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
_MAX_SENTENCES = 5
_PROBLEM = {"content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}}
DOCUMENTED: dict[int | str, dict[str, Any]] = {
    422: {"description": "The request cannot be carried out as it is.", **_PROBLEM},
    "default": {"description": "Any other failure.", **_PROBLEM},
}


class NoMoreEvents(Exception):
    """Answers 204, which is how an `EventSource` learns not to connect again."""


def respond(error: Exception) -> Response:
    """The response to any error. One that was not foreseen is logged."""
    problem = _problem(error)
    headers = getattr(error, "headers", None) or _HEADERS.get(problem.status)
    if problem.status >= 500 and not isinstance(error, Refusal):
        log.error("The request failed.", exc_info=error)
    return Response(problem.model_dump_json(), problem.status, headers, MEDIA_TYPE)


def install(app: FastAPI) -> None:
    """Have the app answer the errors that routes raise on purpose. The gate answers any other."""

    async def handle(_: Request, error: Exception) -> Response:
        return respond(error)

    for kind in (Refusal, InvalidInput, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, handle)
    app.add_exception_handler(NoMoreEvents, lambda *_: Response(status_code=204))


def _problem(error: Exception) -> Problem:
    if isinstance(error, RequestValidationError):
        return Fault.INVALID_INPUT.problem(" ".join(map(_sentence, error.errors()[:_MAX_SENTENCES])))
    if isinstance(error, HTTPException):
        if isinstance(error.__cause__, Refusal):  # FastAPI wraps whatever is raised while it reads a body.
            return error.__cause__.problem
        fault = {404: Fault.NOT_FOUND, 405: Fault.METHOD_NOT_ALLOWED}.get(error.status_code, Fault.BAD_REQUEST)
        return fault.problem(f"{error.detail.rstrip('.')}. /docs describes every route.")
    if isinstance(error, ClientDisconnect):
        return Fault.BAD_REQUEST.problem("The connection closed before the body was complete.")
    if isinstance(error, sa.exc.OperationalError | sa.exc.TimeoutError) and "disk is full" not in str(error):
        return Fault.UNAVAILABLE.problem("The database is not answering. Try again shortly.")
    return problem_of(error)


def _sentence(error: dict[str, Any]) -> str:
    """One of pydantic's errors in words. Whatever comes from the request is cut short."""
    path = [str(part)[:60] for part in error["loc"]]
    if error["type"] == "json_invalid":
        return f"The body is not JSON: {error['ctx']['error']} at character {path[-1]}."
    if error["type"].startswith("union_tag") and path == ["body"]:
        return str(unknown("job kind", error["ctx"].get("tag", ""), KINDS))
    if path == ["body"] and error["type"] != "value_error":
        return "The body must be a JSON object, sent with `Content-Type: application/json`."
    if error["type"] == "extra_forbidden":
        return _unknown_name(path[-1], is_in_query=path[0] == "query")
    message = error["msg"].removeprefix("Value error, ")[:500].rstrip(".")
    if not message.endswith("?"):
        message += "."
    field = ".".join(path[1:])
    return f"`{field}`: {message}" if field else message


def _unknown_name(name: str, is_in_query: bool) -> str:
    """The name may be right in another kind of request, so it is never suggested for itself."""
    if is_in_query:
        return str(unknown("option", name, sorted({"name", *ReadOptions.model_fields} - {name})))
    return str(unknown("field", name, sorted(_fields_of(Spec) - {name})))


def _fields_of(model: type[BaseModel]) -> set[str]:
    """The fields of the model and of all its descendants."""
    return set(model.model_fields).union(*map(_fields_of, model.__subclasses__()))
