"""Limits, read from the files that Docker, Kubernetes and systemd leave for a process."""

import os

import pytest

from rowkin.kernels import cgroups
from rowkin.kernels.parallel import thread_count
from rowkin_store.memory import within_memory
from rowkin_store.settings import Settings

GIB = 2**30
LAYOUTS = {
    "version 2 in a container": ("0::/", {"cpu.max": "150000 100000", "memory.max": GIB}, 2, GIB),
    "version 2 with no limit": ("0::/", {"cpu.max": "max 100000", "memory.max": "max"}, None, None),
    "a unit in a tighter slice": (
        "0::/a/b",
        {"a/cpu.max": "50000 100000", "a/memory.max": 4 * GIB, "a/b/cpu.max": "400000 100000", "a/b/memory.max": GIB},
        1,
        GIB,
    ),
    "version 1 in a container": (
        "5:cpuset:/docker/f00\n4:cpu,cpuacct:/docker/f00\n3:memory:/docker/f00\n1:name=systemd:/docker/f00",
        {"cpu/cpu.cfs_quota_us": 300_000, "cpu/cpu.cfs_period_us": 100_000, "memory/memory.limit_in_bytes": GIB},
        3,
        GIB,
    ),
    "version 1 with no limit": (
        "4:cpu:/\n3:memory:/\n0::/",
        {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100_000, "memory/memory.limit_in_bytes": 2**63 - 4096},
        None,
        None,
    ),
}


@pytest.fixture
def confine(tmp_path, monkeypatch):
    def write(groups, files):
        paths = {"proc/self/cgroup": groups} | {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
        for path, text in paths.items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_text(f"{text}\n")

    monkeypatch.setattr(cgroups, "ROOT", tmp_path)
    cgroups.core_limit.cache_clear()
    yield write
    cgroups.core_limit.cache_clear()


@pytest.mark.parametrize(("groups", "files", "cores", "memory"), LAYOUTS.values(), ids=LAYOUTS)
def test_the_tightest_limit_holds(confine, groups, files, cores, memory):
    confine(groups, files)
    assert (cgroups.core_limit(), cgroups.memory_limit()) == (cores, memory)


def test_another_system_has_no_limit(confine):
    assert (cgroups.core_limit(), cgroups.memory_limit()) == (None, None)
    assert within_memory(Settings(), runs_jobs=True) == Settings()


def test_threads_follow_the_quota_unless_they_are_set(confine, monkeypatch):
    confine("0::/", {"cpu.max": "300000 100000"})
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    monkeypatch.delenv("ROWKIN_THREADS", raising=False)
    assert thread_count() == 3
    monkeypatch.setenv("ROWKIN_THREADS", "5")
    assert thread_count() == 5


def test_the_slots_share_the_memory_unless_their_limit_is_set(confine, monkeypatch):
    confine("0::/", {"memory.max": 4 * GIB})
    worker = within_memory(Settings(slots=3), runs_jobs=True)
    assert (worker.max_job_bytes, worker.max_in_memory_bytes) == (GIB, 0.75 * GIB)
    api = within_memory(Settings(slots=3), runs_jobs=False)
    assert (api.max_job_bytes, api.max_helpers_bytes) == (8 * GIB, 3 * GIB)
    monkeypatch.setenv("ROWKIN_MAX_JOB_BYTES", str(2 * GIB))
    assert within_memory(Settings(slots=3), runs_jobs=True).max_job_bytes == 2 * GIB
    confine("0::/", {"memory.max": 64 * GIB})
    monkeypatch.delenv("ROWKIN_MAX_JOB_BYTES")
    assert within_memory(Settings(), runs_jobs=True).max_job_bytes == 8 * GIB
