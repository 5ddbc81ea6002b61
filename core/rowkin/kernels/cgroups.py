"""The limits that Linux's control groups put on this process, as in a container or a systemd unit."""

import math
from functools import cache
from pathlib import Path

ROOT = Path("/")
_NO_V1_MEMORY_LIMIT = 2**62
"""Version 1 writes no limit as a number just under 2⁶³."""


@cache
def core_limit() -> int | None:
    """The CPU quota in cores, rounded up, or None if there is none."""
    quotas = []
    for group in _groups("cpu"):
        match _words(group / "cpu.max") or _words(group / "cpu.cfs_quota_us") + _words(group / "cpu.cfs_period_us"):
            case [quota, period] if quota.isdecimal():
                quotas.append(math.ceil(int(quota) / int(period)))
    return min(quotas, default=None)


def memory_limit() -> int | None:
    """The bytes that the group's processes may use together, or None if there is no limit."""
    limits = []
    for group in _groups("memory"):
        match _words(group / "memory.max") or _words(group / "memory.limit_in_bytes"):
            case [limit] if limit.isdecimal() and int(limit) < _NO_V1_MEMORY_LIMIT:
                limits.append(int(limit))
    return min(limits, default=None)


def _groups(controller: str) -> list[Path]:
    """The folders of this process's group and of all above it, since each one's limit holds.

    A container may see its own group at the top, under none of the names listed. The other folders then do not exist.
    """
    folders = []
    for line in _text(ROOT / "proc/self/cgroup").splitlines():
        _, controllers, name = line.split(":", 2)
        is_version_2 = not controllers
        if is_version_2 or controller in controllers.split(","):
            top = ROOT / "sys/fs/cgroup" / ("" if is_version_2 else controller)
            group = Path(name.lstrip("/"))
            folders += [top / folder for folder in (group, *group.parents)]
    return folders


def _words(file: Path) -> list[str]:
    return _text(file).split()


def _text(file: Path) -> str:
    try:
        return file.read_text()
    except OSError:
        return ""
