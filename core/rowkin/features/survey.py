"""Fits the encoder: `fit_encoder` makes one pass for levels and moments, and `with_quantiles` adds the rest."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rowkin.errors import InvalidInput, TooLarge
from rowkin.features.arrow import is_list
from rowkin.features.bins import SHARE_TOLERANCE, bin_edges
from rowkin.features.cells import as_numbers, as_text, level_name, repeat_per_entry
from rowkin.features.choice import directions_among
from rowkin.features.columns import Column
from rowkin.features.directions import Direction
from rowkin.features.encoder import Category, Encoder, Number, with_common_scales
from rowkin.features.magnitudes import LARGEST_NUMBER, common_unit, finest_scale
from rowkin.features.moments import Moments
from rowkin.features.ordering import in_canonical_order
from rowkin.features.passes import Passes
from rowkin.features.ranks import Ranking
from rowkin.kernels.arrays import Floats, sum_by
from rowkin.specs.features import FeatureKinds, FeatureSpec

MAX_LEVELS = 200_000
LEVELLED_KINDS = ("categorical", "ordinal", "basket")
SWAMPED = 1e4
"""A column's deviation is this many times the width of its bulk only if a few far cells make all of it."""

LevelWeights = dict[str, float]
"""For each value of a column, as text, the total weight of the rows that have it."""


@dataclass(frozen=True, eq=False)
class Survey:
    """What the first pass learns from some rows. Rows of weight 0, such as dropped ones, count for nothing."""

    moments: Moments
    """Of the numeric features, and then the directions' axes. Ordinals' ranks are not yet known."""
    levels: dict[str, LevelWeights]
    """For each feature that has levels, by name."""
    rows: int
    total_weight: float
    has_whole_weights: bool

    @classmethod
    def of(cls, batch: pa.RecordBatch, kinds: FeatureKinds, directions: list[Direction], spec: FeatureSpec) -> Survey:
        weights = _row_weights(batch, kinds, spec)
        numeric_columns = (as_numbers(name, batch[name]) for name in _numeric_names(kinds))
        axes = (axis for direction in directions for axis in direction.encode(batch).T)
        with_levels = [name for name, kind in kinds.items() if kind in LEVELLED_KINDS]
        return cls(
            moments=Moments.of(chain(numeric_columns, axes), weights),
            levels={name: _level_weights(name, batch[name], weights) for name in with_levels},
            rows=int(np.count_nonzero(weights)),
            total_weight=weights.sum(),
            has_whole_weights=not spec.row_weights or bool((weights == np.rint(weights)).all()),
        )

    def shares_of(self, category: Category) -> list[float]:
        """The share of all the weight that each of its levels has."""
        level_weights = self.levels[category.name]
        return [level_weights.get(level, 0) / self.total_weight for level in category.levels]

    def __add__(self, other: Survey) -> Survey:
        """The survey of both sets of rows. It takes over and changes `self.levels`, which may be too large to copy."""
        for name, other_weights in other.levels.items():
            level_weights = self.levels[name]
            for level, weight in other_weights.items():
                level_weights[level] = level_weights.get(level, 0) + weight
            _check_level_count(name, len(level_weights))
        return Survey(
            moments=self.moments + other.moments,
            levels=self.levels,
            rows=self.rows + other.rows,
            total_weight=self.total_weight + other.total_weight,
            has_whole_weights=self.has_whole_weights and other.has_whole_weights,
        )


def _numeric_names(kinds: FeatureKinds) -> list[str]:
    return [name for name, kind in kinds.items() if kind == "numeric"]


def _row_weights(batch: pa.RecordBatch, kinds: FeatureKinds, spec: FeatureSpec) -> Floats:
    weights = np.ones(batch.num_rows)
    if spec.row_weights:
        weights *= as_numbers(spec.row_weights, batch[spec.row_weights])
    if spec.missing == "drop":
        for name, kind in kinds.items():
            if kind != "basket":
                is_gap = pc.is_null(batch[name], nan_is_null=True).to_numpy(zero_copy_only=False)
                weights[is_gap] = 0
    return weights


