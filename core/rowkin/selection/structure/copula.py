"""The Gaussian copula, which is what "one cloud" means here: each column rises with one of some correlated normals.

An answer is its normal cut at thresholds, as in Pearson's (1900) tetrachoric and Olsson's (1979) polychoric
correlation. So answers that follow a few continuous traits are one cloud, however strongly they are related.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import eval_hermitenorm, factorial, ndtri

from rowkin.features.cells import GAP
from rowkin.kernels.arrays import Floats, Ints, Mask
from rowkin.views.marginals import unimodal

MOST_CORRELATION = 0.95
"""Answers that agree more closely than this mark groups, and are not two readings of one trait."""
SERIES_TERMS = 40
BISECTIONS = 11
LEAST_EIGENVALUE = 1e-3
_ROOT_FACTORIALS = np.sqrt(factorial(np.arange(1, SERIES_TERMS + 1)))


def completed(values: Floats, random: np.random.Generator) -> Floats:
    """The (rows, columns) values, with each NaN drawn from the copula, given the rest of its row."""
    gaps = np.isnan(values)
    if not gaps.any():
        return values
    scores = np.zeros(values.shape)
    for j, present in enumerate(~gaps.T):
        scores[present, j] = _normal_scores(values[present, j])
    drawn = _conditional_draws(scores, gaps, _pairwise_correlations(scores, ~gaps), random)
    filled = values.copy()
    for j, present in enumerate(~gaps.T):
        if present.any():
            filled[~present, j] = np.interp(
                drawn[~present, j], np.sort(scores[present, j]), np.sort(values[present, j])
            )
    return np.nan_to_num(filled)


def _pairwise_correlations(scores: Floats, present: Mask) -> Floats:
    """Of each two columns, over the rows that have both. The scores are 0 elsewhere."""
    squares = (scores**2).T @ present
    correlations = scores.T @ scores / np.sqrt(squares * squares.T + 1e-12)
    # A direction that only seems flat, by sampling error, would throw the draws far out.
    return _positive_definite(correlations, least_eigenvalue=np.sqrt(scores.shape[1] / len(scores)) / 2)


def _conditional_draws(scores: Floats, gaps: Mask, correlations: Floats, random: np.random.Generator) -> Floats:
    """(rows, columns) normals that equal the scores outside the gaps: a free draw, moved by kriging its errors."""
    draws = random.standard_normal(scores.shape) @ np.linalg.cholesky(correlations).T
    precision = np.linalg.inv(correlations)
    pulls = np.where(gaps, 0, scores - draws) @ precision
    gap_counts = gaps.sum(axis=1)
    for count in np.unique(gap_counts[gap_counts > 0]):
        rows = np.flatnonzero(gap_counts == count)[:, None]
        columns = np.nonzero(gaps[rows[:, 0]])[1].reshape(-1, count)
        blocks = precision[columns[:, :, None], columns[:, None, :]]
        draws[rows, columns] -= np.linalg.solve(blocks, pulls[rows, columns, None])[..., 0]
    return np.where(gaps, draws, scores)


def scores_and_cloud(
    amounts: Floats, answers: Ints, is_nominal: Mask, cloud_rows: int, random: np.random.Generator
) -> tuple[Floats, Floats]:
    """The table's normal scores, and those of about `cloud_rows` rows of one cloud with its correlations and gaps.

    `amounts` is (rows, amounts), with no gaps. `answers` and `is_nominal` are those of `read_answers`. Both results
    have a column for each amount and then one for each answer.
    """
    amount_scores = np.empty(amounts.shape)
    for j, column in enumerate(amounts.T):
        scores = unimodal(column, random).normal_scores
        amount_scores[:, j] = (scores - scores.mean()) / scores.std()
    ranks = _ordered(answers, is_nominal)
    scales = [Scale.of(column) for column in ranks.T]
    real = np.column_stack([amount_scores, *map(Scale.scores, scales, ranks.T, strict=True)])
    correlations = latent_correlations(real, ranks >= 0, scales)

    gaps = np.tile(ranks < 0, (math.ceil(cloud_rows / len(ranks)), 1))
    cloud = np.linalg.cholesky(correlations) @ random.standard_normal((len(correlations), len(gaps)))
    for normals, scale, is_gap in zip(cloud[amounts.shape[1] :], scales, gaps.T, strict=True):
        normals[:] = scale.scores(np.where(is_gap, GAP, np.searchsorted(scale.thresholds, normals)))
    return real, cloud.T


class Scale(NamedTuple):
    """An answer's levels as stretches of a standard normal."""

    thresholds: Floats
    """(levels − 1,)."""
    means: Floats
    """(levels,): of the normal within each stretch."""

    @classmethod
    def of(cls, ranks: Ints) -> Scale:
        """From (rows,) ranks, negative for gaps, with none unused."""
        counts = np.bincount(ranks[ranks >= 0])
        shares = counts / counts.sum()
        thresholds = ndtri(np.cumsum(shares)[:-1])
        return cls(thresholds, -np.diff(_normal_density(thresholds), prepend=0, append=0) / shares)

    def scores(self, ranks: Ints) -> Floats:
        """(rows,): the mean of each row's level, or 0 for a gap."""
        return np.where(ranks < 0, 0, self.means[ranks])

    def hermite_coefficients(self) -> Floats:
        """(terms,), from degree 1, of the step function that takes the normal to its level's mean."""
        degrees = np.arange(SERIES_TERMS)
        polynomials = eval_hermitenorm(degrees[:, None], self.thresholds)
        return polynomials @ (np.diff(self.means) * _normal_density(self.thresholds)) / _ROOT_FACTORIALS


