"""Deletes blobs that no row owns. The debt is in the database, so a crash at any moment leaves no orphan."""

import logging

import sqlalchemy as sa

from rowkin_store.blobs import Blobs
from rowkin_store.database import Connection, Database, Now, new_id
from rowkin_store.tables import litter

log = logging.getLogger(__name__)
RETRY_SECONDS = 60


def discard(connection: Connection, prefix: str, *delays: float) -> None:
    """Delete the prefix after each delay. A second one catches a writer that has not yet heard."""
    for delay in delays or (0,):
        connection.execute(litter.insert().values(id=new_id("lit"), prefix=prefix, due_at=Now() + delay))


def keep(connection: Connection, prefix: str) -> bool:
    """Take back a discard, unless it is already being carried out."""
    return bool(connection.execute(litter.delete().where(litter.c.prefix == prefix, litter.c.due_at > Now())).rowcount)


def sweep(database: Database, blobs: Blobs) -> None:
    """What cannot be deleted is put off, so that it holds up neither the rest nor the caller."""
    with database.reading() as connection:
        due = connection.execute(sa.select(litter).where(litter.c.due_at <= Now()).limit(500)).all()
    failed = set()
    for entry in due:
        try:
            blobs.delete(entry.prefix)
        except Exception:
            log.exception("Blobs could not be deleted, and will be tried again.")
            failed.add(entry.id)
    if due:
        with database.writing() as connection:
            connection.execute(litter.delete().where(litter.c.id.in_({entry.id for entry in due} - failed)))
            connection.execute(litter.update().where(litter.c.id.in_(failed)).values(due_at=Now() + RETRY_SECONDS))
