"""A few thousand of a job's rows, kept with its models to explain, draw and resample its clusterings."""

import math
from dataclasses import dataclass

import numpy as np

from rowkin.distances.space import Metric
from rowkin.features.batch import Features
from rowkin.features.encoder import Encoder
from rowkin.features.sample import thin
from rowkin.features.table import Table
from rowkin.kernels.arrays import Ints, sum_by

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
    def of(cls, table: Table, metric: Metric) -> ReferenceSample:
        """Evenly spaced rows of the table's pool, with duplicates apart."""
        pool = table.pool
        limit = row_limit(table.encoder)
        step = math.ceil(len(pool.rows) / limit)
        is_whole = pool.is_whole and step == 1
        if table.encoder.row_weights and not is_whole:
            return cls._by_weight(table, metric, limit)
        rows = pool.rows[::step]
        return cls(pool.features.take(pool.merged_into[::step], table.weights[rows]), rows, is_whole, metric)

    @classmethod
    def _by_weight(cls, table: Table, metric: Metric, limit: int) -> ReferenceSample:
        """Even steps could miss a row that holds much of the weight. A row's weight becomes how often it is drawn."""
        pool = table.pool
        weights = table.weights[pool.rows]
        # In a sampled pool, the rows also carry the weight of those left out.
        weights = weights * (pool.features.weights / sum_by(pool.merged_into, weights))[pool.merged_into]
        kept, drawn_weights = thin(weights, limit)
        draws = np.rint(drawn_weights / drawn_weights.sum() * limit)
        return cls(pool.features.take(pool.merged_into[kept], draws), pool.rows[kept], False, metric)


def row_limit(encoder: Encoder) -> int:
    """The most rows in a sample of a table with these features."""
    return int(np.clip(MOST_CELLS // len(encoder.names), FEWEST_ROWS, MOST_ROWS))
