"""k-means++ (Arthur and Vassilvitskii 2007), in its greedy form: each seed is the best of several candidates."""

import numpy as np

from rowkin.features.batch import Features, Points
from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.compilation import kernel, step
from rowkin.kernels.lanes import NARROW, maximum, minimum, narrow, store
from rowkin.models.centres import four_costs, four_rows
from rowkin.models.costs import CentreRule, Costs, costs_of, recentre
from rowkin.statistics.tallies import Tally, add_row, empty_tally

CANDIDATES = NARROW
"""For each seed. They fill the lanes of one vector, so all of them take as long to try as one."""


def kmeans_plus_plus(features: Features, rule: CentreRule, draws: Floats) -> Ints:
    """(k,): the rows to use as the first centres, from (k, CANDIDATES) uniform random `draws`.

    Candidates are drawn in proportion to their weight times their cost at the nearest seed so far. The one that leaves
    the least total cost becomes the next seed.
    """
    tally = empty_tally(features.encoder, CANDIDATES)
    costs = costs_of(tally, features.encoder, rule)
    return _choose_seeds(features.points, features.weights, rule, draws, tally, costs)


@kernel
def _choose_seeds(points: Points, weights: Floats, rule: CentreRule, draws: Floats, tally: Tally, costs: Costs) -> Ints:
    """`tally` and `costs` are working space, in which each candidate is a cluster of one row."""
    rows = len(weights)
    seeds = np.empty(len(draws), np.int64)
    candidates = np.empty(CANDIDATES, np.int64)
    row_costs = np.full(rows, np.inf)
    costs_if_chosen = np.empty((rows, CANDIDATES))
    cumulative_odds = np.cumsum(weights)
    for seed in range(len(draws)):
        for lane in range(CANDIDATES):
            draw = draws[seed, lane if seed else 0]  # The first seed is simply a random row.
            candidates[lane] = _drawn_row(cumulative_odds, draw)
            add_row(tally, points, candidates[lane], lane, 1.0)
        recentre(tally, rule, costs)
        totals = _try_candidates(points, weights, costs, row_costs, costs_if_chosen)

        best = 0
        for lane in range(CANDIDATES):
            add_row(tally, points, candidates[lane], lane, -1.0)
            if totals[0, lane] < totals[0, best]:
                best = lane
        seeds[seed] = candidates[best]

        odds = 0.0
        for row in range(rows):
            row_costs[row] = costs_if_chosen[row, best]
            odds += row_costs[row] * weights[row]
            cumulative_odds[row] = odds
    return seeds


@step
def _drawn_row(cumulative_odds: Floats, draw: float) -> int:
    """By bisection, the first row whose cumulative odds pass that share of the total, or else the last row."""
    target = draw * cumulative_odds[-1]
    low = 0
    high = len(cumulative_odds) - 1
    while low < high:
        middle = (low + high) // 2
        if cumulative_odds[middle] <= target:
            low = middle + 1
        else:
            high = middle
    return low


@step
def _try_candidates(points: Points, weights: Floats, costs: Costs, row_costs: Floats, if_chosen: Floats) -> Floats:
    """Fill `if_chosen` with what each row would cost with each candidate as a seed. Returns (1, CANDIDATES) totals."""
    rows = len(weights)
    for start in range(0, rows, 4):
        four = four_rows(start, rows)
        a, b, c, d = four_costs(points, four, costs, 0)
        store(if_chosen, (four[0], 0), a)
        store(if_chosen, (four[1], 0), b)
        store(if_chosen, (four[2], 0), c)
        store(if_chosen, (four[3], 0), d)
    totals = np.zeros((1, CANDIDATES))
    summed = narrow(totals, (0, 0))
    for row in range(rows):
        at_candidates = maximum(narrow(if_chosen, (row, 0)), 0)  # Rounding can leave a cost just below 0.
        at_nearest = minimum(at_candidates, row_costs[row])
        store(if_chosen, (row, 0), at_nearest)
        summed += at_nearest * weights[row]
    store(totals, (0, 0), summed)
    return totals
