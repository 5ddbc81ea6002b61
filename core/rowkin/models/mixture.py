"""Gaussian numbers and multinomial categories.

A cluster's log density is linear in a row's design (1, what is present, the numbers, their products, the items), and
the totals of that design are all that EM needs to re-estimate the cluster.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rowkin.features.batch import Features
from rowkin.features.encoder import Encoder
from rowkin.kernels.arrays import LABEL, Floats, Ints
from rowkin.kernels.caches import cached_function, cached_property
from rowkin.models import marginal, soft
from rowkin.models.base import Model, Placement
from rowkin.models.marginal import LOG_2PI

PSEUDO_COUNT = 0.5
LEAST_VARIANCE = 1e-3


class Clusters(NamedTuple):
    coefficients: Floats
    """(clusters, design columns)."""
    means: Floats
    precisions: Floats
    constants: Floats
    """With correlated numbers, the log density at the mean."""


class _Design(NamedTuple):
    matrix: Any
    gappy: Ints
    """With correlated numbers, the rows that lack one. Their numbers stay out of the matrix."""
    gappy_numbers: Floats


@dataclass(frozen=True, eq=False)
class MixtureFamily:
    """Numbers are read in units of their spread about their median, so that products lose no digits."""

    encoder: Encoder
    covariance: str
    medians: Floats
    units: Floats
    floors: Floats

    @classmethod
    def of(cls, features: Features, covariance: str) -> "MixtureFamily":
        encoder = features.encoder
        return cls(encoder, covariance if encoder.numbers else "diagonal", *_scales(features))

    @property
    def is_diagonal(self) -> bool:
        return self.covariance.endswith("diagonal")

    @cached_property
    def _products(self) -> tuple[Ints, Ints]:
        count = len(self.units)
        return (np.arange(count), np.arange(count)) if self.is_diagonal else np.triu_indices(count)

    @cached_property
    def blocks(self) -> list[slice]:
        count = len(self.units)
        widths = [0, 1, count if self.is_diagonal else 1, count, len(self._products[0]), self.encoder.item_count]
        return [slice(*ends) for ends in zip(np.cumsum(widths), np.cumsum(widths)[1:], strict=False)]

    @staticmethod
    def view(features: Features) -> Features:
        return features

    def log_densities(self, features: Features, clusters: Clusters) -> Floats:
        design = _design(features, self)
        scores = soft.product(clusters.coefficients, design.matrix)
        if len(design.gappy):
            rescaling = ~np.isnan(design.gappy_numbers) @ np.log(self.units)
            scores[:, design.gappy] += marginal.log_densities(design.gappy_numbers, *clusters[1:]) - rescaling
        return scores

    def totals(self, features: Features, memberships: Floats, clusters: Clusters | None) -> Floats:
        """The weighted memberships times the design; given clusters, gaps in numbers count at their expectation."""
        design = _design(features, self)
        totals = np.ascontiguousarray(memberships @ design.matrix)
        if len(design.gappy) and clusters:
            own = memberships[:, design.gappy]
            expected = marginal.expected_totals(design.gappy_numbers, clusters.means, clusters.precisions, own)
            totals[:, 1 : 1 + expected.shape[1]] += expected
        return totals

    def clusters(self, totals: Floats, bounds: Ints) -> Clusters:
        """The M step. Each covariance borrows one row's worth from its run's pooled covariance."""
        sizes, present, sums, products, counts = (totals[:, block] for block in self.blocks)

        def pooled(values: Floats) -> Floats:
            return np.repeat(np.add.reduceat(values, bounds[:-1]), np.diff(bounds), axis=0)

        left, right = self._products
        means = sums / np.maximum(present, 1e-12)
        scatter = products - sums[:, left] * means[:, right]
        common = pooled(scatter) / np.maximum(pooled(present), 1e-12)
        variances = common if self.covariance.startswith("shared") else (scatter + common) / (present + 1)
        gaussian = self._independent(means, variances) if self.is_diagonal else self._correlated(means, variances)

        log_shares = np.log(self.shares(counts)) * self.encoder.item_weights
        log_priors = np.log(np.maximum(sizes / pooled(sizes), 1e-300))
        return gaussian._replace(coefficients=np.hstack([log_priors, gaussian.coefficients, log_shares]))

    def shares(self, counts: Floats) -> Floats:
        """(clusters, items). A column's pseudo-count is spread over its levels; a basket is a bag of items."""
        encoder = self.encoder
        levels = np.diff(encoder.first_items)[encoder.item_columns]
        counts = counts + np.where(encoder.in_basket, 0.05, PSEUDO_COUNT / levels)
        return counts / encoder.by_column(counts)[:, encoder.item_columns]

    def _independent(self, means: Floats, variances: Floats) -> Clusters:
        variances, weights = np.maximum(variances, self.floors), self.encoder.number_weights
        constants = -(LOG_2PI + np.log(variances * self.units**2 / weights) + means**2 / variances) / 2
        terms = np.hstack([constants, means / variances, -0.5 / variances]) * np.tile(weights, 3)
        return Clusters(terms, means, 1 / variances, constants)

    def _correlated(self, means: Floats, upper: Floats) -> Clusters:
        (left, right), count = self._products, len(self.units)
        covariances = np.empty((len(means), count, count))
        covariances[:, left, right] = covariances[:, right, left] = upper
        diagonal = np.arange(count)
        covariances[:, diagonal, diagonal] = np.abs(covariances[:, diagonal, diagonal]) * (1 + 1e-9) + self.floors
        precisions = np.linalg.inv(covariances)
        constants = -(count * LOG_2PI + np.linalg.slogdet(covariances)[1]) / 2
        linear = np.einsum("cij,cj->ci", precisions, means)
        at_origin = constants - np.einsum("ci,ci->c", linear, means) / 2 - np.log(self.units).sum()
        quadratic = precisions[:, left, right] * np.where(left == right, -0.5, -1)
        return Clusters(np.column_stack([at_origin, linear, quadratic]), means, precisions, constants)

    def parameter_count(self, k: int) -> int:
        spreads = len(self._products[0]) * (1 if self.covariance.startswith("shared") else k)
        return k - 1 + k * (len(self.units) + self.encoder.item_count - len(self.encoder.categories)) + spreads


