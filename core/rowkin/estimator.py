"""The algorithms as a scikit-learn estimator and the indices as plain functions, on data frames, with no service."""

from typing import Any, Self

import numpy as np
import pyarrow as pa
from scipy import sparse
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted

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
MOST_SPARSE_CELLS = 2**28
"""A sparse matrix is made dense, which for so many cells takes 2 GiB."""


class Clusterer(ClusterMixin, BaseEstimator):
    """Any algorithm by name, with its `parameters`. Without `k` a sweep chooses it, and without `algorithm` that too.

    `features`, `distance` and `seed` are a job's fields of those names. `X` is an array, a sparse matrix, a list of
    rows, a dict of columns, or a pandas, Polars or Arrow table. `predict` matches columns by name if both tables have
    names, and otherwise by position.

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
        job = self._job()
        table = _table_of(X)
        if table.num_rows < 2:
            raise InvalidInput(f"It takes at least two rows to cluster, but n_samples={table.num_rows}.")
        source = Source.of(table)
        outcome = run(source, job)
        self.clustering_ = self._answer(outcome)
        self.n_features_in_ = table.num_columns
        self._columns = table.column_names
        if _has_names(X):
            self.feature_names_in_ = np.array(table.column_names, object)
        elif hasattr(self, "feature_names_in_"):  # From an earlier fit.
            del self.feature_names_in_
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
        source = Source.of(self._with_fitted_names(X))
        assert self.result_.features is not None
        for name in self.result_.features.columns:
            source.column(name)  # Refuses a name that is not there.
        if self.clustering_ is None or not source.rows:
            return np.zeros(source.rows, int)
        return self.clustering_.predictor.labels_of(source).astype(int)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags

    def _with_fitted_names(self, X: Any) -> pa.Table:
        table = _table_of(X)
        if _has_names(X) and (hasattr(self, "feature_names_in_") or set(table.column_names) >= set(self._columns)):
            return table
        if table.num_columns != self.n_features_in_:
            advice = "Without names, columns are matched by position."
            if table.num_columns == 1:
                advice = "Reshape your data with reshape(1, -1) if it is a single row."
            counts = f"X has {table.num_columns} features, but Clusterer is expecting {self.n_features_in_} features"
            raise InvalidInput(f"{counts} as input. {advice}")
        return table.rename_columns(self._columns)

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
        if self.parameters and not self.algorithm:
            raise InvalidInput("`parameters` are those of one algorithm. Name it in `algorithm`, or leave them out.")
        algorithm = {"name": self.algorithm, **(self.parameters or {})}
        if self.algorithm and self.k is not None:
            return Cluster.model_validate(fields | {"algorithm": algorithm, "k": self.k})
        if self.algorithm:
            fields["algorithms"] = [algorithm]
        if self.k is not None:
            fields["k"] = {"min": self.k, "max": self.k}
        return Sweep.model_validate(fields)


def _has_names(data: Any) -> bool:
    """A pandas table that was made from an array has only numbers for its columns."""
    if hasattr(data, "iloc"):
        return any(isinstance(name, str) for name in getattr(data, "columns", []))
    if sparse.issparse(data):  # One of its formats is a dict.
        return False
    return isinstance(data, dict) or hasattr(data, "__arrow_c_stream__") or _is_records(data)


def _is_records(data: Any) -> bool:
    return isinstance(data, list) and bool(data) and all(isinstance(row, dict) for row in data)


def _table_of(data: Any) -> pa.Table:
    """Whatever `Clusterer` takes, as Arrow."""
    if _is_records(data):
        names = dict.fromkeys(name for row in data for name in row)
        data = {name: [row.get(name) for row in data] for name in names}
    elif not _has_names(data) and not (hasattr(data, "iloc") and data.ndim == 2):
        data = _array_of(data)
    try:
        return as_table(data)
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        cause = "A table argument must be made of columns of one length, each all strings, all numbers or all lists"
        raise TypeError(f"{cause}: {error}") from None


def _array_of(data: Any) -> np.ndarray:
    """(rows, columns). One dimension is one column."""
    if sparse.issparse(data):
        if np.prod(data.shape, dtype=float) > MOST_SPARSE_CELLS:
            advice = "Reduce it first, as with TruncatedSVD, or give each row's items as a list in one column."
            raise TooLarge(f"A sparse matrix may have {MOST_SPARSE_CELLS:,} cells, counting the zeros. {advice}")
        data = data.toarray()
    elif isinstance(data, list | tuple):
        if len({len(row) for row in data if isinstance(row, list | tuple)}) > 1:
            raise InvalidInput("The rows differ in length. If they are baskets, give them as {'items': rows}.")
        data = np.array(data, object)  # Otherwise one column of text would turn the numbers into text too.
    elif isinstance(data, np.ma.MaskedArray):
        data = np.array(data.tolist(), object)  # With None where it is masked.
    array = np.asarray(data)
    if array.ndim == 1:
        array = array[:, None]
    return check_array(array, dtype=None, ensure_all_finite=False, ensure_min_samples=0)


def scores(
    data: Any, labels: Any, indices: list[Any] | None = None, truth: Any = None, **spec: Any
) -> dict[str, float | None]:
    """Each index's value for the (rows,) `labels` of `data`, or None where it has none.

    Without `indices`, it gives all that apply. `truth` is (rows,) known classes, for the indices that compare with
    them. `spec` takes a `validate` job's other fields.
    """
    table = _table_of(data).append_column(_LABELS, pa.array(labels, from_pandas=True))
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
