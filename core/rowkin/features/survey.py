"""Fits the encoder: one pass for levels and moments, then quantiles from the pool of sampled rows."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rowkin.errors import InvalidInput, TooLarge
from rowkin.features.arrow import is_list
from rowkin.features.bins import bin_edges
from rowkin.features.cells import as_numbers, as_text, level_name
from rowkin.features.encoder import Category, Encoder, Number
from rowkin.features.passes import Passes
from rowkin.features.source import Source
from rowkin.kernels.arrays import Floats
from rowkin.kernels.compilation import kernel
from rowkin.specs.features import FeatureSpec

LARGEST_NUMBER = 1e100
MAX_LEVELS = 200_000


@dataclass
class Survey:
    moments: Floats
    """For each number: weight, mean, sum of squared deviations, lowest and highest."""
    levels: dict[str, dict[str, float]]
    """For each other column, the weight of each value."""
    rows: int
    weight: float
    whole_weights: bool

    def __add__(self, other: "Survey") -> "Survey":
        (weight, mean, squares, low, high), theirs = self.moments.T, other.moments.T
        share = theirs[0] / np.maximum(weight + theirs[0], np.finfo(float).tiny)
        shift = theirs[1] - mean
        merged = (
            *(weight + theirs[0], mean + shift * share, squares + theirs[2] + shift**2 * weight * share),
            *(np.minimum(low, theirs[3]), np.maximum(high, theirs[4])),
        )
        for name, found in other.levels.items():
            known = self.levels[name]
            known.update({level: known.get(level, 0) + count for level, count in found.items()})
            _check_levels(name, len(known))
        whole = self.whole_weights and other.whole_weights
        return Survey(np.stack(merged, axis=1), self.levels, self.rows + other.rows, self.weight + other.weight, whole)


def survey(passes: Passes, kinds: dict[str, str], spec: FeatureSpec) -> Encoder:
    """The encoder for the given features, as yet without bins or a robust scale."""
    numeric = [name for name, kind in kinds.items() if kind == "numeric"]
    source, found = passes.source, passes.total(lambda batch, _: _survey(batch, kinds, spec))
    if not found.rows:
        raise InvalidInput("No row is left: each has a gap or a weight of 0. Set `features.missing` to `keep`.")
    moments = dict(zip(numeric, found.moments, strict=True))
    numbers, categories = [], []
    for name, kind in kinds.items():
        weight = spec.weights.get(name, 1.0)
        if kind == "numeric":
            is_time = source.column(name).holds == "times"
            numbers.append(_number(Number(name=name, weight=weight, is_time=is_time), moments[name], spec))
        elif kind == "ordinal":
            levels = _ordinal_levels(source, name, found.levels[name], spec)
            counts = np.array([found.levels[name].get(level, 0.0) for level in levels], float)
            ordinal = Number(name=name, weight=weight, levels=levels, edges=[*np.arange(len(levels) - 1) + 0.5])
            numbers.append(_number(ordinal, _moments_of(np.arange(len(levels), dtype=float), counts), spec))
        else:
            levels = sorted(found.levels[name]) or [""]
            categories.append(Category(name=name, weight=weight, levels=levels, basket=kind == "basket"))
    return Encoder(
        numbers=numbers,
        categories=sorted(categories, key=lambda category: category.basket),
        drop_gaps=spec.missing == "drop",
        row_weights=spec.row_weights,
        row_weight_factor=1.0 if found.whole_weights else found.rows / found.weight,
    )


def with_quantiles(number: Number, values: Floats, weights: Floats, spec: FeatureSpec) -> Number:
    """Add what needs a column's distinct sorted `values`: its bins, its spread and the robust scale."""
    if not len(values):
        return number
    shares = np.cumsum(weights) / weights.sum()
    around = np.searchsorted(shares, np.add.outer([0.25, 0.5, 0.75], [-1e-9, 1e-9]))
    first, median, third = values[around].mean(axis=1).tolist()
    update: dict[str, object] = {"spread": min(number.spread, third - first or np.inf)}
    if not number.levels:
        update["edges"] = bin_edges(values, weights, spec.bins)
    if spec.scale == "robust":
        update |= {"centre": median, "scale": third - first or number.scale}
    return number.model_copy(update=update)


