"""How two labellings of the same rows overlap."""

from dataclasses import dataclass

import numpy as np

from rowkin.kernels.arrays import LABEL, Floats, Ints
from rowkin.kernels.caches import cached_property
from rowkin.kernels.compilation import kernel


@dataclass(frozen=True, eq=False)
class Contingency:
    counts: Floats
    """The weight of rows for each pair of labels. Outliers count as one more cluster."""

    @classmethod
    def of(cls, left: Ints, right: Ints, weights: Floats) -> "Contingency":
        """Rows that either side labels below -1 are left out."""
        counts = np.zeros((int(left.max()) + 3, int(right.max()) + 3))
        _count(left.astype(LABEL, copy=False), right.astype(LABEL, copy=False), weights, counts)
        counts = counts[1:, 1:]
        return cls(counts[counts.any(axis=1)][:, counts.any(axis=0)])

    @cached_property
    def margins(self) -> tuple[Floats, Floats]:
        return self.counts.sum(axis=1), self.counts.sum(axis=0)

    @cached_property
    def entropies(self) -> tuple[float, float]:
        return _entropy(self.margins[0]), _entropy(self.margins[1])

    @cached_property
    def mutual_information(self) -> float:
        return max(0.0, sum(self.entropies) - _entropy(self.counts))

    @property
    def expected_mutual_information(self) -> float:
        """Under random labels with the same sizes (Vinh, Epps and Bailey 2010)."""
        (left, left_repeats), (right, right_repeats) = (np.unique(np.rint(m), return_counts=True) for m in self.margins)
        return float(left_repeats @ _expected_terms(left, right, np.rint(self.counts.sum())) @ right_repeats)

    @property
    def adjusted_rand(self) -> float:
        both, left, right, every = (np.sum(n * (n - 1)) for n in (self.counts, *self.margins, self.counts.sum()))
        expected = left * right / every if every else 0.0
        best = (left + right) / 2
        return float((both - expected) / (best - expected)) if best != expected else 1.0


def _entropy(counts: Floats) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-shares @ np.log(shares))


@kernel
def _count(left: Ints, right: Ints, weights: Floats, counts: Floats) -> None:
    for row in range(len(left)):
        counts[left[row] + 2, right[row] + 2] += weights[row]


@kernel
def _expected_terms(left: Floats, right: Floats, rows: float) -> Floats:
    """Walks each hypergeometric distribution outward from its mode until the terms vanish."""
    terms = np.zeros((len(left), len(right)))
    for i in range(len(left)):
        for j in range(len(right)):
            a, b = left[i], right[j]
            mode = np.floor((a + 1) * (b + 1) / (rows + 2))
            mass = information = 0.0
            for direction in (1, -1):
                shared, chance = mode, 1.0
                while chance > 1e-20:
                    if direction == 1 or shared < mode:
                        mass += chance
                        information += chance * shared / rows * np.log(rows * shared / (a * b)) if shared else 0.0
                    if direction == 1:
                        chance *= (a - shared) * (b - shared) / ((shared + 1) * (rows - a - b + shared + 1))
                    else:
                        chance *= shared * (rows - a - b + shared) / ((a - shared + 1) * (b - shared + 1))
                    shared += direction
            terms[i, j] = information / mass
    return terms
