"""PretopoMD's quasi-hierarchy: every set that a seed passes through on its way to its closure."""

from dataclasses import dataclass

from rowkin.features.batch import Features
from rowkin.kernels.arrays import Ints
from rowkin.kernels.caches import cached_property
from rowkin.models.pretopology.closure import iterates
from rowkin.models.pretopology.sets import Sets
from rowkin.models.pretopology.space import Pretopology


@dataclass(frozen=True, eq=False)
class NestedSets:
    """Built when it is asked for, since a sweep has one for each k and most are never read."""

    space: Pretopology
    described: Features
    """The fitted rows in the table's own columns."""
    rows: Ints
    stands_for: Ints

    @cached_property
    def every_set(self) -> Sets:
        return Sets.of(iterates(self.space.graph, self.space.seeds), self.space.features.weights)
