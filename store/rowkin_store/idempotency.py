"""Remembers what each `Idempotency-Key` made, so that a repeated POST makes nothing new."""

from collections.abc import Callable
from dataclasses import dataclass

import sqlalchemy as sa

from rowkin_store.database import SECONDS_PER_DAY, Connection, Database, Now
from rowkin_store.problems import Fault, Refusal
from rowkin_store.tables import idempotency_keys as keys

KEPT_SECONDS = 7 * SECONDS_PER_DAY


@dataclass(frozen=True)
class IdempotentRequest:
    """A request to create something, which may have been made before. With no key, it always counts as new."""

    workspace: str
    key: str | None
    fingerprint: str
    """A digest of the request's content, which tells a repeat from another request under the same key."""

    def already_created(self, database: Database) -> str | None:
        """The id of what an earlier request with this key made, if there was one."""
        if self.key is None:
            return None
        with database.reading() as connection:
            row = connection.execute(sa.select(keys).filter_by(workspace=self.workspace, key=self.key)).first()
        if row is None:
            return None
        if row.fingerprint != self.fingerprint:
            raise Refusal(Fault.KEY_REUSED, "This Idempotency-Key came with another request before. Use a new key.")
        return row.resource_id

    def create_once(self, database: Database, create: Callable[[Connection], str]) -> str:
        """Run `create` and record the key in one transaction, and return the id that `create` gave.

        The loser of a race between two such requests is rolled back, and gets the winner's id.
        """
        try:
            with database.writing() as connection:
                created_id = create(connection)
                if self.key is not None:
                    connection.execute(keys.insert().values(**vars(self), created_at=Now(), resource_id=created_id))
                return created_id
        except sa.exc.IntegrityError:
            winners_id = self.already_created(database)
            if winners_id:
                return winners_id
            # The key was free, so the constraint that failed is a job's reference to its dataset.
            raise Refusal(Fault.CONFLICT, "The dataset was deleted meanwhile. Upload it again.") from None


def forget(connection: Connection, resource_id: str) -> None:
    """Free the key that made a job or a dataset which is being deleted."""
    connection.execute(keys.delete().filter_by(resource_id=resource_id))


def forget_old(connection: Connection) -> None:
    """Free the keys that were used over `KEPT_SECONDS` ago."""
    connection.execute(keys.delete().where(keys.c.created_at < Now() - KEPT_SECONDS))
