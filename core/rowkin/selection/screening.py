"""Finds the columns that should not decide a clustering: copies of another, and those related to nothing."""

from itertools import compress

import numpy as np
from scipy import sparse
from scipy.special import chdtrc

from rowkin.features.batch import Features
from rowkin.kernels.arrays import Floats, Mask
from rowkin.selection.marginals import unimodal

MOST_ITEMS, MANY_LEVELS = 5000, 100
COPY = 0.998
SIGNIFICANCE = 0.01


def screen(rows: Features, random: np.random.Generator) -> tuple[list[str], list[str]]:
    """From unweighted rows: the copies of earlier columns, and the unrelated columns. Weighted ones are neither."""
    encoder = rows.encoder
    if len(encoder.names) < 2 or encoder.has_baskets or len(rows) < 30 or not (measured := _associations(rows.binned)):
        return [], []
    (chi_squares, freedoms, levels), correlations, count = measured, _rank_correlations(rows), len(encoder.numbers)
    is_original = _originals(chi_squares, levels, correlations)
    chances = chdtrc(np.maximum(freedoms, 1), chi_squares)
    chances[:count, :count] = np.minimum(chances[:count, :count], chdtrc(1, len(rows) * correlations**2))
    np.fill_diagonal(chances, 1)
    is_telling = chances[:, is_original].min(axis=1) < SIGNIFICANCE / is_original.sum()
    is_telling[:count] = [is_telling[j] or unimodal(rows.values[:, j], random).has_valley for j in range(count)]
    is_plain = np.concatenate([encoder.number_weights, encoder.category_weights]) == 1
    is_unrelated = is_original & ~is_telling & (is_original & is_telling).any()
    return [*compress(encoder.names, ~is_original & is_plain)], [*compress(encoder.names, is_unrelated & is_plain)]


def _originals(chi_squares: Floats, levels: Floats, correlations: Floats) -> Mask:
    """The columns that copy no earlier one."""
    own, count = np.diag(chi_squares), len(correlations)
    is_copy = (chi_squares >= COPY * np.sqrt(np.outer(own, own))) & (levels[:, None] == levels) & (levels > 1)
    is_copy[:count, :count] = np.abs(correlations) > COPY**0.25
    firsts = (is_copy | np.eye(len(own), dtype=bool)).argmax(axis=1)
    # Few distinct values can agree because they mark the same clean groups. Such columns are evidence, not copies.
    mark_groups = 2 * np.bincount(firsts).max() > len(firsts) and (levels <= 12).all() and not count
    return (firsts == np.arange(len(firsts))) | mark_groups


def _rank_correlations(rows: Features) -> Floats:
    if not (count := len(rows.encoder.numbers)):
        return np.empty((0, 0))
    ranks = np.empty((count, len(rows)))
    for j, column in enumerate(rows.scaled.T):
        _, places, repeats = np.unique(column, return_inverse=True, return_counts=True)
        ranks[j] = (np.cumsum(repeats) - repeats)[places]
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.nan_to_num(np.corrcoef(ranks).reshape(count, count))


def _associations(binned: Features) -> tuple[Floats, Floats, Floats] | None:
    """χ² and its degrees of freedom for each pair of columns, and each column's number of levels."""
    encoder, one_hot = binned.encoder, binned.items.matrix(binned.encoder.item_count)
    counts = one_hot.sum(axis=0)
    # In a column of very many levels, the rare ones can show no relation.
    items = np.flatnonzero(counts >= np.where(encoder.level_counts[encoder.item_columns] > MANY_LEVELS, 10, 1))
    if len(items) > MOST_ITEMS:
        return None
    standard = ((one_hot[:, items].toarray() - counts[items] / len(binned)) / np.sqrt(counts[items])).astype(np.float32)
    columns = sparse.csr_array(
        (np.ones(len(items)), (encoder.item_columns[items], np.arange(len(items)))),
        shape=(len(encoder.categories), len(items)),
    )
    levels = columns.sum(axis=1)
    return (
        len(binned) * (columns @ (columns @ (standard.T @ standard) ** 2).T),
        np.outer(levels - 1, levels - 1),
        levels,
    )
