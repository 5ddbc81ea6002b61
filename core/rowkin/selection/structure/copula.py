"""The Gaussian copula, which is what "one cloud" means here: each column rises with one of some correlated normals.

An answer is its normal cut at thresholds, as in Pearson's (1900) tetrachoric and Olsson's (1979) polychoric
correlation. So answers that follow a few continuous traits are one cloud, however strongly they are related.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import eval_hermitenorm, factorial, ndtri

from rowkin.features.cells import GAP
from rowkin.kernels.arrays import Floats, Ints, Mask
from rowkin.selection.marginals import unimodal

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

    `amounts` is (rows, amounts), with no gaps. `answers` and `is_nominal` are those of `read_answers`. In both results
    an amount or an ordered answer has one column, and a nominal answer has one for each level.
    """
    ranks = _ordered(answers, is_nominal)
    scales = [Scale.of(column) for column in ranks.T]
    amount_scores = np.empty(amounts.shape)
    for j, column in enumerate(amounts.T):
        scores = unimodal(column, random).normal_scores
        amount_scores[:, j] = (scores - scores.mean()) / scores.std()
    correlations = latent_correlations(amount_scores, ranks, scales)

    gaps = np.tile(ranks < 0, (-(-cloud_rows // len(ranks)), 1))
    normals = random.standard_normal((len(gaps), len(correlations))) @ np.linalg.cholesky(correlations).T
    cloud_amounts, leanings = np.split(normals, [amounts.shape[1]], axis=1)
    real: list[Floats] = [amount_scores]
    cloud = [cloud_amounts]
    for j, scale in enumerate(scales):
        drawn = np.where(gaps[:, j], GAP, np.searchsorted(scale.thresholds, leanings[:, j]))
        coordinates = scale.coordinates(is_nominal[j])
        real.append(coordinates[ranks[:, j]])
        cloud.append(coordinates[drawn])
    return np.hstack(real), np.hstack(cloud)


class Scale(NamedTuple):
    """An answer's levels as stretches of a standard normal."""

    shares: Floats
    """(levels,)."""
    thresholds: Floats
    """(levels − 1,)."""
    means: Floats
    """(levels,): of the normal within each stretch."""

    @classmethod
    def of(cls, ranks: Ints) -> "Scale":
        """From (rows,) ranks, negative for gaps, with none unused."""
        counts = np.bincount(ranks[ranks >= 0])
        shares = counts / counts.sum()
        thresholds = ndtri(np.cumsum(shares)[:-1])
        return cls(shares, thresholds, -np.diff(_normal_density(thresholds), prepend=0, append=0) / shares)

    def coordinates(self, is_nominal: bool) -> Floats:
        """(levels + 1, columns): where each level lies, about a mean of 0. The last row, for a gap, is that mean."""
        levels = np.eye(len(self.shares)) - self.shares if is_nominal else self.means[:, None]
        return np.vstack([levels, np.zeros(levels.shape[1])])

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


def latent_correlations(amount_scores: Floats, ranks: Ints, scales: list[Scale]) -> Floats:
    """The correlations of the normals behind (rows, amounts) standard scores and then (rows, answers) ranks.

    Each level is scored by its normal's mean. By Mehler's formula, the covariance of two columns' scores is
    Σ aₘ bₘ ρᵐ, where a and b are their Hermite coefficients. That rises with ρ, so bisection finds it.
    """
    count = amount_scores.shape[1]
    answer_scores = [scale.coordinates(False)[column] for scale, column in zip(scales, ranks.T, strict=True)]
    scores = np.hstack([amount_scores, *answer_scores])
    present = np.hstack([np.ones(amount_scores.shape), ranks >= 0])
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
