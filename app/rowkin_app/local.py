"""A private service in this process, for commands that are given no URL."""

import contextlib
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

from rowkin_app.client import Client
from rowkin_store import keys
from rowkin_store.settings import Settings
from rowkin_store.store import Store
from rowkin_workers.embedded import EmbeddedRunner


@contextlib.contextmanager
def local_client() -> Iterator[Client]:
    """Its data lasts as long as the block, and its key keeps out the machine's other users."""
    with tempfile.TemporaryDirectory(prefix="rowkin-") as folder:
        store = Store.open(
            Settings(data_dir=Path(folder), database_url=None, broker_url=None, storage_url=None, log_level="WARNING")
        )
        runner = EmbeddedRunner(store, warm=False)
        from rowkin_app.api import Server  # While the compute process loads its own libraries.

        server = Server(store, runner, "127.0.0.1", 0, warm=False)
        with store.database.writing() as connection:
            key = keys.create(connection, keys.DEFAULT_WORKSPACE)
        (thread := threading.Thread(target=server.serve_forever, daemon=True)).start()
        try:
            with Client(server.url, key) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()
