"""Keep each job's plan, run time and weighted sizes, and let large results be written, read and deleted in pieces"""

import json

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("plan", sa.JSON(none_as_null=True)))
    op.add_column("jobs", sa.Column("run_seconds", sa.Double(), nullable=False, server_default="0"))
    op.add_column("jobs", sa.Column("counted_at", sa.Double()))
    op.add_column("jobs", sa.Column("renames", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("jobs", sa.Column("spec_bytes", sa.BigInteger(), nullable=False, server_default="0"))
    op.add_column("datasets", sa.Column("profile_bytes", sa.BigInteger(), nullable=False, server_default="0"))
    op.execute("UPDATE jobs SET spec_bytes = length(CAST(spec AS text))")
    op.execute('UPDATE datasets SET profile_bytes = length(CAST("columns" AS text)) + length(CAST(rules AS text))')

    for name in ("scores", "clusters", "descriptors"):
        with op.batch_alter_table(name, table_kwargs={"sqlite_with_rowid": False}) as table:
            table.drop_constraint(f"fk_{name}_clustering_id", type_="foreignkey")
    op.add_column("clusterings", sa.Column("weighted_outliers", sa.Double()))
    op.add_column("descriptors", sa.Column("details", sa.Text()))
    op.add_column("clusters", sa.Column("weighted_size", sa.Double()))
    op.create_table(
        "discarded_clusterings",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_discarded_clusterings")),
    )
    op.create_table(
        "blob_holds",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("prefix", sa.Text(), nullable=False),
        sa.Column("held_until", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", "prefix", name=op.f("pk_blob_holds")),
    )

    op.create_index("ix_idempotency_keys_resource_id", "idempotency_keys", ["resource_id"])
    op.execute(
        "DELETE FROM idempotency_keys WHERE resource_id NOT IN (SELECT id FROM jobs UNION SELECT id FROM datasets)"
    )
    _replace_lone_surrogates()


def _replace_lone_surrogates() -> None:
    """0.1.0 stored specs with half a character in them, which no reply can carry."""
    jobs = sa.table("jobs", sa.column("id"), sa.column("spec", sa.JSON))
    connection = op.get_bind()
    suspects = sa.select(jobs).where(sa.cast(jobs.c.spec, sa.Text).contains("\\ud", autoescape=True))
    for job in connection.execute(suspects).all():
        text = json.dumps(job.spec, ensure_ascii=False).encode(errors="replace")
        connection.execute(jobs.update().where(jobs.c.id == job.id).values(spec=json.loads(text)))
