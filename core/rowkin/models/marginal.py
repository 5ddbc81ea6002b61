"""The E step for rows with gaps under correlated Gaussians: marginal densities, and expected sufficient statistics.

Let P be a cluster's precision matrix, M a row's gaps, and d the row's deviation from the mean, with 0 in the gaps.
Given the row's other numbers, the deviations in M are Gaussian, with the covariance C = inv(P[M, M]) and the mean
−C·(P·d)[M]. Only that small matrix is inverted for each row. The kernels take eight clusters at a time, one in each
lane, and hold entry (i, j) of a matrix on line i · numbers + j.
"""

from typing import Any, NamedTuple

import numpy as np

from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.compilation import kernel, step
from rowkin.kernels.lanes import NARROW, absolute, bits, filled, narrow, padded, sqrt, store

LOG_2PI = np.log(2 * np.pi)
NEGLIGIBLE_MEMBERSHIP = 1e-9


class _Gaussians(NamedTuple):
    means: Floats
    """(numbers, padded clusters)."""
    precisions: Floats
    """(numbers², padded clusters)."""


class _Conditional(NamedTuple):
    """The working arrays for one row under eight clusters."""

    deviations: Floats
    """(numbers, lanes): from the mean, with each gap at its expectation."""
    gradients: Floats
    """(numbers, lanes): P·d."""
    covariance: Floats
    """(numbers², lanes): C, in the top left corner."""
    gaps: Ints
    """(numbers,): M, in the first places."""

    @classmethod
    def empty(cls, count: int) -> _Conditional:
        deviations, gradients = np.zeros((2, count, NARROW))
        return cls(deviations, gradients, np.zeros((count * count, NARROW)), np.zeros(count, np.int64))


def log_densities(numbers: Floats, means: Floats, precisions: Floats, log_peaks: Floats) -> Floats:
    """(clusters, rows): the marginal log density of the numbers that each row has.

    `numbers` is (rows, numbers) with NaN for gaps, `means` (clusters, numbers) and `precisions` (clusters, numbers,
    numbers). `log_peaks` is (clusters,): the log density of all the numbers at the mean.
    """
    k = len(means)
    gaussians = _in_lanes(means, precisions)
    mahalanobis, roots = np.empty((2, len(numbers), gaussians.means.shape[1]))
    _fill_density_terms(numbers, gaussians, _Conditional.empty(numbers.shape[1]), mahalanobis, roots)
    gap_counts = np.isnan(numbers).sum(axis=1, keepdims=True)
    log_determinants = 4 * np.log(roots[:, :k])
    return (log_peaks + (gap_counts * LOG_2PI - log_determinants - mahalanobis[:, :k]) / 2).T


