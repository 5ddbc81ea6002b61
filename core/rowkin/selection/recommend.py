"""Recommends one of a sweep's candidates, or none, and says why."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from rowkin.algorithms.base import Context
from rowkin.clusterings.clustering import Clustering
from rowkin.host import Host
from rowkin.kernels.arrays import Floats
from rowkin.partitions.partition import Partition
from rowkin.results import Candidate, Recommendation, RunnerUp, Stability
from rowkin.selection.guide import Guide, structure_for
from rowkin.selection.preparation import least_cluster_size
from rowkin.selection.rules import choose, merit
from rowkin.selection.stability import stability
from rowkin.specs.indices import INDICES
from rowkin.specs.jobs import KRange, Sweep
from rowkin.statistics.contingency import Contingency

RESAMPLES, RESAMPLED_ROWS = 10, 1000
STABLE, SHAKY = 0.85, 0.6
"""Hennig's bounds on a cluster's mean Jaccard similarity."""
SECONDED = 0.7


class Verdict(NamedTuple):
    """What a sweep's result says of its candidates."""

    structure: str
    recommended: Recommendation | None = None
    reasons: list[str] | None = None
    """Why nothing is recommended."""


class _Pick(NamedTuple):
    place: int
    structure: str
    reasons: list[str]
    checks: list["_Check"]
    runners_up: dict[str, int]


class _Check(NamedTuple):
    finding: str
    doubts: int


def recommend(
    spec: Sweep,
    clusterings: Sequence[Clustering],
    partitions: Sequence[Partition],
    guide: Guide | None,
    context: Context,
    host: Host,
) -> Verdict:
    """Choose among the clusterings, which were made of `partitions`, in order. `truth` has no way in here."""
    candidates, is_guided = [clustering.candidate for clustering in clusterings], spec.select_by == "auto"
    least = spec.min_cluster_size or (least_cluster_size(context.table) if is_guided else 0)
    eligible = [place for place, partition in enumerate(partitions) if partition.weights.min() >= least]
    eligible = eligible if eligible or spec.min_cluster_size else list(range(len(partitions)))
    if is_guided and guide and guide.structure == "none":
        return Verdict("none", reasons=guide.reasons)
    if not eligible:
        return Verdict("none", reasons=[f"No candidate has clusters of at least {least:,.0f} rows each."])
    if is_guided and guide:
        pick = _by_guide(guide, partitions, eligible)
    elif picked := _by_index(spec.select_by, [candidates[place] for place in eligible]):
        structure, finding = structure_for(context, partitions[place := candidates.index(picked)])
        reasons = [f"{spec.select_by} picks it, by {INDICES[spec.select_by].rule}.", finding]
        pick = _Pick(place, structure, reasons, checks=[], runners_up={})
    else:
        return Verdict("none", reasons=[f"No candidate has a value of {spec.select_by}."])

    host.progress(0.93, "resampling")
    best = candidates[pick.place]
    steadiness = stability(clusterings[pick.place].predictor, RESAMPLES, RESAMPLED_ROWS, spec.seed, host)
    checks = [
        *pick.checks,
        _resampled(steadiness),
        *_seconded(partitions[pick.place], partitions, context.table.weights),
        *_bounded(best, spec.k),
    ]
    doubts = (pick.structure != "strong") + sum(check.doubts for check in checks)
    recommended = Recommendation(
        **_named(best),
        confidence="high" if not doubts else "medium" if doubts == 1 else "low",
        reasons=[*pick.reasons, *(f"Doubt: {check.finding}" if check.doubts else check.finding for check in checks)],
        runners_up=[
            RunnerUp(view=view, **_named(candidates[place]))
            for view, place in pick.runners_up.items()
            if candidates[place].k != best.k
        ],
        stability=steadiness,
    )
    return Verdict(pick.structure, recommended)


def _by_guide(guide: Guide, partitions: Sequence[Partition], eligible: list[int]) -> _Pick:
    place, agreement = _closest(guide, guide.k, partitions, eligible)
    checks = []
    if agreement < 0.5:
        checks = [_Check(f"No candidate is like those clusters; this is the closest (ARI {agreement:.2f}).", 2)]
    elif agreement < 0.99:
        checks = [_Check(f"This is the candidate closest to those clusters (ARI {agreement:.2f}).", agreement <= 0.8)]
    views = {view: _closest(guide, k, partitions, eligible)[0] for view, k in guide.runners_up.items()}
    return _Pick(place, guide.structure, guide.reasons, checks, views)


def _resampled(steadiness: Stability) -> _Check:
    weakest = min(one.jaccard for one in steadiness.clusters)
    finding = (
        f"When the rows are resampled, the least stable cluster comes back with a Jaccard similarity of {weakest:.2f}."
    )
    return _Check(finding, (weakest < STABLE) + (weakest < SHAKY))


def _seconded(best: Partition, partitions: Sequence[Partition], weights: Floats) -> Iterator[_Check]:
    agreements = {
        other: Contingency.of(best.labels, other.labels, weights).adjusted_rand
        for other in partitions
        if other.k == best.k and other is not best
    }
    if closest := max(agreements, key=agreements.__getitem__, default=None):
        finding = f"At that k, {closest.algorithm} agrees with it most (ARI {agreements[closest]:.2f})."
        yield _Check(finding, agreements[closest] < SECONDED)


def _bounded(best: Candidate, tried: KRange) -> Iterator[_Check]:
    if tried.min < tried.max and (best.k == tried.max or best.k == tried.min > 2):
        yield _Check(f"{best.k} is at the edge of the range that was tried, so a wider range may find a better k.", 1)
    if best.outliers:
        yield _Check(f"{best.outliers:,} of the rows, far from every cluster, got the outlier label.", 0)


def _named(candidate: Candidate) -> dict[str, Any]:
    return candidate.model_dump(include={"clustering_id", "algorithm", "k"})


def _closest(guide: Guide, k: int, partitions: Sequence[Partition], eligible: list[int]) -> tuple[int, float]:
    """The candidate that agrees most with the guide's mixture of k clusters; one with the same k wins a near tie."""
    reference = guide.labels[str(k)]
    agreements = {
        place: Contingency.of(partitions[place].labels[guide.rows], reference, guide.weights).adjusted_rand
        for place in eligible
    }
    place = max(
        eligible,
        key=lambda place: (
            round(agreements[place] + 0.1 * (partitions[place].k == k), 2),
            partitions[place].algorithm == "mixture",
        ),
    )
    return place, agreements[place]


def _by_index(index: str, candidates: list[Candidate]) -> Candidate | None:
    """Each algorithm's own choice, and of those the one with the best value."""
    variants = dict.fromkeys(candidate.variant for candidate in candidates)
    picks = [
        pick for variant in variants if (pick := choose(index, [one for one in candidates if one.variant == variant]))
    ]
    return max(picks, key=lambda pick: merit(index, pick), default=None)
