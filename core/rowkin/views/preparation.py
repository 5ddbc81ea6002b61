"""Decides how the columns are cleaned and scaled: which are kept, which are skewed, and which levels are too rare."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import compress
from typing import Literal

import numpy as np

from rowkin.features.batch import Features
from rowkin.features.encoder import Category, Encoder, Number, with_common_scales
from rowkin.features.magnitudes import mean_and_deviation
from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.caches import cached_function, cached_property
from rowkin.models.preparation import Preparation, asinh
from rowkin.views.marginals import warp
from rowkin.views.screening import MANY_LEVELS, two_valued_numbers

Scaling = Literal["even", "standard", "range", "given"]

LEAST_SIGHTINGS = 3
RANGE_IN_DEVIATIONS = 4
"""A range is scaled to this length, at which numbers weigh about as much beside categories as standardised ones."""


@dataclass(frozen=True, eq=False)
class Survey:
    """Unweighted rows of a table, from which its preparations are decided."""

    rows: Features
    """With the numbers that have two values as categories."""
    two_valued: list[str]
    tail: float
    """The share of a column's values, at each end, that is too small to be a cluster and so sets no scale."""

    @classmethod
    def of(cls, rows: Features, least_share: float) -> Survey:
        """`least_share` is that of the rows in the smallest cluster."""
        two_valued = two_valued_numbers(rows)
        if two_valued:
            rows = rows.binning(two_valued)
        return cls(rows, two_valued, tail=min(0.02, max(least_share, 2 / len(rows))))

    @cached_property
    def warps(self) -> dict[str, tuple[float, float]]:
        """For each skewed number, the origin and unit of its asinh."""
        columns = zip(self.rows.encoder.plain_numbers, self.rows.values.T, strict=False)
        found = {number.name: warp(values, self.tail) for number, values in columns}
        return {name: parameters for name, parameters in found.items() if parameters}

    def preparation(self, names: Collection[str], scaling: Scaling) -> Preparation:
        """The view of the named columns, with no outliers set aside."""
        encoder = self.rows.encoder
        places = [j for j, number in enumerate(encoder.numbers) if number.name in names]
        warps = self.warps if scaling == "even" else {}
        parameters = [warps.get(encoder.numbers[j].name, (0, np.nan)) for j in places]
        origins, units = np.array(parameters, float).reshape(-1, 2).T
        numbers = [_scaled(self, j, scaling) for j in places]
        if scaling != "given":
            numbers = with_common_scales(numbers)
        categories, merged_levels = _rare_levels_merged(self.rows.select(names))
        as_categories = [name for name in self.two_valued if name in names]
        return Preparation(
            Encoder(numbers=numbers, categories=categories), as_categories, origins, units, merged_levels
        )


@cached_function
def _scaled(survey: Survey, place: int, scaling: Scaling) -> Number:
    """The number at that place, scaled by the bulk of its values, so that a few far ones do not squeeze the rest."""
    number = survey.rows.encoder.numbers[place]
    values = survey.rows.values[:, place]
    values = values[~np.isnan(values)]
    if scaling == "given" or not len(values):
        return number
    if scaling == "range":
        standard = _scaled(survey, place, "standard")
        length = standard.high - standard.low
        return standard.model_copy(update={"scale": length / RANGE_IN_DEVIATIONS or 1.0})
    edges = np.array(number.edges)
    if scaling == "even":
        if number.name not in survey.warps:
            return _scaled(survey, place, "standard")
        origin, unit = survey.warps[number.name]
        values = asinh(values, origin, unit)
        edges = asinh(edges, origin, unit)
    bulk = _bulk(values, survey.tail)
    mean, deviation = mean_and_deviation(bulk)
    deviation = deviation or 1.0
    return Number(
        name=number.name,
        weight=number.weight,
        mean=mean,
        centre=mean,
        low=bulk.min(),
        high=bulk.max(),
        deviation=deviation,
        scale=deviation,
        spread=deviation,
        edges=edges.tolist(),
        direction=number.direction,
    )


def _bulk(values: Floats, tail: float) -> Floats:
    """The values, clipped to one length of their range without its tails beyond each end of that range."""
    ordered = np.sort(values)
    left_out = round(tail * (len(values) - 1))
    low = ordered[left_out]
    high = ordered[-1 - left_out]
    return ordered.clip(2 * low - high, 2 * high - low) if low < high else ordered


def _rare_levels_merged(rows: Features) -> tuple[list[Category], dict[str, Ints]]:
    """A level that the survey hardly sees can tell no cluster apart, and thousands of them make the fit slow."""
    categories = list(rows.encoder.categories)
    merged_levels = {}
    for j, category in enumerate(rows.encoder.coded):
        codes = rows.codes[:, j]
        is_common = np.bincount(codes[codes >= 0], minlength=len(category.levels)) >= LEAST_SIGHTINGS
        if (~is_common).sum() > MANY_LEVELS:
            levels = [*compress(category.levels, is_common), "(rare)"]
            categories[j] = Category(name=category.name, weight=category.weight, levels=levels)
            merged_levels[category.name] = np.where(is_common, np.cumsum(is_common) - 1, len(levels) - 1)
    return categories, merged_levels
