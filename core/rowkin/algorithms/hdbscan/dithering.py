"""Dithering: each rounded number is moved to some place in the interval that it stands for.

To a density estimate, the rows on one point or line of a grid are a dense region with empty space around it. Spread
over their cells, they have about the density that they had before they were rounded.
"""

from dataclasses import replace

import numpy as np

from rowkin.distances.neighbour_graph import TIE_TOLERANCE
from rowkin.distances.space import Metric
from rowkin.distances.tiles import distance_matrix
from rowkin.features.batch import Features
from rowkin.kernels.arrays import Floats, Ints

STEP_TOLERANCE = 0.05
"""Spacings within this share of each other are one step, as are those of 0.33, 0.67 and 1."""


def dithered(features: Features, metric: Metric, resolution: float, random: np.random.Generator) -> Features:
    """The same rows, dithered in each column whose step is a distance of at least `resolution`.

    With no such column, it returns `features` itself.
    """
    steps = np.array([grid_step(column) for column in features.values.T])
    columns = np.flatnonzero(steps)
    if len(columns):
        columns = columns[_step_distances(features, metric, columns, steps) >= resolution * (1 - TIE_TOLERANCE)]
    if not len(columns):
        return features
    from scipy.stats.qmc import Halton  # Slow to load.

    # Copies are consecutive rows, and consecutive Halton points fill a cell more evenly than random ones.
    offsets = Halton(len(columns), rng=random).random(len(features)) - 0.5
    values = features.values.copy()
    values[:, columns] += offsets * steps[columns]
    return replace(features, values=values)


def grid_step(column: Floats) -> float:
    """The spacing that most of the distinct values have, or 0 if they are on no grid. Two values make no grid."""
    spacings = np.diff(np.unique(column[~np.isnan(column)]))
    if len(spacings) < 2:
        return 0.0
    step = float(np.quantile(spacings, 0.5, method="lower"))
    is_step = np.abs(spacings - step) <= STEP_TOLERANCE * step
    return step if is_step.mean() > 0.5 else 0.0


def _step_distances(features: Features, metric: Metric, columns: Ints, steps: Floats) -> Floats:
    """(columns,): how far a row moves when that column alone rises by its step."""
    probes = features.take(np.zeros(len(columns) + 1, np.int64))
    values = probes.values.copy()
    values[:, columns] = np.nanmin(features.values[:, columns], axis=0)
    values[np.arange(1, len(probes)), columns] += steps[columns]
    return distance_matrix(metric.space(replace(probes, values=values)))[0, 1 : len(probes)]
