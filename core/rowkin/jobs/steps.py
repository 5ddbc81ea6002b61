"""The steps that the jobs on one table share, in their order: encode, fit, label, score and describe."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from rowkin.algorithms.base import Context, Fit
from rowkin.clusterings.align import Previous, aligned
from rowkin.clusterings.building import build_clusterings
from rowkin.clusterings.clustering import Clustering
from rowkin.clusterings.earlier import Earlier
from rowkin.distances.space import Metric
from rowkin.features.choice import described_kinds, left_out
from rowkin.features.famd import Famd
from rowkin.features.source import Source
from rowkin.features.table import Table
from rowkin.host import Host
from rowkin.indices.inputs import SharedStatistics
from rowkin.indices.scoring import Request, applicable, name_of, score
from rowkin.jobs.checks import check, reserved_columns
from rowkin.jobs.choices import choices_among
from rowkin.jobs.outcome import Outcome
from rowkin.kernels import parallel
from rowkin.partitions.fitting import fit_algorithm
from rowkin.partitions.given import read_classes
from rowkin.partitions.labelling import label_table
from rowkin.partitions.partition import Partition
from rowkin.results import Candidate, Choice, FeatureUse, Result, Skipped
from rowkin.selection.rules import choices
from rowkin.specs.algorithm import AlgorithmSpec
from rowkin.specs.jobs import ScoredJob, Sweep, TableJob

# The share of a job that is done when each step begins.
READING = 0.02
FITTING = 0.1
SCORING = 0.65
DESCRIBING = 0.85
CHOOSING = 0.88

COMPARISONS_PER_BUDGET = 1e9


@dataclass(frozen=True, eq=False)
class Steps:
    """One job's table, encoded, with the steps that can follow."""

    source: Source
    host: Host
    context: Context
    feature_use: FeatureUse
    has_short_list: bool

    def fit(self, algorithms: Sequence[AlgorithmSpec], ks: list[int]) -> tuple[list[Partition], list[Skipped]]:
        """Fit each algorithm for all k, and label the table.

        A small table is labelled after each algorithm, for the previews. A large one is read once for all of them.
        """
        is_large = self.source.cells > self.host.shard_cells
        rounds = [algorithms] if is_large else [[algorithm] for algorithm in algorithms]
        partitions: list[Partition] = []
        skipped: list[Skipped] = []
        for done, group in enumerate(rounds):
            names = ", ".join(algorithm.name for algorithm in group)
            self.host.progress(FITTING + (SCORING - FITTING) * done / len(rounds), f"fitting {names}")
            by_algorithm = self.spread(lambda algorithm: fit_algorithm(algorithm, self.context, ks), group)
            found, missed = self.label([fit for fits in by_algorithm for fit in fits])
            partitions += found
            skipped += missed
        return partitions, skipped

    def spread[Piece, Answer](self, work: Callable[[Piece], Answer], pieces: Sequence[Piece]) -> list[Answer]:
        """`Host.spread`, which also brings back the notes that the work makes on another worker."""
        replies = self.host.spread(lambda piece: (work(piece), list(self.context.notes)), pieces)
        for _, notes in replies:
            for note in notes:
                self.context.note(note)
        return [answer for answer, _ in replies]

    def once[Answer](self, work: Callable[[], Answer]) -> Answer:
        """Have one worker do the work, however many take part in the job."""
        [answer] = self.spread(lambda _: work(), [None])
        return answer

    def label(self, fits: Sequence[Fit | Skipped]) -> tuple[list[Partition], list[Skipped]]:
        """Label the table under each fit, and show the host each partition."""
        partitions, skipped = label_table(self.context.table, fits)
        for partition in partitions:
            self.host.candidate(partition.preview)
        return partitions, skipped

    def score_and_describe(
        self, spec: ScoredJob, partitions: list[Partition], align_to: Earlier | None
    ) -> list[Clustering]:
        """A clustering for each partition, in the same order."""
        self.host.progress(SCORING, "scoring")
        truth = None
        if spec.truth is not None:
            truth, _ = read_classes(self.source, spec.truth)
        budget = math.inf if spec.exact else spec.budget * COMPARISONS_PER_BUDGET
        shared = SharedStatistics(self.context.table, partitions, self.context.metric, budget, truth)
        requests = _requested_indices(spec, shared)
        cards = [score(shared[position], requests) for position in range(len(partitions))]

        self.host.progress(DESCRIBING, "describing")
        describe_only = self._describe_only(spec)
        clusterings = build_clusterings(spec, self.source, shared, cards, describe_only, self.host.id_prefix)
        if align_to is None:
            return clusterings
        previous = Previous.of(align_to, self.source, self.context.table.weights)
        return [aligned(clustering, previous, align_to) for clustering in clusterings]

    def outcome(self, clusterings: list[Clustering], **fields: Any) -> Outcome:
        """`fields` are those of `Result` that are particular to the kind of job."""
        candidates = [clustering.candidate for clustering in clusterings]
        result = Result(
            candidates=candidates,
            choices=self._choices(candidates),
            features=self.feature_use,
            notes=list(self.context.notes),
            **fields,
        )
        return Outcome(result, clusterings)

    def _choices(self, candidates: list[Candidate]) -> list[Choice]:
        if len(candidates) < 2:
            return []
        if self.has_short_list:
            return choices_among(candidates)
        return choices(candidates)

    def _describe_only(self, spec: ScoredJob) -> Table | None:
        kinds = described_kinds(spec.features, self.source)
        if not kinds:
            return None
        # A gap in such a column drops no row.
        features = spec.features.model_copy(update={"missing": "keep"})
        return Table.read(self.source, kinds, features, self.host)


