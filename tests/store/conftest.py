import pytest

from tests.servers import empty_store


@pytest.fixture
def store(tmp_path, database_server):
    """An empty store, on SQLite and on Postgres."""
    with empty_store(tmp_path, database_server) as store:
        yield store
