"""Every way that a request or a job can fail, as RFC 9457 problems."""

from enum import Enum
from typing import Self

import sqlalchemy as sa
from pydantic import BaseModel, Field

from rowkin.errors import InvalidInput, TooLarge
from rowkin_store.object_store import StorageUnavailable

# The system, Arrow, SQLite and the object stores raise errors of different classes for a full disk.
_SIGNS_OF_A_FULL_DISK = ("No space left", "No space is left", "disk is full", "File too large")


class Problem(BaseModel):
    type: str = Field(description="Stable, such as `urn:rowkin:invalid-input`.")
    title: str
    status: int
    detail: str = Field(description="The cause and the fix.")


class Fault(Enum):
    """The types of problem, each with its HTTP status and title. A member's name makes the `type` that clients see."""

    BAD_REQUEST = 400, "Bad request"
    UNAUTHORIZED = 401, "A key is needed"
    FORBIDDEN = 403, "Forbidden"
    NOT_FOUND = 404, "Not found"
    METHOD_NOT_ALLOWED = 405, "Method not allowed"
    CONFLICT = 409, "Conflict"
    BODY_TOO_LARGE = 413, "The body is too large"
    INVALID_INPUT = 422, "Invalid input"
    OVER_LIMIT = 422, "Over a limit"
    KEY_REUSED = 422, "The idempotency key was used for another request"
    TOO_MANY = 429, "Too many at once"
    INTERNAL = 500, "Internal error"
    WORKER_LOST = 500, "The job's workers were lost"
    UNAVAILABLE = 503, "Unavailable"
    STORAGE_FULL = 507, "The storage is full"

    def problem(self, detail: str) -> Problem:
        status, title = self.value
        slug = self.name.lower().replace("_", "-")
        encodable = detail.encode(errors="replace").decode()  # The detail may quote a lone surrogate.
        return Problem(type=f"urn:rowkin:{slug}", title=title, status=status, detail=encodable)


class Refusal(Exception):
    """Turns a request down. The client is sent its `problem`."""

    def __init__(self, fault: Fault, detail: str) -> None:
        super().__init__(detail)
        self.problem = fault.problem(detail)

    @classmethod
    def of(cls, problem: Problem) -> Self:
        """For a problem that arose in another process."""
        refusal = cls(Fault.INTERNAL, problem.detail)
        refusal.problem = problem
        return refusal


def not_found(what: str, identifier: str) -> Refusal:
    """The refusal of an unknown id, where `what` is a word such as "job"."""
    return Refusal(Fault.NOT_FOUND, f"There is no {what} {identifier[:80]!r} in this workspace.")


def problem_of(error: BaseException) -> Problem:
    """What the user is told. The text of an unforeseen error stays in the log."""
    if isinstance(error, Refusal):
        return error.problem
    if isinstance(error, TooLarge):
        return Fault.OVER_LIMIT.problem(str(error))
    if isinstance(error, InvalidInput):
        return Fault.INVALID_INPUT.problem(str(error))
    if isinstance(error, MemoryError):
        return Fault.OVER_LIMIT.problem("It ran out of memory. Use fewer rows, columns or candidates.")
    if any(sign in str(error) for sign in _SIGNS_OF_A_FULL_DISK):
        return Fault.STORAGE_FULL.problem("The disk is full, and nothing was stored. Free some space and try again.")
    if isinstance(error, sa.exc.OperationalError | sa.exc.TimeoutError):
        return Fault.UNAVAILABLE.problem("The database is not answering. Try again shortly.")
    if isinstance(error, StorageUnavailable):
        return Fault.UNAVAILABLE.problem("The storage is not answering, or refuses the service. Its log has the cause.")
    return Fault.INTERNAL.problem("Something went wrong on the server. Its log has the cause.")
