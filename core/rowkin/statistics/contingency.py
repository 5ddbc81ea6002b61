"""How two labellings of the same rows overlap."""

from dataclasses import dataclass

import numpy as np

from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.caches import cached_property
from rowkin.kernels.compilation import kernel
from rowkin.kernels.labels import cross_tabulate

_NEGLIGIBLE_CHANCE = 1e-20
"""Beside that of the likeliest overlap. Smaller terms do not change a float64 sum."""


@dataclass(frozen=True, eq=False)
class Contingency:
    """The contingency table of two labellings. Outliers count as one more cluster, and information is in nats."""

    counts: Floats
    """(left clusters, right clusters): the weight of the rows that are in both. Empty clusters are left out."""

    @classmethod
    def of(cls, left: Ints, right: Ints, weights: Floats) -> Contingency:
        """From two (rows,) arrays of labels and the rows' weights. Rows that either side has `DROPPED` do not count."""
        counts = cross_tabulate(left, right, weights)
        return cls(counts[counts.any(axis=1)][:, counts.any(axis=0)])

    @cached_property
    def left_sizes(self) -> Floats:
        return self.counts.sum(axis=1)

    @cached_property
    def right_sizes(self) -> Floats:
        return self.counts.sum(axis=0)

    @cached_property
    def entropies(self) -> tuple[float, float]:
        """H(left) and H(right)."""
        return _entropy(self.left_sizes), _entropy(self.right_sizes)

    @cached_property
    def mutual_information(self) -> float:
        """H(left) + H(right) − H(left, right)."""
        return max(0.0, sum(self.entropies) - _entropy(self.counts))

    @property
    def expected_mutual_information(self) -> float:
        """Under random labels with the same sizes, rounded to whole rows (Vinh, Epps and Bailey 2010)."""
        # A pair of clusters adds a term that depends only on their sizes, so equal sizes are worked out once.
        left, left_repeats = np.unique(np.rint(self.left_sizes), return_counts=True)
        right, right_repeats = np.unique(np.rint(self.right_sizes), return_counts=True)
        terms = _expected_terms(left, right, np.rint(self.counts.sum()))
        return float(left_repeats @ terms @ right_repeats)

    @property
    def adjusted_rand(self) -> float:
        """(index − expected) / (best − expected), in pairs of rows that share a cluster (Hubert and Arabie 1985)."""
        in_both = _ordered_pairs(self.counts)
        in_left = _ordered_pairs(self.left_sizes)
        in_right = _ordered_pairs(self.right_sizes)
        all_pairs = _ordered_pairs(self.counts.sum())
        expected = in_left * in_right / all_pairs if all_pairs else 0.0
        best = (in_left + in_right) / 2
        if best == expected:
            return 1.0
        return float((in_both - expected) / (best - expected))


def _ordered_pairs(sizes: Floats | float) -> float:
    return np.sum(sizes * (sizes - 1))


def _entropy(counts: Floats) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-shares @ np.log(shares))


@kernel
def _expected_terms(left: Floats, right: Floats, n: float) -> Floats:
    """(left, right): the mean of (x / n)·log(n·x / (a·b)), where x is the overlap of random clusters of a and b rows.

    x is hypergeometric. Its chances are walked outward from the mode, each from the one before, until they vanish.
    """
    terms = np.zeros((len(left), len(right)))
    for i in range(len(left)):
        for j in range(len(right)):
            a = left[i]
            b = right[j]
            mode = np.floor((a + 1) * (b + 1) / (n + 2))
            total_chance = 0.0
            information = 0.0
            for direction in (1, -1):
                x = mode
                chance = 1.0
                while chance > _NEGLIGIBLE_CHANCE:
                    if direction == 1 or x < mode:  # The mode counts once, on the way up.
                        total_chance += chance
                        if x:
                            information += chance * x / n * np.log(n * x / (a * b))
                    if direction == 1:
                        chance *= (a - x) * (b - x) / ((x + 1) * (n - a - b + x + 1))
                    else:
                        chance *= x * (n - a - b + x) / ((a - x + 1) * (b - x + 1))
                    x += direction
            terms[i, j] = information / total_chance
    return terms