def _ordered(answers: Ints, is_nominal: Mask) -> Ints:
    """Each nominal answer's levels, ranked along the first axis of its correspondence analysis against the others."""
    if not is_nominal.any():
        return answers
    level_counts = answers.max(axis=0) + 1
    columns = np.repeat(np.arange(len(level_counts)), level_counts)
    cells = answers[:, columns]
    is_chosen = cells == np.concatenate([np.arange(count) for count in level_counts])
    shares = is_chosen.sum(axis=0) / (cells >= 0).sum(axis=0)
    residuals = ((cells >= 0) * (is_chosen - shares) / np.sqrt(shares)).astype(np.float32)
    burt = residuals.T @ residuals
    ranks = answers.copy()
    for j in np.flatnonzero(is_nominal):
        own = columns == j
        block = burt[own][:, ~own]
        positions = np.linalg.eigh(block @ block.T).eigenvectors[:, -1] / np.sqrt(shares[own])
        ranks[:, j] = np.append(np.argsort(np.argsort(positions)), GAP)[answers[:, j]]
    return ranks


def latent_correlations(scores: Floats, is_answered: Mask, scales: list[Scale]) -> Floats:
    """(columns, columns): the correlations of the normals behind the (rows, columns) scores.

    The last columns are answers, one for each of `scales` and each column of `is_answered`. The others are standard.
    By Mehler's formula, the covariance of two columns is Σ aₘ bₘ ρᵐ, where a and b are their Hermite coefficients.
    That rises with ρ, so bisection finds it.
    """
    count = scores.shape[1] - len(scales)
    present = np.hstack([np.ones((len(scores), count)), is_answered])
    # Yates's correction of half a row: two rare answers that never meet are not thereby opposites.
    steps = np.array([0] * count + [np.diff(scale.means).max() for scale in scales])
    half_row = np.outer(steps, steps) / 2
    products = scores.T @ scores
    correlations = (products - products.clip(-half_row, half_row)) / np.maximum(present.T @ present, 1)

    left, right = np.nonzero(np.triu(np.ones(correlations.shape), 1) * (steps > 0))
    coefficients = np.vstack([np.eye(SERIES_TERMS)[[0] * count], *(scale.hermite_coefficients() for scale in scales)])
    series = coefficients.T[:, left] * coefficients.T[:, right]
    estimates = np.zeros(len(left))
    for step in MOST_CORRELATION / 2.0 ** np.arange(1, BISECTIONS + 1):
        implied = estimates * np.polynomial.polynomial.polyval(estimates, series, tensor=False)
        estimates += step * np.sign(correlations[left, right] - implied)
    correlations[left, right] = estimates
    correlations[right, left] = estimates
    return _positive_definite(correlations, LEAST_EIGENVALUE)


def _normal_scores(values: Floats) -> Floats:
    """Van der Waerden's scores of (rows, ...) values that have no ties."""
    ranks = np.argsort(np.argsort(values, axis=0), axis=0)
    return ndtri((np.arange(len(values)) + 0.5) / len(values))[ranks]


def _positive_definite(correlations: Floats, least_eigenvalue: float) -> Floats:
    """A valid correlation matrix near one that was estimated pair by pair.

    What the negative eigenvalues gain is taken equally from the others, which leaves the leading ones nearly whole.
    """
    np.fill_diagonal(correlations, 1)
    values, vectors = np.linalg.eigh(correlations)
    excesses = (np.cumsum(values[::-1]) - len(values)) / np.arange(1, len(values) + 1)
    repaired = (vectors * np.maximum(values - excesses.max(), least_eigenvalue)) @ vectors.T
    deviations = np.sqrt(np.diag(repaired))
    return repaired / np.outer(deviations, deviations)


def _normal_density(values: Floats) -> Floats:
    return np.exp(-(values**2) / 2) / np.sqrt(2 * np.pi)
