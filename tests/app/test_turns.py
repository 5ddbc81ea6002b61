import asyncio
from contextlib import AsyncExitStack, ExitStack

import pytest

from rowkin_app.turns import ASSURED_BYTES, Lane, MemoryAllowance
from rowkin_store.problems import Refusal

MIB = 2**20


def test_another_workspace_passes_a_backlog():
    lane = Lane(each=1, total=1)
    served = []

    async def call_all():
        callers = ["busy"] * 10 + ["quiet"]
        await asyncio.gather(*(lane.run(workspace, served.append, workspace) for workspace in callers))

    asyncio.run(call_all())
    assert served == ["busy", "quiet", *["busy"] * 9]


def test_a_request_that_waits_too_long_is_told_whose_requests_were_in_the_way():
    lane = Lane(each=1, total=2, patience=0.01)

    async def status_of(workspace):
        try:
            return await lane.run(workspace, lambda: 200)
        except Refusal as refusal:
            return refusal.problem.status

    async def statuses():
        async with AsyncExitStack() as turns:
            await turns.enter_async_context(lane.turn("a"))
            found = [await status_of("a"), await status_of("c")]
            await turns.enter_async_context(lane.turn("b"))
            found.append(await status_of("c"))
        return [*found, await status_of("a"), await status_of("c")]

    assert asyncio.run(statuses()) == [429, 200, 503, 200, 200]


def test_memory_is_shared_and_a_small_request_always_has_room():
    memory = MemoryAllowance(100 * MIB)

    def refusal_of(workspace, size):
        with pytest.raises(Refusal) as refused, memory.holding(workspace, size):
            pass
        return refused.value.problem.status

    with memory.holding("a", 40 * MIB):
        assert refusal_of("a", 11 * MIB) == 429
        with memory.holding("b", 60 * MIB), memory.holding("c", ASSURED_BYTES), memory.holding("d", ASSURED_BYTES):
            assert refusal_of("e", 2 * MIB) == 503
    with memory.holding("a", 100 * MIB):
        assert refusal_of("a", 2 * MIB) == 429


@pytest.mark.parametrize(("others_mib", "polls"), [(0, 24 * 16), (96, 16)])
def test_a_workspaces_small_requests_pass_its_largest_download_but_not_without_end(others_mib, polls):
    memory = MemoryAllowance(384 * MIB)
    with ExitStack() as under_way:
        under_way.enter_context(memory.holding("a", memory.most_at_once))
        under_way.enter_context(memory.holding("b", others_mib * MIB))
        for _ in range(polls):
            under_way.enter_context(memory.holding("a", MIB // 16))
        with pytest.raises(Refusal):
            under_way.enter_context(memory.holding("a", MIB // 16))
