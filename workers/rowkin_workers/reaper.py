"""Housekeeping that is safe to run in every API process at once."""

import logging
import shutil
import threading
from collections.abc import Callable
from functools import partial

import sqlalchemy as sa

from rowkin_store import datasets, idempotency, jobs, litter, tables, tasks, uploads
from rowkin_store.database import Now
from rowkin_store.store import Store
from rowkin_workers.dispatch import Dispatcher

log = logging.getLogger(__name__)

TIDY_SECONDS = 600


def start_housekeeping(store: Store, dispatcher: Dispatcher, stopping: threading.Event) -> list[threading.Thread]:
    """Each chore has its own thread, so that a slow object store does not keep a lost job waiting."""

    def revive() -> None:
        reap(store)
        dispatcher.dispatch()

    def repeat(chore: Callable[[], None], seconds: float) -> None:
        pause = often
        while not stopping.wait(pause):
            try:
                chore()
                pause = seconds
            except Exception:
                log.exception("Housekeeping failed, and will try again.")

    often = min(2, store.settings.lease_seconds / 4)
    chores = {
        revive: often,
        partial(litter.sweep, store.database, store.blobs): often,
        partial(tidy, store): TIDY_SECONDS,
    }
    threads = [threading.Thread(target=repeat, args=chore, daemon=True) for chore in chores.items()]
    for thread in threads:
        thread.start()
    return threads


def reap(store: Store) -> None:
    with store.database.reading() as connection:
        lapsed = tasks.expired(connection)
    for task_id in lapsed:
        with store.database.writing() as connection:
            tasks.reap(connection, task_id)
        log.warning("A lease ran out.", extra={"fields": {"task_id": task_id}})


def tidy(store: Store) -> None:
    """Drop old idempotency keys, the uploads of killed processes, and whatever is past the retention period."""
    for folder in store.settings.folder(uploads.SCRATCH).iterdir():
        if uploads.is_abandoned(folder):
            shutil.rmtree(folder, ignore_errors=True)
    with store.database.writing() as connection:
        idempotency.forget_old(connection)
    if days := store.settings.retention_days:
        cutoff, used = Now() - days * 86_400, sa.select(tables.job_inputs.c.dataset_id)
        with store.database.writing() as connection:
            old_jobs = sa.select(tables.jobs.c.workspace, tables.jobs.c.id).where(tables.jobs.c.finished_at < cutoff)
            for job in connection.execute(old_jobs.limit(1000).with_for_update(skip_locked=True)).all():
                jobs.delete(connection, *job)
            old = tables.datasets.c.created_at < cutoff, tables.datasets.c.id.not_in(used)
            unused = sa.select(tables.datasets.c.workspace, tables.datasets.c.id).where(*old)
            for dataset in connection.execute(unused.limit(1000).with_for_update(skip_locked=True)).all():
                datasets.delete(connection, dataset.workspace, dataset.id, cascade=False)
