"""Tells workers which tasks to claim. A message is only a hint: the database is the truth, and lost ones are resent."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

from rowkin_store import tasks
from rowkin_store.store import Store
from rowkin_store.tasks import QueuedTask

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Dispatcher:
    store: Store
    publish: Callable[[QueuedTask], None]
    """Sends a task's id to its queue."""

    def dispatch(self, resend: bool = False) -> None:
        """Publish the tasks whose turn has come. This never raises. `resend` takes every earlier message for lost."""
        lost_after = 0 if resend else self.store.settings.lease_seconds
        try:
            with self.store.database.writing() as connection:
                due = tasks.mark_for_publishing(connection, lost_after)
            for task in due:
                self.publish(task)
        except Exception as error:
            log.warning("Tasks could not be published (%s); the reaper will try again.", type(error).__name__)
