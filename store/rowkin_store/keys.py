"""API keys. Each is 256 random bits, so a plain digest is enough to keep it secret."""

import hashlib
import re
import secrets
from typing import NamedTuple

import sqlalchemy as sa

from rowkin.errors import InvalidInput
from rowkin_store.database import Connection, Now, new_id
from rowkin_store.tables import api_keys

DEFAULT_WORKSPACE = "default"


class KeyRow(NamedTuple):
    """A row of the table `api_keys`."""

    id: str
    workspace: str
    created_at: float
    digest: str
    revoked_at: float | None


def create(connection: Connection, workspace: str) -> str:
    """Return a new key to the workspace. Only its digest is stored."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,62}", workspace):
        raise InvalidInput("A workspace's name is up to 63 lower-case letters, digits, hyphens and underscores.")
    secret = f"rk_{secrets.token_hex(32)}"
    connection.execute(
        api_keys.insert().values(id=new_id("key"), workspace=workspace, created_at=Now(), digest=_digest(secret))
    )
    return secret


def list_all(connection: Connection) -> list[KeyRow]:
    """Every key, revoked or not, oldest first."""
    return [KeyRow(**row._mapping) for row in connection.execute(sa.select(api_keys).order_by(api_keys.c.id))]


def revoke(connection: Connection, id_or_key: str) -> None:
    """The row stays, so the service never goes back to needing no key."""
    is_named = (api_keys.c.id == id_or_key) | (api_keys.c.digest == _digest(id_or_key))
    revoked = connection.execute(api_keys.update().where(is_named).values(revoked_at=Now())).rowcount
    if not revoked:
        raise InvalidInput("There is no such key. `rowkin keys list` shows their ids.")


def workspace_of(connection: Connection, secret: str) -> str | None:
    """The workspace that a key opens, or None if the key is unknown or revoked."""
    is_valid = (api_keys.c.digest == _digest(secret)) & api_keys.c.revoked_at.is_(None)
    return connection.scalar(sa.select(api_keys.c.workspace).where(is_valid))


def ever_made(connection: Connection) -> bool:
    """Whether any key exists, even a revoked one."""
    return connection.scalar(sa.select(api_keys.c.id).limit(1)) is not None


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
