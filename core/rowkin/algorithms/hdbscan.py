"""HDBSCAN (Campello, Moulavi and Sander 2013), from scikit-learn, on the job's distance."""

from typing import NamedTuple

import numpy as np

from rowkin.algorithms.base import Context, Fit, Fits, NoFit, by_vote
from rowkin.distances.space import Metric
from rowkin.distances.tiles import distance_matrix
from rowkin.features.batch import Features
from rowkin.kernels.arrays import LABEL, Floats, Ints
from rowkin.models.exemplars import Exemplars
from rowkin.results import OUTLIER
from rowkin.specs.algorithms import Density

MIN_CLUSTER_SHARES = (0.03, 0.1, 0.01, 0.2)
"""The values of `min_cluster_size` to try, as shares of the rows, in order of preference."""
SMALLEST_CLUSTER = 5
"""No smaller size is tried, unless the table could not hold two such clusters."""
MIN_SAMPLES = (15, 3)
"""Neighbours that make a row dense. Fewer resolve closer groups, and let more noise bridge them."""


class _Setting(NamedTuple):
    """HDBSCAN's parameters, under scikit-learn's names."""

    min_cluster_size: int
    min_samples: int


def fit(spec: Density, context: Context, ks: list[int]) -> Fits:
    """Each k comes from the first setting that gives it. With no `ks`, the first that gives any cluster is used."""
    sample, copies = context.sample.unmerged(spec.sample_rows)
    context.note_sampling(spec.name, sample)
    exemplars = Exemplars(sample.features, context.metric)
    matrix = _square_distances(sample.features.take(copies), context.metric)
    first_copies = np.searchsorted(copies, np.arange(len(sample)))
    found: dict[int, Fit] = {}
    for setting in _settings(spec, len(copies)):
        labels = _hdbscan(matrix, setting)[first_copies]
        k = len(set(labels.tolist()) - {OUTLIER})
        if k and k not in found:
            found[k] = by_vote(k, sample, exemplars, labels, details=setting._asdict())
        if found and set(ks) <= found.keys():
            break
    if not ks:
        return list(found.values()) or [NoFit(None, "No region is dense enough. Lower `min_cluster_size`.")]
    possible = ", ".join(map(str, sorted(found))) or "none"
    return [found.get(k) or NoFit(k, f"No setting gives {k} clusters; it can give {possible}.") for k in ks]


def _settings(spec: Density, rows: int) -> list[_Setting]:
    """In the order in which to try them."""
    if rows < 2:
        return []
    sizes = _min_cluster_sizes(rows) if spec.min_cluster_size is None else [spec.min_cluster_size]
    if spec.min_samples is not None:
        return [_Setting(size, min(spec.min_samples, rows)) for size in sizes]
    return [_Setting(size, min(min_samples, size, rows)) for min_samples in MIN_SAMPLES for size in sizes]


def _min_cluster_sizes(rows: int) -> list[int]:
    smallest = max(2, min(SMALLEST_CLUSTER, rows // 2))
    sizes = [max(smallest, round(share * rows)) for share in MIN_CLUSTER_SHARES]
    return list(dict.fromkeys(sizes))


def _square_distances(features: Features, metric: Metric) -> Floats:
    padded = distance_matrix(metric.space(features))
    matrix = np.ascontiguousarray(padded[:, : len(features)])
    np.fill_diagonal(matrix, 0)
    return matrix


def _hdbscan(matrix: Floats, setting: _Setting) -> Ints:
    from sklearn.cluster import HDBSCAN  # Slow to load, and nothing else in a job needs it.

    labels = HDBSCAN(**setting._asdict(), metric="precomputed", copy=True).fit_predict(matrix)
    return labels.clip(min=OUTLIER).astype(LABEL)  # scikit-learn has several negative labels.
