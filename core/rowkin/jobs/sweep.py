"""A `sweep` job: fit algorithms for a range of k, score every candidate, and recommend one."""

from rowkin.clusterings.earlier import Earlier
from rowkin.features.source import Source
from rowkin.host import Host
from rowkin.jobs.outcome import Outcome
from rowkin.jobs.steps import FITTING, Steps, encoded
from rowkin.partitions.partition import Partition
from rowkin.results import Skipped
from rowkin.selection.guide import Guide, guided_sweep
from rowkin.selection.recommend import recommend
from rowkin.specs.jobs import KRange, Sweep

CHOOSING = 0.88


def sweep(spec: Sweep, source: Source, host: Host, align_to: Earlier | None = None) -> Outcome:
    with encoded(spec, source, host) as steps:
        ks = _ks(spec.k, distinct_rows=len(steps.context.table.pool))
        guide = None
        if spec.algorithms:
            partitions, skipped = steps.fit(spec.algorithms, ks)
        else:
            partitions, skipped, guide = _fit_defaults(spec, steps, ks)
        clusterings = steps.score_and_describe(spec, partitions, align_to)

        host.progress(CHOOSING, "choosing")
        if guide is None and spec.select_by == "auto":
            _, guide = guided_sweep(spec, steps.context, ks)
        verdict = recommend(spec, clusterings, partitions, guide, steps.context, host)
        return steps.outcome(clusterings, skipped=skipped, **verdict)


def _ks(asked: KRange, distinct_rows: int) -> list[int]:
    """The default range stops where the table does. One that was asked for is kept, so that its misses are listed."""
    highest = asked.max
    if "max" not in asked.model_fields_set:
        highest = max(asked.min, min(asked.max, distinct_rows))
    return list(range(asked.min, highest + 1))


def _fit_defaults(spec: Sweep, steps: Steps, ks: list[int]) -> tuple[list[Partition], list[Skipped], Guide]:
    """The guide's mixtures are among the default candidates, so here it is made with them."""
    steps.host.progress(FITTING, "fitting mixtures")
    # Spreading one piece has it done once, however many workers take part in the job.
    [(fits, guide)] = steps.spread(lambda _: guided_sweep(spec, steps.context, ks), [None])
    partitions, skipped = steps.label(fits)
    return partitions, skipped, guide
