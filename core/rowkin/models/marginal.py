"""Correlated Gaussians for rows with gaps, eight clusters at a time.

Given a row's other numbers, its missing numbers M are Gaussian with covariance inv(precision[M, M]).
"""

from typing import Any, NamedTuple

import numpy as np

from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.compilation import kernel, step
from rowkin.kernels.lanes import NARROW, absolute, bits, filled, narrow, padded, sqrt, store

LOG_2PI = np.log(2 * np.pi)
NEGLIGIBLE = 1e-9


class _Gaussians(NamedTuple):
    """Clusters lie along the lanes."""

    means: Floats
    precisions: Floats
    """Entry (i, j) is on line i · numbers + j."""


class _Row(NamedTuple):
    apart: Floats
    """From the mean, with each gap at its expectation."""
    pulls: Floats
    doubt: Floats
    """The covariance of the gaps, laid out as `precisions` is."""
    missing: Ints


def log_densities(numbers: Floats, means: Floats, precisions: Floats, constants: Floats) -> Floats:
    """(clusters, rows), of the numbers that each row has. `constants` are the full log densities at the means."""
    gaussians, k = _in_lanes(means, precisions), len(means)
    squares, roots = np.empty((2, len(numbers), gaussians.means.shape[1]))
    _measure(numbers, gaussians, _blank_row(numbers), squares, roots)
    gaps = np.isnan(numbers).sum(axis=1, keepdims=True)
    return (constants + (gaps * LOG_2PI - 4 * np.log(roots[:, :k]) - squares[:, :k]) / 2).T


def expected_totals(numbers: Floats, means: Floats, precisions: Floats, memberships: Floats) -> Floats:
    """For each cluster: its weight, the numbers' sums, and the upper triangle of their products' sums."""
    gaussians, count = _in_lanes(means, precisions), numbers.shape[1]
    weights = np.zeros((len(numbers), gaussians.means.shape[1]))
    weights[:, : len(means)] = memberships.T
    totals = np.zeros(((count + 1) * (count + 2) // 2, weights.shape[1]))
    _gather(numbers, gaussians, _blank_row(numbers), weights, totals)
    return totals[:, : len(means)].T


def _in_lanes(means: Floats, precisions: Floats) -> _Gaussians:
    lanes = np.arange(padded(len(means), NARROW)).clip(max=len(means) - 1)
    return _Gaussians(*(np.ascontiguousarray(part.reshape(len(means), -1)[lanes].T) for part in (means, precisions)))


def _blank_row(numbers: Floats) -> _Row:
    count = numbers.shape[1]
    apart, pulls = np.zeros((2, count, NARROW))
    return _Row(apart, pulls, np.zeros((count * count, NARROW)), np.zeros(count, np.int64))


@step
def _add(lines: Floats, line: int, first: int, lanes: Any) -> None:
    store(lines, (line, first), narrow(lines, (line, first)) + lanes)


@step
def _condition(numbers: Floats, place: int, gaussians: _Gaussians, first: int, row: _Row) -> tuple[int, Any, Any]:
    """Fills in `row`. Returns its gaps, its squared Mahalanobis distance and the 4th root of det precision[M, M]."""
    count, gaps, (apart, pulls, doubt, missing) = numbers.shape[1], 0, row
    square = zero = filled(narrow(apart, (0, 0)), 0)
    for j in range(count):
        is_gap, missing[gaps] = np.isnan(numbers[place, j]), j
        store(apart, (j, 0), zero if is_gap else numbers[place, j] - narrow(gaussians.means, (j, first)))
        gaps += is_gap
    for i in range(count):
        pull = zero
        for j in range(count):
            pull += narrow(gaussians.precisions, (i * count + j, first)) * narrow(apart, (j, 0))
        square += pull * narrow(apart, (i, 0))
        store(pulls, (i, 0), pull)
    for i in range(gaps):
        for j in range(gaps):
            store(doubt, (i * count + j, 0), narrow(gaussians.precisions, (missing[i] * count + missing[j], first)))
    root = _invert(doubt, gaps, count)
    for i in range(gaps):
        expected = zero
        for j in range(gaps):
            expected -= narrow(doubt, (i * count + j, 0)) * narrow(pulls, (missing[j], 0))
        store(apart, (missing[i], 0), expected)
        square += expected * narrow(pulls, (missing[i], 0))
    return gaps, square, root


@step
def _invert(matrix: Floats, size: int, stride: int) -> Any:
    """Gauss-Jordan, in place. Returns the determinant's fourth root, which stays in range."""
    root = one = filled(narrow(matrix, (0, 0)), 1)
    for pivot in range(size):
        leading = narrow(matrix, (pivot * stride + pivot, 0))
        root, scale = root * sqrt(sqrt(absolute(leading))), one / leading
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


@kernel
def _measure(numbers: Floats, gaussians: _Gaussians, row: _Row, squares: Floats, roots: Floats) -> None:
    for first in range(0, squares.shape[1], NARROW):
        for place in range(len(numbers)):
            _, square, root = _condition(numbers, place, gaussians, first, row)
            store(squares, (place, first), square)
            store(roots, (place, first), root)


@kernel
def _gather(numbers: Floats, gaussians: _Gaussians, row: _Row, weights: Floats, totals: Floats) -> None:
    count = numbers.shape[1]
    for first in range(0, weights.shape[1], NARROW):
        for place in range(len(numbers)):
            weight = narrow(weights, (place, first))
            if not bits(weight > NEGLIGIBLE):
                continue
            gaps, line = _condition(numbers, place, gaussians, first, row)[0], 1 + count
            _add(totals, 0, first, weight)
            for i in range(count):
                _add(row.apart, i, 0, narrow(gaussians.means, (i, first)))
            for i in range(count):
                weighted = weight * narrow(row.apart, (i, 0))
                _add(totals, 1 + i, first, weighted)
                for j in range(i, count):
                    _add(totals, line + j - i, first, weighted * narrow(row.apart, (j, 0)))
                line += count - i
            for a in range(gaps):
                i = row.missing[a]
                line = 1 + count + i * count - i * (i + 1) // 2
                for b in range(a, gaps):
                    _add(totals, line + row.missing[b], first, weight * narrow(row.doubt, (a * count + b, 0)))
