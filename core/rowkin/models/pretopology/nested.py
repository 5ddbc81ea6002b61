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
    """What it takes to list the sets. That is done on request, since a sweep has many of these and few are read."""

    space: Pretopology
    described: Features
    """The space's rows in the table's own columns, by which sets are described. The space may hold a view of them."""
    rows: Ints
    """(dataset rows,): those behind the space's rows, copies included."""
    merged_into: Ints
    """(dataset rows,): for each of `rows`, its place among the space's rows."""

    @cached_property
    def every_set(self) -> Sets:
        """Largest first, with equivalent sets still among them. Raises `TooLarge` if there are too many to list."""
        bits = iterates(self.space.pseudoclosure, self.space.seeds)
        return Sets.of(bits, self.space.features.weights)
