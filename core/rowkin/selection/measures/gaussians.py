"""Each partition's clusters as Gaussians over some numbers: how well they fit, and how far apart they lie."""

from typing import NamedTuple

import numpy as np

from rowkin.features.batch import Features
from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.compilation import kernel, step
from rowkin.models.marginal import inverted
from rowkin.models.mixture_scales import mixture_scales
from rowkin.selection.measures.stack import Measures, Stack
from rowkin.statistics.tallies import CANCELLATION_NOISE


class Gaussians(NamedTuple):
    means: Floats
    """(clusters, numbers)."""
    covariances: Floats
    """(clusters, numbers, numbers). Each borrows from its partition's pooled one, the more the fewer rows it has."""
    pooled: Floats
    """(partitions, numbers, numbers)."""
    overall: Floats
    """(numbers, numbers): the covariance of all the rows."""
    points: Floats
    """(rows, numbers), centred."""

    @classmethod
    def of(cls, stack: Stack, features: Features, rows: float) -> Gaussians:
        """From numbers with no gaps, which count as that many `rows` of evidence."""
        points = np.ascontiguousarray(features.scaled - stack.weights @ features.scaled)
        scales = mixture_scales(features)
        least_variances = scales.least_variances * scales.units**2 + 1e-9
        count = points.shape[1]
        left, right = np.triu_indices(count)
        moments = stack.totals(np.hstack([points, points[:, left] * points[:, right]])) / stack.sizes[:, None]
        means = np.ascontiguousarray(moments[:, :count])
        floors = least_variances + CANCELLATION_NOISE * means**2
        own = moments[:, count:] - means[:, left] * means[:, right] + (left == right) * floors[:, left]
        pooled = stack.mean(own)
        borrowed = (count + 1) / (count + 1 + rows * stack.sizes[:, None])
        shrunk = own + borrowed * (stack.repeated(pooled) - own)
        places = np.empty((count, count), int)
        places[left, right] = places[right, left] = np.arange(len(left))
        overall = (points.T * stack.weights) @ points + np.diag(least_variances)
        return cls(means, shrunk.take(places, axis=1), pooled.take(places, axis=1), overall, points)


def likelihood_gains(stack: Stack, gaussians: Gaussians, rows: float) -> Measures:
    """What each kind of covariance gains over one Gaussian, for each row, in the integrated completed likelihood."""
    count = len(gaussians.overall)
    entropy = stack.entropies
    charge = (stack.ks - 1) * np.log(rows) / rows / 2
    _, log_determinant = np.linalg.slogdet(gaussians.overall)
    log_variances = np.log(np.diag(gaussians.overall)).sum()
    shared = (log_determinant - inverted(gaussians.pooled)[1]) / 2
    full = (log_determinant - stack.mean(inverted(gaussians.covariances)[1])) / 2
    diagonal = (log_variances - stack.mean(np.log(np.einsum("cii->ci", gaussians.covariances)).sum(axis=1))) / 2
    within = np.einsum("pii->p", gaussians.pooled) / np.trace(gaussians.overall)
    return {
        "shared_icl": shared - entropy - charge * (count + 1),
        "full_icl": full - entropy - charge * (count + 1) * (count + 2) / 2,
        "diagonal_icl": diagonal - entropy - charge * (2 * count + 1),
        "shared_gain": shared / entropy,
        "full_gain": full / entropy,
        "calinski_harabasz": np.log((1 - within + 1e-6) / within / (stack.ks - 1)),
    }


def gaussian_separations(stack: Stack, gaussians: Gaussians) -> tuple[Floats, Floats]:
    """How far apart the clusters of each partition lie, along Fisher's discriminant for each two.

    Returns the (clusters, most k) standard deviations between them. For each cluster and its nearest, it also
    returns the (clusters, 2) shares of the rows at the floor of the valley between them, and at the lower peak.
    """
    precisions, _ = inverted(gaussians.pooled)
    slopes = np.einsum("cij,cj->ci", stack.repeated(precisions), gaussians.means)
    return _separations(stack, gaussians, np.ascontiguousarray(slopes), gaussians.points)


