"""An earlier clustering on another table: scoring its rows, with their drift, and aligning a refit to it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from rowkin import parallel
from rowkin.arrays import LABEL, Floats, Ints
from rowkin.explain.descriptors import ranked, traits
from rowkin.features.passes import add
from rowkin.fitted import Fitted, Placed
from rowkin.host import Host
from rowkin.outcome import Clustering, Described, Outcome
from rowkin.results import DROPPED, OUTLIER, Candidate, ColumnDrift, Drift, Result, ShareDrift
from rowkin.source import Source
from rowkin.tallies import Centroids, Scatter

DESCRIPTORS = 25


@dataclass(frozen=True)
class Earlier:
    fitted: Fitted
    algorithm: str
    variant: str
    names: dict[int, str]
    sizes: dict[int, int]
    """With the outliers under -1."""


def assign(source: Source, earlier: Earlier, host: Host) -> Outcome:
    """A clustering of the new table with the earlier one's numbers and names."""
    fitted, slots = earlier.fitted, max(earlier.names) + 1
    reference = Centroids.of(fitted.overview.features, fitted.overview_labels, slots)
    parts: list[dict[str, np.ndarray]] = []
    sums: Any = None
    with parallel.serial_blas():
        for placed in fitted.place_all(source):
            parts.append(_row_values(placed))
            features, labels = placed.features, placed.labels
            counted = np.where(labels == OUTLIER, LABEL(slots), labels)
            # Squares are taken about the earlier centroids, which are known before the pass.
            part = [
                Centroids.of(features, labels, slots),
                Scatter.of(features, labels, reference),
                Centroids.of(features.binned, counted, slots + 1),
            ]
            sums = part if sums is None else add(sums, part)
            host.progress(0.9 * sum(len(one["cluster"]) for one in parts) / source.rows, "placing")
    values = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    plain, scatter, binned = sums
    scatter = replace(
        scatter, column_squares=scatter.column_squares - plain.sizes[:, None] * (plain.means - reference.means) ** 2
    )
    clustered = Centroids(binned.encoder, binned.sizes[:-1], binned.sums[:-1], binned.counts[:-1])
    descriptors = (
        ranked(traits(plain, lambda: scatter, lambda: clustered, DESCRIPTORS), DESCRIPTORS)
        if plain.sizes.any()
        else [[]] * slots
    )
    counts = np.bincount(values["cluster"] - DROPPED, minlength=slots - DROPPED)
    sizes = {number: int(counts[number - DROPPED]) for number in (*earlier.names, OUTLIER)}
    described = [
        Described(number, name, sizes[number], {}, descriptors[number]) for number, name in earlier.names.items()
    ]
    candidate = Candidate(
        clustering_id=f"{host.id_prefix}0",
        algorithm=earlier.algorithm,
        variant=earlier.variant,
        k=len(described),
        sizes=sorted((one.size for one in described), reverse=True),
        outliers=sizes[OUTLIER],
        scores={},
        details={},
    )
    drift = _drift(earlier, sizes, binned, values)
    return Outcome(Result(candidates=[candidate], drift=drift), [Clustering(candidate, values, described, fitted)])


def aligned(clustering: Clustering, before: Ints, earlier: Earlier) -> Clustering:
    """Renumber and rename by best overlap with `before`, the earlier clustering's labels for the same rows."""
    labels, count, slots = clustering.labels, len(clustering.described), max(earlier.names) + 1
    cells = (before.astype(np.intp) - DROPPED) * (count - DROPPED) + labels - DROPPED
    overlaps = np.bincount(cells, minlength=(slots - DROPPED) * (count - DROPPED)).reshape(-1, count - DROPPED)
    inner = overlaps[-DROPPED:, -DROPPED:]
    matched = {
        new: old
        for old, new in zip(*(part.tolist() for part in linear_sum_assignment(-inner)), strict=True)
        if inner[old, new]
    }
    fresh = iter(range(slots, slots + count))
    numbers = np.array(
        [*(matched[new] if new in matched else next(fresh) for new in range(count)), DROPPED, OUTLIER], LABEL
    )
    moved = [
        {"from": int(old + DROPPED), "to": int(numbers[new + DROPPED]), "rows": int(overlaps[old, new])}
        for old, new in zip(*np.nonzero(overlaps), strict=True)
        if old and new
    ]
    described = [
        one._replace(number=int(number), name=earlier.names.get(number, one.name))
        for one, number in zip(clustering.described, numbers.tolist(), strict=False)
    ]
    fitted = clustering.fitted
    return Clustering(
        clustering.candidate.model_copy(update={"details": clustering.candidate.details | {"moved": moved}}),
        clustering.row_values | {"cluster": numbers[labels], "previous": before},
        sorted(described),
        replace(fitted, numbering=numbers[fitted.numbering], overview_labels=numbers[fitted.overview_labels]),
    )


def _row_values(placed: Placed) -> dict[str, np.ndarray]:
    figures = {"distance": placed.distances, "probability": placed.probabilities}
    unseen = np.any([np.zeros(len(placed.labels), bool), *placed.unseen.values()], axis=0)
    return {
        "cluster": placed.labels,
        **{name: one for name, one in figures.items() if one is not None},
        "novel": placed.is_novel,
        "unseen": unseen,
    }


def _drift(earlier: Earlier, sizes: dict[int, int], binned: Centroids, values: dict[str, np.ndarray]) -> Drift:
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