def _level_weights(name: str, cells: pa.Array, weights: Floats) -> LevelWeights:
    if is_list(cells.type):
        return _level_weights(name, pc.list_flatten(cells), repeat_per_entry(weights, cells))
    values, positions = as_text(cells)
    _check_level_count(name, len(values))
    # A gap's position is -1, so the gaps are summed in an extra first group, which is left off.
    totals = sum_by(positions + 1, weights, len(values) + 1)[1:]
    pairs = zip(values.to_pylist(), totals.tolist(), strict=True)
    return {value: total for value, total in pairs if total and value is not None}


def _check_level_count(name: str, count: int) -> None:
    if count > MAX_LEVELS:
        raise TooLarge(f"Column {name!r} has more than {MAX_LEVELS:,} different values. Exclude it from the features.")


def fit_encoder(passes: Passes, kinds: FeatureKinds, spec: FeatureSpec) -> Encoder:
    """The encoder for the features in `kinds`, in their canonical order. It lacks what `with_quantiles` adds."""
    directions = directions_among(kinds, spec, passes.source)
    survey: Survey = passes.total(lambda batch, _: Survey.of(batch, kinds, directions, spec))
    if not survey.rows:
        raise InvalidInput("No row is left: each has a gap or a weight of 0. Set `features.missing` to `keep`.")
    numeric_positions = {name: position for position, name in enumerate(_numeric_names(kinds))}
    numbers = []
    categories = []
    for name, kind in kinds.items():
        column = passes.source.column(name)
        weight = spec.weights.get(name, 1.0)
        if kind == "numeric":
            number = Number(name=name, weight=weight, is_time=column.holds == "times")
            numbers.append(_with_moments(number, survey.moments, numeric_positions[name], spec))
        elif kind == "ordinal":
            numbers.append(_ordinal(column, weight, survey.levels[name], spec))
        elif kind in LEVELLED_KINDS:
            # Every category must have an item, even one that holds only gaps.
            levels = sorted(survey.levels[name]) or [""]
            categories.append(Category(name=name, weight=weight, levels=levels, basket=kind == "basket"))
    for position, axis in enumerate(_axes_of(directions, spec), start=len(numeric_positions)):
        numbers.append(_with_moments(axis, survey.moments, position, spec))
    if spec.scale == "none":
        unit = common_unit(np.array([number.high - number.low for number in numbers]))
        numbers = [number.model_copy(update={"scale": unit}) for number in numbers]
    encoder = Encoder(
        numbers=numbers,
        categories=sorted(categories, key=lambda category: category.basket),
        drop_gaps=spec.missing == "drop",
        row_weights=spec.row_weights,
        row_weight_factor=1.0 if survey.has_whole_weights else survey.rows / survey.total_weight,
        table_order=list(kinds),
    )
    level_shares = {category.name: survey.shares_of(category) for category in categories}
    return in_canonical_order(encoder, level_shares, passes)


def _axes_of(directions: list[Direction], spec: FeatureSpec) -> list[Number]:
    """A weight on either column of a location is the location's."""
    axes = []
    for direction in directions:
        weight = max((spec.weights[name] for name in direction.columns if name in spec.weights), default=1.0)
        axes += [Number(name=name, weight=weight, direction=direction) for name in direction.axis_names]
    return axes


def _ordinal(column: Column, weight: float, level_weights: LevelWeights, spec: FeatureSpec) -> Number:
    """A number whose values are the ranks of the levels, with a bin for each."""
    levels = _ordered_levels(column, level_weights, spec)
    ranks = np.arange(len(levels), dtype=float)
    rank_weights = np.array([level_weights.get(level, 0.0) for level in levels], float)
    number = Number(name=column.name, weight=weight, levels=levels, edges=(ranks[:-1] + 0.5).tolist())
    return _with_moments(number, Moments.of([ranks], rank_weights), position=0, spec=spec)


