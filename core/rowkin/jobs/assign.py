"""An `assign` job: place another table's rows under an earlier clustering, and report how they have drifted."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from rowkin.clusterings.clustering import Clustering
from rowkin.clusterings.descriptors import DescriptorValues, ranked, traits
from rowkin.clusterings.drift import drift
from rowkin.clusterings.earlier import Earlier
from rowkin.features.source import Source
from rowkin.host import Host
from rowkin.jobs.outcome import Outcome
from rowkin.kernels import parallel
from rowkin.kernels.arrays import LABEL, Ints
from rowkin.models.predictor import Prediction, Predictor
from rowkin.results import OUTLIER, Candidate, Result
from rowkin.statistics.tallies import Centroids, Scatter

DESCRIPTORS = 25
RowValues = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class _Sums:
    """All that describes the placed rows, from the one pass that places them."""

    centroids: Centroids
    scatter: Scatter
    """About the earlier centroids, which are known before the pass."""
    binned: Centroids
    """With the outliers as one more cluster, the last."""

    @classmethod
    def of(cls, prediction: Prediction, earlier_centroids: Centroids) -> "_Sums":
        features = prediction.features
        labels = prediction.labels
        k = len(earlier_centroids.sizes)
        with_outliers = np.where(labels == OUTLIER, LABEL(k), labels)
        return cls(
            Centroids.of(features, labels, k),
            Scatter.of(features, labels, earlier_centroids),
            Centroids.of(features.binned, with_outliers, k + 1),
        )

    def __add__(self, other: "_Sums") -> "_Sums":
        return _Sums(self.centroids + other.centroids, self.scatter + other.scatter, self.binned + other.binned)


def assign(source: Source, earlier: Earlier, host: Host) -> Outcome:
    """One clustering of the new table, with the earlier one's numbers and names, and `result.drift`."""
    predictor = earlier.predictor
    earlier_centroids = Centroids.of(predictor.reference.features, predictor.reference_labels, earlier.next_number)
    with parallel.serial_blas():
        row_values, sums = _place_rows(source, predictor, earlier_centroids, host)
    sizes = _sizes(row_values["cluster"], earlier)
    outliers = int(np.count_nonzero(row_values["cluster"] == OUTLIER))
    descriptors = _descriptors(sums, earlier_centroids)
    candidate = Candidate(
        clustering_id=f"{host.id_prefix}0",
        algorithm=earlier.algorithm,
        variant=earlier.variant,
        k=len(sizes),
        sizes=sorted(sizes.values(), reverse=True),
        outliers=outliers,
        scores={},
        details={},
    )
    clustering = Clustering(
        candidate,
        row_values,
        names=earlier.names,
        sizes=sizes,
        cluster_scores={number: {} for number in sizes},
        descriptors={number: descriptors[number] for number in sizes},
        predictor=predictor,
    )
    novel_rows = int(row_values["novel"].sum())
    unseen_rows = int(row_values["unseen"].sum())
    drifted = drift(earlier, sizes | {OUTLIER: outliers}, sums.binned, novel_rows, unseen_rows)
    return Outcome(Result(candidates=[candidate], drift=drifted), [clustering])


def _place_rows(
    source: Source, predictor: Predictor, earlier_centroids: Centroids, host: Host
) -> tuple[RowValues, _Sums]:
    def place(batch: pa.RecordBatch) -> tuple[RowValues, _Sums]:
        prediction = predictor.predict(batch)
        return _row_values(prediction), _Sums.of(prediction, earlier_centroids)

    row_values: RowValues = {}
    sums = None
    done = 0
    for batch_values, batch_sums in parallel.stream(place, predictor.batches_of(source)):
        rows = slice(done, done + len(batch_values["cluster"]))
        for name, cells in batch_values.items():
            if name not in row_values:
                row_values[name] = np.empty(source.rows, cells.dtype)
            row_values[name][rows] = cells
        sums = batch_sums if sums is None else sums + batch_sums
        done = rows.stop
        host.progress(0.9 * done / source.rows, "placing")
    assert sums is not None, "A dataset has at least one row."
    return row_values, sums


def _row_values(prediction: Prediction) -> RowValues:
    values: RowValues = {"cluster": prediction.labels}
    if prediction.distances is not None:
        values["distance"] = prediction.distances
    if prediction.probabilities is not None:
        values["probability"] = prediction.probabilities
    values["novel"] = prediction.is_novel
    values["unseen"] = np.zeros(len(prediction.labels), bool)
    for rows in prediction.unseen.values():
        values["unseen"] |= rows
    return values


def _sizes(labels: Ints, earlier: Earlier) -> dict[int, int]:
    counts = np.bincount(labels[labels >= 0], minlength=earlier.next_number)
    return {number: int(counts[number]) for number in earlier.names}


def _descriptors(sums: _Sums, earlier_centroids: Centroids) -> list[list[DescriptorValues]]:
    centroids = sums.centroids
    if not centroids.sizes.any():
        return [[] for _ in centroids.sizes]
    # The parallel axis theorem moves the squares from the earlier centroids to these.
    shifts = centroids.means - earlier_centroids.means
    squares = sums.scatter.column_squares - centroids.sizes[:, None] * shifts**2
    scatter = replace(sums.scatter, column_squares=squares)
    without_outliers = Centroids(sums.binned.encoder, *(part[:-1] for part in sums.binned.tally))
    found = traits(centroids, lambda: scatter, lambda: without_outliers, DESCRIPTORS)
    return ranked(found, DESCRIPTORS)
