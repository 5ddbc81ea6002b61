"""Agglomerative clustering: one tree, cut by merge order for every k."""

import numpy as np

from rowkin.algorithms.agglomeration import agglomerate, check_tree_fits
from rowkin.algorithms.base import Context, Fits, NoFit, by_vote
from rowkin.algorithms.coreset import coreset
from rowkin.distances.space import Metric
from rowkin.distances.tiles import distance_matrix
from rowkin.features.sample import Sample
from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.caches import cached_function
from rowkin.models.exemplars import Exemplars
from rowkin.models.merges import Merges
from rowkin.specs.algorithms import Hierarchical

FEWEST_LEAVES_PER_CLUSTER = 4


def fit(spec: Hierarchical, context: Context, ks: list[int]) -> Fits:
    metric = context.metric.euclidean() if spec.linkage == "ward" else context.metric
    sample = coreset(context.sample, spec.sample_rows)
    check_tree_fits(len(sample), context.memory)
    context.note_sampling(spec.name, sample)
    return cuts(_tree(sample, metric, spec.linkage), sample, metric, ks)


def merges_of(sample: Sample, pairs: Ints, heights: Floats, height_measures: str) -> Merges:
    """The tree over the distinct rows of `sample` that has these (merges, 2) `pairs` and (merges,) `heights`."""
    rows_per_leaf = np.bincount(sample.merged_into)
    return Merges(pairs, heights, sample.first_rows, rows_per_leaf, height_measures)


def cuts(merges: Merges, sample: Sample, metric: Metric, ks: list[int]) -> Fits:
    """The fit for each k of a tree over the distinct rows of `sample`."""
    leaves = len(sample)
    exemplars = Exemplars(sample.features, metric)
    for k in ks:
        if k > leaves:
            yield NoFit(k, f"The tree has only {leaves} leaves.")
        else:
            yield by_vote(k, sample, exemplars, merges.cut(leaves - k), hierarchy=merges)


def ward_starts(sample: Sample, ks: list[int], rows: int) -> list[Ints]:
    """For each k, a label for each row of `sample`, to start another method from.

    Ward's tree is built on a coreset of about that many `rows`, and every other row follows its nearest leaf.
    """
    leaves = coreset(sample, max(rows, FEWEST_LEAVES_PER_CLUSTER * max(ks)))
    metric = Metric.plain(sample.features.encoder)
    merges = _tree(leaves, metric, "ward")
    nearest_leaf = Exemplars(leaves.features, metric).voters(sample.features).places[:, 0]
    return [merges.cut(max(0, len(leaves) - k))[nearest_leaf] for k in ks]


@cached_function
def _tree(sample: Sample, metric: Metric, linkage: str) -> Merges:
    matrix = distance_matrix(metric.space(sample.features))
    pairs, heights = agglomerate(matrix, sample.features.weights, linkage)
    return merges_of(sample, pairs, heights, f"{linkage}, {metric.distance}")