def _ordered_levels(column: Column, level_weights: LevelWeights, spec: FeatureSpec) -> list[str]:
    """In the spec's order, or else the column's own. A column that has neither holds numbers."""
    given = spec.levels.get(column.name) or column.levels
    if given is None:
        return sorted(level_weights, key=float) or [""]
    levels = [level_name(level) for level in given]
    unlisted = level_weights.keys() - set(levels)
    if unlisted:
        raise InvalidInput(
            f"Column {column.name!r} holds {min(unlisted)!r}, which `features.levels` does not list. Add it."
        )
    return levels


def _with_moments(number: Number, moments: Moments, position: int, spec: FeatureSpec) -> Number:
    """Add the statistics at `position` in `moments`, and the centre and scale that follow from them."""
    total_weight = float(moments.weights[position])
    if not total_weight:
        return number
    low = float(moments.lows[position])
    high = float(moments.highs[position])
    if max(-low, high) > LARGEST_NUMBER:
        raise InvalidInput(f"Column {number.name!r} holds a number beyond ±{LARGEST_NUMBER:g}. Mend or exclude it.")
    mean = float(moments.means[position])
    deviation = float(moments.deviations[position])
    # The robust scale is replaced once the quartiles are known, unless they are equal.
    scale = {"standard": deviation, "robust": deviation, "range": high - low, "none": 1.0}[spec.scale]
    return number.model_copy(
        update={
            "mean": mean,
            "deviation": deviation,
            "low": low,
            "high": high,
            "centre": mean,
            "scale": max(scale, finest_scale(high - low)) if scale else 1.0,
            "spread": deviation if deviation else 1.0,
        }
    )


def with_quantiles(encoder: Encoder, ranking: Ranking, weights: Floats, spec: FeatureSpec) -> Encoder:
    """Add each number's bins, spread and robust scale, from the ranking and (rows,) weights of the pool's rows."""
    numbers = []
    for number, ranks, distinct in zip(encoder.numbers, ranking.ranks.T, ranking.distinct, strict=True):
        has_gaps = np.isnan(distinct[-1])
        values = distinct[:-1] if has_gaps else distinct
        value_weights = sum_by(ranks, weights)[: len(values)]
        numbers.append(_number_with_quantiles(number, values, value_weights, spec))
    return encoder.replacing(numbers=with_common_scales(numbers, is_scaled=spec.scale != "none"))


def _number_with_quantiles(number: Number, values: Floats, weights: Floats, spec: FeatureSpec) -> Number:
    if not len(values):
        return number
    lower, median, upper = _quartiles(values, weights)
    interquartile_range = upper - lower
    update: dict[str, object] = {}
    if not number.levels:
        update["edges"] = bin_edges(values, weights, spec.bins)
    bulk_width = interquartile_range or _usual_distance(values, median)
    is_swamped = bulk_width < number.deviation / SWAMPED
    # To subtract the mean of a swamped column would round away the differences within its bulk.
    if spec.scale == "robust" or is_swamped:
        update["centre"] = median
    if interquartile_range > 0 or is_swamped:
        update["spread"] = min(number.spread, bulk_width)
    if interquartile_range > 0 and spec.scale == "robust":
        update["scale"] = max(interquartile_range, finest_scale(number.high - number.low))
    return number.model_copy(update=update)


def _usual_distance(values: Floats, median: float) -> float:
    """From the median to the other distinct `values`, or infinity if there are none."""
    distances = np.abs(values[values != median] - median)
    return float(np.quantile(distances, 0.5, method="lower")) if len(distances) else np.inf


def _quartiles(values: Floats, weights: Floats) -> list[float]:
    """Of distinct, rising `values`. A quartile that falls between two of them is their mean."""
    cumulative_shares = np.cumsum(weights) / weights.sum()
    just_below_and_above = np.add.outer([0.25, 0.5, 0.75], [-SHARE_TOLERANCE, SHARE_TOLERANCE])
    neighbours = values[np.searchsorted(cumulative_shares, just_below_and_above)]
    return neighbours.mean(axis=1).tolist()
