"""What a space builds from its networks. A search tries many thresholds on the same edges, and builds them once."""

from dataclasses import dataclass, field
from typing import NamedTuple

from scipy import sparse

from rowkin.features.batch import Features
from rowkin.kernels.arrays import Ints
from rowkin.kernels.caches import cached_function
from rowkin.models.pretopology.closure import Pseudoclosure
from rowkin.models.pretopology.networks import ColumnComparison, Prenetwork


@dataclass
class NetworkCache:
    """Another thread may clear it at any time, so read each field once and keep what was read."""

    weights: list[sparse.csr_array] | None = None
    pseudoclosure: Pseudoclosure | None = None
    """With the thresholds of whichever space built it."""
    seeds: dict[tuple[int, int | None], Ints] = field(default_factory=dict)
    """By seed size and walk seed."""

    def clear(self) -> None:
        self.weights = None
        self.pseudoclosure = None
        self.seeds = {}


class _Edges(NamedTuple):
    """All that decides a network's edges."""

    comparison: ColumnComparison
    radius: float | None
    neighbours: int | None


def network_cache(features: Features, networks: list[Prenetwork]) -> NetworkCache:
    """The one cache for these rows and networks, whatever their thresholds. It lives as long as `features`."""
    edges = tuple(_Edges(network.comparison, network.radius, network.neighbours) for network in networks)
    return _cache_for(features, edges)


@cached_function
def _cache_for(features: Features, edges: tuple[_Edges, ...]) -> NetworkCache:
    return NetworkCache()
