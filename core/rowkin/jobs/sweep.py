"""A `sweep` job: fit algorithms for a range of k, score every candidate, and recommend one.

Unless the spec chooses by an index, the recommendation follows the guide: what mixtures, fitted for each k, say of
whether the table has groups and how many. The candidate that agrees most with the guide's mixture is recommended.
"""

from rowkin.clusterings.earlier import Earlier
from rowkin.features.source import Source
from rowkin.host import Host
from rowkin.jobs.outcome import Outcome
from rowkin.jobs.steps import CHOOSING, FITTING, encoded
from rowkin.results import Best
from rowkin.selection.guide import guided_sweep
from rowkin.selection.recommend import recommend
from rowkin.specs.jobs import KRange, Sweep


def sweep(spec: Sweep, source: Source, host: Host, align_to: Earlier | None = None) -> Outcome:
    """A clustering for each algorithm and k, with the structure and the recommendation in the result."""
    with encoded(spec, source, host) as steps:
        ks = _ks(spec.k, distinct_rows=len(steps.context.table.pool))
        guide = None
        if spec.algorithms:
            partitions, skipped = steps.fit(spec.algorithms, ks)
        else:
            # The guide's mixtures are among the default candidates, so it is made with them.
            host.progress(FITTING, "fitting mixtures")
            fits, guide = steps.once(lambda: guided_sweep(spec, steps.context, ks))
            partitions, skipped = steps.label(fits)
        clusterings = steps.score_and_describe(spec, partitions, align_to)

        host.progress(CHOOSING, "choosing")
        if guide is None and spec.select_by == "auto":
            _, guide = guided_sweep(spec, steps.context, ks)
        structure, recommended, reasons = recommend(spec, clusterings, partitions, guide, steps.context, host)
        named = recommended or (clusterings[0].candidate if clusterings else None)
        best = Best(clustering_id=named.clustering_id, algorithm=named.algorithm, k=named.k) if named else None
        return steps.outcome(
            clusterings, skipped=skipped, structure=structure, best=best, recommended=recommended, reasons=reasons
        )


def _ks(asked: KRange, distinct_rows: int) -> list[int]:
    """The default range stops where the table does. One that was asked for is kept, so that its misses are listed."""
    highest = asked.max
    if "max" not in asked.model_fields_set:
        highest = max(asked.min, min(asked.max, distinct_rows))
    return list(range(asked.min, highest + 1))
