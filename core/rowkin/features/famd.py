"""Factor analysis of mixed data (Pagès 2004), with FactoMineR's scaling.

It is the principal component analysis of the standardised numbers beside the one-hot items, each item divided by the
root of its share of the rows. The design matrix here is the Euclidean coordinates, whose width is numbers + items.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigsh

from rowkin.features.batch import Features
from rowkin.features.encoder import Encoder
from rowkin.features.passes import FeaturePass
from rowkin.features.sample import Sample
from rowkin.features.table import Table
from rowkin.features.view import View
from rowkin.kernels.arrays import Floats

# The whole covariance matrix is decomposed up to this width, or where a large share of its components is wanted.
DENSE_WIDTH = 1200
DENSE_WIDTH_PER_COMPONENT = 6
# A wider table is fitted on a sample of about this many cells, but is never thinned to fewer than this many rows.
WIDE_CELLS = 2_000_000
LEAST_WIDE_ROWS = 2000

BASKET_COMPONENTS = 20
"""More components by default for a table with baskets, where one column holds many items."""
MEASURED_ROWS = 2000
"""The range and deviation of each component, for its encoder, are measured on this many rows."""
FLAT = 1e-6
"""A component with less than this share of the first one's variance is rounding, which sphering must not magnify."""

Scaling = Callable[[Encoder, Floats], Floats]
"""From the design matrix's (width,) means to the (width,) factors of its columns."""


