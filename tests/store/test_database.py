"""The database through a pooler, among several hosts, and where it cannot be used."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import urlsplit

import psycopg
import pytest
import sqlalchemy as sa

from rowkin.errors import InvalidInput
from rowkin_store import keys, schema
from rowkin_store.database import Database
from rowkin_store.settings import Settings
from tests.servers import Postgres, Stack, free_port, pgbouncer


@contextmanager
def opened(url, **settings):
    database = Database(Settings(database_url=url, **settings))
    try:
        yield database
    finally:
        database.engine.dispose()


def shown(connection, setting):
    return connection.exec_driver_sql(f"SHOW {setting}").scalar()


def test_jobs_run_through_a_pooler_that_shares_its_connections(tmp_path, postgres, blobs):
    with (
        pgbouncer(postgres.new_database(), "transaction") as url,
        Stack(tmp_path, postgres, database_url=url) as stack,
        ThreadPoolExecutor(6) as callers,
    ):
        dataset = stack.upload(blobs)

        def sizes(_):
            job = stack.client.run(dataset, "cluster", algorithm={"name": "kprototypes"}, k=3, indices=[])
            return [cluster["size"] for cluster in stack.client.clustering(job)["clusters"]]

        assert list(callers.map(sizes, range(12))) == [sorted(blobs["truth"].value_counts(), reverse=True)] * 12
    assert '"ERROR"' not in stack.api.log.read_text() + stack.workers[0].log.read_text()


@pytest.mark.parametrize("mode", ["session", "transaction"])
def test_a_frozen_transaction_has_a_limit_that_no_other_user_of_the_pool_inherits(postgres, mode):
    with pgbouncer(postgres.new_database(), mode) as url, opened(url, lease_seconds=42) as database:
        with database.writing() as connection:
            assert shown(connection, "idle_in_transaction_session_timeout") == "42s"
        with database.reading() as connection:
            assert {shown(connection, "idle_in_transaction_session_timeout") for _ in range(9)} == {"0"}


def test_a_direct_connection_keeps_its_options_and_its_prepared_statements(postgres):
    with opened(postgres.new_database() + "?options=-c%20work_mem%3D7MB") as database, database.reading() as connection:
        prepared = sa.text("SELECT count(*) FROM pg_prepared_statements")
        assert [connection.scalar(prepared) for _ in range(9)][-1] == 1
        assert shown(connection, "work_mem") == "7MB"


def test_a_failed_transaction_changes_nothing(postgres):
    with opened(postgres.new_database()) as database:
        schema.migrate(database)

        def fail_midway():
            with database.writing() as connection:
                keys.create(connection, "first")
                keys.create(connection, "Not a name")

        with pytest.raises(InvalidInput):
            fail_midway()
        with database.reading() as connection:
            assert keys.list_all(connection) == []


def test_of_several_hosts_the_one_that_takes_writes_is_used(postgres):
    name = urlsplit(postgres.new_database()).path
    standby = Postgres()
    try:
        with psycopg.connect(standby.new_database(), autocommit=True) as connection:
            connection.execute("ALTER ROLE rowkin SET default_transaction_read_only = on")
            if name != "/test1":
                connection.execute(f"CREATE DATABASE {name[1:]}")
        hosts = [f"127.0.0.1:{port}" for port in (free_port(), standby.port, postgres.port)]
        for url in (
            f"postgresql://rowkin:a,b@{','.join(hosts)}{name}",
            f"postgresql+psycopg://{','.join(hosts)}{name}?user=rowkin&target_session_attrs=read-write",
            f"postgresql://rowkin@{name}?host={'&host='.join(hosts)}",
        ):
            with opened(url) as database, database.reading() as connection:
                assert shown(connection, "port") == str(postgres.port)
    finally:
        standby.close()


@pytest.mark.parametrize(
    "url",
    ["secret", "postgresql://u:secret@127.0.0.1:port/x", "mysql://u:secret@127.0.0.1/x", "postgresql://a,b?secret"],
)
def test_a_wrong_url_is_named_and_not_repeated(url):
    with pytest.raises(InvalidInput, match="ROWKIN_DATABASE_URL") as refused:
        Database(Settings(database_url=url))
    assert "secret" not in str(refused.value)


def test_an_old_sqlite_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    with pytest.raises(InvalidInput, match=r"SQLite 3\.34\.1, and rowkin needs 3\.35"):
        Database(Settings(data_dir=tmp_path))
