"""Deletes the contents of clusterings: their rows of scores, clusters and descriptors.

A job can have millions of these, and SQLite lets only one transaction write at a time. So no foreign key ties them to
their clustering. They are written in pieces before the job succeeds, and deleted in pieces after it has gone.
"""

import threading

import sqlalchemy as sa

from rowkin_store import tables
from rowkin_store.database import Connection, Database
from rowkin_store.tables import discarded_clusterings as discarded

ROWS_AT_ONCE = 5000
"""That one transaction writes, or deletes from one table."""
CLUSTERINGS_AT_ONCE = 20


def discard(connection: Connection, job_id: str) -> None:
    """Delete a locked job's clusterings, and list them so that their contents are deleted later."""
    own = sa.select(*tables.clusterings.c["id", "job_id"]).filter_by(job_id=job_id)
    connection.execute(discarded.insert().from_select(["id", "job_id"], own))
    connection.execute(tables.clusterings.delete().filter_by(job_id=job_id))


def delete_some(connection: Connection, job_id: str | None = None) -> bool:
    """Delete a piece of what was discarded, of any job or of this one. Returns False if there was nothing."""
    listed = sa.select(discarded.c.id).order_by(discarded.c.id).limit(CLUSTERINGS_AT_ONCE).with_for_update()
    ids = connection.scalars(listed.filter_by(job_id=job_id) if job_id else listed).all()
    if not ids:
        return False
    for table in (tables.scores, tables.clusters, tables.descriptors):
        piece = sa.select(*table.primary_key).where(table.c.clustering_id.in_(ids)).limit(ROWS_AT_ONCE)
        deleted = connection.execute(table.delete().where(sa.tuple_(*table.primary_key).in_(piece))).rowcount
        if deleted == ROWS_AT_ONCE:
            return True
    connection.execute(discarded.delete().where(discarded.c.id.in_(ids)))
    return True


def delete_discarded(database: Database, stopping: threading.Event) -> None:
    """Delete piece after piece, until none is left or `stopping` is set."""
    while not stopping.is_set():
        with database.writing() as connection:
            if not delete_some(connection):
                return
