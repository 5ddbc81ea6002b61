"""Ranks every category and number by its correlation with being in a cluster."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rowkin.features.batch import Features
from rowkin.kernels.arrays import LABEL, Floats, Ints, Mask
from rowkin.results import Descriptor
from rowkin.statistics.tallies import Centroids, Scatter

FIELDS = tuple(Descriptor.model_fields)
FIGURES = FIELDS[FIELDS.index("strength") :]
DescriptorValues = tuple[Any, ...]
"""A descriptor's values in the order of `FIELDS`. A sweep makes thousands, so they stay tuples until one is read."""

SIGNIFICANT_DIGITS = 10
"""Of a column's spread, that a mean keeps. The rest is the noise of scaling it and scaling it back."""


class Traits(NamedTuple):
    """Things that might describe a cluster: the numbers, or the categories' values."""

    subjects: list[tuple[str, str | None, str | None]]
    """Each trait's column, value and unit."""
    figures: Floats
    """(clusters, traits, `FIGURES`); NaN where one does not apply."""
    interest: Floats
    """(clusters, traits), to rank by; minus infinity where the trait is not true of the cluster."""


def traits(
    centroids: Centroids, scatter: Callable[[], Scatter], binned: Callable[[], Centroids], limit: int
) -> list[Traits]:
    """The traits from which each cluster's `limit` most telling descriptors will come.

    `scatter` gives the spread of the numbers, and `binned` the counts of the ordinals' levels, which are their bins.
    Each costs a pass over the table, so it is called only if there are such columns.
    """
    encoder = centroids.encoder
    measurements = [column for column, number in enumerate(encoder.numbers) if not number.levels]
    found = []
    if measurements:
        found.append(_number_traits(centroids, scatter(), measurements))
    if encoder.ordinals:
        counts = binned()
        is_level = ~np.isin(counts.encoder.item_columns, measurements)
        found.append(_category_traits(counts, is_level, limit))
    elif encoder.categories:
        found.append(_category_traits(centroids, np.ones(encoder.item_count, bool), limit))
    return found


def ranked(found: list[Traits], limit: int) -> list[list[DescriptorValues]]:
    """Each cluster's descriptors, at most `limit` of them, the most telling first."""
    subjects = [subject for part in found for subject in part.subjects]
    interest = np.hstack([part.interest for part in found])
    figures = np.hstack([part.figures for part in found])
    best = np.argsort(-interest.round(9), axis=1, kind="stable")[:, :limit]
    best_figures = np.take_along_axis(figures, best[:, :, None], axis=1)
    figures_or_none = np.where(np.isfinite(best_figures), best_figures, np.array(None)).tolist()
    true_counts = (interest > -np.inf).sum(axis=1).tolist()
    return [
        [(*subjects[trait], *values) for trait, values in zip(own[:count], own_figures, strict=False)]
        for own, own_figures, count in zip(best.tolist(), figures_or_none, true_counts, strict=True)
    ]


def as_record(values: DescriptorValues) -> Descriptor:
    return Descriptor(**dict(zip(FIELDS, values, strict=True)))


def describe_subset(features: Features, members: Mask, limit: int) -> list[Descriptor]:
    """What sets the (rows,) `members` apart from the other rows."""
    labels = np.where(members, 0, 1).astype(LABEL)
    k = 1 if members.all() else 2
    centroids = Centroids.of(features, labels, k)
    found = traits(
        centroids,
        scatter=lambda: Scatter.of(features, labels, centroids),
        binned=lambda: Centroids.of(features.binned, labels, k),
        limit=limit,
    )
    return [as_record(values) for values in ranked(found, limit)[0]]


def _figures(shape: tuple[int, ...], **given: Floats) -> Floats:
    return np.stack([np.broadcast_to(given.get(figure, np.nan), shape) for figure in FIGURES], axis=-1)


def _finite_or_zero(values: Floats) -> Floats:
    return np.nan_to_num(values, posinf=0, neginf=0)


