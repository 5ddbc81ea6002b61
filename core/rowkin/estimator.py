"""The algorithms as a scikit-learn estimator and the indices as plain functions, on data frames, with no service."""

from typing import Any, Self

import numpy as np
import pyarrow as pa
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from rowkin.clusterings.clustering import Clustering
from rowkin.errors import InvalidInput, TooLarge, unknown
from rowkin.features.cells import GAP, as_text
from rowkin.features.source import Source, as_table
from rowkin.indices import external
from rowkin.jobs.outcome import Outcome
from rowkin.kernels.arrays import Ints
from rowkin.pipeline import run
from rowkin.results import DROPPED
from rowkin.specs.base import MAX_CLASSES, MAX_K
from rowkin.specs.indices import INDICES
from rowkin.specs.jobs import Cluster, Sweep, Validate
from rowkin.statistics.contingency import Contingency

_LABELS = "(labels)"
_TRUTH = "(truth)"


class Clusterer(ClusterMixin, BaseEstimator):
    """Any algorithm by name, with its `parameters`. Without `k` a sweep chooses it, and without `algorithm` that too.

    `features`, `distance` and `seed` are a job's fields of those names. `X` is a 2-D array, a dict of columns, or a
    pandas, Polars or Arrow table.

    After `fit` there are `labels_` (rows,), `result_` as the API gives it, and `clustering_` with its descriptors and
    its recipe. `structure_` is the sweep's verdict, `strong`, `weak` or `none`, or None if there was no sweep.

    Under `none` the rows are one cloud. With `k` or `always_split`, the clusters are then the best cuts through that
    cloud, and not separate groups. Otherwise every row gets the label 0, and `clustering_` is None.
    """

    def __init__(
        self,
        algorithm: str | None = None,
        k: int | None = None,
        parameters: dict[str, Any] | None = None,
        features: dict[str, Any] | None = None,
        distance: str = "auto",
        seed: int = 0,
        always_split: bool = False,
    ) -> None:
        self.algorithm = algorithm
        self.k = k
        self.parameters = parameters
        self.features = features
        self.distance = distance
        self.seed = seed
        self.always_split = always_split

    def fit(self, X: Any, y: Any = None) -> Self:
        source = Source.of(X)
        outcome = run(source, self._job())
        self.clustering_ = self._answer(outcome)
        self.result_ = outcome.result
        self.structure_ = outcome.result.structure
        if self.clustering_ is None:
            self.labels_ = np.zeros(source.rows, int)
        else:
            self.labels_ = self.clustering_.labels.astype(int)
        return self

    def predict(self, X: Any) -> Ints:
        """(rows,): each row's cluster, -1 for an outlier, or -2 for a row that `missing: drop` leaves out."""
        check_is_fitted(self)
        source = Source.of(X)
        if self.clustering_ is None:
            return np.zeros(source.rows, int)
        return self.clustering_.predictor.labels_of(source).astype(int)

    def _answer(self, outcome: Outcome) -> Clustering | None:
        """None stands for one cluster of all the rows."""
        if outcome.best is None and self.k and self.k > 1:
            reasons = dict.fromkeys(skipped.reason for skipped in outcome.result.skipped)
            raise InvalidInput(" ".join([f"No clustering into {self.k} was found.", *reasons]))
        if outcome.result.structure == "none" and not self.k and not self.always_split:
            return None
        return outcome.best

    def _job(self) -> Cluster | Sweep:
        fields = {"features": self.features or {}, "distance": self.distance, "seed": self.seed, "indices": []}
        algorithm = {"name": self.algorithm, **(self.parameters or {})}
        if self.algorithm and self.k:
            return Cluster.model_validate(fields | {"algorithm": algorithm, "k": self.k})
        if self.algorithm:
            fields["algorithms"] = [algorithm]
        if self.k:
            fields["k"] = {"min": self.k, "max": self.k}
        return Sweep.model_validate(fields)


def scores(
    data: Any, labels: Any, indices: list[Any] | None = None, truth: Any = None, **spec: Any
) -> dict[str, float | None]:
    """Each index's value for the (rows,) `labels` of `data`, or None where it has none.

    Without `indices`, it gives all that apply. `truth` is (rows,) known classes, for the indices that compare with
    them. `spec` takes a `validate` job's other fields.
    """
    table = as_table(data).append_column(_LABELS, pa.array(labels, from_pandas=True))
    fields = spec | {"labels": [_LABELS], "indices": indices, "descriptors": 0}
    if truth is not None:
        table = table.append_column(_TRUTH, pa.array(truth, from_pandas=True))
        fields["truth"] = _TRUTH
    [candidate] = run(table, Validate.model_validate(fields)).result.candidates
    return {name: one.value for name, one in candidate.scores.items()}


def score(index: str, data: Any, labels: Any, **spec: Any) -> float | None:
    """One index, such as `score("silhouette", frame, labels, distance="gower")`."""
    return scores(data, labels, [index], **spec)[index]


def agreement(labels: Any, truth: Any, index: str = "ari") -> float:
    """One index of two (rows,) labellings alone, with no table. Rows that lack either label are left out."""
    known = [name for name, one in INDICES.items() if one.family == "external"]
    if index not in known:
        raise unknown("index of agreement", index, known)
    clusters = _codes(labels)
    classes = _codes(truth)
    if len(clusters) != len(classes):
        counts = f"There are {len(clusters):,} labels and {len(classes):,} classes."
        raise InvalidInput(f"{counts} Give one of each for a row.")
    table = Contingency.of(clusters, classes, np.ones(len(clusters))) if len(clusters) else None
    if table is None or not table.counts.size:
        raise InvalidInput("No row has both a label and a class.")
    return float(getattr(external, index)(table))


def _codes(labels: Any) -> Ints:
    """Labels of any type as small whole numbers, with `DROPPED` for a gap."""
    is_whole = isinstance(labels, np.ndarray) and labels.dtype.kind in "iu"
    if is_whole and labels.min(initial=0) >= 0 and labels.max(initial=0) < MAX_K:
        return labels
    values, positions = as_text(as_table({_LABELS: labels})[_LABELS].combine_chunks())
    if len(values) > MAX_CLASSES:
        raise TooLarge(f"There are more than {MAX_CLASSES:,} different labels.")
    return np.where(positions == GAP, DROPPED, positions)