@contextmanager
def encoded(spec: TableJob, source: Source, host: Host) -> Iterator[Steps]:
    """Check the spec against the source and encode its features. BLAS keeps to one thread until the block ends."""
    kinds = check(spec, source)
    with parallel.serial_blas():
        host.progress(READING, "reading")
        table = Table.read(source, kinds, spec.features, host)
        keeps_scale = "scale" in spec.features.model_fields_set
        context = Context(table, _metric(spec.distance, table), spec.seed, host.memory, keeps_scale=keeps_scale)
        dropped = int(np.count_nonzero(table.dropped))
        _note_gaps(context, dropped)
        _note_unit(context)
        _note_periods(context, spec, source)
        feature_use = FeatureUse(
            columns=dict(kinds),
            left_out=left_out(spec.features, source, reserved_columns(spec)),
            rows=len(table) - dropped,
            distance=context.metric.distance,
            scale=spec.features.scale,
        )
        has_short_list = isinstance(spec, Sweep) and spec.has_short_list
        yield Steps(source, host, context, feature_use, has_short_list)


def _metric(distance: str, table: Table) -> Metric:
    if distance == "famd":
        return Metric(distance, Famd.fit(table))
    if distance != "auto":
        return Metric(distance)
    encoder = table.encoder
    if list(encoder.kinds.values()) == ["vector"]:
        return Metric("cosine")
    if encoder.has_baskets or encoder.directions or not encoder.categories:
        return Metric.plain(encoder)
    return Metric("gower")


def _note_gaps(context: Context, dropped: int) -> None:
    kept = context.table.rows_with_gaps
    if dropped:
        context.note(f"Dropped {dropped:,} rows with gaps; they have no cluster.")
    elif kept:
        context.note(
            f"Kept {kept:,} rows with gaps. Centres, mixtures and Gower use the values that a row has; "
            "other distances read a missing number as the column's centre and a missing category as none of them."
        )


def _note_unit(context: Context) -> None:
    unit = context.table.encoder.common_unit
    if unit not in (None, 1):
        context.note(f"The numbers are too extreme to square, so distances are measured in units of {unit:g}.")


def _note_periods(context: Context, spec: TableJob, source: Source) -> None:
    for cycle in context.table.encoder.directions:
        if cycle.kind != "cyclic" or cycle.is_time:
            continue
        if cycle.name not in spec.features.periods and not source.column(cycle.name).period:
            context.note(f"Took the period of {cycle.name!r} to be {cycle.period:g}. `features.periods` sets another.")


def _requested_indices(spec: ScoredJob, shared: SharedStatistics) -> list[Request]:
    """The index that a sweep selects by is computed whether or not it is listed."""
    requests = applicable(shared) if spec.indices is None else list(spec.indices)
    names = [name_of(request) for request in requests]
    if isinstance(spec, Sweep) and spec.select_by != "auto" and spec.select_by not in names:
        requests.append(spec.select_by)
    return requests
