"""Names the best of a sweep's candidates, says whether to recommend it and how firmly, and gives the reasons."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from rowkin.algorithms.base import Context
from rowkin.clusterings.clustering import Clustering
from rowkin.features.sample import Sample
from rowkin.host import Host
from rowkin.kernels.arrays import Ints
from rowkin.partitions.partition import Partition
from rowkin.results import Best, Candidate, Evidence, Recommendation, Stability
from rowkin.selection import ranking, reasons
from rowkin.selection.rules import best_by_index
from rowkin.selection.search import Search
from rowkin.selection.stability import stability
from rowkin.selection.structure import Structure, judge_structure
from rowkin.specs.algorithm import PILOT_ROWS
from rowkin.specs.indices import INDICES
from rowkin.specs.jobs import KRange, Sweep
from rowkin.views.catalogue import views_of
from rowkin.views.outliers import least_cluster_size

RESAMPLES = 10
RESAMPLED_ROWS = 1000
HIGH_ARI = 0.75
MEDIUM_ARI = 0.45
"""The expected ARI from which the confidence is `high`, and `medium`."""
CONFIDENCE_BY_DOUBT: list[Literal["high", "medium", "low"]] = ["high", "medium", "low"]
DOUBT_OF_STRUCTURE = {"strong": 0, "weak": 1, "none": 2}


@dataclass(frozen=True)
class Verdict:
    """What a sweep's result says of its candidates. The fields are those of `Result`."""

    structure: str
    best: Best | None = None
    recommended: Recommendation | None = None
    reasons: list[str] | None = None
    evidence: list[Evidence] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Judge:
    """Of one sweep's clusterings, which were made of `partitions`, in order. `truth` has no way in here."""

    spec: Sweep
    clusterings: Sequence[Clustering]
    partitions: Sequence[Partition]
    context: Context
    host: Host

    def by_search(self, search: Search | None) -> Verdict:
        """The best candidate is the one that agrees best with the partitions that the search believes in."""
        if refusal := self._refusal():
            return refusal
        if search is None:
            return self._declined(reasons.of_no_search(self.spec.k))
        labels = [self._labels_of_sample(place, search.rows) for place in range(len(self.partitions))]
        weights = views_of(self.context).sample(search.rows).features.weights
        agreements = ranking.expected_agreements(search, search.beliefs, labels, weights)
        order = self._large_enough(least_size(self.spec, self.context))
        if not self.spec.has_short_list:  # A short list is in order already.
            merits = search.merit(agreements, np.array([partition.k for partition in self.partitions]))
            order.sort(key=lambda place: -merits[place].round(3))
        first = order[0]
        ranked = [self.clusterings[place].candidate for place in order]

        structure = self._structure(labels[first], ranking.favourites(search), search.rows)
        k_range = KRange(min=self.spec.k.min, max=max(self.spec.k.max, search.most_k))
        evidence = ranking.evidence_for_each_k(search, k_range, ranked)
        best = _named(ranked[0])
        if structure.level == "none":
            return Verdict("none", best, reasons=structure.reasons, evidence=evidence)

        likeness = agreements[first] / search.agreements[search.is_allowed].max()
        expected_ari = ranking.expected_ari(search, labels[first], weights)
        # There may be any number of further groups, which the search has not seen.
        is_cut_short = search.favoured_k == search.pool.ks.max() < len(weights)
        steadiness = self._stability(first)
        found = [
            *reasons.of_search(search, best.k, k_range),
            *([] if self.spec.has_short_list else reasons.of_likeness(likeness)),
            reasons.of_stability(steadiness),
            *reasons.of_candidate(ranked[0], k_range),
        ]
        doubt_of_expectation = (expected_ari < HIGH_ARI) + (expected_ari < MEDIUM_ARI)
        recommended = Recommendation(
            **dict(best),
            confidence=CONFIDENCE_BY_DOUBT[max(doubt_of_expectation, *(reason.doubt for reason in found))],
            expected_ari=None if is_cut_short else expected_ari,
            reasons=[*structure.reasons, *map(str, found)],
            runners_up=ranking.runners_up(ranked),
            stability=steadiness,
        )
        return Verdict(structure.level, best, recommended, evidence=evidence)

    def by_index(self) -> Verdict:
        """The user asked for the index's pick, so it is recommended even in one cloud, whose structure is `weak`."""
        if refusal := self._refusal():
            return refusal
        index = self.spec.select_by
        places = self._large_enough(self.spec.min_cluster_size or 0)
        candidates = [self.clusterings[place].candidate for place in places]
        picked = best_by_index(index, candidates)
        if picked is None:
            return self._declined(f"No candidate has a value of {index}.")
        place = places[candidates.index(picked)]

        structure = self._structure(self._labels_of_sample(place, PILOT_ROWS), [], PILOT_ROWS)
        steadiness = self._stability(place)
        found = [reasons.of_stability(steadiness), *reasons.of_candidate(picked, self.spec.k)]
        doubt = DOUBT_OF_STRUCTURE[structure.level] + sum(reason.doubt for reason in found)
        recommended = Recommendation(
            **dict(_named(picked)),
            confidence=CONFIDENCE_BY_DOUBT[min(doubt, 2)],
            reasons=[f"{index} picks it, by {INDICES[index].rule}.", *structure.reasons, *map(str, found)],
            runners_up=[],
            stability=steadiness,
        )
        return Verdict("strong" if structure.level == "strong" else "weak", _named(picked), recommended)

    def _refusal(self) -> Verdict | None:
        """The verdict if there is no candidate, or none that meets the size that the user set."""
        if not self.partitions:
            return Verdict("none", reasons=["No clustering was found. `skipped` gives the cause for each k."])
        asked = self.spec.min_cluster_size or 0
        if all(partition.weights.min() < asked for partition in self.partitions):
            return self._declined(f"No candidate has clusters of at least {asked:,} rows each.")
        return None

    def _declined(self, reason: str) -> Verdict:
        return Verdict("none", _named(self.clusterings[0].candidate), reasons=[reason])

    def _large_enough(self, weight: float) -> list[int]:
        """The places of the partitions whose clusters all have that weight, or of all if none has."""
        places = [place for place, partition in enumerate(self.partitions) if partition.weights.min() >= weight]
        return places or list(range(len(self.partitions)))

    def _labels_of_sample(self, place: int, rows: int) -> Ints:
        """For the rows of `Views.sample(rows)`. Outliers count as one more cluster."""
        sample = views_of(self.context).sample(rows)
        return _compact(self.partitions[place].labels[sample.first_rows])

    def _structure(self, best: Ints, others: list[Ints], rows: int) -> Structure:
        """From labels for the rows of `Views.sample(rows)`."""
        views = views_of(self.context)
        seen = views.seen("even", rows)
        # Rows that differ only in columns that the view leaves out are one row there.
        distinct = Sample.of(seen, np.arange(len(seen)), views.sample(rows).is_whole)
        best, *others = (_compact(labels[distinct.first_rows]) for labels in (best, *others))
        return judge_structure(views.pool, distinct, best, others, self.context.random(), self.context.table.pool)

    def _stability(self, place: int) -> Stability:
        self.host.progress(0.93, "resampling")
        return stability(self.clusterings[place].predictor, RESAMPLES, RESAMPLED_ROWS, self.spec.seed, self.host)


def least_size(spec: Sweep, context: Context) -> float:
    """The least weight of a cluster in the search's answer."""
    return spec.min_cluster_size or least_cluster_size(context.table)


def _named(candidate: Candidate) -> Best:
    return Best(clustering_id=candidate.clustering_id, algorithm=candidate.algorithm, k=candidate.k)


def _compact(labels: Ints) -> Ints:
    """Numbered from 0, with none unused."""
    return np.unique(labels, return_inverse=True)[1].astype(labels.dtype)
