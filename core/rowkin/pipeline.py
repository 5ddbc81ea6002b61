"""The library's way in: run a job's spec on a table."""

from typing import Any

from rowkin.clusterings.earlier import Earlier
from rowkin.features.source import Source
from rowkin.host import Host
from rowkin.jobs.cluster import cluster
from rowkin.jobs.explore import explore
from rowkin.jobs.outcome import Outcome
from rowkin.jobs.sweep import sweep
from rowkin.jobs.validate import validate
from rowkin.specs.jobs import Cluster, Explore, Job, Sweep, Validate


def run(data: Source | Any, spec: Job, host: Host | None = None, align_to: Earlier | None = None) -> Outcome:
    """Run a job on a `Source`, a 2-D array, a dict of columns, or a pandas, Polars or Arrow table.

    `host` hears of progress and may spread the work. With `align_to`, a cluster takes the number and name of an
    earlier one that is mostly the same rows. Raises `InvalidInput` for a spec that cannot work on the table.
    """
    source = data if isinstance(data, Source) else Source.of(data)
    host = host or Host()
    match spec:
        case Sweep():
            return sweep(spec, source, host, align_to)
        case Cluster():
            return cluster(spec, source, host, align_to)
        case Validate():
            return validate(spec, source, host, align_to)
        case Explore():
            return explore(spec, source, host)
