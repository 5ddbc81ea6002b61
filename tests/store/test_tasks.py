"""The transitions of tasks, with no worker."""

import pytest

from rowkin_store import jobs, tables, tasks
from rowkin_store.database import Now
from rowkin_store.jobs import Event

LEASE = 30


@pytest.fixture
def connection(store):
    with store.database.writing() as connection:
        yield connection


def submit(connection, workspace="w"):
    return jobs.submit(connection, workspace, {"kind": "sweep"}, inputs=[], queue="short", max_queued=9)


def claim_published(connection, lease=LEASE):
    return [tasks.claim(connection, task.id, lease) for task in tasks.mark_for_publishing(connection, lost_after=LEASE)]


def test_a_task_is_claimed_once_and_an_expired_attempt_is_fenced_out(connection):
    job_id = submit(connection)
    [first] = claim_published(connection, lease=-1)
    assert tasks.claim(connection, first.task.id, LEASE) is None
    assert tasks.expired(connection) == [first.task.id]
    tasks.requeue_if_expired(connection, first.task.id)
    [second] = claim_published(connection)
    with pytest.raises(tasks.Fenced):
        tasks.complete_job(connection, first, "{}")
    tasks.complete_job(connection, second, "{}")
    assert jobs.get(connection, "w", job_id).prefix == second.prefix != first.prefix
    assert tasks.was_accepted(connection, second)
    assert not tasks.was_accepted(connection, first)


def test_only_lost_workers_count_towards_failure(connection):
    job_id = submit(connection)
    statuses = []
    for is_lost in (True, False, False, True, True):
        [claim] = claim_published(connection)
        tasks.release(connection, claim, is_lost)
        statuses.append(jobs.get(connection, "w", job_id).status)
    assert statuses == ["queued", "queued", "queued", "queued", "failed"]


def test_the_last_part_of_a_stage_queues_a_leader_that_knows_where_all_parts_are(connection):
    submit(connection)
    saved = []
    for _ in range(2):
        [leader] = claim_published(connection)
        assert leader.saved == saved
        tasks.spread(connection, leader, parts=2)
        first, second = sorted(claim_published(connection), key=lambda claim: claim.task.part)
        assert first.saved == saved
        tasks.finish_part(connection, second)
        assert claim_published(connection) == []
        tasks.finish_part(connection, first)
        saved.append([first.prefix, second.prefix])
    [leader] = claim_published(connection)
    assert leader.saved == saved


def test_a_claim_knows_how_long_its_job_has_run(connection):
    submit(connection)
    [first] = claim_published(connection)
    assert first.seconds_used == 0
    tasks.release(connection, first, is_lost=False)
    connection.execute(tables.jobs.update().values(started_at=Now() - 1000))
    [second] = claim_published(connection, lease=3600)
    assert 1000 - 0.001 <= second.seconds_used < 2000


def test_progress_never_falls(connection):
    job_id = submit(connection)
    [claim] = claim_published(connection)
    for fraction, stage in ((0.6, "fitting"), (0.2, "scoring")):
        tasks.renew(connection, claim, LEASE, [Event("progress", {"fraction": fraction, "stage": stage})])
    job = jobs.get(connection, "w", job_id)
    assert (job.fraction, job.stage) == (0.6, "scoring")


def test_only_the_front_of_each_workspaces_backlog_is_published(connection):
    backlog = [submit(connection, "busy") for _ in range(5)]
    other = submit(connection, "quiet")
    assert {claim.job.id for claim in claim_published(connection)} == {*backlog[:2], other}
