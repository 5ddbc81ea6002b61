"""Describes a cluster by each number's mean, and a 0/1 flag by its share too."""

from typing import NamedTuple

import numpy as np

from rowkin.clusterings.descriptors.traits import Subject, Traits, finite_or_zero, stacked
from rowkin.features.encoder import Number
from rowkin.kernels.arrays import Floats, Mask
from rowkin.statistics.tallies import Centroids, Scatter

SIGNIFICANT_DIGITS = 10
"""Of a column's spread, that a mean keeps. The rest is the noise of scaling it and scaling it back."""


class Present(NamedTuple):
    """(clusters, numbers), over the rows that have the number, in scaled units."""

    rows: Floats
    has_rows: Mask
    means: Floats
    squares: Floats
    """Summed squared deviations from `means`."""

    @property
    def overall_means(self) -> Floats:
        """(numbers,)."""
        return (self.rows * self.means).sum(axis=0) / self.rows.sum(axis=0)

    @property
    def overall_squares(self) -> Floats:
        """(numbers,): summed squared deviations from `overall_means`."""
        return (self.squares + self.rows * (self.means - self.overall_means) ** 2).sum(axis=0)


def without_gaps(centroids: Centroids, scatter: Scatter, columns: list[int]) -> Present:
    """Centroids and scatter read a gap as 0, so each gap's part is taken out again."""
    sizes = centroids.sizes[:, None]
    gaps = centroids.gap_counts[:, columns]
    rows = sizes - gaps
    has_rows = rows > 1e-9 * sizes
    means = np.where(has_rows, centroids.sums[:, columns] / rows, 0)
    filled_means = centroids.means[:, columns]
    squares = scatter.column_squares[:, columns] - gaps * filled_means**2 - rows * (means - filled_means) ** 2
    return Present(rows, has_rows, means, squares.clip(0))


@np.errstate(divide="ignore", invalid="ignore")
def number_traits(centroids: Centroids, scatter: Scatter, columns: list[int]) -> Traits:
    """Strength is the point-biserial correlation, and effect is Cohen's d. Means are in the column's own units."""
    present = without_gaps(centroids, scatter, columns)
    rows, has_rows, means, squares = present
    all_rows = rows.sum(axis=0)
    overall = present.overall_means
    all_squares = present.overall_squares
    above_the_rest = (means - overall) * all_rows / (all_rows - rows)
    correlation = finite_or_zero(above_the_rest * np.sqrt(rows * (all_rows - rows) / all_rows / all_squares))
    pooled_deviation = np.sqrt(all_squares * (1 - correlation**2) / all_rows)
    effect = np.where(correlation**2 < 1 - 1e-12, above_the_rest / pooled_deviation, np.nan)

    encoder = centroids.encoder
    numbers = [encoder.numbers[column] for column in columns]
    unit = (encoder.scales / np.sqrt(encoder.number_weights))[columns]
    centre = encoder.centres[columns]
    spread = encoder.spreads[columns]
    mean = _rounded(centre + means * unit, spread)
    overall_mean = _rounded(centre + overall * unit, spread)
    is_flag = _are_flags(numbers, overall_mean, np.sqrt(all_squares / all_rows) * unit)
    share = np.where(is_flag, mean.clip(0, 1), np.nan)
    figures = stacked(
        means.shape,
        strength=correlation.clip(-1, 1),
        support=share,
        lift=share / overall_mean,
        mean=mean,
        deviation=_rounded(np.sqrt(squares / rows) * unit, spread),
        overall_mean=overall_mean,
        effect=effect,
    )
    subjects = [
        Subject(number.name, "1" if flag else None, "days" if number.is_time else None)
        for number, flag in zip(numbers, is_flag.tolist(), strict=True)
    ]
    return Traits(subjects, figures, np.where(has_rows, np.abs(correlation), -np.inf))


@np.errstate(over="ignore")
def _are_flags(numbers: list[Number], means: Floats, deviations: Floats) -> Mask:
    """Values from 0 to 1 have a variance of m·(1 − m) only if none lies between the two."""
    has_ends = np.array([(one.low, one.high) == (0, 1) and not one.levels and not one.is_time for one in numbers])
    return has_ends & (np.abs(deviations**2 - means * (1 - means)) < 1e-9)


@np.errstate(over="ignore", invalid="ignore")
def _rounded(values: Floats, spread: Floats) -> Floats:
    """Values that are too extreme to shift by that many digits stay as they are."""
    factor = 10.0 ** (SIGNIFICANT_DIGITS - 1 - np.floor(np.log10(spread)))
    rounded = np.rint(values * factor) / factor + 0.0  # Adding 0 turns -0 into 0.
    return np.where(np.isfinite(rounded), rounded, values)
