"""A job from end to end: source → features → partitions → statistics → scores and descriptors → recommendation."""

import math
from typing import Any

import numpy as np

from rowkin import parallel
from rowkin.algorithms import Context
from rowkin.distances.space import Metric
from rowkin.errors import InvalidInput
from rowkin.exploration import explore
from rowkin.features.famd import Famd
from rowkin.features.table import Table
from rowkin.finishing import clusterings_of
from rowkin.fitting import Attempt, attempt, label_all
from rowkin.given import given_partition, read_classes
from rowkin.host import Host
from rowkin.outcome import Outcome
from rowkin.partition import Partition
from rowkin.results import FeatureUse, Result, Skipped
from rowkin.reuse import Earlier
from rowkin.reuse.align import aligned
from rowkin.scoring import Request, applicable, name_of, score
from rowkin.selection.guide import Guide, guided_sweep
from rowkin.selection.recommend import recommend
from rowkin.selection.rules import choices
from rowkin.source import Source
from rowkin.specs.checks import check, described_kinds
from rowkin.specs.jobs import Cluster, Explore, Job, ScoredJob, Sweep, Validate
from rowkin.statistics.shared import SharedStatistics


def run(data: Source | Any, spec: Job, host: Host | None = None, align_to: Earlier | None = None) -> Outcome:
    """Run a job on a `Source`, or on anything that `Source.of` takes."""
    source, host = data if isinstance(data, Source) else Source.of(data), host or Host()
    kinds = check(spec, source)
    with parallel.serial_blas():
        host.progress(0.02, "reading")
        table = Table.read(source, kinds, spec.features, host)
        context = Context(table, _metric(spec.distance, table), spec.seed, host.memory)
        _note_gaps(context)
        rows, distance = len(table) - np.count_nonzero(table.dropped), context.metric.distance
        used = FeatureUse(columns=kinds, rows=rows, distance=distance, scale=spec.features.scale)
        if isinstance(spec, Explore):
            return Outcome(Result(exploration=explore(spec, context), features=used, notes=list(context.notes)), [])
        partitions, skipped, guide = _partitions(spec, source, context, host)

        host.progress(0.65, "scoring")
        truth = None if spec.truth is None else read_classes(source, spec.truth)[0]
        shared = SharedStatistics(
            table, partitions, context.metric, math.inf if spec.exact else spec.budget * 1e9, truth
        )
        requests = _requests(spec, shared)
        cards = [score(shared[position], requests) for position in range(len(partitions))]

        host.progress(0.85, "describing")
        clusterings = clusterings_of(
            shared, cards, _describe_only(spec, source, host), spec.descriptors, host.id_prefix
        )
        if align_to:
            before = np.concatenate([placed.labels for placed in align_to.fitted.place_all(source)])
            clusterings = [aligned(clustering, before, align_to) for clustering in clusterings]
        candidates = [clustering.candidate for clustering in clusterings]
        verdict = recommend(spec, clusterings, partitions, guide, context, host) if isinstance(spec, Sweep) else {}
    picks = choices(candidates) if len(candidates) > 1 else []
    result = Result(
        **verdict, choices=picks, candidates=candidates, skipped=skipped, features=used, notes=list(context.notes)
    )
    return Outcome(result, clusterings)


def _metric(distance: str, table: Table) -> Metric:
    encoder = table.encoder
    if distance == "auto":
        is_plain = encoder.has_baskets or set(encoder.kinds.values()) == {"numeric"}
        return Metric.plain(encoder) if is_plain else Metric("gower")
    return Metric(distance, Famd.fit(table) if distance == "famd" else None)


def _partitions(
    spec: Sweep | Cluster | Validate, source: Source, context: Context, host: Host
) -> tuple[list[Partition], list[Skipped], Guide | None]:
    if isinstance(spec, Validate):
        return [given_partition(context.table, source, name) for name in spec.labels], [], None
    algorithms = [spec.algorithm] if isinstance(spec, Cluster) else spec.algorithms or []
    ks = _ks(spec, distinct_rows=len(context.table.pool))

    def fit(algorithm: Any) -> tuple[list[Attempt], Guide | None]:
        if algorithm is None and isinstance(spec, Sweep):
            return guided_sweep(spec, context, ks)
        return [attempt(algorithm, context, ks)], None

    needs_guide = isinstance(spec, Sweep) and (spec.select_by == "auto" or not algorithms)
    pieces = [*algorithms, None] if needs_guide else [*algorithms]  # None stands for the guide's mixtures.
    # A small table is labelled after each algorithm, for the previews; a large one once, for all of them.
    rounds = [pieces] if len(context.table) * len(source.columns) > host.shard_cells else [[piece] for piece in pieces]
    partitions, skipped, guide = list[Partition](), list[Skipped](), None
    for done, some in enumerate(rounds):
        names = ", ".join(one.name if one else "mixtures" for one in some)
        host.progress(0.1 + 0.55 * done / len(rounds), f"fitting {names}")
        answers = host.spread(fit, some)
        found, missed = label_all(context, [one for attempts, _ in answers for one in attempts])
        partitions, skipped, guide = partitions + found, skipped + missed, answers[-1][1]
        for partition in found:
            host.candidate(partition.preview)
    if isinstance(spec, Cluster) and not partitions:
        raise InvalidInput(f"{spec.algorithm.name} found no clustering. {skipped[0].reason}")
    return partitions, skipped, guide


def _ks(spec: Sweep | Cluster, distinct_rows: int) -> list[int]:
    """The default range stops where the table does. One that was asked for is kept, so that its misses are listed."""
    if isinstance(spec, Cluster):
        return [spec.k] if spec.k else []
    most = spec.k.max if "max" in spec.k.model_fields_set else min(spec.k.max, distinct_rows)
    return list(range(spec.k.min, max(most, spec.k.min) + 1))


def _requests(spec: ScoredJob, shared: SharedStatistics) -> list[Request]:
    requests = applicable(shared) if spec.indices is None else list(spec.indices)
    if isinstance(spec, Sweep) and spec.select_by not in ("auto", *map(name_of, requests)):
        requests.append(spec.select_by)
    return requests


def _describe_only(spec: ScoredJob, source: Source, host: Host) -> Table | None:
    kinds = described_kinds(spec.features, source)
    return Table.read(source, kinds, spec.features.model_copy(update={"missing": "keep"}), host) if kinds else None


def _note_gaps(context: Context) -> None:
    table = context.table
    if dropped := np.count_nonzero(table.dropped):
        context.note(f"Dropped {dropped:,} rows with gaps; they have no cluster.")
    elif table.rows_with_gaps:
        context.note(
            f"Kept {table.rows_with_gaps:,} rows with gaps. Centres, mixtures and Gower use the values that a row has; "
            "other distances read a missing number as the column's centre and a missing category as none of them."
        )
