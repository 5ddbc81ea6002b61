"""Seeds, the paper's elementary sets: one for each row, made of that row and a few of its neighbours."""

import operator
from functools import reduce

import numpy as np
from scipy import sparse

from rowkin.features.batch import Features
from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.compilation import kernel
from rowkin.models.pretopology.networks import ColumnComparison

NO_ROW = -1
"""Pads a seed that has fewer distinct rows than its size."""


def nearest_seeds(features: Features, comparison: ColumnComparison, size: int) -> Ints:
    """(rows, at most `size`): each row, followed by its nearest neighbours."""
    rows = np.arange(len(features))
    seeds = np.column_stack([rows, comparison.nearest_others(features, size - 1)])
    return _trimmed(seeds, features.weights, size)


def weighted_seeds(features: Features, networks: list[sparse.csr_array], size: int, walk_seed: int | None) -> Ints:
    """(rows, `size`): each row, followed by its strongest neighbours under the sum of the networks' weights.

    Given a `walk_seed`, the row is followed by the paper's random walk along those weights instead.
    """
    summed = reduce(operator.add, networks).sorted_indices()
    strengths = summed.data / features.weights[summed.indices]  # To one copy of the neighbour.
    seeds = np.full((len(features), size), NO_ROW)
    draws = np.empty((0, 0)) if walk_seed is None else np.random.default_rng(walk_seed).random(seeds.shape)
    _fill_seeds(summed.indptr.astype(np.int64), summed.indices.astype(np.int64), strengths, draws, seeds)
    return _trimmed(seeds, features.weights, size)


def _trimmed(seeds: Ints, row_weights: Floats, size: int) -> Ints:
    """Copies count towards a seed's size, so it ends once its rows weigh that much."""
    weights = row_weights[seeds]
    weight_before = np.cumsum(weights, axis=1) - weights
    return np.where(weight_before < size, seeds, NO_ROW).astype(np.int64)


@kernel
def _fill_seeds(starts: Ints, neighbours: Ints, strengths: Floats, draws: Floats, seeds: Ints) -> None:
    """Each seed starts at its own row, and takes one free neighbour at a time, for as long as there is one.

    With no `draws`, that is the row's strongest neighbour, the lowest on ties. With uniform `draws` in the shape of
    `seeds`, it is a neighbour of the row taken last, drawn in proportion to strength.
    """
    taken_by = np.full(len(seeds), NO_ROW)
    for row in range(len(seeds)):
        seeds[row, 0] = row
        taken_by[row] = row
        current = row
        for place in range(1, seeds.shape[1]):
            chosen = NO_ROW
            greatest = 0.0
            total = 0.0
            for edge in range(starts[current], starts[current + 1]):
                if taken_by[neighbours[edge]] != row:
                    total += strengths[edge]
                    if strengths[edge] > greatest:
                        chosen = neighbours[edge]
                        greatest = strengths[edge]
            if chosen == NO_ROW:
                break
            if len(draws):
                remaining = total * draws[row, place]
                for edge in range(starts[current], starts[current + 1]):
                    if taken_by[neighbours[edge]] != row and remaining >= 0:
                        chosen = neighbours[edge]
                        remaining -= strengths[edge]
                current = chosen
            seeds[row, place] = chosen
            taken_by[chosen] = row
