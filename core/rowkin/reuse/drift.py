"""How far new rows have moved from those that a clustering was fitted on."""

import numpy as np

from rowkin.arrays import LABEL, Floats
from rowkin.results import ColumnDrift, Drift, ShareDrift
from rowkin.reuse import Earlier
from rowkin.tallies import Centroids


def drift(earlier: Earlier, sizes: dict[int, int], binned: Centroids, values: dict[str, np.ndarray]) -> Drift:
    before, after = (
        np.array([side[number] for number in sizes]) / max(1, sum(side.values())) for side in (earlier.sizes, sizes)
    )
    old_rows, encoder = earlier.fitted.overview.features.binned, binned.encoder
    old = Centroids.of(old_rows, np.zeros(len(old_rows), LABEL), 1).supports[0]
    new = binned.item_counts.sum(axis=0) / max(1, binned.sizes.sum())
    columns = []
    for category, first, last in zip(encoder.categories, encoder.first_items, encoder.first_items[1:], strict=False):
        # What is left of each side is its gaps and unseen values.
        sides = [np.append(side[first:last], max(0, 1 - side[first:last].sum())) for side in (old, new)]
        columns.append(ColumnDrift(column=category.name, psi=_psi(*sides)))
    return Drift(
        shares=[
            ShareDrift(cluster=number, before=was, after=now)
            for number, was, now in zip(sizes, before, after, strict=True)
        ],
        psi=_psi(before, after),
        columns=sorted(columns, key=lambda column: -column.psi),
        novel_rows=int(values["novel"].sum()),
        unseen_rows=int(values["unseen"].sum()),
    )


def _psi(before: Floats, after: Floats) -> float:
    """The population stability index, Σ (a − b) · log(a / b)."""
    before, after = (np.maximum(side / max(side.sum(), 1e-300), 1e-4) for side in (before, after))
    return float((after - before) @ np.log(after / before))
