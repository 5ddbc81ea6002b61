"""Names the best of a sweep's candidates, says whether to recommend it and how firmly, and gives the reasons."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from rowkin.algorithms.base import Context
from rowkin.clusterings.clustering import Clustering
from rowkin.features.sample import Sample
from rowkin.host import Host
from rowkin.kernels.arrays import Floats, Ints
from rowkin.partitions.partition import Partition
from rowkin.results import Best, Candidate, Evidence, Recommendation, RunnerUp, Stability
from rowkin.selection import reasons
from rowkin.selection.measures.agreement import Comparison
from rowkin.selection.measures.stack import Stack
from rowkin.selection.reasons import Reason
from rowkin.selection.rules import best_by_index
from rowkin.selection.search import Search
from rowkin.selection.stability import stability
from rowkin.selection.structure import Structure, judge_structure
from rowkin.specs.algorithm import PILOT_ROWS
from rowkin.specs.indices import INDICES
from rowkin.specs.jobs import Sweep
from rowkin.views.catalogue import views_of
from rowkin.views.outliers import least_cluster_size

Confidence = Literal["high", "medium", "low"]

RESAMPLES = 10
RESAMPLED_ROWS = 1000
HIGH_ARI = 0.75
MEDIUM_ARI = 0.45
"""The expected ARI from which the confidence is `high`, and `medium`."""
NEGLIGIBLE_BELIEF = 1e-4
TESTED_PARTITIONS = 6


@dataclass(frozen=True)
class Verdict:
    """What a sweep's result says of its candidates. The fields are those of `Result`."""

    structure: str
    best: Best | None = None
    recommended: Recommendation | None = None
    reasons: list[str] | None = None
    evidence: Sequence[Evidence] = ()


