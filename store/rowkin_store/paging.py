"""Pages of a list, limited in bytes as well as in entries."""

from typing import Any

import sqlalchemy as sa

from rowkin_store.database import Connection

PAGE_BYTES = 2**20


def page(
    connection: Connection, query: sa.Select[Any], row_bytes: sa.Column[int], size: int, token: str | None
) -> tuple[list[Any], str | None]:
    """Return up to `size` rows, newest first, and the token of the next page if there is one.

    The page ends early with the row that takes the sum of `row_bytes` past `PAGE_BYTES`. A token is the last id seen,
    so inserts and deletes never shift a page.
    """
    id_column = query.selected_columns.id
    newest_first = query.order_by(id_column.desc())
    if token:
        newest_first = newest_first.where(id_column < token)
    upcoming = connection.execute(newest_first.with_only_columns(id_column, row_bytes).limit(size + 1)).all()
    ids = []
    total_bytes = 0
    for row_id, own_bytes in upcoming[:size]:
        ids.append(row_id)
        total_bytes += own_bytes
        if total_bytes > PAGE_BYTES:
            break
    rows = list(connection.execute(newest_first.where(id_column.in_(ids))))
    return rows, ids[-1] if len(upcoming) > len(ids) else None
