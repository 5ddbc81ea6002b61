"""Mixtures of Gaussians for numbers and multinomials for categories, with the formulas of their E and M steps.

A row's design is 1, what it has present, its numbers, their products and its items. A cluster's log density is linear
in that design, and the design's totals, weighted by membership, are the sufficient statistics from which the M step
estimates the cluster. Several runs of EM may be stacked: run i has the clusters from `bounds[i]` to `bounds[i + 1]`.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rowkin.features.batch import Features
from rowkin.features.encoder import Encoder
from rowkin.features.magnitudes import FARTHEST
from rowkin.kernels.arrays import LABEL, Floats, Ints
from rowkin.kernels.caches import cached_function, cached_property
from rowkin.models import marginal
from rowkin.models.base import Model, Placement
from rowkin.models.marginal import LOG_2PI
from rowkin.models.memberships import linear_scores, one_run, softmax
from rowkin.models.mixture_scales import mixture_scales
from rowkin.statistics.tallies import CANCELLATION_NOISE

PSEUDO_COUNT = 0.5
"""For a whole column, spread evenly over its levels."""
BASKET_PSEUDO_COUNT = 0.05
"""For each item of a basket."""
LEAST_RELATIVE_VARIANCE = 1e-10
"""As a share of the squared mean. The terms of a narrower cluster's log density would cancel to their rounding."""


class TotalBlocks(NamedTuple):
    """The totals, split by the blocks of the design."""

    sizes: Floats
    """(clusters, 1)."""
    present: Floats
    """The weight of the rows that have each number, (clusters, numbers); if correlated, all numbers, (clusters, 1)."""
    sums: Floats
    """(clusters, numbers)."""
    products: Floats
    """(clusters, pairs): the squares or, for correlated numbers, the upper triangle of all products."""
    item_counts: Floats
    """(clusters, items)."""


class CorrelatedGaussians(NamedTuple):
    means: Floats
    """(clusters, numbers)."""
    precisions: Floats
    """(clusters, numbers, numbers): the inverse covariances."""
    log_peaks: Floats
    """(clusters,): the log density at the mean."""


class MixtureParameters(NamedTuple):
    """What the M step gives, in the form that the E step reads."""

    coefficients: Floats
    """(clusters, design columns): a row's log of prior times density is its design times these."""
    correlated: CorrelatedGaussians | None
    """For rows with gaps in correlated numbers, whose density is not linear in the design. None if diagonal."""


