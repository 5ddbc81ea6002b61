"""Lloyd's algorithm (1982): assign each row to its cheapest centre, move each centre to its rows, and repeat.

A `CentreRule` says what a centre is and what a row costs there, so this serves every method that has hard centres.
"""

from dataclasses import dataclass

import numpy as np

from rowkin.algorithms.seeding import kmeans_plus_plus
from rowkin.features.batch import Features, Points
from rowkin.kernels.arrays import LABEL, Floats, Ints
from rowkin.kernels.compilation import kernel, step
from rowkin.models.centres import cheapest
from rowkin.models.costs import CentreRule, Costs, costs_of, recentre
from rowkin.statistics.tallies import Tally, add_row, add_rows, empty_tally, tally_rows

ROUGH_TOLERANCE = 2e-4
"""Close enough to compare starts. A run stops when its cost changes by less than this share in a round."""
FINE_TOLERANCE = 1e-6
MAX_ROUNDS = 300


@dataclass(frozen=True)
class Run:
    """Where Lloyd's algorithm ended."""

    costs: Costs
    """The centres."""
    labels: Ints
    """(rows,): each row's cheapest centre."""
    cost: float
    """The weighted sum of what the rows cost at their centres. For k-means it is the inertia."""
    has_empty_cluster: bool


def run_from_seeds(features: Features, rule: CentreRule, draws: Floats) -> Run:
    """One start, to the rough tolerance, from the k-means++ seeds that (k, CANDIDATES) uniform random `draws` give."""
    k = len(draws)
    seeds = features.take(kmeans_plus_plus(features, rule, draws))
    one_seed_each = tally_rows(seeds, np.arange(k, dtype=LABEL), k)
    return converge(features, rule, costs_of(one_seed_each, features.encoder, rule), k, ROUGH_TOLERANCE)


def run_from_labels(features: Features, rule: CentreRule, labels: Ints, k: int, tolerance: float) -> Run:
    """Converge from the centres of the k clusters in the (rows,) `labels`."""
    start = costs_of(tally_rows(features, labels, k), features.encoder, rule)
    return converge(features, rule, start, k, tolerance)


def converge(features: Features, rule: CentreRule, start: Costs, k: int, tolerance: float) -> Run:
    """Iterate from the k centres of `start` until no row moves, or the cost changes by under that share of itself."""
    costs = Costs(*(part.copy() for part in start))
    labels = np.empty(len(features), LABEL)
    tally = empty_tally(features.encoder, k)
    cost, has_empty_cluster = _iterate(features.points, features.weights, rule, costs, tally, labels, tolerance)
    return Run(costs, labels, cost, has_empty_cluster)


@kernel
def _iterate(
    points: Points, weights: Floats, rule: CentreRule, costs: Costs, tally: Tally, labels: Ints, tolerance: float
) -> tuple[float, bool]:
    """Updates `costs` and `labels`, and returns the total cost and whether a cluster is empty.

    It ends on an assignment, so that the labels are exactly what the centres give.
    """
    row_costs = np.empty(len(labels))
    tallied_labels = np.empty_like(labels)
    members = np.zeros(len(tally.sizes), np.int64)
    previous_cost = np.inf
    cost = np.inf
    for round_ in range(MAX_ROUNDS):
        cheapest(points, costs, labels, row_costs)
        cost = 0.0
        moves = 0
        members[:] = 0
        for row in range(len(labels)):
            cost += row_costs[row] * weights[row]
            members[labels[row]] += 1
            moves += round_ == 0 or labels[row] != tallied_labels[row]  # A branch here would be hard to predict.
        has_empty_cluster = False
        for cluster in range(len(members)):
            has_empty_cluster |= members[cluster] == 0

        has_converged = not has_empty_cluster and abs(previous_cost - cost) <= tolerance * cost
        if not moves or has_converged or round_ == MAX_ROUNDS - 1:
            return cost, has_empty_cluster
        previous_cost = cost
        if has_empty_cluster and not _refill_empty_clusters(labels, row_costs, members):
            return cost, True

        # After the first round few rows move, so only those are taken out of the tally and put back.
        if round_ == 0:
            add_rows(tally, points, labels, weights)
        for row in range(len(labels)):
            if round_ and labels[row] != tallied_labels[row]:
                add_row(tally, points, row, tallied_labels[row], -weights[row])
                add_row(tally, points, row, labels[row], weights[row])
            tallied_labels[row] = labels[row]
        recentre(tally, rule, costs)
    return cost, True


@step
def _refill_empty_clusters(labels: Ints, row_costs: Floats, members: Ints) -> bool:
    """Give each empty cluster the costliest row that another can spare. False if all such rows lie on their centres."""
    for cluster in range(len(members)):
        if members[cluster]:
            continue
        worst = -1
        for row in range(len(labels)):
            if members[labels[row]] > 1 and (worst < 0 or row_costs[row] > row_costs[worst]):
                worst = row
        if worst < 0 or row_costs[worst] <= 0:
            return False
        members[labels[worst]] -= 1
        labels[worst] = cluster
        members[cluster] = 1
    return True
