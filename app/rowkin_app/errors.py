"""Every error leaves the API as `application/problem+json`, and none echoes the request's body."""

import logging
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from rowkin.errors import InvalidInput
from rowkin_app import bodies
from rowkin_store.problems import Fault, Problem, Refusal, problem_of

log = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "5"}}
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
        return Fault.INVALID_INPUT.problem(_in_words(error))
    if isinstance(error, HTTPException):
        if isinstance(error.__cause__, Refusal):  # FastAPI wraps whatever is raised while it reads a body.
            return error.__cause__.problem
        fault = {404: Fault.NOT_FOUND, 405: Fault.METHOD_NOT_ALLOWED}.get(error.status_code, Fault.BAD_REQUEST)
        return fault.problem(f"{error.detail.rstrip('.')}. /docs describes every route.")
    if isinstance(error, ClientDisconnect):
        return Fault.BAD_REQUEST.problem("The connection closed before the body was complete.")
    return problem_of(error)


def _in_words(invalid: RequestValidationError) -> str:
    """For the parameters, and for a body that is missing or is not sent as JSON. The routes parse the others."""
    errors = invalid.errors()
    if any(error["loc"][0] == "body" for error in errors):
        return bodies.NOT_AN_OBJECT
    return bodies.in_words([{**error, "loc": error["loc"][1:]} for error in errors])
