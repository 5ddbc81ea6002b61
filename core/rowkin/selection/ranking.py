"""Sets a sweep's candidates beside the search: how well each agrees with it, and what speaks for each k."""

from collections.abc import Sequence

import numpy as np

from rowkin.kernels.arrays import Floats, Ints
from rowkin.results import Candidate, Evidence, RunnerUp
from rowkin.selection.measures.agreement import Comparison
from rowkin.selection.measures.stack import Stack
from rowkin.selection.search import Search
from rowkin.specs.jobs import KRange

NEGLIGIBLE_BELIEF = 1e-4
FAVOURITES = 6


def expected_agreements(search: Search, beliefs: Floats, labels: Sequence[Ints], weights: Floats) -> Floats:
    """(partitions,): the expected ARI of other partitions of the search's weighted rows, under beliefs in its pool."""
    believed = np.flatnonzero(beliefs > NEGLIGIBLE_BELIEF)
    stack = Stack.of(np.vstack([search.pool.labels[believed], *labels]), weights)
    return Comparison.of(stack).adjusted_rand[len(believed) :, : len(believed)] @ beliefs[believed]


def expected_ari(search: Search, labels: Ints, weights: Floats) -> float:
    """Of a partition of the search's rows. It falls as the job's terms force that away from the free choice."""
    [agreement] = expected_agreements(search, search.free_beliefs, [labels], weights)
    return round(search.expected_ari * float(np.clip(agreement / search.free_agreements.max(), 0, 1)), 2)


def favourites(search: Search) -> list[Ints]:
    """The labels of the most believed partitions, one for each k, whatever k the job allows."""
    order = np.argsort(-search.free_beliefs, kind="stable")
    _, first_of_each_k = np.unique(search.pool.ks[order], return_index=True)
    return list(search.pool.labels[order[np.sort(first_of_each_k)[:FAVOURITES]]])


def evidence_for_each_k(search: Search, asked: KRange, ranked: Sequence[Candidate]) -> list[Evidence]:
    """For the k in the asked range that the search tried. The candidates are given best first."""
    pool = search.pool
    evidence = []
    for k in np.unique(pool.ks[(asked.min <= pool.ks) & (pool.ks <= asked.max)]).tolist():
        support = round(float(search.support[k]), 4)
        candidate = next((candidate for candidate in ranked if candidate.k == k), None)
        if candidate:
            made_by = {"algorithm": candidate.algorithm, "clustering_id": candidate.clustering_id}
        else:
            best_at_k = np.where(pool.ks == k, search.agreements, -np.inf).argmax()
            made_by = {"algorithm": pool.spec(int(best_at_k)).name}
        evidence.append(Evidence(k=k, support=support, **made_by))
    return evidence


def runners_up(ranked: Sequence[Candidate]) -> list[RunnerUp]:
    """Of candidates given best first, the first with fewer clusters than the best, and the first with more."""
    best_k = ranked[0].k
    sides = {
        "coarser": [candidate for candidate in ranked if 1 < candidate.k < best_k],
        "finer": [candidate for candidate in ranked if candidate.k > best_k],
    }
    return [
        RunnerUp(view=side, clustering_id=some[0].clustering_id, algorithm=some[0].algorithm, k=some[0].k)
        for side, some in sides.items()
        if some
    ]