def expected_totals(numbers: Floats, means: Floats, precisions: Floats, memberships: Floats) -> Floats:
    """(clusters, 1 + numbers + pairs): the expected sums of 1, of the numbers and of their products' upper triangle.

    The sums are weighted by the (clusters, rows) `memberships`. The other arguments are as in `log_densities`.
    """
    k, count = means.shape
    gaussians = _in_lanes(means, precisions)
    lanes = gaussians.means.shape[1]
    weights = np.zeros((len(numbers), lanes))
    weights[:, :k] = memberships.T
    totals = np.zeros((1 + count + count * (count + 1) // 2, lanes))
    _add_expected_totals(numbers, gaussians, _Conditional.empty(count), weights, totals)
    return totals[:, :k].T


def inverted(covariances: Floats) -> tuple[Floats, Floats]:
    """The inverses of (clusters, numbers, numbers) covariances, and their (clusters,) log determinants."""
    k, count, _ = covariances.shape
    # The determinant of the correlations cannot overflow, whatever the numbers' units.
    deviations = np.sqrt(np.abs(np.einsum("cii->ci", covariances)))
    units = deviations[:, :, None] * deviations[:, None, :]
    clusters = np.arange(padded(k, NARROW)).clip(max=k - 1)
    blocks = np.ascontiguousarray((covariances / units)[clusters].reshape(-1, NARROW, count * count).mT)
    roots = np.empty((len(blocks), NARROW))
    _invert_blocks(blocks, count, roots)
    inverses = blocks.mT.reshape(-1, count, count)[:k] / units
    return inverses, 4 * np.log(roots.ravel()[:k]) + 2 * np.log(deviations).sum(axis=1)


@kernel
def _invert_blocks(blocks: Floats, count: int, roots: Floats) -> None:
    for block in range(len(blocks)):
        store(roots, (block, 0), _invert(blocks[block], count, count))


def _in_lanes(means: Floats, precisions: Floats) -> _Gaussians:
    """The last cluster fills the spare lanes, so that every lane has a matrix that can be inverted."""
    k = len(means)
    clusters = np.arange(padded(k, NARROW)).clip(max=k - 1)
    return _Gaussians(
        means=np.ascontiguousarray(means[clusters].T),
        precisions=np.ascontiguousarray(precisions.reshape(k, -1)[clusters].T),
    )


@kernel
def _fill_density_terms(
    numbers: Floats, gaussians: _Gaussians, conditional: _Conditional, mahalanobis: Floats, roots: Floats
) -> None:
    for first in range(0, mahalanobis.shape[1], NARROW):
        for row in range(len(numbers)):
            _, squared_distance, root = _condition(numbers, row, gaussians, first, conditional)
            store(mahalanobis, (row, first), squared_distance)
            store(roots, (row, first), root)


@kernel
def _add_expected_totals(
    numbers: Floats, gaussians: _Gaussians, conditional: _Conditional, weights: Floats, totals: Floats
) -> None:
    """E[xᵢ·xⱼ] is the product of the expectations, plus the conditional covariance where both are gaps."""
    count = numbers.shape[1]
    for first in range(0, weights.shape[1], NARROW):
        for row in range(len(numbers)):
            weight = narrow(weights, (row, first))
            if not bits(weight > NEGLIGIBLE_MEMBERSHIP):
                continue
            gap_count, _, _ = _condition(numbers, row, gaussians, first, conditional)
            _add(totals, 0, first, weight)

            expected = conditional.deviations  # The means are added in place.
            for i in range(count):
                _add(expected, i, 0, narrow(gaussians.means, (i, first)))
            line = 1 + count  # Of the product (i, i).
            for i in range(count):
                weighted = weight * narrow(expected, (i, 0))
                _add(totals, 1 + i, first, weighted)
                for j in range(i, count):
                    _add(totals, line + j - i, first, weighted * narrow(expected, (j, 0)))
                line += count - i

            for a in range(gap_count):
                i = conditional.gaps[a]
                line = 1 + count + i * count - i * (i + 1) // 2  # The product (i, j) is j lines further on.
                for b in range(a, gap_count):
                    covariance = narrow(conditional.covariance, (a * count + b, 0))
                    _add(totals, line + conditional.gaps[b], first, weight * covariance)


@step
def _condition(
    numbers: Floats, row: int, gaussians: _Gaussians, first: int, conditional: _Conditional
) -> tuple[int, Any, Any]:
    """Fill in `conditional` for the row, under the clusters from `first` on.

    Returns the count of its gaps, the squared Mahalanobis distance of its other numbers, and the fourth root of
    det P[M, M].
    """
    deviations, gradients, covariance, gaps = conditional
    count = numbers.shape[1]
    zero = filled(narrow(deviations, (0, 0)), 0)

    gap_count = 0
    for j in range(count):
        is_gap = np.isnan(numbers[row, j])
        store(deviations, (j, 0), zero if is_gap else numbers[row, j] - narrow(gaussians.means, (j, first)))
        gaps[gap_count] = j  # To spare a branch, every column is written, and only a gap is kept.
        gap_count += is_gap

    squared_distance = zero
    for i in range(count):
        gradient = zero
        for j in range(count):
            gradient += narrow(gaussians.precisions, (i * count + j, first)) * narrow(deviations, (j, 0))
        squared_distance += gradient * narrow(deviations, (i, 0))
        store(gradients, (i, 0), gradient)

    for i in range(gap_count):
        for j in range(gap_count):
            store(covariance, (i * count + j, 0), narrow(gaussians.precisions, (gaps[i] * count + gaps[j], first)))
    root = _invert(covariance, gap_count, count)

    for i in range(gap_count):
        expected = zero
        for j in range(gap_count):
            expected -= narrow(covariance, (i * count + j, 0)) * narrow(gradients, (gaps[j], 0))
        store(deviations, (gaps[i], 0), expected)
        squared_distance += expected * narrow(gradients, (gaps[i], 0))
    return gap_count, squared_distance, root


@step
def _invert(matrix: Floats, size: int, stride: int) -> Any:
    """Gauss-Jordan, in place. Returns the fourth root of the determinant, which itself could overflow."""
    one = filled(narrow(matrix, (0, 0)), 1)
    root = one
    for pivot in range(size):
        leading = narrow(matrix, (pivot * stride + pivot, 0))
        root = root * sqrt(sqrt(absolute(leading)))
        scale = one / leading
        store(matrix, (pivot * stride + pivot, 0), one)
        for j in range(size):
            store(matrix, (pivot * stride + j, 0), narrow(matrix, (pivot * stride + j, 0)) * scale)
        for i in range(size):
            if i != pivot:
                factor = 0 - narrow(matrix, (i * stride + pivot, 0))
                store(matrix, (i * stride + pivot, 0), filled(one, 0))
                for j in range(size):
                    _add(matrix, i * stride + j, 0, factor * narrow(matrix, (pivot * stride + j, 0)))
    return root


@step
def _add(lines: Floats, line: int, first: int, lanes: Any) -> None:
    store(lines, (line, first), narrow(lines, (line, first)) + lanes)
