import sqlalchemy as sa

from rowkin_store import pending_deletions, tables
from tests.servers import scalars


def pending(store):
    return scalars(store, sa.select(tables.pending_deletions.c.prefix))


def test_a_prefix_that_cannot_be_deleted_holds_up_no_other(store):
    store.blobs.put("stuck", b"A file, where a folder is expected.")
    store.blobs.put("other/blob", b"")
    with store.database.writing() as connection:
        pending_deletions.schedule(connection, "stuck")
        pending_deletions.schedule(connection, "other")
    pending_deletions.delete_due(store.database, store.blobs)
    assert store.blobs.paths("other") == []
    assert pending(store) == ["stuck"]


def test_only_a_deletion_that_is_not_yet_due_can_be_cancelled(store):
    with store.database.writing() as connection:
        pending_deletions.schedule(connection, "due")
        pending_deletions.schedule(connection, "later", delay=3600)
        assert not pending_deletions.cancel(connection, "due")
        assert pending_deletions.cancel(connection, "later")
    assert pending(store) == ["due"]
