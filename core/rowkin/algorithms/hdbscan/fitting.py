"""HDBSCAN's fits: its settings are tried in order, and each gives at most one k."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from rowkin.algorithms.base import Context, Fit, Fits, NoFit, by_vote
from rowkin.algorithms.hdbscan.density_tree import (
    Ordering,
    condensed_tree,
    core_distances,
    most_stable_labels,
    ordering_of,
)
from rowkin.algorithms.hdbscan.dithering import dithered
from rowkin.algorithms.hdbscan.single_cluster import is_chance_split, single_cluster
from rowkin.distances.space import Metric
from rowkin.distances.tiles import distance_matrix
from rowkin.features.batch import Features
from rowkin.features.sample import Sample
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
    """Each k comes from the first setting that gives it. With no `ks`, the first answer is used."""
    sample, copies = _without_bulk_copies(spec, context.sample).unmerged(spec.sample_rows)
    context.note_sampling(spec.name, sample)
    exemplars = Exemplars(sample.features, context.metric)
    found: dict[int, Fit] = {}
    for setting, labels_of_copies in _answers(spec, context, sample.features.take(copies)):
        labels = _commonest_labels(labels_of_copies, copies)
        k = int(labels.max()) + 1
        if k and k not in found:
            found[k] = by_vote(k, sample, exemplars, labels, details=setting._asdict())
        if found and set(ks) <= found.keys():
            break
    if not ks:
        return list(found.values()) or [NoFit(None, "No region is dense enough. Lower `min_cluster_size`.")]
    possible = ", ".join(map(str, sorted(found))) or "none"
    return [found.get(k) or NoFit(k, f"No setting gives {k} clusters; it can give {possible}.") for k in ks]


def _without_bulk_copies(spec: Density, sample: Sample) -> Sample:
    """If most rows were copied, the usual row counts once, or each few would be a cluster. Given sizes count copies."""
    weights = sample.features.weights
    usual_copies = np.quantile(weights, 0.5, method="lower")
    has_given_sizes = spec.min_cluster_size is not None or spec.min_samples is not None
    if has_given_sizes or usual_copies < 2 or not _are_copies(sample):
        return sample
    return sample.subset(np.arange(len(sample)), np.maximum(1, np.rint(weights / usual_copies)))


def _are_copies(sample: Sample) -> bool:
    """Rows too few to form two clusters without their duplicates are taken as they are, each a dense point."""
    could_form_two = len(sample) >= 2 * SMALLEST_CLUSTER
    return sample.duplicates_are_copies or (could_form_two and sample.has_continuous_numbers)


def _answers(spec: Density, context: Context, features: Features) -> Iterator[tuple[_Setting, Ints]]:
    """Settings and their (rows,) labels, best first. One cluster is last, unless it has strays and no real split."""
    settings = _settings(spec, len(features))
    if not settings:
        return
    first = settings[0]
    matrix = _dithered_distances(features, context, first)

    @cache
    def ordering(min_samples: int) -> Ordering:
        return ordering_of(matrix, core_distances(matrix, min_samples))

    one_cluster = single_cluster(matrix, ordering(first.min_samples), first.min_cluster_size)
    # Only beside strays is one group a dense region with sparser surroundings, which is what HDBSCAN calls a cluster.
    must_test_split = spec.min_cluster_size is None and OUTLIER in one_cluster
    for setting in settings:
        order = ordering(setting.min_samples)
        regions = condensed_tree(matrix, order, setting.min_cluster_size)
        if len(regions) == 1:
            continue
        labels = most_stable_labels(order, regions)
        if must_test_split and is_chance_split(matrix, order, regions, labels, setting.min_samples):
            yield first, one_cluster
        must_test_split = False
        yield setting, labels
    yield first, one_cluster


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


def _dithered_distances(features: Features, context: Context, setting: _Setting) -> Floats:
    """(rows, rows), with the columns dithered whose rounding could split the rows by itself."""
    matrix = _square_distances(features, context.metric)
    # A split needs the rows of two clusters, and the lowest level that has so many is this one.
    cores = np.sort(core_distances(matrix, max(2, setting.min_samples)))
    lowest_split = cores[min(2 * setting.min_cluster_size, len(cores)) - 1]
    spread = dithered(features, context.metric, lowest_split, context.random())
    if spread is features:
        return matrix
    del matrix  # So that two are not held at once.
    return _square_distances(spread, context.metric)


def _square_distances(features: Features, metric: Metric) -> Floats:
    padded = distance_matrix(metric.space(features))
    matrix = np.ascontiguousarray(padded[:, : len(features)])
    np.fill_diagonal(matrix, 0)
    return matrix


def _commonest_labels(labels: Ints, copies: Ints) -> Ints:
    """(distinct rows,): the label that most copies of each have, since dithering can part them. None is skipped."""
    votes = np.zeros((copies[-1] + 1, labels.max() - OUTLIER + 1), np.int32)
    np.add.at(votes, (copies, labels - OUTLIER), 1)
    commonest = (votes.argmax(axis=1) + OUTLIER).astype(LABEL)
    is_clustered = commonest != OUTLIER
    commonest[is_clustered] = np.unique(commonest[is_clustered], return_inverse=True)[1]
    return commonest
