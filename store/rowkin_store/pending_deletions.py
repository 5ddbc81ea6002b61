"""Deletes blobs that no row owns.

A deletion is recorded in the transaction that disowns the blobs and carried out later, so a crash at any moment leaves
no orphan.
"""

import logging

import sqlalchemy as sa

from rowkin_store.blobs import Blobs
from rowkin_store.database import Connection, Database, Now, new_id
from rowkin_store.tables import blob_holds as holds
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


def hold(connection: Connection, hold_id: str, prefixes: list[str], seconds: float) -> None:
    """Put off any deletion of the blobs under `prefixes` for `seconds`, in place of an earlier hold with this id.

    A deletion may be under way already, so look for the blobs' owner again once the hold is committed.
    """
    release(connection, hold_id)
    insert = holds.insert().values(id=hold_id, held_until=Now() + seconds)
    connection.execute(insert, [{"prefix": prefix} for prefix in prefixes])


def release(connection: Connection, hold_id: str) -> None:
    connection.execute(holds.delete().filter_by(id=hold_id))


def delete_due(database: Database, blobs: Blobs) -> None:
    """Carry out a batch of due deletions. One that fails is put off, and holds up neither the rest nor the caller."""
    is_within = sa.func.substr(holds.c.prefix, 1, sa.func.length(deletions.c.prefix)) == deletions.c.prefix
    is_held = sa.exists().where(is_within, holds.c.held_until > Now())
    query = sa.select(deletions).where(deletions.c.due_at <= Now(), ~is_held).limit(BATCH_SIZE)
    with database.reading() as connection:
        due = connection.execute(query).all()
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
        connection.execute(holds.delete().where(holds.c.held_until <= Now()))  # Those of killed processes.