@np.errstate(divide="ignore", invalid="ignore")
def _category_traits(centroids: Centroids, is_wanted: Mask, limit: int) -> Traits:
    """Strength is the φ coefficient, and effect is Cohen's h. Supports are shares of the whole cluster, with gaps."""
    sizes = centroids.sizes[:, None]
    share = sizes / sizes.sum()
    support = centroids.supports
    overall = centroids.item_counts.sum(axis=0) / sizes.sum()
    phi = _finite_or_zero((support - overall) * np.sqrt(share / (1 - share) / (overall * (1 - overall))))
    # Of two items that are as telling, the commoner comes first.
    interest = np.where((support > 0) & is_wanted, phi + 1e-6 * support, -np.inf)

    items = _contenders(interest, limit)
    inside = support[:, items]
    outside = (overall[items] - share * inside) / (1 - share)
    effect = 2 * (np.arcsin(np.sqrt(inside.clip(0, 1))) - np.arcsin(np.sqrt(outside.clip(0, 1))))
    lift = inside / overall[items]
    figures = _figures(inside.shape, strength=phi[:, items], support=inside, lift=lift, effect=effect)
    subjects: list[Any] = [(*centroids.encoder.item(item), None) for item in items.tolist()]
    return Traits(subjects, figures, interest[:, items])


def _contenders(interest: Floats, limit: int) -> Ints:
    """Of very many items, those that are among some cluster's best. The others need no figures."""
    count = interest.shape[1]
    if count <= 4 * limit:
        return np.arange(count)
    return np.unique(np.argpartition(-interest, limit, axis=1)[:, : limit + 1])


class Present(NamedTuple):
    """(clusters, numbers), over the rows that have the number, in scaled units."""

    rows: Floats
    has_rows: Mask
    means: Floats
    squares: Floats
    """Summed squared deviations from `means`."""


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
def _number_traits(centroids: Centroids, scatter: Scatter, columns: list[int]) -> Traits:
    """Strength is the point-biserial correlation, and effect is Cohen's d. Means are in the column's own units."""
    rows, has_rows, means, squares = without_gaps(centroids, scatter, columns)
    all_rows = rows.sum(axis=0)
    overall = (rows * means).sum(axis=0) / all_rows
    all_squares = (squares + rows * (means - overall) ** 2).sum(axis=0)
    above_the_rest = (means - overall) * all_rows / (all_rows - rows)
    correlation = _finite_or_zero(above_the_rest * np.sqrt(rows * (all_rows - rows) / all_rows / all_squares))
    pooled_deviation = np.sqrt(all_squares * (1 - correlation**2) / all_rows)
    effect = np.where(correlation**2 < 1 - 1e-12, above_the_rest / pooled_deviation, np.nan)

    encoder = centroids.encoder
    unit = (encoder.scales / np.sqrt(encoder.number_weights))[columns]
    centre = encoder.centres[columns]
    spread = encoder.spreads[columns]
    figures = _figures(
        means.shape,
        strength=correlation.clip(-1, 1),
        mean=_rounded(centre + means * unit, spread),
        deviation=_rounded(np.sqrt(squares / rows) * unit, spread),
        overall_mean=_rounded(centre + overall * unit, spread),
        effect=effect,
    )
    numbers = [encoder.numbers[column] for column in columns]
    subjects: list[Any] = [(number.name, None, "days" if number.is_time else None) for number in numbers]
    return Traits(subjects, figures, np.where(has_rows, np.abs(correlation), -np.inf))


@np.errstate(over="ignore", invalid="ignore")
def _rounded(values: Floats, spread: Floats) -> Floats:
    """Values that are too extreme to shift by that many digits stay as they are."""
    factor = 10.0 ** (SIGNIFICANT_DIGITS - 1 - np.floor(np.log10(spread)))
    rounded = np.rint(values * factor) / factor + 0.0  # Adding 0 turns -0 into 0.
    return np.where(np.isfinite(rounded), rounded, values)
