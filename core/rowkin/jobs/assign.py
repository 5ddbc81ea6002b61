"""An `assign` job: place another table's rows under an earlier clustering, and report how they have drifted."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from rowkin.clusterings.assigned import RowSampler, rescaled, row_weights_in
from rowkin.clusterings.clustering import Clustering, weighted_fields
from rowkin.clusterings.descriptors import DescriptorValues, ranked, traits_of
from rowkin.clusterings.drift import Census, column_drifts, share_drift, weights_by_number
from rowkin.clusterings.earlier import Earlier
from rowkin.clusterings.typical import typical_rows
from rowkin.features.source import Source
from rowkin.host import Host
from rowkin.jobs.outcome import Outcome
from rowkin.kernels import parallel
from rowkin.kernels.arrays import Floats
from rowkin.models.predictor import AssignedRows, Prediction, Predictor
from rowkin.results import OUTLIER, Candidate, Drift, FeatureUse, Result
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
    census: Census

    @classmethod
    def of(cls, prediction: Prediction, weights: Floats | None, earlier_centroids: Centroids) -> _Sums:
        features = prediction.features
        if weights is not None:
            features = replace(features, weights=np.where(features.dropped, 0, weights))
        labels = prediction.labels
        k = len(earlier_centroids.sizes)
        return cls(
            Centroids.of(features, labels, k),
            Scatter.of(features, labels, earlier_centroids),
            Centroids.of(features.binned, labels, k),
            Census.of(features, prediction.unseen),
        )

    def __add__(self, other: _Sums) -> _Sums:
        return _Sums(
            self.centroids + other.centroids,
            self.scatter + other.scatter,
            self.binned + other.binned,
            self.census + other.census,
        )


def assign(source: Source, earlier: Earlier, host: Host) -> Outcome:
    """One clustering of the new table, with the earlier one's numbers and names, and `result.drift`.

    If the fit had row weights, the table's column of that name weights its rows.
    """
    predictor = earlier.predictor
    numbers = sorted(earlier.names)
    given_weights = row_weights_in(source, predictor)
    weights = rescaled(given_weights)
    earlier_centroids = Centroids.of(predictor.reference.features, predictor.reference_labels, numbers[-1] + 1)
    sampler = RowSampler(predictor, source.rows, weights)
    with parallel.serial_blas():
        row_values, sums = _place_rows(source, predictor, weights, earlier_centroids, sampler, host)
        assigned = sampler.assigned_rows()
    labels = row_values["cluster"]
    counts = np.bincount(labels[labels >= 0], minlength=numbers[-1] + 1)
    sizes = {number: int(counts[number]) for number in numbers}
    outliers = int(np.count_nonzero(labels == OUTLIER))
    weighted_sizes = {} if given_weights is None else weights_by_number(labels, given_weights, numbers)
    descriptors = _descriptors(sums, earlier_centroids, assigned, source)
    candidate = Candidate(
        clustering_id=f"{host.id_prefix}0",
        algorithm=earlier.algorithm,
        variant=earlier.variant,
        k=len(sizes),
        sizes=sorted(sizes.values(), reverse=True),
        outliers=outliers,
        scores={},
        details={},
        **weighted_fields(sizes, weighted_sizes),
    )
    clustering = Clustering(
        candidate,
        row_values,
        names=earlier.names,
        sizes=sizes,
        cluster_scores={number: {} for number in sizes},
        descriptors={number: descriptors[number] for number in sizes},
        predictor=replace(predictor, weighted_sizes=weighted_sizes, assigned=assigned),
    )
    drift = _drift(earlier, weighted_sizes or {**sizes, OUTLIER: outliers}, sums.census, row_values)
    use = _feature_use(source, predictor, rows=sum(sizes.values()) + outliers)
    notes = []
    if predictor.encoder.row_weights and weights is None:
        notes.append(
            f"Each row counts once, since there is no column {predictor.encoder.row_weights!r} of weights from 0 to "
            "1e15 with no gaps. Drift compares them with the weighted rows of the fit."
        )
    return Outcome(Result(candidates=[candidate], features=use, drift=drift, notes=notes), [clustering])


def _feature_use(source: Source, predictor: Predictor, rows: int) -> FeatureUse:
    kinds = predictor.encoder.kinds
    others = [column.name for column in source.columns if column.name not in kinds]
    left_out = dict.fromkeys(others, "It is no feature of the earlier clustering.")
    return FeatureUse(columns=dict(kinds), left_out=left_out, rows=rows, distance=predictor.reference.metric.distance)


def _drift(earlier: Earlier, sizes: dict[int, float], census: Census, row_values: RowValues) -> Drift:
    shares, psi = share_drift(earlier, sizes, census.rows)
    return Drift(
        shares=shares,
        psi=psi.beyond_chance,
        raw_psi=psi.raw,
        columns=column_drifts(earlier, census),
        novel_rows=np.count_nonzero(row_values["novel"]),
        unseen_rows=np.count_nonzero(row_values["unseen"]),
        no_evidence_rows=np.count_nonzero(row_values["no_evidence"]),
    )


def _place_rows(
    source: Source,
    predictor: Predictor,
    weights: Floats | None,
    earlier_centroids: Centroids,
    sampler: RowSampler,
    host: Host,
) -> tuple[RowValues, _Sums]:
    def place(piece: tuple[slice, pa.RecordBatch]) -> tuple[slice, Prediction, _Sums]:
        rows, batch = piece
        prediction = predictor.predict(batch)
        return rows, prediction, _Sums.of(prediction, None if weights is None else weights[rows], earlier_centroids)

    row_values: RowValues = {}
    sums = None
    for rows, prediction, batch_sums in parallel.stream(place, _with_spans(predictor.batches_of(source))):
        for name, cells in _row_values(prediction).items():
            if name not in row_values:
                row_values[name] = np.empty(source.rows, cells.dtype)
            row_values[name][rows] = cells
        sampler.keep(prediction.features)
        sums = batch_sums if sums is None else sums + batch_sums
        host.progress(0.9 * rows.stop / source.rows, "placing")
    assert sums is not None, "A dataset has at least one row."
    return row_values, sums


def _with_spans(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[slice, pa.RecordBatch]]:
    start = 0
    for batch in batches:
        yield slice(start, start + len(batch)), batch
        start += len(batch)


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
    values["no_evidence"] = prediction.lacks_evidence
    return values


def _descriptors(
    sums: _Sums, earlier_centroids: Centroids, assigned: AssignedRows, source: Source
) -> list[list[DescriptorValues]]:
    centroids = sums.centroids
    if not centroids.sizes.any():
        return [[] for _ in centroids.sizes]
    # The parallel axis theorem moves the squares from the earlier centroids to these.
    shifts = centroids.means - earlier_centroids.means
    squares = sums.scatter.column_squares - centroids.sizes[:, None] * shifts**2
    scatter = replace(sums.scatter, column_squares=squares)
    [typical] = typical_rows(assigned.sample, [(assigned.labels, len(centroids.sizes))], source, captions_from=None)
    found = traits_of(centroids, lambda: scatter, lambda: sums.binned, typical, DESCRIPTORS)
    return ranked(found, DESCRIPTORS)
