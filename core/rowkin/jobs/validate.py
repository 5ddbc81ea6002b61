"""A `validate` job: score and describe partitions that were made elsewhere."""

from rowkin.clusterings.earlier import Earlier
from rowkin.features.source import Source
from rowkin.host import Host
from rowkin.jobs.outcome import Outcome
from rowkin.jobs.steps import encoded
from rowkin.partitions.given import given_partition
from rowkin.specs.jobs import Validate


def validate(spec: Validate, source: Source, host: Host, align_to: Earlier | None = None) -> Outcome:
    """A clustering for each of the spec's label columns, in order."""
    with encoded(spec, source, host) as steps:
        partitions = [given_partition(steps.context.table, source, column) for column in spec.labels]
        clusterings = steps.score_and_describe(spec, partitions, align_to)
        return steps.outcome(clusterings)