@dataclass(frozen=True, eq=False)
class MixtureFamily:
    """The mixtures of one kind of covariance over one table's features, for any k.

    A scaled number x is read as (x − median) / unit, so that products lose no digits.
    """

    encoder: Encoder
    covariance: str
    """`diagonal`, `shared_diagonal`, `shared` or `full`. Under the last two, the numbers are correlated."""
    medians: Floats
    """(numbers,)."""
    units: Floats
    """(numbers,)."""
    least_variances: Floats
    """(numbers,), in those units."""

    @classmethod
    def of(cls, features: Features, covariance: str) -> MixtureFamily:
        """With the scales of these rows. A table with no numbers is always `diagonal`."""
        encoder = features.encoder
        scales = mixture_scales(features)
        kind = covariance if encoder.numbers else "diagonal"
        return cls(encoder, kind, scales.medians, scales.units, scales.least_variances)

    @property
    def is_diagonal(self) -> bool:
        return self.covariance.endswith("diagonal")

    @property
    def is_shared(self) -> bool:
        """All clusters have the same covariance."""
        return self.covariance.startswith("shared")

    @staticmethod
    def view(features: Features) -> Features:
        """The table's rows under the family's encoder."""
        return features

    def parameter_count(self, k: int) -> int:
        """The free parameters of a mixture of k clusters."""
        priors = k - 1
        means = k * len(self.units)
        shares = k * (self.encoder.item_count - len(self.encoder.categories))
        covariances = self._pair_count if self.is_shared else k * self._pair_count
        return priors + means + shares + covariances

    def log_densities(self, features: Features, parameters: MixtureParameters) -> Floats:
        """(clusters, rows): the log of prior times density, with gaps marginalised. Its softmax is the E step."""
        design = _design(features, self)
        scores = linear_scores(parameters.coefficients, design.matrix)
        if parameters.correlated and len(design.incomplete_rows):
            means, precisions, log_peaks = parameters.correlated
            log_units = ~np.isnan(design.incomplete_numbers) @ np.log(self.units)
            of_numbers = marginal.log_densities(design.incomplete_numbers, means, precisions, log_peaks)
            scores[:, design.incomplete_rows] += of_numbers - log_units
        return scores

    def totals(self, features: Features, memberships: Floats, parameters: MixtureParameters | None) -> Floats:
        """(clusters, design columns): the sufficient statistics, from (clusters, rows) weighted memberships.

        Gaps in correlated numbers count at their expectation under `parameters`. Before there are any parameters, the
        numbers of a row with such a gap are left out.
        """
        design = _design(features, self)
        totals = np.ascontiguousarray(memberships @ design.matrix)
        if parameters and parameters.correlated and len(design.incomplete_rows):
            means, precisions, _ = parameters.correlated
            own = memberships[:, design.incomplete_rows]
            expected = marginal.expected_totals(design.incomplete_numbers, means, precisions, own)
            totals[:, 1 : 1 + expected.shape[1]] += expected  # The blocks `present`, `sums` and `products`.
        return totals

    def blocks(self, totals: Floats) -> TotalBlocks:
        """Views of the (clusters, design columns) totals."""
        return TotalBlocks(*(totals[:, columns] for columns in self._block_columns))

    def m_step(self, totals: Floats, bounds: Ints) -> MixtureParameters:
        """The parameters that the (clusters, design columns) totals of the stacked runs give.

        A covariance that is not shared borrows one row's worth from the pooled covariance of its run.
        """
        blocks = self.blocks(totals)
        left, right = self._pairs
        means = blocks.sums / np.maximum(blocks.present, 1e-12)
        scatter = blocks.products - blocks.sums[:, left] * means[:, right]
        scatter[np.abs(scatter) < CANCELLATION_NOISE * np.abs(blocks.products)] = 0
        pooled = _run_sums(scatter, bounds) / np.maximum(_run_sums(blocks.present, bounds), 1e-12)
        covariances = pooled if self.is_shared else (scatter + pooled) / (blocks.present + 1)
        if self.is_diagonal:
            correlated = None
            of_numbers = self._diagonal_coefficients(means, covariances)
        else:
            correlated = self._correlated_gaussians(means, covariances)
            of_numbers = self._correlated_coefficients(correlated)
        log_priors = np.log(np.maximum(blocks.sizes / _run_sums(blocks.sizes, bounds), 1e-300))
        log_shares = np.log(self.shares(blocks.item_counts)) * self.encoder.item_weights
        return MixtureParameters(np.hstack([log_priors, of_numbers, log_shares]), correlated)

    def shares(self, item_counts: Floats) -> Floats:
        """(clusters, items): the smoothed multinomial probabilities. A basket is read as repeated draws of items."""
        encoder = self.encoder
        levels = encoder.level_counts[encoder.item_columns]
        smoothed = item_counts + np.where(encoder.in_basket, BASKET_PSEUDO_COUNT, PSEUDO_COUNT / levels)
        return smoothed / encoder.by_column(smoothed)[:, encoder.item_columns]

    def _floors(self, means: Floats) -> Floats:
        """(clusters, numbers): the least variance about each of the `means`."""
        return np.maximum(self.least_variances, LEAST_RELATIVE_VARIANCE * means**2)

    def _diagonal_coefficients(self, means: Floats, estimated_variances: Floats) -> Floats:
        """Of each number's presence, value and square. A number's weight multiplies its log density."""
        variances = np.maximum(estimated_variances, self._floors(means))
        weights = self.encoder.number_weights
        at_origin = -(LOG_2PI + np.log(variances * self.units**2 / weights) + means**2 / variances) / 2
        return np.hstack([at_origin, means / variances, -0.5 / variances]) * np.tile(weights, 3)

    def _correlated_gaussians(self, means: Floats, upper_triangles: Floats) -> CorrelatedGaussians:
        k, count = means.shape
        left, right = self._pairs
        covariances = np.empty((k, count, count))
        covariances[:, left, right] = upper_triangles
        covariances[:, right, left] = upper_triangles
        # Raising the diagonal keeps the matrix positive definite, in spite of collinear numbers and of rounding.
        diagonal = np.arange(count)
        variances = np.abs(covariances[:, diagonal, diagonal])
        covariances[:, diagonal, diagonal] = variances * (1 + 1e-9) + self._floors(means)
        precisions, log_determinants = marginal.inverted(covariances)
        log_peaks = -(count * LOG_2PI + log_determinants) / 2
        return CorrelatedGaussians(means, precisions, log_peaks)

    def _correlated_coefficients(self, gaussians: CorrelatedGaussians) -> Floats:
        """Of the presence of all numbers, their values, and their products."""
        means, precisions, log_peaks = gaussians
        left, right = self._pairs
        linear = np.einsum("cij,cj->ci", precisions, means)
        at_origin = log_peaks - np.einsum("ci,ci->c", linear, means) / 2 - np.log(self.units).sum()
        # A product off the diagonal stands for both of its entries in the matrix.
        quadratic = precisions[:, left, right] * np.where(left == right, -0.5, -1)
        return np.column_stack([at_origin, linear, quadratic])

    @cached_property
    def _pairs(self) -> tuple[Ints, Ints]:
        """The two numbers in each of the design's products."""
        count = len(self.units)
        if self.is_diagonal:
            return np.arange(count), np.arange(count)
        return np.triu_indices(count)

    @property
    def _pair_count(self) -> int:
        left, _ = self._pairs
        return len(left)

    @cached_property
    def _block_columns(self) -> list[slice]:
        numbers = len(self.units)
        present = numbers if self.is_diagonal else 1
        widths = [1, present, numbers, self._pair_count, self.encoder.item_count]
        return [slice(stop - width, stop) for width, stop in zip(widths, np.cumsum(widths), strict=True)]


