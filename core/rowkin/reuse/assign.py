"""Places another table's rows under an earlier clustering."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from rowkin import parallel
from rowkin.arrays import LABEL
from rowkin.explain.descriptors import Row, ranked, traits
from rowkin.features.passes import add
from rowkin.fitted import Placed
from rowkin.host import Host
from rowkin.outcome import Clustering, Described, Outcome
from rowkin.results import DROPPED, OUTLIER, Candidate, Result
from rowkin.reuse import Earlier
from rowkin.reuse.drift import drift
from rowkin.source import Source
from rowkin.tallies import Centroids, Scatter

DESCRIPTORS = 25


def assign(source: Source, earlier: Earlier, host: Host) -> Outcome:
    """A clustering of the new table with the earlier one's numbers and names."""
    fitted, slots = earlier.fitted, earlier.slots
    reference = Centroids.of(fitted.overview.features, fitted.overview_labels, slots)

    def measure(batch: pa.RecordBatch) -> tuple[dict[str, np.ndarray], list[Any]]:
        placed = fitted.place(batch)
        features, labels = placed.features, placed.labels
        with_outliers = np.where(labels == OUTLIER, LABEL(slots), labels)
        # Squares are taken about the earlier centroids, which are known before the pass.
        moments = Centroids.of(features, labels, slots), Scatter.of(features, labels, reference)
        return _row_values(placed), [*moments, Centroids.of(features.binned, with_outliers, slots + 1)]

    values: dict[str, np.ndarray] = {}
    sums: Any = [None] * 3
    done = 0
    with parallel.serial_blas():
        for part, more in parallel.stream(measure, fitted.batches_of(source)):
            values = values or {name: np.empty(source.rows, cells.dtype) for name, cells in part.items()}
            for name, cells in part.items():
                values[name][done : done + len(cells)] = cells
            sums, done = add(sums, more), done + len(part["cluster"])
            host.progress(0.9 * done / source.rows, "placing")
    descriptors = _descriptors(reference, *sums)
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
    result = Result(candidates=[candidate], drift=drift(earlier, sizes, sums[-1], values))
    return Outcome(result, [Clustering(candidate, values, described, fitted)])


def _descriptors(reference: Centroids, plain: Centroids, scatter: Scatter, binned: Centroids) -> list[list[Row]]:
    """`scatter` is about the `reference` centroids, and the last cluster of `binned` is the outliers."""
    if not plain.sizes.any():
        return [[]] * len(plain.sizes)
    squares = scatter.column_squares - plain.sizes[:, None] * (plain.means - reference.means) ** 2
    clustered = Centroids(binned.encoder, *(part[:-1] for part in binned.tally))
    found = traits(plain, lambda: replace(scatter, column_squares=squares), lambda: clustered, DESCRIPTORS)
    return ranked(found, DESCRIPTORS)


def _row_values(placed: Placed) -> dict[str, np.ndarray]:
    figures = {"distance": placed.distances, "probability": placed.probabilities}
    unseen = np.any([np.zeros(len(placed.labels), bool), *placed.unseen.values()], axis=0)
    return {
        "cluster": placed.labels,
        **{name: one for name, one in figures.items() if one is not None},
        "novel": placed.is_novel,
        "unseen": unseen,
    }
