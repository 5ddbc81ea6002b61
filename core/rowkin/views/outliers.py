"""Decides how far from the bulk of a table a row must lie to be an outlier."""

from dataclasses import replace

import numpy as np

from rowkin.algorithms import lloyd
from rowkin.algorithms.seeding import CANDIDATES
from rowkin.features.batch import Features
from rowkin.features.table import Table
from rowkin.models.centres import Centres
from rowkin.models.costs import CentreRule, costs_of
from rowkin.models.preparation import Preparation
from rowkin.statistics.tallies import tally_rows

ROUGH_CENTRES = 24
USUAL_SHARE = 0.95
OUTLYING = 3.0
"""An outlier is this many times as far from the nearest rough centre as that share of the rows are."""
LEAST_DEVIATIONS = 1.5
"""And at least this many standard deviations."""


def least_cluster_size(table: Table) -> float:
    """The weight below which some rows are no cluster: 2% of a small table, and ever less of a large one."""
    row_weight = table.pool.independent_row_weight
    rows = table.weights.sum() / row_weight
    fewest = 2 if rows >= 20 else 1
    return max(min(0.02 * rows, 20), 0.0002 * rows, fewest) * row_weight


def guarded(view: Preparation, rows: Features, least_size: float, random: np.random.Generator) -> Preparation:
    """The view, with outliers set aside. `rows` are a coreset in the view.

    Rough centres cover the rows' numbers, and those with a following of at least `least_size` are kept.
    """
    encoder = rows.encoder
    rule = CentreRule.of(encoder, factor=0)
    count = int(np.clip(rows.weights.sum() / least_size / 4, 1, min(ROUGH_CENTRES, len(rows))))
    run = lloyd.run_from_seeds(rows, rule, random.random((count, CANDIDATES)))
    tally = tally_rows(rows, run.labels, count)
    tally.sizes[tally.sizes < min(least_size, tally.sizes.max())] = 0
    centres = Centres(*costs_of(tally, encoder, rule))
    _, squared_distances = centres.cheapest(rows)
    # One much-repeated row, such as that of all inactive customers, says nothing of how far the others spread.
    weights = np.minimum(rows.weights, np.quantile(rows.weights, USUAL_SHARE))
    usual = np.sqrt(np.quantile(squared_distances, USUAL_SHARE, weights=weights, method="inverted_cdf"))
    distance = max(OUTLYING * usual, LEAST_DEVIATIONS * encoder.scaled_deviations.max())
    return replace(view, outlier_centres=centres, outlier_distance=float(distance))
