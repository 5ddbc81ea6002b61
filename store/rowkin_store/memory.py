"""Lowers the default memory limits to what a container allows, so that a job is refused before the kernel kills it."""

from rowkin.kernels.cgroups import memory_limit
from rowkin_store.reading.isolated import MEMORY_FACTOR
from rowkin_store.settings import Settings

CHILDREN_SHARE = 0.75
"""The rest is for the API or the supervisors, and for processes that are idle."""


def within_memory(settings: Settings, runs_jobs: bool) -> Settings:
    """The settings for this process. A limit that the operator has set stays as it is.

    An API that only queues jobs keeps `max_job_bytes`, because its workers may have more memory than it has. Its
    own helpers are held to `max_helpers_bytes`.
    """
    limit = memory_limit()
    if limit is None:
        return settings
    for_children = int(CHILDREN_SHARE * limit)
    allowed = {"max_in_memory_bytes": for_children // MEMORY_FACTOR, "max_helpers_bytes": for_children}
    if runs_jobs:
        allowed["max_job_bytes"] = for_children // settings.slots
    lowered = {
        name: min(size, getattr(settings, name))
        for name, size in allowed.items()
        if name not in settings.model_fields_set
    }
    return settings.model_copy(update=lowered)