@dataclass(frozen=True, eq=False)
class MixtureModel(Model):
    family: MixtureFamily
    totals: Floats

    @cached_property
    def clusters(self) -> Clusters:
        return self.family.clusters(self.totals, np.array([0, len(self.totals)]))

    @property
    def parameter_count(self) -> float:
        return self.family.parameter_count(len(self.totals))

    def place(self, features: Features) -> Placement:
        scores = self.family.log_densities(features, self.clusters)
        log_likelihoods = soft.softmax(scores, np.array([0, len(scores)]))[0][0]
        return Placement(scores.argmax(axis=0).astype(LABEL), memberships=scores, log_likelihoods=log_likelihoods)


def _floor(values: Floats, weights: Floats) -> float:
    """The least variance. Without one, rounded values and a spike at zero would each become a cluster."""
    distinct, places = np.unique(values, return_inverse=True)
    if len(distinct) < 2:
        return 1 / 3
    spike = np.bincount(places, weights).max() / max(weights.sum(), 1e-300) if len(values) >= 30 else 0
    rounding = np.median(np.diff(distinct)) ** 2 / (2 * np.pi)  # Any less gives one value a probability above 1.
    return float(np.clip(max(rounding, spike**2 / 2), LEAST_VARIANCE, 1 / 3))


@cached_function
def _design(rows: Features, family: MixtureFamily) -> _Design:
    features, count = family.view(rows), len(family.units)
    present: Any = ~np.isnan(features.values)
    numbers = (features.scaled - family.medians) / family.units
    gappy = np.flatnonzero(~present.all(axis=1) & (not family.is_diagonal))
    gappy_numbers = np.where(present[gappy], numbers[gappy], np.nan)
    present = present if family.is_diagonal else present.all(axis=1, keepdims=True)
    numbers *= present
    products = [numbers**2] if family.is_diagonal else [numbers[:, [i]] * numbers[:, i:] for i in range(count)]
    matrix = features.design([np.ones((len(features), 1)), present, numbers, *products])
    return _Design(matrix, gappy, gappy_numbers)


class _Scales(NamedTuple):
    medians: Floats
    units: Floats
    floors: Floats


@cached_function
def _scales(features: Features) -> _Scales:
    encoder = features.encoder
    units = encoder.of_numbers("spread") / encoder.of_numbers("scale") * np.sqrt(encoder.number_weights)
    columns = zip(features.scaled.T / units[:, None], features.gaps.T, strict=False)
    floors = np.array([_floor(column, features.weights * ~gaps) for column, gaps in columns], float)
    return _Scales(np.median(features.scaled, axis=0), units, floors)
