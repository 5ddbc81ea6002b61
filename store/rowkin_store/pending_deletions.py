"""Deletes blobs that no row owns.

A deletion is recorded in the transaction that disowns the blobs and carried out later, so a crash at any moment leaves
no orphan.
"""

import logging

import sqlalchemy as sa

from rowkin_store.blobs import Blobs
from rowkin_store.database import Connection, Database, Now, new_id
from rowkin_store.tables import pending_deletions as deletions

log = logging.getLogger(__name__)

LATE_WRITER_SECONDS = 600
"""How long a worker may go on writing before it learns that it has lost its task."""
RETRY_SECONDS = 60
BATCH_SIZE = 500


def schedule(connection: Connection, prefix: str, delay: float = 0) -> None:
    """Have the blobs under `prefix` deleted once `delay` seconds have passed."""
    connection.execute(deletions.insert().values(id=new_id("del"), prefix=prefix, due_at=Now() + delay))


def schedule_now_and_later(connection: Connection, prefix: str) -> None:
    """For a prefix that a worker may still be writing to. The second deletion takes what it wrote after the first."""
    schedule(connection, prefix)
    schedule(connection, prefix, LATE_WRITER_SECONDS)


def cancel(connection: Connection, prefix: str) -> bool:
    """Take back a deletion. Returns False if it is already due, since it may then be under way."""
    not_yet_due = deletions.delete().where(deletions.c.prefix == prefix, deletions.c.due_at > Now())
    return bool(connection.execute(not_yet_due).rowcount)


def delete_due(database: Database, blobs: Blobs) -> None:
    """Carry out a batch of due deletions. One that fails is put off, and holds up neither the rest nor the caller."""
    with database.reading() as connection:
        due = connection.execute(sa.select(deletions).where(deletions.c.due_at <= Now()).limit(BATCH_SIZE)).all()
    if not due:
        return
    done = []
    failed = []
    for deletion in due:
        try:
            blobs.delete(deletion.prefix)
        except Exception:
            log.exception("Blobs could not be deleted, and will be tried again.")
            failed.append(deletion.id)
        else:
            done.append(deletion.id)
    with database.writing() as connection:
        connection.execute(deletions.delete().where(deletions.c.id.in_(done)))
        connection.execute(deletions.update().where(deletions.c.id.in_(failed)).values(due_at=Now() + RETRY_SECONDS))
