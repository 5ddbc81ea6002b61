"""Faulty rows that an earlier release could store. `tests/released/` has its ordinary data."""

import json

import sqlalchemy as sa
from alembic import command

from rowkin_store import jobs, schema, tables
from rowkin_store.settings import Settings
from rowkin_store.store import Store
from tests.servers import scalars


def test_a_lone_surrogate_and_the_key_of_a_deleted_job_are_mended(tmp_path, database_server):
    url = database_server.new_database() if database_server else None
    store = Store.open(Settings(data_dir=tmp_path, database_url=url))
    insert_job = sa.text(
        "INSERT INTO jobs (id, workspace, created_at, kind, spec, queue, status, attempt, fraction, stage, last_event) "
        "VALUES ('kept', 'w', 0, 'sweep', :spec, 'short', 'failed', 1, 0, 'failed', 0)"
    )
    with store.database.writing() as connection:
        command.upgrade(schema._alembic_config(connection), "0001")
        connection.execute(insert_job, {"spec": json.dumps({"levels": ["a\ud800", "😀"]})})
        for job_id in ("kept", "deleted"):
            key = {"workspace": "w", "key": job_id, "created_at": 0, "fingerprint": "", "resource_id": job_id}
            connection.execute(tables.idempotency_keys.insert().values(key))
    schema.migrate(store.database)
    with store.database.reading() as connection:
        job = jobs.get(connection, "w", "kept")
    assert json.loads(jobs.as_json(job))["spec"] == {"levels": ["a?", "😀"]}
    assert job.spec_bytes > 20
    assert scalars(store, sa.select(tables.idempotency_keys.c.key)) == ["kept"]
    store.database.engine.dispose()
