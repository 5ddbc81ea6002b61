"""The transitions of tasks, with no worker."""

import pytest
import sqlalchemy as sa

from rowkin_store import jobs, tables, tasks
from rowkin_store.jobs import Event
from rowkin_store.plans import RELEASE, Plan

LEASE = 30
PLAN = Plan(release=RELEASE, shard_cells=1000, memory=2**30, max_k=500, is_spread=True)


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
        tasks.spread(connection, leader, parts=2, plan=PLAN)
        first, second = sorted(claim_published(connection), key=lambda claim: claim.task.part)
        assert first.saved == saved
        tasks.finish_part(connection, second)
        assert claim_published(connection) == []
        tasks.finish_part(connection, first)
        saved.append([first.prefix, second.prefix])
    [leader] = claim_published(connection)
    assert leader.saved == saved


def pass_time(connection, seconds):
    connection.execute(tables.jobs.update().values(counted_at=tables.jobs.c.counted_at - seconds))


def test_run_time_counts_parts_side_by_side_once_and_an_outage_not_at_all(connection):
    job_id = submit(connection)
    [leader] = claim_published(connection)
    pass_time(connection, 1000)
    tasks.spread(connection, leader, parts=2, plan=PLAN)
    pass_time(connection, 50_000)
    parts = claim_published(connection)
    pass_time(connection, 2000)
    for part in parts:
        tasks.finish_part(connection, part)
    assert jobs.get(connection, "w", job_id).run_seconds == pytest.approx(3000, abs=100)


def test_another_release_declines_a_spread_job_until_its_own_has_forsaken_it(connection):
    job_id = submit(connection)
    [leader] = claim_published(connection)
    tasks.spread(connection, leader, parts=2, plan=PLAN.model_copy(update={"release": "another"}))
    part_ids = connection.scalars(sa.select(tables.tasks.c.id).filter_by(status="queued")).all()
    assert tasks.claim(connection, part_ids[0], LEASE) is None
    assert connection.scalars(sa.select(tables.tasks.c.id).filter_by(status="queued")).all() == part_ids
    pass_time(connection, 10 * LEASE)
    assert tasks.claim(connection, part_ids[0], LEASE) is None
    [anew] = claim_published(connection)
    assert (anew.task.stage, anew.saved, anew.job.plan) == (0, [], None)
    assert jobs.get(connection, "w", job_id).attempt == 2


def test_a_job_that_counts_as_long_is_queued_as_long_and_no_express_slot_takes_it(connection):
    submit(connection)
    [claim] = claim_published(connection)
    tasks.count_as_long(connection, claim)
    tasks.release(connection, claim, is_lost=False)
    assert tasks.mark_for_publishing(connection, lost_after=LEASE) == [(claim.task.id, "long")]
    assert tasks.claim(connection, claim.task.id, LEASE, only_short=True) is None
    assert tasks.claim(connection, claim.task.id, LEASE).job.queue == "long"


def turned_long(connection, workspace):
    job_id = submit(connection, workspace)
    task_id = connection.scalar(sa.select(tables.tasks.c.id).filter_by(job_id=job_id))
    claim = tasks.claim(connection, task_id, LEASE)
    tasks.count_as_long(connection, claim)
    return claim


def keep_waiting(connection, workspace):
    job_id = submit(connection, workspace)
    connection.execute(tables.tasks.update().values(created_at=0))
    return job_id


def test_a_job_makes_no_way_for_its_own_workspace_nor_for_one_whose_job_made_way(connection):
    long = turned_long(connection, "busy")
    keep_waiting(connection, "busy")
    assert tasks.next_short_task(connection, long) is None
    keep_waiting(connection, "quiet")
    quiet = tasks.make_way(connection, long, tasks.next_short_task(connection, long), LEASE)
    assert quiet.job.workspace == "quiet"
    assert [task.queue for task in tasks.mark_for_publishing(connection, LEASE)] == ["long", "long"]

    keep_waiting(connection, "busy")
    assert tasks.next_short_task(connection, quiet) is None
    again = tasks.claim(connection, long.task.id, LEASE)
    assert tasks.next_short_task(connection, quiet) is None
    tasks.complete_job(connection, again, "{}")
    assert tasks.next_short_task(connection, quiet)


def test_one_short_job_takes_the_place_of_only_one_long_one(connection):
    first, second = (turned_long(connection, "busy") for _ in range(2))
    job_id = keep_waiting(connection, "quiet")
    [seen_by_both] = {tasks.next_short_task(connection, claim) for claim in (first, second)}
    assert tasks.make_way(connection, first, seen_by_both, LEASE).job.id == job_id
    assert tasks.make_way(connection, second, seen_by_both, LEASE) is None
    assert [tasks.is_held(connection, claim) for claim in (first, second)] == [False, True]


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
