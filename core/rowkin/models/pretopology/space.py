"""A pretopological space over the fitted rows, with its seeds and the clusters that they grow to."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from rowkin.features.batch import Features
from rowkin.kernels.arrays import Ints
from rowkin.models.pretopology.cache import NetworkCache, network_cache
from rowkin.models.pretopology.closure import Pseudoclosure, closures
from rowkin.models.pretopology.networks import Prenetwork
from rowkin.models.pretopology.seeds import nearest_seeds, weighted_seeds
from rowkin.models.pretopology.sets import Sets


@dataclass(frozen=True, eq=False)
class Pretopology:
    """One whole setting of PretopoMD. Its graphs and seeds are built on first use, and kept with `features`."""

    features: Features
    """The distinct rows, each weighted by its copies."""
    networks: list[Prenetwork]
    clauses: list[int]
    """The rule in disjunctive normal form. Bit i is set in the clauses that need network i to hold."""
    seed_size: int
    walk_seed: int | None
    """The random seed of the walks that make the seeds. If None, a seed is a row and its strongest neighbours."""
    attraction: float
    """The threshold at which one set attracts another."""

    def clusters(self, least_size: float) -> Sets:
        """The seeds' closures, largest first, that reach `least_size` and that no earlier one attracts."""
        row_weights = self.features.weights
        least_distinct_rows = int(least_size / row_weights.max())
        found = closures(self.pseudoclosure, self.seeds, least_distinct_rows)
        return Sets.of(found, row_weights, least_size).unattracted(self.attraction)

    @property
    def weights(self) -> list[sparse.csr_array]:
        """Each network's (rows, rows) weights."""
        cache = self._cache
        weights = cache.weights
        if weights is None:
            weights = [network.weights(self.features) for network in self.networks]
            cache.weights = weights
        return weights

    @property
    def pseudoclosure(self) -> Pseudoclosure:
        thresholds = [network.threshold for network in self.networks]
        cache = self._cache
        pseudoclosure = cache.pseudoclosure
        if pseudoclosure is None:
            pseudoclosure = Pseudoclosure.of(self.weights, thresholds, self.clauses)
            cache.pseudoclosure = pseudoclosure
        return pseudoclosure._replace(thresholds=np.array(thresholds, float))

    @property
    def seeds(self) -> Ints:
        """(rows, at most `seed_size`): the seed that starts at each row, padded with -1."""
        known = self._cache.seeds
        key = (self.seed_size, self.walk_seed)
        if key not in known:
            known[key] = self._make_seeds()
        return known[key]

    def clear_cache(self) -> None:
        """Free the graphs and seeds, which are built again if they are needed."""
        self._cache.clear()

    @property
    def _cache(self) -> NetworkCache:
        return network_cache(self.features, self.networks)

    def _make_seeds(self) -> Ints:
        first = self.networks[0]
        if self.walk_seed is None and len(self.networks) == 1 and first.neighbours:
            # All of a row's neighbours are equally strong here, so distance ranks them.
            return nearest_seeds(self.features, first.comparison, self.seed_size)
        return weighted_seeds(self.features, self.weights, self.seed_size, self.walk_seed)
