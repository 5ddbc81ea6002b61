"""Brings a database to the current schema with Alembic."""

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from rowkin.errors import InvalidInput
from rowkin_store.database import Connection, Database

_MIGRATION_LOCK = 7_269_546
"""An arbitrary number, which names the advisory lock that Postgres holds during a migration."""


def _alembic_config(connection: Connection | None = None) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "rowkin_migrations:.")
    return config


def migrate(database: Database) -> None:
    """Apply the migrations that are missing. This is safe to run from several processes at once."""
    with database.writing() as connection:
        if not database.is_sqlite:
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
        _check_not_later(connection)
        command.upgrade(_alembic_config(connection), "head")


def _check_not_later(connection: Connection) -> None:
    found = MigrationContext.configure(connection).get_current_revision()
    known = [script.revision for script in ScriptDirectory.from_config(_alembic_config()).walk_revisions()]
    if found and found not in known:
        raise InvalidInput(f"The database has schema {found}, from a later release of rowkin. Upgrade rowkin.")


def is_current(database: Database) -> bool:
    """Whether the latest migration has been applied."""
    with database.reading() as connection:
        found = MigrationContext.configure(connection).get_current_revision()
    return found == ScriptDirectory.from_config(_alembic_config()).get_current_head()
