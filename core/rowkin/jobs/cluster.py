"""A `cluster` job: fit one algorithm, for one k or for the k that it finds."""

from rowkin.clusterings.earlier import Earlier
from rowkin.errors import InvalidInput
from rowkin.features.source import Source
from rowkin.host import Host
from rowkin.jobs.outcome import Outcome
from rowkin.jobs.steps import encoded
from rowkin.specs.jobs import Cluster


def cluster(spec: Cluster, source: Source, host: Host, align_to: Earlier | None = None) -> Outcome:
    """Raises `InvalidInput`, with the algorithm's reason, if it finds no clustering."""
    with encoded(spec, source, host) as steps:
        ks = [spec.k] if spec.k else []
        partitions, skipped = steps.fit([spec.algorithm], ks)
        if not partitions:
            raise InvalidInput(f"{spec.algorithm.name} found no clustering. {skipped[0].reason}")
        clusterings = steps.score_and_describe(spec, partitions, align_to)
        return steps.outcome(clusterings, skipped=skipped)
