"""Housekeeping that is safe to run in every API process at once."""

import logging
import threading
from collections.abc import Callable

from rowkin_store import contents, idempotency, pending_deletions, retention, tasks, uploads
from rowkin_store.store import Store
from rowkin_workers.dispatch import Dispatcher

log = logging.getLogger(__name__)

MAX_CHECK_SECONDS = 2
"""Between looks at leases and pending deletions. Under a short lease they come more often."""
CLEAN_UP_SECONDS = 600


def start_housekeeping(store: Store, dispatcher: Dispatcher, stopping: threading.Event) -> list[threading.Thread]:
    """Start and return threads that run until `stopping` is set.

    Each duty has its own, so that a slow object store does not keep a lost job waiting.
    """
    check_seconds = min(MAX_CHECK_SECONDS, store.settings.lease_seconds / 4)

    def repeat(duty: Callable[[], None], interval: float) -> None:
        pause = check_seconds  # The first run comes soon, however long the interval.
        while not stopping.wait(pause):
            try:
                duty()
                pause = interval
            except Exception:
                log.exception("Housekeeping failed, and will try again.")

    def start(duty: Callable[[], None], interval: float) -> threading.Thread:
        thread = threading.Thread(target=repeat, args=(duty, interval), daemon=True)
        thread.start()
        return thread

    return [
        start(lambda: recover_tasks(store, dispatcher), check_seconds),
        start(lambda: pending_deletions.delete_due(store.database, store.blobs), check_seconds),
        start(lambda: contents.delete_discarded(store.database, stopping), check_seconds),
        start(lambda: clean_up(store), CLEAN_UP_SECONDS),
    ]


def recover_tasks(store: Store, dispatcher: Dispatcher) -> None:
    """Requeue the tasks whose lease has run out, and publish again those whose message may be lost."""
    with store.database.reading() as connection:
        expired = tasks.expired(connection)
    for task_id in expired:
        with store.database.writing() as connection:
            tasks.requeue_if_expired(connection, task_id)
        log.warning("A lease ran out.", extra={"fields": {"task_id": task_id}})
    dispatcher.dispatch()


def clean_up(store: Store) -> None:
    """Drop the uploads of killed processes, old idempotency keys, and whatever is past the retention period."""
    uploads.clear_abandoned_scratch(store.settings)
    with store.database.writing() as connection:
        idempotency.forget_old(connection)
    if store.settings.retention_days:
        with store.database.writing() as connection:
            retention.delete_older_than(connection, store.settings.retention_days)
