"""Factor analysis of mixed data (Pagès 2004), with FactoMineR's scaling."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigsh

from rowkin.features.batch import Features
from rowkin.features.encoder import Encoder
from rowkin.features.table import Table
from rowkin.features.view import View
from rowkin.kernels.arrays import Floats

DENSE_WIDTH = 1200
WIDE_CELLS = 2_000_000
BASKET_COMPONENTS = 20


@dataclass(frozen=True, eq=False)
class Famd(View):
    axes: Floats
    """(numbers and items, components), to multiply the Euclidean view by."""
    origin: Floats
    eigenvalues: Floats
    inertia: float
    encoder: Encoder

    @classmethod
    def fit(cls, table: Table, components: int | None = None) -> "Famd":
        """PCA of standardised numbers beside one-hot categories over the root of their share.

        By default there are as many components as columns. Very wide tables are fitted on a sample.
        """
        encoder, count = table.encoder, len(table.encoder.numbers)
        width = count + encoder.item_count
        components = min(width, components or len(encoder.names) + BASKET_COMPONENTS * encoder.has_baskets)
        pool, is_narrow = table.pool.features, width <= max(DENSE_WIDTH, 6 * components)
        if is_narrow:
            sums, products = table.total(lambda batch, _: _products(batch))
            means, products = sums / table.weights.sum(), products / table.weights.sum()
        else:
            pool = table.pool.thinned(max(2000, WIDE_CELLS // len(encoder.names))).features
            design, shares = pool.design([pool.scaled]), pool.weights / pool.weights.sum()
            means = shares @ design
        variances = encoder.scaled_deviations**2
        norms = np.concatenate([variances, means[count:]])
        weights = np.concatenate([encoder.number_weights, encoder.item_weights])
        factors = np.sqrt(weights / np.where(norms > 0, norms, np.inf))
        if is_narrow:
            eigenvalues, vectors = np.linalg.eigh((products - np.outer(means, means)) * np.outer(factors, factors))
        else:
            eigenvalues, vectors = _leading(design, shares, factors, components)
        eigenvalues, vectors = eigenvalues[::-1][:components].clip(0), vectors[:, ::-1][:, :components]
        vectors = vectors * np.where(np.arange(1, width + 1) ** 0.5 @ vectors < 0, -1, 1)  # Signs are arbitrary.
        axes = factors[:, None] * vectors
        inertia = float(weights[:count] @ (variances > 0) + weights[count:] @ (1 - means[count:]))
        projection = cls(axes, means @ axes, eigenvalues, inertia, Encoder())
        some = pool.take(np.arange(min(len(pool), 2000)))
        return replace(projection, encoder=Features.of_numbers(projection.coordinates(some), some.weights).encoder)

    def coordinates(self, features: Features) -> Floats:
        count = features.values.shape[1]
        items = features.items.matrix(len(self.axes) - count)
        return features.scaled @ self.axes[:count] + items @ self.axes[count:] - self.origin

    def plane(self, features: Features) -> Floats:
        """The first two coordinates, for a map. The second is 0 where there is only one."""
        return np.pad(self.coordinates(features), ((0, 0), (0, 1)))[:, :2]

    def apply(self, features: Features) -> Features:
        """The rows as numeric features."""
        return replace(Features.of_numbers(self.coordinates(features), features.weights), encoder=self.encoder)


def _leading(design: Any, shares: Floats, factors: Floats, count: int) -> tuple[Floats, Floats]:
    """The largest eigenvalues, rising, and their vectors, without forming the covariance."""
    means, width = shares @ design, len(factors)

    def covariance_times(vector: Floats) -> Floats:
        scaled = factors * vector.ravel()
        return factors * ((shares * (design @ scaled)) @ design - means * (means @ scaled))

    operator = LinearOperator((width, width), covariance_times, dtype=float)
    return eigsh(operator, count, v0=np.random.default_rng(0).random(width), tol=1e-6)


def _products(batch: Features) -> tuple[Floats, Floats]:
    design: Any = batch.design([batch.scaled])
    rooted = design if (batch.weights == 1).all() else design * np.sqrt(batch.weights)[:, None]
    products = rooted.T @ rooted
    return batch.weights @ design, products.toarray() if sparse.issparse(products) else products