@dataclass(frozen=True, eq=False)
class MixtureModel(Model):
    """One fitted mixture. A row goes to the cluster with the highest posterior."""

    family: MixtureFamily
    totals: Floats
    """(clusters, design columns)."""

    @cached_property
    def parameters(self) -> MixtureParameters:
        return self.family.m_step(self.totals, one_run(len(self.totals)))

    @property
    def parameter_count(self) -> float:
        return self.family.parameter_count(len(self.totals))

    def place(self, features: Features) -> Placement:
        posteriors = self.family.log_densities(features, self.parameters)
        log_likelihoods, _ = softmax(posteriors, one_run(len(posteriors)))
        labels = posteriors.argmax(axis=0).astype(LABEL)
        return Placement(labels, memberships=posteriors, log_likelihoods=log_likelihoods[0])


def _run_sums(values: Floats, bounds: Ints) -> Floats:
    """For each cluster, the sum of the (clusters, …) values over all the clusters of its run."""
    return np.repeat(np.add.reduceat(values, bounds[:-1]), np.diff(bounds), axis=0)


class _Design(NamedTuple):
    matrix: Any
    """(rows, design columns), dense or sparse."""
    incomplete_rows: Ints
    """(incomplete,): the rows with a gap in correlated numbers. All their numbers are 0 in `matrix`."""
    incomplete_numbers: Floats
    """(incomplete, numbers), with NaN for the gaps."""


@cached_function
def _design(table_rows: Features, family: MixtureFamily) -> _Design:
    """Kept with the rows, for every round of EM and every model of the family."""
    features = family.view(table_rows)
    numbers = (features.scaled - family.medians) / family.units
    numbers.clip(-FARTHEST, FARTHEST, out=numbers)
    has_number = ~np.isnan(features.values)
    present: Any
    if family.is_diagonal:
        present = has_number
        incomplete_rows = np.empty(0, np.int64)
    else:
        present = has_number.all(axis=1, keepdims=True)
        incomplete_rows = np.flatnonzero(~present)
    incomplete_numbers = np.where(has_number[incomplete_rows], numbers[incomplete_rows], np.nan)
    numbers *= present
    if family.is_diagonal:
        products = [numbers**2]
    else:
        products = [numbers[:, [i]] * numbers[:, i:] for i in range(numbers.shape[1])]
    matrix = features.design([np.ones((len(features), 1)), present, numbers, *products])
    return _Design(matrix, incomplete_rows, incomplete_numbers)