def _survey(batch: pa.RecordBatch, kinds: dict[str, str], spec: FeatureSpec) -> Survey:
    weights = np.ones(batch.num_rows)
    if spec.row_weights:
        weights *= as_numbers(spec.row_weights, batch[spec.row_weights])
    if spec.missing == "drop":
        for name in (name for name, kind in kinds.items() if kind != "basket"):
            weights[pc.is_null(batch[name], nan_is_null=True).to_numpy(zero_copy_only=False)] = 0
    numbers = [_moments_of(as_numbers(name, batch[name]), weights) for name in kinds if kinds[name] == "numeric"]
    levels = {name: _level_weights(name, batch[name], weights) for name in kinds if kinds[name] != "numeric"}
    whole = not spec.row_weights or bool((weights == np.rint(weights)).all())
    return Survey(np.reshape(numbers, (-1, 5)), levels, int(np.count_nonzero(weights)), weights.sum(), whole)


def _level_weights(name: str, cells: pa.Array, weights: Floats) -> dict[str, float]:
    if is_list(cells.type):
        cells, weights = pc.list_flatten(cells), np.repeat(weights, pc.list_value_length(cells).fill_null(0))
    values, positions = as_text(cells)
    totals = np.bincount(positions + 1, weights, len(values) + 1)[1:].tolist()
    _check_levels(name, len(values))
    return {
        value: total for value, total in zip(values.to_pylist(), totals, strict=True) if total and value is not None
    }


def _check_levels(name: str, count: int) -> None:
    if count > MAX_LEVELS:
        raise TooLarge(f"Column {name!r} has more than {MAX_LEVELS:,} different values. Exclude it from the features.")


def _ordinal_levels(source: Source, name: str, found: dict[str, float], spec: FeatureSpec) -> list[str]:
    given = spec.levels.get(name) or source.column(name).levels
    if given is None:
        return sorted(found, key=float) or [""]
    levels = [level_name(level) for level in given]
    if stray := sorted(found.keys() - set(levels)):
        raise InvalidInput(f"Column {name!r} holds {stray[0]!r}, which `features.levels` does not list. Add it.")
    return levels


def _number(number: Number, moments: Floats, spec: FeatureSpec) -> Number:
    weight, mean, squares, low, high = moments.tolist()
    if not weight:
        return number
    if not max(-low, high) <= LARGEST_NUMBER:
        raise InvalidInput(f"Column {number.name!r} holds a number beyond ±{LARGEST_NUMBER:g}. Mend or exclude it.")
    mean, deviation = (mean, (squares / weight) ** 0.5) if low < high else (low, 0.0)
    scale = {"standard": deviation, "robust": deviation, "range": high - low, "none": 1.0}[spec.scale]
    measured = {"mean": mean, "centre": mean, "deviation": deviation, "low": low, "high": high}
    return number.model_copy(update=measured | {"scale": scale or 1.0, "spread": deviation or 1.0})


def _moments_of(values: Floats, weights: Floats) -> Floats:
    """Arrow's arrays are read-only; handing the kernel only such views keeps it to one compiled form."""
    view = np.ascontiguousarray(values).view()
    view.flags.writeable = False
    return _moments(view, weights)


@kernel
def _moments(values: Floats, weights: Floats) -> Floats:
    weight = total = squares = 0.0
    low, high = np.inf, -np.inf
    for i in range(len(values)):
        if weights[i] > 0 and not np.isnan(values[i]):
            weight += weights[i]
            total += weights[i] * values[i]
            low, high = min(low, values[i]), max(high, values[i])
    mean = total / weight if weight else 0.0
    for i in range(len(values)):
        if weights[i] > 0 and not np.isnan(values[i]):
            squares += weights[i] * (values[i] - mean) ** 2
    return np.array([weight, mean, squares, low, high])