def round_separations(stack: Stack, features: Features, rows: float) -> Floats:
    """(clusters, most k): the standard deviations between each two clusters, if the numbers were uncorrelated.

    That is quick in any number of columns. What chance adds to the distance of two means in `rows` is taken off.
    """
    points = features.scaled
    means, squares = np.hsplit(stack.totals(np.hstack([points, points**2])) / stack.sizes[:, None], 2)
    scales = mixture_scales(features)
    variances = stack.mean((squares - means**2).clip(0)) + scales.least_variances * scales.units**2 + 1e-9
    return _distances(stack.bounds, means / np.sqrt(stack.repeated(variances)), points.shape[1] / (rows * stack.sizes))


@kernel
def _distances(bounds: Ints, means: Floats, squared_errors: Floats) -> Floats:
    distances = np.full((len(means), np.diff(bounds).max()), np.inf)
    for partition in range(len(bounds) - 1):
        first = bounds[partition]
        for a in range(bounds[partition + 1] - first):
            for b in range(a):
                squared = -squared_errors[first + a] - squared_errors[first + b]
                for column in range(means.shape[1]):
                    squared += (means[first + a, column] - means[first + b, column]) ** 2
                distances[first + a, b] = distances[first + b, a] = np.sqrt(max(squared, 0.0))
    return distances


@kernel
def _separations(stack: Stack, gaussians: Gaussians, slopes: Floats, points: Floats) -> tuple[Floats, Floats]:
    bounds = stack.bounds
    apart = np.full((len(slopes), np.diff(bounds).max()), np.inf)
    valleys = np.empty((len(slopes), 2))
    line = np.empty(slopes.shape[1])
    for partition in range(len(bounds) - 1):
        first = bounds[partition]
        k = bounds[partition + 1] - first
        for a in range(k):
            for b in range(a):
                distance = _discriminant(gaussians, slopes, first + a, first + b, line)
                variance = 0.0
                for i in range(len(line)):
                    for j in range(len(line)):
                        summed = gaussians.covariances[first + a, i, j] + gaussians.covariances[first + b, i, j]
                        variance += line[i] * line[j] * summed / 2
                apart[first + a, b] = apart[first + b, a] = distance / np.sqrt(variance + 1e-300)
        for a in range(k):
            b = apart[first + a].argmin()
            distance = _discriminant(gaussians, slopes, first + a, first + b, line)
            floor, peak = _valley(stack, partition, a, b, points, gaussians.means[first + b], line, distance)
            valleys[first + a, 0] = floor
            valleys[first + a, 1] = peak
    return apart, valleys


@step
def _discriminant(gaussians: Gaussians, slopes: Floats, a: int, b: int, line: Floats) -> float:
    """Fill in the `line` that best tells the two clusters apart, and return how far along it a's mean is from b's."""
    distance = 0.0
    for i in range(len(line)):
        line[i] = slopes[a, i] - slopes[b, i]
        distance += line[i] * (gaussians.means[a, i] - gaussians.means[b, i])
    return distance


@step
def _valley(
    stack: Stack, partition: int, a: int, b: int, points: Floats, start: Floats, line: Floats, distance: float
) -> tuple[float, float]:
    """The way from one mean to the other has five marks, and each row counts towards the two that it lies between."""
    densities = np.full(7, 0.5 / len(points))
    for row in range(len(points)):
        label = stack.labels[partition, row]
        if label == a or label == b:  # noqa: SIM109  # numba would build a tuple.
            along = 0.0
            for i in range(len(line)):
                along += line[i] * (points[row, i] - start[i])
            place = 1 + 4 * along / (distance + 1e-300)
            if 0 <= place < 6:
                mark = int(place)
                densities[mark] += stack.weights[row] * (mark + 1 - place)
                densities[mark + 1] += stack.weights[row] * (place - mark)
    return min(densities[2], densities[3], densities[4]), min(densities[1], densities[5])
