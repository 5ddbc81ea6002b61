"""HDBSCAN (Campello, Moulavi and Sander 2013), from scikit-learn, on the job's distance."""

from itertools import product
from typing import Any

import numpy as np

from rowkin.algorithms.base import Context, Fit, Fits, NoFit, by_vote
from rowkin.distances.tiles import distance_matrix
from rowkin.kernels.arrays import LABEL
from rowkin.models.exemplars import Exemplars
from rowkin.specs.algorithms import Density

SHARES = (0.03, 0.1, 0.01, 0.2)
"""Of the rows: the minimum cluster sizes to try, in order of preference."""
DENSE = (15, 3)
"""Neighbours that make a row dense. Fewer resolve closer groups, and let more noise bridge them."""


def fit(spec: Density, context: Context, ks: list[int]) -> Fits:
    """With values of k, offers each from the first setting that gives it."""
    from sklearn.cluster import HDBSCAN  # Slow to load, and nothing else in a job needs it.

    sample, copies = context.sample.unmerged(spec.sample_rows)
    context.note_sampling(spec.name, sample)
    exemplars, rows = Exemplars(sample.features, context.metric), len(copies)
    matrix = np.ascontiguousarray(distance_matrix(context.metric.space(sample.features.take(copies)))[:, :rows])
    np.fill_diagonal(matrix, 0)
    sizes = [spec.min_cluster_size or max(min(5, rows // 2), 2, round(share * rows)) for share in SHARES]
    found: dict[int, Fit] = {}
    for dense, size in product(
        [spec.min_samples] if spec.min_samples else DENSE, dict.fromkeys(sizes if rows > 1 else [])
    ):
        details: dict[str, Any] = {
            "min_cluster_size": size,
            "min_samples": min(rows, spec.min_samples or min(size, dense)),
        }
        labels = HDBSCAN(**details, metric="precomputed", copy=True).fit_predict(matrix)
        labels = labels[np.searchsorted(copies, np.arange(len(sample)))].clip(-1).astype(LABEL)
        if k := len(set(labels.tolist()) - {-1}):
            found.setdefault(k, by_vote(k, sample, exemplars, labels, details=details))
        if found and set(ks) <= found.keys():
            break
    if not ks:
        return list(found.values()) or [NoFit(None, "No region is dense enough. Lower `min_cluster_size`.")]
    reachable = ", ".join(map(str, sorted(found))) or "none"
    return [found.get(k) or NoFit(k, f"No setting gives {k} clusters; it can give {reachable}.") for k in ks]
