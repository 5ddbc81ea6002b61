"""A private service in this process, for commands that are given no URL."""

import contextlib
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

from rowkin_app.client import Client
from rowkin_store import keys
from rowkin_store.memory import within_memory
from rowkin_store.settings import Settings
from rowkin_store.store import Store
from rowkin_workers.embedded import EmbeddedRunner


@contextlib.contextmanager
def local_client() -> Iterator[Client]:
    """A client of a new service whose data lasts as long as the block. A key keeps out the machine's other users."""
    with tempfile.TemporaryDirectory(prefix="rowkin-") as folder:
        settings = Settings(
            data_dir=Path(folder), database_url=None, broker_url=None, storage_url=None, log_level="WARNING"
        )
        store = Store.open(within_memory(settings, runs_jobs=True))
        runner = EmbeddedRunner(store, warm=False)
        from rowkin_app.api import Server  # While the compute process loads its own libraries.

        server = Server(store, runner, "127.0.0.1", port=0, warm=False)
        with store.database.writing() as connection:
            key = keys.create(connection, keys.DEFAULT_WORKSPACE)
        thread = threading.Thread(target=server.serve_forever, daemon=True)
        thread.start()
        try:
            with Client(server.url, key) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()
