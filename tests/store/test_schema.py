from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from rowkin_store import schema, tables


def test_the_migrations_give_the_schema(store):
    assert schema.is_current(store.database)
    with store.database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []
