"""The SQL schema. A change here needs a migration; a test holds the two together."""

from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)


def _required(name: str, kind: Any = sa.Text, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, **options)


def _owned_by(owner: str, **options: Any) -> sa.Column[Any]:
    """A reference such as `job_id`. The row is deleted with its owner."""
    reference = sa.ForeignKey(f"{owner}s.id", ondelete="CASCADE")
    return sa.Column(f"{owner}_id", sa.Text, reference, nullable=False, **options)


def _from_zero(name: str, kind: Any) -> sa.Column[Any]:
    return _required(name, kind, server_default="0")


def _of_clustering() -> sa.Column[Any]:
    """It is no foreign key, for the reason that `contents.py` gives."""
    return sa.Column("clustering_id", sa.Text, primary_key=True)


def _common_columns() -> list[sa.Column[Any]]:
    """Ids sort by age. Times are seconds since 1970 on the database's clock."""
    return [sa.Column("id", sa.Text, primary_key=True), _required("workspace"), _required("created_at", sa.Double)]


api_keys = sa.Table(
    "api_keys",
    metadata,
    *_common_columns(),
    _required("digest", index=True),
    sa.Column("revoked_at", sa.Double),
)

datasets = sa.Table(
    "datasets",
    metadata,
    *_common_columns(),
    _required("name"),
    _required("rows", sa.BigInteger),
    _required("columns", sa.JSON),
    _required("notes", sa.JSON),
    _required("rules", sa.JSON),
    _required("prefix"),
    _from_zero("profile_bytes", sa.BigInteger),  # Of `columns` and `rules`.
    sa.Index(None, "workspace", "id"),
)

jobs = sa.Table(
    "jobs",
    metadata,
    *_common_columns(),
    _required("kind"),
    _required("spec", sa.JSON),
    _required("queue"),
    _required("status"),
    _required("attempt", sa.Integer),
    _required("fraction", sa.Double),
    _required("stage"),
    _required("last_event", sa.Integer),
    sa.Column("started_at", sa.Double),
    sa.Column("finished_at", sa.Double),
    sa.Column("result", sa.Text, comment="JSON, sent to clients as it is."),
    sa.Column("error", sa.JSON(none_as_null=True)),
    sa.Column("prefix", sa.Text, comment="Where the successful attempt left its blobs."),
    sa.Column("plan", sa.JSON(none_as_null=True)),  # Set when the job is spread.
    _from_zero("run_seconds", sa.Double),  # For which any worker has run it, up to `counted_at`.
    sa.Column("counted_at", sa.Double),
    _from_zero("renames", sa.Integer),  # Of its clusters, which is all that can change once it has succeeded.
    _from_zero("spec_bytes", sa.BigInteger),
    sa.Index(None, "workspace", "id"),
    sa.Index(None, "status", "workspace"),
)

job_inputs = sa.Table(
    "job_inputs",
    metadata,
    _owned_by("job", primary_key=True),
    sa.Column("dataset_id", sa.Text, sa.ForeignKey("datasets.id"), primary_key=True, index=True),
)

tasks = sa.Table(
    "tasks",
    metadata,
    *_common_columns(),
    _owned_by("job", index=True),
    _required("queue"),
    _required("stage", sa.Integer),
    sa.Column("part", sa.Integer, comment="Null for the task that leads the job between its spread stages."),
    _required("status", index=True),
    _required("attempt", sa.Integer, comment="Rises with each claim, and fences every write."),
    _required("losses", sa.Integer),
    sa.Column("lease_until", sa.Double),
    sa.Column("published_at", sa.Double),
)

events = sa.Table(
    "events",
    metadata,
    _owned_by("job", primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    _required("name"),
    _required("data"),
)

clusterings = sa.Table(
    "clusterings",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    _required("workspace"),
    _owned_by("job", index=True),
    _owned_by("dataset", index=True),
    _required("position", sa.Integer),
    _required("algorithm"),
    _required("variant"),
    _required("k", sa.Integer),
    _required("outliers", sa.BigInteger),
    _required("details"),
    _required("columns", comment="JSON: each feature and its kind."),
    sa.Column("weighted_outliers", sa.Double),
)

scores = sa.Table(
    "scores",
    metadata,
    _of_clustering(),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("value", sa.Double),
    _required("exact", sa.Boolean),
    sa.Column("reason", sa.Text),
    sa.Column("perfect", sa.Boolean),
    sa.Column("sample_rows", sa.BigInteger),
    sa.Column("standard_error", sa.Double),
    sqlite_with_rowid=False,
)

clusters = sa.Table(
    "clusters",
    metadata,
    _of_clustering(),
    sa.Column("cluster", sa.Integer, primary_key=True, autoincrement=False),
    _required("name"),
    _required("size", sa.BigInteger),
    _required("scores"),
    sa.Column("weighted_size", sa.Double),
    sqlite_with_rowid=False,
)

descriptors = sa.Table(
    "descriptors",
    metadata,
    _of_clustering(),
    sa.Column("cluster", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("rank", sa.Integer, primary_key=True, autoincrement=False),
    _required("column"),
    sa.Column("value", sa.Text),
    sa.Column("unit", sa.Text),
    _required("strength", sa.Double),
    *(sa.Column(name, sa.Double) for name in ("support", "lift", "mean", "deviation", "overall_mean", "effect")),
    sa.Column("details", sa.Text),  # The JSON of the fields that only some kinds of column have.
    sqlite_with_rowid=False,
)

discarded_clusterings = sa.Table(
    "discarded_clusterings",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    _required("job_id"),
)

blob_holds = sa.Table(
    "blob_holds",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("prefix", sa.Text, primary_key=True),
    _required("held_until", sa.Double),
)

idempotency_keys = sa.Table(
    "idempotency_keys",
    metadata,
    sa.Column("workspace", sa.Text, primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),
    _required("created_at", sa.Double, index=True),
    _required("fingerprint"),
    _required("resource_id", index=True),
)

# In SQL this table keeps the name that it was released under.
pending_deletions = sa.Table(
    "litter",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    _required("prefix", index=True),
    _required("due_at", sa.Double),
    comment="Blob prefixes to delete, recorded in the same transaction that disowns them.",
)
