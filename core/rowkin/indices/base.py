"""An index is a function of one partition's `Statistics`. It returns a number or a `Value`, or raises `Undefined`."""

from dataclasses import dataclass, field

from rowkin.indices.inputs import Statistics
from rowkin.kernels.arrays import Floats


@dataclass(frozen=True)
class Value:
    """An index's answer, when there is more to it than a number."""

    value: float
    standard_error: float | None = None
    sample_rows: int | None = None
    """How many rows it was estimated from, or None if it is exact."""
    per_cluster: dict[str, Floats] = field(default_factory=dict)
    """(k,) arrays, by the names under which each cluster reports them."""


class Undefined(Exception):
    """The index has no value for this partition, and its score is null with this `reason`.

    Such a score ranks last, unless it is `perfect`: infinite because the clusters could not be better.
    """

    def __init__(self, reason: str, perfect: bool = False) -> None:
        self.reason = reason
        self.perfect = perfect


def require_several_clusters(statistics: Statistics) -> None:
    if statistics.k < 2:
        raise Undefined("There is only one cluster.")


def require_grouped_rows(statistics: Statistics) -> None:
    if statistics.all_singletons:
        raise Undefined("Every cluster is a single row.")


def require_nontrivial(statistics: Statistics) -> None:
    """Most indices set the distances between clusters against those within them, and so need some of each."""
    require_several_clusters(statistics)
    require_grouped_rows(statistics)


def over_spread(separation: float, spread: float) -> float:
    """separation / spread. With no spread it raises `Undefined`, which is perfect if there is any separation."""
    if spread > 0:
        return float(separation) / float(spread)
    if separation > 0:
        raise Undefined("It is infinite, because the rows within each cluster are identical.", perfect=True)
    raise Undefined("Identical rows lie in different clusters, and no cluster has any spread.")
