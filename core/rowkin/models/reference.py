"""A few thousand of a job's rows, kept with its models to explain, draw and resample its clusterings."""

import math
from dataclasses import dataclass

import numpy as np

from rowkin.distances.space import Metric
from rowkin.features.batch import Features
from rowkin.features.table import Table
from rowkin.kernels.arrays import Ints

FEWEST_ROWS = 1000
MOST_ROWS = 10_000
MOST_CELLS = 400_000


@dataclass(frozen=True, eq=False)
class ReferenceSample:
    features: Features
    rows: Ints
    """(rows,): their dataset rows, in an order that depends on their values alone."""
    is_whole: bool
    """It has every row that the job used."""
    metric: Metric
    """The job's distance."""

    @classmethod
    def of(cls, table: Table, metric: Metric) -> "ReferenceSample":
        """Evenly spaced rows of the table's pool, with duplicates apart."""
        pool = table.pool
        limit = np.clip(MOST_CELLS // len(table.encoder.names), FEWEST_ROWS, MOST_ROWS)
        step = math.ceil(len(pool.rows) / limit)
        rows = pool.rows[::step]
        # A sampled pool was drawn in proportion to weight, so its rows already count equally.
        weights = table.weights[rows] if pool.is_whole else np.ones(len(rows))
        features = pool.features.take(pool.merged_into[::step], weights)
        return cls(features, rows, is_whole=pool.is_whole and step == 1, metric=metric)
