"""Connections and transactions, alike on SQLite and Postgres."""

import secrets
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles

from rowkin_store.settings import Settings

Connection = sa.Connection


class Now(sa.FunctionElement[float]):
    """Seconds since 1970 on the database's clock, the only one that every process shares."""

    type = sa.Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _sqlite_now(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(Now, "postgresql")
def _postgres_now(*_: Any, **__: Any) -> str:
    return "CAST(extract(epoch FROM clock_timestamp()) AS double precision)"


def new_id(kind: str) -> str:
    """Unguessable, and sorted by age."""
    return f"{kind}_{time.time_ns() // 1000:013x}{secrets.token_hex(6)}"


class Database:
    def __init__(self, settings: Settings) -> None:
        url = sa.make_url(
            settings.database_url or sa.URL.create("sqlite", database=str(settings.folder() / "rowkin.db"))
        )
        self.is_sqlite = url.get_backend_name() == "sqlite"
        if self.is_sqlite:
            self.engine = sa.create_engine(url, connect_args={"timeout": 60, "isolation_level": None}, max_overflow=-1)
            sa.event.listen(self.engine, "connect", _configure_sqlite)
        else:
            # A process frozen inside a transaction must not hold its locks past its lease.
            idle = f"-c idle_in_transaction_session_timeout={int(1000 * max(10, settings.lease_seconds))}"
            arguments = {"connect_timeout": 5, "options": f"{url.query.get('options', '')} {idle}"}
            url = url.set(drivername="postgresql+psycopg")
            self.engine = sa.create_engine(url, pool_pre_ping=True, pool_size=10, connect_args=arguments)
        self.engine.hide_parameters = True

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self.engine.connect() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """One transaction. SQLite takes its write lock at the start, since it cannot wait for it later."""
        with self.engine.begin() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection


def _configure_sqlite(connection: sqlite3.Connection, _: Any) -> None:
    connection.execute("PRAGMA foreign_keys = ON")
    for _ in range(200):  # The switch to WAL does not wait for a lock, as other statements do.
        with suppress(sqlite3.OperationalError):
            connection.execute("PRAGMA journal_mode = WAL")
            return
        time.sleep(0.025)
    connection.execute("PRAGMA journal_mode = WAL")


def insert_rows(connection: Connection, table: sa.Table, rows: Sequence[Sequence[Any]]) -> None:
    """Bulk insert of rows whose values follow the table's columns."""
    target = f"""{table.name} ({", ".join(f'"{column.name}"' for column in table.columns)})"""
    if connection.dialect.name == "sqlite":
        if rows:
            marks = ", ".join("?" * len(table.columns))
            connection.exec_driver_sql(f"INSERT INTO {target} VALUES ({marks})", list(map(tuple, rows)))
        return
    driver: Any = connection.connection.driver_connection
    errors = connection.dialect.loaded_dbapi.Error
    try:
        with driver.cursor() as cursor, cursor.copy(f"COPY {target} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
    except errors as error:  # As SQLAlchemy would raise it, so that callers know what is worth another try.
        raise sa.exc.DBAPIError.instance("COPY", None, error, errors, dialect=connection.dialect) from error


def page(connection: Connection, query: sa.Select[Any], size: int, token: str | None) -> tuple[list[Any], str | None]:
    """Newest first. The token is the last id seen, so inserts and deletes never shift a page."""
    identifier = query.selected_columns.id
    query = query.where(identifier < token) if token else query
    rows = list(connection.execute(query.order_by(identifier.desc()).limit(size + 1)))
    return rows[:size], rows[size - 1].id if len(rows) > size else None
