"""Finds the columns that should not decide a clustering: copies of another, and those related to nothing."""

from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import chdtrc

from rowkin.features.batch import Features
from rowkin.kernels.arrays import Floats, Mask
from rowkin.views.marginals import unimodal

LEAST_ROWS = 30
MOST_ITEMS = 5000
MANY_LEVELS = 100
LEAST_ITEM_ROWS = 10
"""In a column of many levels, a level with fewer rows can show no relation."""
FEW_LEVELS = 12
COPY = 0.998
"""The share of a column's χ² with itself that a copy reaches."""
SIGNIFICANCE = 0.01


class Screening(NamedTuple):
    copies: list[str]
    """The columns that repeat one that is earlier in the encoder's order."""
    unrelated: list[str]
    """The columns that are related to no other, and have no valley of their own."""


class _Associations(NamedTuple):
    chi_squares: Floats
    """(columns, columns), of the columns as categories."""
    levels: Floats
    """(columns,): how many each has."""


def two_valued_numbers(rows: Features) -> list[str]:
    """The names of the numbers that are categories in all but name."""
    if len(rows) < 20:
        return []
    return [
        number.name
        for number, values in zip(rows.encoder.numbers, rows.values.T, strict=True)
        if len(number.edges) == 1 and not number.direction and len(np.unique(values[~np.isnan(values)])) == 2
    ]


def screen(rows: Features, random: np.random.Generator) -> Screening:
    """From unweighted rows. A column that the user weighted is always kept, and so are all if none is related."""
    encoder = rows.encoder
    if len(encoder.names) < 2 or encoder.has_baskets or len(rows) < LEAST_ROWS:
        return Screening([], [])
    associations = _associations(rows.binned)
    if associations is None:
        return Screening([], [])
    correlations = _rank_correlations(rows)
    is_original = _originals(associations, correlations[0, :, 0])

    p_values = _p_values(associations, correlations, len(rows))
    is_telling = p_values[:, is_original].min(axis=1) < SIGNIFICANCE / is_original.sum()
    for j, values in enumerate(rows.values.T):
        is_telling[j] = is_telling[j] or unimodal(values, random).has_valley
    is_unrelated = is_original & ~is_telling & (is_original & is_telling).any()
    is_unweighted = np.concatenate([encoder.number_weights, encoder.category_weights]) == 1
    return Screening(
        copies=list(compress(encoder.names, ~is_original & is_unweighted)),
        unrelated=list(compress(encoder.names, is_unrelated & is_unweighted)),
    )


def _p_values(associations: _Associations, correlations: Floats, rows: int) -> Floats:
    """(columns, columns), for independence: by Pearson's χ², or for two numbers by Spearman's ρ if that is lower."""
    freedoms = np.outer(associations.levels - 1, associations.levels - 1)
    p_values = chdtrc(np.maximum(freedoms, 1), associations.chi_squares)
    count = correlations.shape[1]
    highest = (correlations**2).max(axis=(0, 2))
    p_values[:count, :count] = np.minimum(p_values[:count, :count], 4 * chdtrc(1, rows * highest))
    np.fill_diagonal(p_values, 1)
    return p_values


def _originals(associations: _Associations, correlations: Floats) -> Mask:
    """(columns,): those that copy no earlier one."""
    chi_squares, levels = associations
    own = np.diag(chi_squares)
    numbers = len(correlations)
    is_copy = (chi_squares >= COPY * np.sqrt(np.outer(own, own))) & (levels[:, None] == levels) & (levels > 1)
    is_copy[:numbers, :numbers] = np.abs(correlations) > COPY**0.25
    firsts = (is_copy | np.eye(len(own), dtype=bool)).argmax(axis=1)
    # Few distinct values can agree because they mark the same clean groups. Such columns are evidence, not copies.
    most_agree = 2 * np.bincount(firsts).max() > len(firsts)
    mark_groups = most_agree and (levels <= FEW_LEVELS).all() and not numbers
    return (firsts == np.arange(len(firsts))) | mark_groups


def _rank_correlations(rows: Features) -> Floats:
    """(2, numbers, 2, numbers): of the ranks, and of their distances from the middle, which relate a ring's axes."""
    count = len(rows.encoder.numbers)
    if not count:
        return np.empty((2, 0, 2, 0))
    ranks = np.empty((count, len(rows)))
    for j, column in enumerate(rows.scaled.T):
        _, places, repeats = np.unique(column, return_inverse=True, return_counts=True)
        ranks[j] = (np.cumsum(repeats) - repeats / 2)[places]
    with np.errstate(invalid="ignore", divide="ignore"):
        correlations = np.corrcoef(np.vstack([ranks, np.abs(ranks - len(rows) / 2)]))
    return np.nan_to_num(correlations).reshape(2, count, 2, count)


def _associations(binned: Features) -> _Associations | None:
    """None if the columns have too many levels in all to compare each two."""
    encoder = binned.encoder
    one_hot = binned.items.matrix(encoder.item_count)
    counts = one_hot.sum(axis=0)
    has_many_levels = encoder.level_counts[encoder.item_columns] > MANY_LEVELS
    items = np.flatnonzero(counts >= np.where(has_many_levels, LEAST_ITEM_ROWS, 1))
    if len(items) > MOST_ITEMS:
        return None
    centred = one_hot[:, items].toarray() - counts[items] / len(binned)
    standard = (centred / np.sqrt(counts[items])).astype(np.float32)
    columns = sparse.csr_array(
        (np.ones(len(items)), (encoder.item_columns[items], np.arange(len(items)))),
        shape=(len(encoder.categories), len(items)),
    )
    squares = (standard.T @ standard) ** 2
    return _Associations(len(binned) * (columns @ (columns @ squares).T), columns.sum(axis=1))
