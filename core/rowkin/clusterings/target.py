"""One cluster as something to predict, for the rules and combinations that describe it."""

from dataclasses import dataclass

from scipy import sparse

from rowkin.features.batch import Features
from rowkin.kernels.arrays import Floats, Ints, Mask
from rowkin.kernels.caches import cached_function

LEAST_GAIN = 0.01
"""In F1 or in precision, for a description to be worth one more part."""


@dataclass(frozen=True)
class Target:
    """Of the rows that a description covers, those inside the cluster are its hits, and the others its misses."""

    features: Features
    inside: Floats
    """(rows,): the weights of the cluster's rows, and 0 for the others."""
    outside: Floats
    """(rows,): the other way round."""
    rows: Ints
    """(rows,): their dataset rows."""

    @classmethod
    def of(cls, features: Features, is_inside: Mask, rows: Ints) -> Target:
        return cls(features, features.weights * is_inside, features.weights * ~is_inside, rows)

    @property
    def size(self) -> float:
        return self.inside.sum()

    def f1(self, hits: Floats, misses: Floats) -> Floats:
        return 2 * hits / (hits + misses + self.size)


@cached_function
def item_columns(features: Features) -> sparse.csc_array:
    """(rows, items) of ones, laid out to be read by item."""
    return features.items.matrix(features.encoder.item_count).tocsc()