@dataclass(frozen=True, eq=False)
class Judge:
    """Of one sweep's clusterings, which were made of `partitions`, in order. `truth` has no way in here."""

    spec: Sweep
    clusterings: Sequence[Clustering]
    partitions: Sequence[Partition]
    context: Context
    host: Host

    def by_search(self, search: Search | None) -> Verdict:
        """A default sweep's candidates are in order of merit. Named algorithms' are compared with the search's."""
        eligible = self._large_enough(self.spec.min_cluster_size or least_cluster_size(self.context.table))
        if not self.partitions or search is None:
            return self._declined(0, "The table has too few distinct rows to hold that many groups.")
        agreements = _agreements(search, [self._labels_of_sample(place, search.rows) for place in self._places], self)
        merits = search.merit(agreements, np.array([partition.k for partition in self.partitions]))
        ranked = (
            sorted(self._places, key=lambda place: -merits[place].round(3)) if self.spec.algorithms else self._places
        )
        best = next((place for place in ranked if place in eligible), ranked[0])
        if self.spec.min_cluster_size and not eligible:
            return self._declined(best, reasons.too_small(self.spec.min_cluster_size))

        structure = self._structure(best, _favourites(search), search.rows)
        evidence = self._evidence(search, [best, *ranked])
        if structure.level == "none":
            return Verdict("none", Best(**self._named(best)), reasons=structure.reasons, evidence=evidence)
        k = self.partitions[best].k
        share_of_best = np.clip(agreements[best] / search.agreements[search.is_allowed].max(), 0, 1)
        expected_ari = search.expected_ari * share_of_best
        steadiness = self._stability(best)
        found = [
            *reasons.of_search(search, k, self.spec.k),
            *(reasons.of_likeness(share_of_best) if self.spec.algorithms else []),
            reasons.of_stability(steadiness),
            *reasons.of_candidate(self._candidate(best), self.spec.k),
        ]
        level = 0 if expected_ari >= HIGH_ARI else 1 if expected_ari >= MEDIUM_ARI else 2
        recommended = Recommendation(
            **self._named(best),
            confidence=_confidence(max(level, *(reason.doubt for reason in found))),
            expected_ari=round(expected_ari, 2),
            reasons=[*structure.reasons, *map(str, found)],
            runners_up=self._runners_up(k, [place for place in ranked if place in eligible]),
            stability=steadiness,
        )
        return Verdict(structure.level, Best(**self._named(best)), recommended, evidence=evidence)

    def by_index(self) -> Verdict:
        """The user asked for the index's pick, so it is recommended even in one cloud, whose structure is `weak`."""
        index = self.spec.select_by
        eligible = self._large_enough(self.spec.min_cluster_size or 0)
        if self.spec.min_cluster_size and not eligible:
            return self._declined(0, reasons.too_small(self.spec.min_cluster_size))
        picked = best_by_index(index, [self._candidate(place) for place in eligible])
        if picked is None:
            return self._declined(0, f"No candidate has a value of {index}.")
        best = next(place for place in eligible if self._candidate(place) is picked)
        structure = self._structure(best, [], PILOT_ROWS)
        steadiness = self._stability(best)
        found: list[Reason] = [reasons.of_stability(steadiness), *reasons.of_candidate(picked, self.spec.k)]
        doubts = ["strong", "weak", "none"].index(structure.level) + sum(reason.doubt for reason in found)
        recommended = Recommendation(
            **self._named(best),
            confidence=_confidence(doubts),
            reasons=[f"{index} picks it, by {INDICES[index].rule}.", *structure.reasons, *map(str, found)],
            runners_up=[],
            stability=steadiness,
        )
        return Verdict("strong" if structure.level == "strong" else "weak", Best(**self._named(best)), recommended)

    def _declined(self, best: int, reason: str) -> Verdict:
        return Verdict("none", Best(**self._named(best)) if self.partitions else None, reasons=[reason])

    @property
    def _places(self) -> list[int]:
        return list(range(len(self.partitions)))

    def _large_enough(self, least_size: float) -> list[int]:
        return [place for place in self._places if self.partitions[place].weights.min() >= least_size]

    def _candidate(self, place: int) -> Candidate:
        return self.clusterings[place].candidate

    def _named(self, place: int) -> dict[str, Any]:
        return self._candidate(place).model_dump(include={"clustering_id", "algorithm", "k"})

    def _labels_of_sample(self, place: int, rows: int) -> Ints:
        """From 0 with none unused, for the rows of `Views.sample(rows)`. Outliers count as one more cluster."""
        return _compact(self.partitions[place].labels[views_of(self.context).sample(rows).first_rows])

    def _structure(self, best: int, others: list[Ints], rows: int) -> Structure:
        views = views_of(self.context)
        seen = views.seen("even", rows)
        # Rows that differ only in columns that the view leaves out are one row there.
        distinct = Sample.of(seen, np.arange(len(seen)), views.sample(rows).is_whole)
        chosen, *others = (
            _compact(labels[distinct.first_rows]) for labels in (self._labels_of_sample(best, rows), *others)
        )
        return judge_structure(views.pool, distinct, chosen, others, self.context.random(), self.context.table.pool)

    def _stability(self, best: int) -> Stability:
        self.host.progress(0.93, "resampling")
        return stability(self.clusterings[best].predictor, RESAMPLES, RESAMPLED_ROWS, self.spec.seed, self.host)

    def _evidence(self, search: Search, ranked: list[int]) -> list[Evidence]:
        pool = search.pool
        evidence = []
        for k in np.unique(pool.ks).tolist():
            if not self.spec.k.min <= k <= self.spec.k.max:
                continue
            support = round(float(search.support[k]), 4)
            candidate = next((self._candidate(place) for place in ranked if self.partitions[place].k == k), None)
            if candidate:
                made_by = {"algorithm": candidate.algorithm, "clustering_id": candidate.clustering_id}
            else:
                made_by = {"algorithm": pool.spec(int(np.where(pool.ks == k, search.agreements, -1).argmax())).name}
            evidence.append(Evidence(k=k, support=support, **made_by))
        return evidence

    def _runners_up(self, k: int, ranked: list[int]) -> list[RunnerUp]:
        coarser = [place for place in ranked if 1 < self.partitions[place].k < k]
        finer = [place for place in ranked if self.partitions[place].k > k]
        sides = {"coarser": coarser, "finer": finer}
        return [RunnerUp(view=view, **self._named(places[0])) for view, places in sides.items() if places]


def _agreements(search: Search, labels: list[Ints], judge: Judge) -> Floats:
    """(partitions,): the expected ARI of each of these partitions of the search's rows, under its beliefs."""
    believed = np.flatnonzero(search.beliefs > NEGLIGIBLE_BELIEF)
    weights = views_of(judge.context).sample(search.rows).features.weights
    stack = Stack.of(np.vstack([search.pool.labels[believed], *labels]), weights)
    return Comparison.of(stack).adjusted_rand[len(believed) :, : len(believed)] @ search.beliefs[believed]


def _favourites(search: Search) -> list[Ints]:
    """The labels of the most believed partition at each of the most believed k, whatever k the job allows."""
    order = np.argsort(-search.free_beliefs, kind="stable")
    _, firsts = np.unique(search.pool.ks[order], return_index=True)
    return list(search.pool.labels[order[np.sort(firsts)[:TESTED_PARTITIONS]]])


def _compact(labels: Ints) -> Ints:
    """Numbered from 0, with none unused."""
    return np.unique(labels, return_inverse=True)[1].astype(labels.dtype)


def _confidence(doubt: int) -> Confidence:
    return "high" if doubt == 0 else "medium" if doubt == 1 else "low"
