"""The algorithms as a scikit-learn estimator and the indices as a plain function, on data frames, with no service."""

from typing import Any, Self

import numpy as np
import pyarrow as pa
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from rowkin.arrays import Ints
from rowkin.contingency import Contingency
from rowkin.errors import InvalidInput, TooLarge, unknown
from rowkin.features.cells import GAP, as_text
from rowkin.indices import external
from rowkin.pipeline import run
from rowkin.results import DROPPED
from rowkin.source import Source, as_table
from rowkin.specs.checks import MAX_CLASSES
from rowkin.specs.indices import INDICES
from rowkin.specs.jobs import Cluster, Sweep, Validate

_LABELS, _TRUTH = "(labels)", "(truth)"


class Clusterer(ClusterMixin, BaseEstimator):
    """Any algorithm by name, with its `parameters`. Without `k` a sweep chooses it, and without `algorithm` that too.

    After `fit`: `labels_`, `result_` as the API gives it, and `clustering_` with its descriptors. A table with no
    groups gets one cluster.
    """

    def __init__(
        self,
        algorithm: str | None = None,
        k: int | None = None,
        parameters: dict[str, Any] | None = None,
        features: dict[str, Any] | None = None,
        distance: str = "auto",
        seed: int = 0,
    ) -> None:
        self.algorithm, self.k, self.parameters = algorithm, k, parameters
        self.features, self.distance, self.seed = features, distance, seed

    def fit(self, X: Any, y: Any = None) -> Self:
        source = Source.of(X)
        common = {"features": self.features or {}, "distance": self.distance, "seed": self.seed, "indices": []}
        algorithm = {"name": self.algorithm, **(self.parameters or {})}
        if self.algorithm and self.k:
            outcome = run(source, Cluster.model_validate(common | {"algorithm": algorithm, "k": self.k}))
        else:
            ks = {"k": {"min": self.k, "max": self.k}} if self.k else {}
            algorithms = {"algorithms": [algorithm]} if self.algorithm else {}
            outcome = run(source, Sweep.model_validate(common | ks | algorithms))
        self.result_, self.clustering_ = outcome.result, outcome.best
        self.labels_ = outcome.best.labels.astype(int) if outcome.best else np.zeros(source.rows, int)
        return self

    def predict(self, X: Any) -> Ints:
        check_is_fitted(self)
        source = Source.of(X)
        if self.clustering_ is None:
            return np.zeros(source.rows, int)
        return np.concatenate([placed.labels for placed in self.clustering_.fitted.place_all(source)]).astype(int)


def scores(
    data: Any, labels: Any, indices: list[Any] | None = None, truth: Any = None, **spec: Any
) -> dict[str, float | None]:
    """Each index's value for one partition, or None where it has none. `spec` takes a `validate` job's other fields."""
    table = as_table(data).append_column(_LABELS, pa.array(labels, from_pandas=True))
    if truth is not None:
        table, spec = table.append_column(_TRUTH, pa.array(truth, from_pandas=True)), spec | {"truth": _TRUTH}
    job = Validate.model_validate(spec | {"labels": [_LABELS], "indices": indices, "descriptors": 0})
    return {name: one.value for name, one in run(table, job).result.candidates[0].scores.items()}


def score(index: str, data: Any, labels: Any, **spec: Any) -> float | None:
    """One index, such as `score("silhouette", frame, labels, distance="gower")`."""
    return scores(data, labels, [index], **spec)[index]


def agreement(labels: Any, truth: Any, index: str = "ari") -> float:
    """One index of two labellings alone, with no table. Rows that lack either label are left out."""
    known = [name for name, one in INDICES.items() if one.family == "external"]
    if index not in known:
        raise unknown("index of agreement", index, known)
    found, classes = _codes(labels), _codes(truth)
    if len(found) != len(classes):
        raise InvalidInput(f"There are {len(found):,} labels and {len(classes):,} classes. Give one of each for a row.")
    if not len(found) or not (table := Contingency.of(found, classes, np.ones(len(found)))).counts.size:
        raise InvalidInput("No row has both a label and a class.")
    return float(getattr(external, index)(table))


def _codes(labels: Any) -> Ints:
    if (
        isinstance(labels, np.ndarray)
        and labels.dtype.kind in "iu"
        and 0 <= labels.min(initial=0) <= labels.max(initial=0) < 1000
    ):
        return labels
    values, positions = as_text(as_table({_LABELS: labels})[_LABELS].combine_chunks())
    if len(values) > MAX_CLASSES:
        raise TooLarge(f"There are more than {MAX_CLASSES:,} different labels.")
    return np.where(positions == GAP, DROPPED, positions)
