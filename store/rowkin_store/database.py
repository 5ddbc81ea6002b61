"""Connections and transactions, alike on SQLite and Postgres."""

import re
import secrets
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles

from rowkin.errors import InvalidInput
from rowkin_store.settings import Settings

Connection = sa.Connection

SECONDS_PER_DAY = 86_400
OLDEST_SQLITE = (3, 35)
"""The first with `RETURNING`."""
_SEVERAL_HOSTS = re.compile(r"postgres[\w+]*://((?:[^@]*@)?[^@/?]*,[^@/?]*(?:[/?][^@]*)?)")
_WAL_ATTEMPTS = 200
_WAL_RETRY_SECONDS = 0.025


class Now(sa.FunctionElement[float]):
    """Seconds since 1970 on the database's clock, the only one that every process shares."""

    type = sa.Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _sqlite_now(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"  # 1970 began on Julian day 2440587.5.


@compiles(Now, "postgresql")
def _postgres_now(*_: Any, **__: Any) -> str:
    return "CAST(extract(epoch FROM clock_timestamp()) AS double precision)"


def new_id(kind: str) -> str:
    """Make an id that starts with `kind`. Ids cannot be guessed, and those of one kind sort by age."""
    microseconds = time.time_ns() // 1000
    return f"{kind}_{microseconds:013x}{secrets.token_hex(6)}"


class Database:
    """The database at `database_url`, or else a SQLite file in the data folder."""

    def __init__(self, settings: Settings) -> None:
        if settings.database_url:
            url = _parse_url(settings.database_url)
        else:
            url = sa.URL.create("sqlite", database=str(settings.folder() / "rowkin.db"))
        self.is_sqlite = url.get_backend_name() == "sqlite"
        if self.is_sqlite:
            self.engine = _sqlite_engine(url)
            self._begin = "BEGIN IMMEDIATE"  # SQLite takes its write lock at the start, as it cannot wait for it later.
        else:
            self.engine = _postgres_engine(url)
            # A process frozen inside a transaction must not hold its locks past its lease.
            idle_milliseconds = int(1000 * max(10, settings.lease_seconds))
            self._begin = f"BEGIN; SET LOCAL idle_in_transaction_session_timeout = {idle_milliseconds}"
        self.engine.hide_parameters = True
        # SQLite's writers poll for its lock, so a run of transactions would starve the others. Here they queue.
        self._write_turn = threading.Lock() if self.is_sqlite else nullcontext()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """A connection for queries. Each sees what was committed when it began."""
        with self.engine.connect() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """One transaction."""
        with self._write_turn, self.engine.begin() as connection:
            connection.exec_driver_sql(self._begin)
            yield connection

    @contextmanager
    def checking_on_failure(self, check: Callable[[Connection], object]) -> Iterator[None]:
        """For a block whose data may be deleted under it. If it fails and `check` then raises, that error counts."""
        try:
            yield
        except Exception:
            with self.reading() as connection:
                check(connection)
            raise


def _parse_url(text: str) -> sa.URL:
    """SQLAlchemy's forms, and libpq's `postgresql://one:5432,other:5432/name`, which SQLAlchemy cannot read."""
    try:
        several_hosts = _SEVERAL_HOSTS.fullmatch(text)
        url = _parse_with_libpq(f"postgresql://{several_hosts[1]}") if several_hosts else sa.make_url(text)
    except sa.exc.ArgumentError, ValueError:
        url = None
    if url is None or url.get_backend_name() not in ("postgresql", "postgres", "sqlite"):
        raise InvalidInput("ROWKIN_DATABASE_URL must have the form postgresql://user:password@host:port/name.")
    return url


def _parse_with_libpq(text: str) -> sa.URL:
    import psycopg.conninfo

    try:
        parts = psycopg.conninfo.conninfo_to_dict(text)
    except psycopg.ProgrammingError as error:
        raise ValueError from error
    return sa.URL.create("postgresql", query={name: str(part) for name, part in parts.items()})


def _sqlite_engine(url: sa.URL) -> sa.Engine:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise InvalidInput(
            f"This Python has SQLite {sqlite3.sqlite_version}, and rowkin needs 3.35 or later. "
            "Use a Python from uv or conda, which bring their own, or set ROWKIN_DATABASE_URL to a Postgres."
        )
    engine = sa.create_engine(url, connect_args={"timeout": 60, "isolation_level": None}, max_overflow=-1)
    sa.event.listen(engine, "connect", _configure_sqlite)
    return engine


def _configure_sqlite(connection: sqlite3.Connection, _: Any) -> None:
    connection.execute("PRAGMA foreign_keys = ON")
    for _ in range(_WAL_ATTEMPTS):  # The switch to WAL does not wait for a lock, as other statements do.
        with suppress(sqlite3.OperationalError):
            connection.execute("PRAGMA journal_mode = WAL")
            return
        time.sleep(_WAL_RETRY_SECONDS)
    connection.execute("PRAGMA journal_mode = WAL")


def _postgres_engine(url: sa.URL) -> sa.Engine:
    """Nothing outlives a transaction, so a pooler such as PgBouncer may give each one to another server process."""
    hosts = ",".join(url.normalized_query.get("host", ()))
    defaults = {"connect_timeout": "5"}
    if "," in hosts:
        defaults["target_session_attrs"] = "read-write"  # Or libpq would settle for a standby.
    url = url.set(drivername="postgresql+psycopg", query=defaults | dict(url.query))
    engine = sa.create_engine(url, isolation_level="AUTOCOMMIT", pool_pre_ping=True, pool_size=10)
    sa.event.listen(engine, "connect", _prepare_only_without_pooler)
    return engine


def _prepare_only_without_pooler(connection: Any, _: Any) -> None:
    """A prepared statement stays in one server process. A pooler shows itself by making up that process's id."""
    (process_id,) = connection.execute("SELECT pg_backend_pid()").fetchone()
    if process_id != connection.info.backend_pid:
        connection.prepare_threshold = None


def insert_rows(connection: Connection, table: sa.Table, rows: Sequence[Sequence[Any]]) -> None:
    """Insert in bulk. Each row has a value for every column, in the table's order."""
    names = ", ".join(f'"{column.name}"' for column in table.columns)
    target = f"{table.name} ({names})"
    if connection.dialect.name != "sqlite":
        _copy_to_postgres(connection, target, rows)
    elif rows:
        placeholders = ", ".join("?" for _ in table.columns)
        connection.exec_driver_sql(f"INSERT INTO {target} VALUES ({placeholders})", list(map(tuple, rows)))


def _copy_to_postgres(connection: Connection, target: str, rows: Sequence[Sequence[Any]]) -> None:
    driver: Any = connection.connection.driver_connection
    driver_error = connection.dialect.loaded_dbapi.Error
    try:
        with driver.cursor() as cursor, cursor.copy(f"COPY {target} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
    except driver_error as error:  # Raised as SQLAlchemy would, so that callers know what is worth another try.
        raise sa.exc.DBAPIError.instance("COPY", None, error, driver_error, dialect=connection.dialect) from error
