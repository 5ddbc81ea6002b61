"""How far the other partitions bear each one out. Groups that are really there are found by unlike methods."""

from typing import NamedTuple

import numpy as np

from rowkin.kernels import parallel
from rowkin.kernels.arrays import Floats, Ints, Mask
from rowkin.kernels.compilation import kernel
from rowkin.selection.measures.stack import Measures, Stack

PIECES = 4


class Comparison(NamedTuple):
    """Of each partition with each other one."""

    together: Floats
    """(partitions, partitions): the chance that two rows share a cluster in both."""
    jaccards: Floats
    """(partitions, clusters): each cluster's highest Jaccard similarity with a cluster of that partition."""

    @classmethod
    def of(cls, stack: Stack) -> Comparison:
        count = len(stack.labels)
        comparison = cls(np.empty((count, count)), np.zeros((count, len(stack.sizes)), np.float32))
        parallel.each(lambda piece: _compare(stack, piece, comparison), range(PIECES))
        return comparison

    @property
    def adjusted_rand(self) -> Floats:
        """(partitions, partitions), as it would be on very many rows."""
        own = np.diag(self.together)
        expected = np.outer(own, own)
        best = (own[:, None] + own) / 2
        return (self.together - expected) / np.maximum(best - expected, 1e-12)

    @property
    def adjusted_wallace(self) -> Floats:
        """(partitions, partitions): 1 where the clusters of the column's partition lie within those of the row's."""
        own = np.diag(self.together)
        return (self.together / own - own[:, None]) / np.maximum(1 - own[:, None], 1e-12)


def agreement(stack: Stack, comparison: Comparison, methods: Ints, members: Ints) -> Measures:
    """`methods` and `members` are (partitions,): numbers for the algorithm, and for it with its view and parameters.

    A member's partitions are side by side.
    """
    ks = stack.ks
    rand = comparison.adjusted_rand
    wallace = comparison.adjusted_wallace
    is_other_method = methods[:, None] != methods
    is_other_member = members[:, None] != members
    is_same_k = ks[:, None] == ks

    firsts = np.flatnonzero(np.diff(members, prepend=-1))
    is_foreign = methods[firsts, None] != np.repeat(methods, ks)
    counts = np.diff(firsts, append=len(members))[:, None]
    persistence = _mean_where((np.add.reduceat(comparison.jaccards, firsts) / counts).T, is_foreign.T)
    recurrence = _mean_where(np.maximum.reduceat(comparison.jaccards, firsts).T, is_foreign.T)
    return {
        "agreement": _mean_where(rand, is_other_method),
        "agreement_at_k": _mean_where(rand, is_other_method & is_same_k),
        "closest_at_k": np.where(is_other_method & is_same_k, rand, 0).max(axis=1),
        "agreement_in_other_views": _mean_where(rand, ~is_other_method & is_other_member & is_same_k),
        "agreement_with_closest": _mean_where(
            np.maximum.reduceat(rand, firsts, axis=1), methods[:, None] != methods[firsts]
        ),
        "kept_by_finer": _mean_where(wallace, is_other_member & (ks[:, None] < ks)),
        "kept_by_own_finer": _mean_where(wallace, ~is_other_member & (ks[:, None] < ks)),
        "within_coarser": _mean_where(wallace.T, is_other_member & (ks[:, None] >= ks)),
        "persistence": stack.mean(persistence),
        "least_persistence": stack.least(persistence),
        "recurrence": stack.mean(recurrence),
        "least_recurrence": stack.least(recurrence),
    }


def _mean_where(values: Floats, mask: Mask) -> Floats:
    """Along each row, or 0 where the mask has nothing."""
    return (values * mask).sum(axis=1) / np.maximum(mask.sum(axis=1), 1)


@kernel
def _compare(stack: Stack, piece: int, comparison: Comparison) -> None:
    """Every `PIECES`-th partition with all those up to it."""
    labels, weights, bounds, sizes = stack
    overlaps = np.empty(np.diff(bounds).max() ** 2)
    for left in range(piece, len(labels), PIECES):
        left_k = bounds[left + 1] - bounds[left]
        for right in range(left + 1):
            right_k = bounds[right + 1] - bounds[right]
            overlaps[: left_k * right_k] = 0
            for row in range(len(weights)):
                overlaps[np.uint64(labels[left, row] * right_k + labels[right, row])] += weights[row]
            together = 0.0
            for a in range(left_k):
                left_cluster = np.uint64(bounds[left] + a)
                highest = np.float32(0)
                for b in range(right_k):
                    right_cluster = np.uint64(bounds[right] + b)
                    overlap = overlaps[np.uint64(a * right_k + b)]
                    together += overlap * overlap
                    jaccard = np.float32(overlap / (sizes[left_cluster] + sizes[right_cluster] - overlap))
                    highest = max(highest, jaccard)
                    comparison.jaccards[left, right_cluster] = max(comparison.jaccards[left, right_cluster], jaccard)
                comparison.jaccards[right, left_cluster] = highest
            comparison.together[left, right] = together
            comparison.together[right, left] = together
