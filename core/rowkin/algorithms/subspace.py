"""The leading principal components of a wide table's numbers, in which k-means can find many clusters.

k centres span fewer than k dimensions, and those are close to the leading components (Vempala and Wang 2004). The rest
add only noise to a distance, so much of it that a seed is hardly nearer to its own group than to any other.
"""

import numpy as np

from rowkin.features.batch import Features
from rowkin.features.encoder import Encoder
from rowkin.features.famd import DENSE_WIDTH
from rowkin.kernels import parallel
from rowkin.kernels.arrays import Floats
from rowkin.kernels.caches import cached_function

FEWEST_NUMBERS = 32
"""With fewer, noise does not hide groups from k-means++, and a projection would only take time."""
BLOCK_ROWS = 2048
POWER_ROUNDS = 6
SPARE_AXES = 16
"""Subspace iteration carries this many axes more than are wanted, which makes those converge sooner."""


def rows_to_separate(encoder: Encoder, k: int) -> int:
    """About how many rows it takes for k groups to stand out from the noise of many numbers. With few numbers, 0.

    Equal groups that are s deviations apart add a variance of s² / 2k along each axis of their span, and n rows of d
    numbers hide what is under √(d / n) (Baik, Ben Arous and Péché 2005). So n must pass 4·d·k² / s⁴. This is twenty
    times that at s = 6, which leaves room for groups of a quarter of the mean size.
    """
    numbers = len(encoder.numbers)
    if numbers < FEWEST_NUMBERS:
        return 0
    return numbers * k**2 // 16


def leading_axes(features: Features, count: int) -> Floats:
    """(numbers, at most `count`): the first principal axes of the scaled numbers, under the rows' weights."""
    if len(features.encoder.numbers) <= DENSE_WIDTH:
        return _every_axis(features)[:, :count]
    return _iterated_axes(features, count)


def project(features: Features, axes: Floats) -> Features:
    """The same rows and categories, with coordinates along the (numbers, any) `axes` in place of their numbers."""
    projected = Features.of_numbers(features.scaled @ axes, features.weights)
    encoder = Encoder(numbers=projected.encoder.numbers, categories=features.encoder.categories)
    return features.recoded(encoder, projected.values, features.codes)


@cached_function
def _every_axis(features: Features) -> Floats:
    """(numbers, numbers): the principal axes as columns, the leading one first."""
    return _principal_axes(features.scaled, features.weights)


@cached_function
def _iterated_axes(features: Features, count: int) -> Floats:
    """(numbers, count), by subspace iteration (Halko, Martinsson and Tropp 2011), with no covariance matrix."""
    rows = features.scaled
    shares = features.weights / features.weights.sum()
    # A start among the rows, unlike a random one, does not depend on the order of the columns.
    basis = np.linalg.qr(rows[: count + SPARE_AXES].T).Q
    for _ in range(POWER_ROUNDS):
        coordinates = rows @ basis
        coordinates -= shares @ coordinates
        basis = np.linalg.qr(rows.T @ (coordinates * shares[:, None])).Q
    return basis @ _principal_axes(rows @ basis, features.weights)[:, :count]


def _principal_axes(rows: Floats, weights: Floats) -> Floats:
    shares = weights / weights.sum()
    mean = shares @ rows

    def products(span: slice) -> Floats:
        block = rows[span] - mean
        block *= np.sqrt(shares[span])[:, None]
        return block.T @ block

    covariance = sum(parallel.stream(products, parallel.slices(len(rows), BLOCK_ROWS)))
    return np.linalg.eigh(covariance).eigenvectors[:, ::-1]