@dataclass(frozen=True, eq=False)
class Famd(View):
    """A fitted projection onto the leading components. It takes Euclidean coordinates x to x @ axes - origin."""

    axes: Floats
    """(numbers + items, components)."""
    origin: Floats
    """(components,): the mean row @ axes."""
    eigenvalues: Floats
    """(components,): the variance along each axis, falling."""
    inertia: float
    """The total variance: the sum of all the eigenvalues, kept or not."""
    encoder: Encoder
    """Of the coordinates, as numbers."""

    @classmethod
    def fit(cls, table: Table, components: int | None = None) -> Famd:
        """By default there are as many components as columns, and never more than numbers + items.

        It costs one pass, or for a very wide table, an iteration on a sample of the pool.
        """
        count = components or _default_components(table.encoder)
        return cls._fit(table.pool, table.total, count, _scaling_factors)

    @classmethod
    def principal(cls, sample: Sample, components: int) -> Famd:
        """The plain principal components of a sample's Euclidean coordinates, with no scaling of their own."""
        rows = sample.features
        return cls._fit(sample, lambda work: work(rows, slice(0, len(rows))), components, _no_scaling)

    @classmethod
    def _fit(cls, pool: Sample, total: FeaturePass, components: int, scaling: Scaling) -> Famd:
        encoder = pool.features.encoder
        width = len(encoder.numbers) + encoder.item_count
        count = min(width, components)
        if width <= max(DENSE_WIDTH, DENSE_WIDTH_PER_COMPONENT * count):
            rows = pool.features
            pca = _dense_pca(encoder, total, scaling)
        else:
            rows = pool.thinned(max(LEAST_WIDE_ROWS, WIDE_CELLS // len(encoder.names))).features
            pca = _iterative_pca(rows, count, scaling)

        eigenvalues = pca.eigenvalues[::-1][:count].clip(0)
        vectors = _with_fixed_signs(pca.vectors[:, ::-1][:, :count])
        axes = pca.factors[:, None] * vectors
        return cls(axes, pca.means @ axes, eigenvalues, _inertia(encoder, pca.means), Encoder())._measured(rows)

    def leading(self, count: int, rows: Features, is_sphered: bool = False) -> Famd:
        """Only the first components, measured on these rows. If sphered, they all have a variance of 1."""
        eigenvalues = self.eigenvalues[:count]
        factors = np.ones(len(eigenvalues))
        if is_sphered:
            factors /= np.sqrt(np.maximum(eigenvalues, FLAT * eigenvalues[0]) + np.finfo(float).tiny)
        axes = self.axes[:, :count] * factors
        return Famd(axes, self.origin[:count] * factors, eigenvalues, self.inertia, Encoder())._measured(rows)

    def _measured(self, rows: Features) -> Famd:
        """With an encoder that has the range, deviation and quartiles of the rows' coordinates."""
        measured = rows.take(np.arange(MEASURED_ROWS)) if len(rows) > MEASURED_ROWS else rows
        projected = Features.of_numbers(self.coordinates(measured), measured.weights)
        quartiles = np.quantile(projected.values, [0.25, 0.5, 0.75], axis=0).T
        numbers = [
            number.model_copy(update={"edges": sorted(set(edges.tolist()))})
            for number, edges in zip(projected.encoder.numbers, quartiles, strict=True)
        ]
        return replace(self, encoder=Encoder(numbers=numbers))

    def coordinates(self, features: Features) -> Floats:
        """(rows, components), for rows under the encoder of the fitted table."""
        numbers = features.values.shape[1]
        number_axes = self.axes[:numbers]
        item_axes = self.axes[numbers:]
        coordinates = features.scaled @ number_axes - self.origin
        if len(item_axes):
            coordinates += features.items.matrix(len(item_axes)) @ item_axes
        return coordinates

    def plane(self, features: Features) -> Floats:
        """(rows, 2): the first two coordinates, for a map. The second is 0 where there is only one."""
        return np.pad(self.coordinates(features), ((0, 0), (0, 1)))[:, :2]

    def apply(self, features: Features) -> Features:
        """The rows' coordinates, as numeric features."""
        return Features.of_numbers(self.coordinates(features), features.weights, self.encoder)


class _Pca(NamedTuple):
    """Of the design matrix, after each column is centred and multiplied by its factor."""

    means: Floats
    """(width,). An item's mean is its share of the rows."""
    factors: Floats
    """(width,)."""
    eigenvalues: Floats
    """(found,), rising."""
    vectors: Floats
    """(width, found)."""


def _default_components(encoder: Encoder) -> int:
    if encoder.has_baskets:
        return len(encoder.names) + BASKET_COMPONENTS
    return len(encoder.names)


def _scaling_factors(encoder: Encoder, means: Floats) -> Floats:
    """(width,): √(weight / variance) for a number and √(weight / share) for an item, or 0 where that divisor is 0."""
    item_shares = means[len(encoder.numbers) :]
    divisors = np.concatenate([encoder.scaled_deviations**2, item_shares])
    weights = np.concatenate([encoder.number_weights, encoder.item_weights])
    return np.sqrt(weights / np.where(divisors > 0, divisors, np.inf))


def _no_scaling(_: Encoder, means: Floats) -> Floats:
    return np.ones(len(means))


def _inertia(encoder: Encoder, means: Floats) -> float:
    """Each number that varies adds its weight, and each item its weight · (1 - share)."""
    varies = encoder.scaled_deviations**2 > 0
    item_shares = means[len(encoder.numbers) :]
    return float(encoder.summed_weights @ varies + encoder.item_weights @ (1 - item_shares))


def _dense_pca(encoder: Encoder, total: FeaturePass, scaling: Scaling) -> _Pca:
    """Every component, from the covariance matrix of all the rows of the pass."""
    total_weight, sums, products = total(lambda batch, _: _moments(batch))
    means = sums / total_weight
    products = products / total_weight
    factors = scaling(encoder, means)
    covariance = (products - np.outer(means, means)) * np.outer(factors, factors)
    eigenvalues, vectors = np.linalg.eigh(covariance)
    return _Pca(means, factors, eigenvalues, vectors)


def _moments(batch: Features) -> tuple[float, Floats, Floats]:
    """The rows' weight, the design matrix's weighted (width,) column sums, and its (width, width) sums of products."""
    design = batch.design([batch.scaled])
    weighted = design if (batch.weights == 1).all() else design * np.sqrt(batch.weights)[:, None]
    products = weighted.T @ weighted
    if sparse.issparse(products):
        products = products.toarray()
    return float(batch.weights.sum()), batch.weights @ design, products


def _iterative_pca(rows: Features, count: int, scaling: Scaling) -> _Pca:
    """The `count` leading components, by Lanczos iteration, which never forms the covariance matrix."""
    design = rows.design([rows.scaled])
    row_shares = rows.weights / rows.weights.sum()
    means = row_shares @ design
    factors = scaling(rows.encoder, means)
    width = len(factors)

    def covariance_times(vector: Floats) -> Floats:
        scaled = factors * vector.ravel()
        uncentred = (row_shares * (design @ scaled)) @ design
        return factors * (uncentred - means * (means @ scaled))

    covariance = LinearOperator((width, width), covariance_times, dtype=float)
    start = np.random.default_rng(0).random(width)
    eigenvalues, vectors = eigsh(covariance, count, v0=start, tol=1e-6)
    return _Pca(means, factors, eigenvalues, vectors)


def _with_fixed_signs(vectors: Floats) -> Floats:
    """An eigenvector's sign is arbitrary. Turn each towards one direction, so uneven that none is orthogonal to it."""
    direction = np.arange(1, len(vectors) + 1) ** 0.5
    return vectors * np.where(direction @ vectors < 0, -1, 1)
