"""The tests of one cloud as they apply to a table, and the level at which each rejects it."""

from dataclasses import replace

import numpy as np

from rowkin.features.batch import Features
from rowkin.features.sample import Sample
from rowkin.kernels.arrays import Floats, Ints, Mask
from rowkin.kernels.caches import cached_property
from rowkin.selection.structure.borders import Borders
from rowkin.selection.structure.columns import Amounts, read_answers, with_ratings_coded
from rowkin.selection.structure.copula import completed, scores_and_cloud
from rowkin.selection.structure.discriminant import Discriminant
from rowkin.selection.structure.moments import flatness_p_value, on_leading_axes, skewness_p_value
from rowkin.selection.structure.separation import filled_from_mates, separations
from rowkin.selection.structure.valleys import column_valleys, pair_valleys

SIGNIFICANCE = 0.01
"""Of each test of the table's shape."""
DEEP_VALLEY = 17.0
"""A deviance, which is about −2 log p. Even a flat cloud reaches it on only about one line in a thousand."""
APART = 4.5
"""In standard deviations. The halves of one Gaussian are 2.65 apart, and those of a uniform 3.46."""
REMOTE = 8.0
"""A cluster this many standard deviations from all others is a group, however rare it is."""

LEAST_ROWS = 5
"""Fewer rows are no group."""
LEAST_ANSWERS = 5
"""Fewer answers have so few combinations that one cloud of them can be cut cleanly."""
ROWS_PER_AXIS = 15
"""With fewer rows for each axis or level, a discriminant can part any two clusters."""
SHAPE_ROWS = 1200
CLOUD_ROWS = 4000
MOST_PAIRS = 8
LEFT_OUT = 1e-6
"""A weight that counts for nothing, unless a cluster has no other rows."""


class CloudTests:
    """A table as the tests read it. Labels are those of the searched rows, in two or more clusters, none empty."""

    def __init__(self, rows: Features, searched: Sample, column_count: int, random: np.random.Generator) -> None:
        """`rows` are unweighted rows of the pool, with the columns to test. `searched` may have more columns.

        The table had `column_count` columns. If few were kept, it may be for a chance pattern, so the tests ask more.
        """
        chances = max(1.0, column_count / len(rows.encoder.names))
        self._significance = SIGNIFICANCE / chances
        self._deep_valley = DEEP_VALLEY + 2 * np.log(chances)
        # In bits. The methods are taken to have tried as many borders as there are pairs of rows.
        self._empty_border = 2 * np.log2(len(searched))
        self._random = random
        self._rows = rows
        self._searched = searched.features.select(rows.encoder.names)

        reading = Amounts.of(rows)
        self._is_amount = reading.is_amount
        self._amounts = reading.read(rows, random)
        self._filled = completed(self._amounts, random)
        self._searched_amounts = reading.read(self._searched, random)

        centred = self._filled - self._filled.mean(axis=0)
        axis_count = max(2, len(searched) // ROWS_PER_AXIS)
        self._axes = np.linalg.eigh(centred.T @ centred).eigenvectors[:, -axis_count:]
        self._points = self._filled @ self._axes
        self._searched_points = completed(self._searched_amounts, random) @ self._axes

    def has_valley_in_column(self) -> bool:
        deviances = column_valleys(self._amounts)
        # Each further column is a further chance.
        return bool(len(deviances) and deviances.max() > self._deep_valley + 2 * np.log(len(deviances)))

    def has_valley_between(self, labels: Ints) -> bool:
        """Between some cluster and its nearest.

        Among many axes, some line has a dip by chance, and the methods find it. Unlike a real valley, it is gone from
        the slightly different lines that each half of the rows gives.
        """
        if not self._is_amount.any():
            return False
        pairs = self._discriminant(labels).neighbours(MOST_PAIRS)
        is_even = np.arange(len(labels)) % 2 == 0
        halves = [self._discriminant(labels, np.where(half, 1, LEFT_OUT)) for half in (is_even, ~is_even)]
        return bool(self._has_valley(halves, pairs).any())

    def has_empty_border(self, labels: Ints) -> bool:
        if not self._is_amount.any():
            return False
        return self._borders.has_island(labels) or bool((self._borders.emptiness(labels) > self._empty_border).any())

    def has_remote_cluster(self, labels: Ints) -> bool:
        """By the amounts alone."""
        if not self._is_amount.any():
            return False
        to_nearest = separations(Features.of_numbers(self._searched_points, self._searched.weights), labels).min(axis=1)
        sizes = np.bincount(labels)
        is_group = np.minimum(sizes, len(labels) - sizes) >= LEAST_ROWS
        return bool((is_group & (to_nearest > REMOTE)).any())

    def has_camps(self, labels: Ints) -> bool:
        """In a table of answers alone, where no valley or border can show, every two clusters are apart."""
        encoder = self._rows.encoder
        if self._is_amount.any() or encoder.has_baskets or len(encoder.names) < LEAST_ANSWERS:
            return False
        if len(self._rows) < ROWS_PER_AXIS * (encoder.item_count - len(encoder.categories)):
            return False
        return bool(np.bincount(labels, self._searched.weights).min() >= LEAST_ROWS) and self.parts_every_pair(labels)

    def differs_from_cloud(self) -> bool:
        """In its shape, from a Gaussian copula with the same correlations."""
        taken = np.linspace(0, len(self._rows) - 1, min(SHAPE_ROWS, len(self._rows))).astype(int)
        answers, is_nominal = read_answers(self._rows.take(taken), self._is_amount)
        if self._is_amount.sum() + len(is_nominal) < 2:
            return False
        scores = scores_and_cloud(self._filled[taken], answers, is_nominal, CLOUD_ROWS, self._random)
        real, cloud = on_leading_axes(*scores)
        return min(skewness_p_value(real, cloud), flatness_p_value(real, cloud)) < self._significance

    def parts_every_pair(self, labels: Ints) -> bool:
        """Whether each two clusters have a wide separation, an empty border or a valley."""
        amounts = filled_from_mates(self._searched_amounts, np.isnan(self._searched_amounts), labels, self._random)
        mixed = with_ratings_coded(self._searched, self._is_amount, np.nan_to_num(amounts) @ self._axes)
        codes = filled_from_mates(mixed.codes, mixed.codes < 0, labels, self._random)
        is_close = np.triu(separations(replace(mixed, codes=codes), labels) <= APART)
        if not is_close.any() or not self._is_amount.any():
            return not is_close.any()
        # This also clears two clusters that do not meet, whose emptiness is NaN.
        is_close &= self._borders.emptiness(labels) <= self._empty_border
        return bool(self._has_valley([self._discriminant(labels)], np.argwhere(is_close)).all())

    def _has_valley(self, discriminants: list[Discriminant], pairs: Ints) -> Mask:
        deviances = np.mean([pair_valleys(self._points, one, pairs) for one in discriminants], axis=0)
        # Filled cells are no evidence: they only repeat the chance dips of the others.
        observed_share = 1 - np.isnan(self._amounts).mean()
        return observed_share * deviances > self._deep_valley

    def _discriminant(self, labels: Ints, factors: Floats | float = 1) -> Discriminant:
        return Discriminant.of(self._searched_points, labels, self._searched.weights * factors)

    @cached_property
    def _borders(self) -> Borders:
        return Borders.of(self._searched_points)
