"""How far new rows have moved from those that a clustering was fitted on."""

from itertools import pairwise

import numpy as np

from rowkin.clusterings.earlier import Earlier
from rowkin.features.batch import Features
from rowkin.kernels.arrays import LABEL, Floats
from rowkin.results import ColumnDrift, Drift, ShareDrift
from rowkin.statistics.tallies import Centroids

LEAST_SHARE = 1e-4
"""An empty bin would make the index infinite."""


def drift(earlier: Earlier, sizes: dict[int, int], binned: Centroids, novel_rows: int, unseen_rows: int) -> Drift:
    """From the new rows' `sizes` by cluster number, outliers included, and their counts with numbers `binned`."""
    numbers = list(sizes)
    before = _shares(earlier.sizes, numbers)
    after = _shares(sizes, numbers)
    shares = [
        ShareDrift(cluster=number, before=old, after=new)
        for number, old, new in zip(numbers, before, after, strict=True)
    ]
    columns = _column_drifts(earlier.predictor.reference.features, binned)
    columns.sort(key=lambda column: -column.psi)
    psi = population_stability_index(before, after)
    return Drift(shares=shares, psi=psi, columns=columns, novel_rows=novel_rows, unseen_rows=unseen_rows)


def population_stability_index(before: Floats, after: Floats) -> float:
    """Σ (a − b) · log(a / b), over the shares of each bin before and after."""
    old = _normalised(before)
    new = _normalised(after)
    return float((new - old) @ np.log(new / old))


def _normalised(shares: Floats) -> Floats:
    return np.maximum(shares / max(shares.sum(), 1e-300), LEAST_SHARE)


def _shares(sizes: dict[int, int], numbers: list[int]) -> Floats:
    return np.array([sizes[number] for number in numbers]) / max(1, sum(sizes.values()))


def _column_drifts(reference: Features, binned: Centroids) -> list[ColumnDrift]:
    one_cluster = np.zeros(len(reference), LABEL)
    before = Centroids.of(reference.binned, one_cluster, 1).supports[0]
    after = binned.item_counts.sum(axis=0) / max(1, binned.sizes.sum())
    encoder = binned.encoder
    columns = []
    for category, (first, last) in zip(encoder.categories, pairwise(encoder.first_items), strict=True):
        psi = population_stability_index(_with_remainder(before[first:last]), _with_remainder(after[first:last]))
        columns.append(ColumnDrift(column=category.name, psi=psi))
    return columns


def _with_remainder(shares: Floats) -> Floats:
    """One more bin, for gaps and unseen values."""
    return np.append(shares, max(0, 1 - shares.sum()))
