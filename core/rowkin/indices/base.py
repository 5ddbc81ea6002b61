"""An index is a function of one partition's `Statistics`. It returns a number or a `Value`, or raises `Undefined`."""

from dataclasses import dataclass, field

from rowkin.indices.inputs import Statistics
from rowkin.kernels.arrays import Floats


@dataclass(frozen=True)
class Value:
    value: float
    standard_error: float | None = None
    sample_rows: int | None = None
    per_cluster: dict[str, Floats] = field(default_factory=dict)


class Undefined(Exception):
    def __init__(self, reason: str, perfect: bool = False) -> None:
        self.reason, self.perfect = reason, perfect


def require_several(statistics: Statistics) -> None:
    if statistics.k < 2:
        raise Undefined("There is only one cluster.")


def require_rivals(statistics: Statistics) -> None:
    """Most indices compare clusters with each other, and mean nothing when every row is its own."""
    require_several(statistics)
    if statistics.all_alone:
        raise Undefined("Every cluster is a single row.")


def over_spread(separation: float, spread: float) -> float:
    """Separation over spread, which is infinite when each cluster's rows are identical."""
    if spread > 1e-20 * separation and spread > 0:
        return separation / spread
    if separation > 0:
        raise Undefined("It is infinite, because the rows within each cluster are identical.", perfect=True)
    raise Undefined("Identical rows lie in different clusters, and no cluster has any spread.")
