"""Decides the view that a default sweep fits: no copied or unrelated columns, skew evened out, outliers set aside."""

from dataclasses import replace
from itertools import compress

import numpy as np

from rowkin.algorithms import lloyd
from rowkin.algorithms.base import Context
from rowkin.algorithms.coreset import coreset
from rowkin.features.batch import Features
from rowkin.features.encoder import Category, Encoder, Number
from rowkin.features.table import Table
from rowkin.kernels.arrays import LABEL, Floats, Ints
from rowkin.kernels.lanes import NARROW
from rowkin.models.centres import Centres
from rowkin.models.costs import CentreRule, costs_of
from rowkin.models.preparation import Preparation, asinh_transformed
from rowkin.selection.marginals import warp
from rowkin.selection.screening import MANY_LEVELS, screen
from rowkin.statistics.tallies import tally_rows

SURVEY_ROWS = 4000
LEAST_SIGHTINGS = 3
ROUGH_CENTRES = 24
OUTLYING = 3.0
"""An outlier is this many times as far from the nearest rough centre as 95% of the rows are."""
LEAST_REACH = 1.5
"""And at least this many standard deviations."""


def least_cluster_size(table: Table) -> float:
    """2% of a small table, and ever less of a large one."""
    rows = table.weights.sum() / table.pool.independent_row_weight
    return max(min(0.02 * rows, 20), 0.0002 * rows, 2 if rows >= 20 else 1) * table.pool.independent_row_weight


def prepare(context: Context, least_size: float, rescale: bool) -> tuple[Preparation, list[str]]:
    """The view, and sentences on what it changes. `rescale` is off when the user chose a scale."""
    rows, total = context.table.pool.as_evidence(SURVEY_ROWS)[1], context.table.weights.sum()
    binary = [
        number.name
        for number, column in zip(rows.encoder.numbers, rows.values.T, strict=True)
        if _is_binary(number, column)
    ]
    rows = rows.binning(binary) if binary else rows
    repeated, unrelated = screen(rows, context.random())
    rows = rows.select(set(rows.encoder.names).difference(repeated, unrelated))
    binary = [name for name in binary if name in rows.encoder.names]
    numbers, tail = rows.encoder.numbers, min(0.02, max(least_size / total, 2 / len(rows)))
    warps = [warp(column, tail) if rescale else None for column in rows.values.T]
    origins, units = np.array([one or (0, np.nan) for one in warps], float).reshape(-1, 2).T
    if rescale:
        warped = asinh_transformed(rows.values, origins, units)
        numbers = [_rescaled(number, column, tail) for number, column in zip(numbers, warped.T, strict=True)]
    categories, merged = _rare_levels_merged(rows)
    view = Preparation(Encoder(numbers=numbers, categories=categories), binary, origins, units, merged)
    if numbers and len(context.table.pool) >= 20:
        view = _guarded(view, context, least_size)
    skewed = [number.name for number, one in zip(numbers, warps, strict=True) if one]
    changes = [
        ("left out copies of other columns", repeated),
        ("left out columns that are related to no other and have a single peak", unrelated),
        ("evened out skewed columns", skewed),
        ("took the rarest levels as one", list(merged)),
    ]
    notes = [f"The fit {what}: {_listed(names)}." for what, names in changes if names]
    if (pool := context.table.pool).duplicates_are_copies:
        notes.append(f"The rows repeat {len(pool):,} distinct ones, so only those count as evidence for groups.")
    return view, notes


def _is_binary(number: Number, values: Floats) -> bool:
    return len(number.edges) == 1 and len(values) >= 20 and len(np.unique(values[~np.isnan(values)])) == 2


def _rare_levels_merged(rows: Features) -> tuple[list[Category], dict[str, Ints]]:
    """A level that the survey hardly sees can tell no cluster apart, and thousands of them make the fit slow."""
    categories, merged = list(rows.encoder.categories), {}
    for j, category in enumerate(rows.encoder.coded):
        is_common = np.bincount(rows.codes[:, j] + 1, minlength=len(category.levels) + 1)[1:] >= LEAST_SIGHTINGS
        if (~is_common).sum() > MANY_LEVELS:
            levels = [*compress(category.levels, is_common), "(rare)"]
            categories[j] = Category(name=category.name, weight=category.weight, levels=levels)
            merged[category.name] = np.where(is_common, np.cumsum(is_common) - 1, len(levels) - 1)
    return categories, merged


def _rescaled(number: Number, values: Floats, tail: float) -> Number:
    """Standardised by the bulk of its values, so that a few far ones do not squeeze the rest."""
    present = values[~np.isnan(values)]
    if not len(present):
        return number
    low, high = np.quantile(present, [tail, 1 - tail], method="nearest")
    bulk = present.clip(2 * low - high, 2 * high - low) if low < high else present
    deviation = float(bulk.std()) or 1.0
    facts = {"mean": bulk.mean(), "centre": bulk.mean(), "low": present.min(), "high": present.max()}
    return Number(
        name=number.name, weight=number.weight, deviation=deviation, scale=deviation, spread=deviation, **facts
    )


def _guarded(view: Preparation, context: Context, least_size: float) -> Preparation:
    """Cover the rows with rough centres on the numbers, keep those with a real following, and measure their reach."""
    pool = view.apply(context.table.pool.features)
    rule = CentreRule.of(pool.encoder, factor=0)
    features = coreset(context.table.pool.seen_as(pool), SURVEY_ROWS).features
    count = int(np.clip(features.weights.sum() / least_size / 4, 1, min(ROUGH_CENTRES, len(features))))
    run = lloyd.run_from_seeds(features, rule, context.random().random((count, NARROW)))
    tally = tally_rows(features, run.labels.astype(LABEL), count)
    tally.sizes[tally.sizes < min(least_size, tally.sizes.max())] = 0
    rough = Centres(*costs_of(tally, pool.encoder, rule))
    usual = np.quantile(rough.cheapest(features)[1], 0.95, weights=features.weights, method="inverted_cdf")
    deviation = float(pool.encoder.scaled_deviations.max())
    return replace(
        view, outlier_centres=rough, outlier_distance=max(OUTLYING * float(np.sqrt(usual)), LEAST_REACH * deviation)
    )


def _listed(names: list[str]) -> str:
    return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")
