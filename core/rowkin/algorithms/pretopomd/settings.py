"""The settings that are worth trying for a spec: radii or neighbours, thresholds and seed sizes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from rowkin.distances.space import Metric
from rowkin.distances.tiles import distance_matrix
from rowkin.errors import TooLarge
from rowkin.features.batch import Features
from rowkin.kernels.arrays import Floats
from rowkin.kernels.caches import cached_property
from rowkin.models.pretopology.networks import ColumnComparison, Prenetwork, papers_radius_and_threshold
from rowkin.models.pretopology.space import Pretopology
from rowkin.specs.pretopomd import DEFAULT_NETWORK, Network, PretopoMD

MISMATCH = 0.5
"""What a mismatched category adds to the squared distance, in a network that names no metric."""
MEASURED_ROWS = 700
"""Radii and silhouettes are estimated from all the distances among this many rows."""
BYTES_PER_EDGE = 40
"""About what an edge takes, over all the forms in which it is held."""

NEIGHBOUR_SHARES = (0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.65, 0.7)
"""Thresholds for a network of nearest neighbours, as the share of a row's neighbours that must be in the set."""
LEAST_ROWS_PER_NEIGHBOUR = 2.5
"""Limits the neighbours in a small table, so that a row's can still lie within its own group."""
SMALL_TABLE_ROWS = 300
SMALL_TABLE_NEIGHBOUR_COUNTS = (2, 3)
MANY_COPIES = 1.2
"""The mean copies of a row, past which larger seeds are tried as well."""

DENSITIES = (0.02, 0.05, 0.1, 0.15, 0.2, 0.3)
"""Radii, as the share of all pairs of rows that lie within them."""
RADIUS_SHARES = (0.01, 0.02, 0.04, 0.07, 0.1, 0.15, 0.2, 0.3)
"""Thresholds for a radius network, as shares of a typical row's total weight."""
RADIUS_SEED_SIZE = 4
ONE_ROW_THRESHOLDS = (0.05, 0.2, 0.4, 0.6)
"""Thresholds for a radius network that a seed of one row can meet."""

_OPEN = 0
"""Stands for a threshold that is still to be tuned."""

Series = list[Pretopology]
"""Settings that differ only in their thresholds, which rise."""


@dataclass(frozen=True)
class _TunableNetwork:
    """A network whose edges are settled, and whose threshold may be `_OPEN`."""

    network: Prenetwork
    typical_weight: float
    """The summed weight of a typical row's edges."""

    @property
    def is_open(self) -> bool:
        return self.network.threshold == _OPEN

    def at_threshold(self, threshold: float) -> Prenetwork:
        """A threshold that is not open stays as it is."""
        return replace(self.network, threshold=threshold) if self.is_open else self.network

    def at_share(self, radius_share: float, neighbour_share: float) -> Prenetwork:
        share = neighbour_share if self.network.neighbours else radius_share
        return self.at_threshold(self.typical_weight * share)


@dataclass(frozen=True, eq=False)
class Settings:
    """Lists the settings for one spec and one set of rows, and holds what their trials have in common."""

    spec: PretopoMD
    features: Features
    random_seed: int
    memory: int
    """Bytes that the networks may use."""

    @cached_property
    def metric(self) -> Metric:
        """Of a network that names none, and of the distance between whole rows."""
        return Metric.plain(self.features.encoder, MISMATCH)

    @cached_property
    def rule_distances(self) -> Floats:
        """(measured rows, measured rows): the rule as a distance.

        Each network's distances are scaled to a mean of 1. AND then takes the larger of two, and OR the smaller.
        """
        scaled = {}
        for name, distances in self._measured_distances.items():
            mean = distances.mean()
            scaled[name] = distances / mean if mean else distances
        by_clause = (reduce(np.maximum, [scaled[name] for name in clause]) for clause in self.spec.clauses)
        return reduce(np.minimum, by_clause)

    def by_neighbours(self, counts: tuple[int, ...]) -> Iterator[Series]:
        """For a spec that leaves everything open: one network of each row's m nearest, for each m in `counts`."""
        comparison = self._comparisons[DEFAULT_NETWORK]
        possible = self._possible_neighbour_counts(counts)
        comparison.nearest_others(self.features, possible[0])  # This one search serves all the series.
        for m in possible:
            networks = [Prenetwork(comparison, share * m, neighbours=m) for share in NEIGHBOUR_SHARES]
            for seed_size in self._seed_sizes(m):
                yield [self._space([network], seed_size) for network in networks]

    def by_networks(self) -> Iterator[Series]:
        """For a spec that has networks of its own, or asks for the paper's formulas."""
        densities = DENSITIES if self.spec.tunes_radii else DENSITIES[:1]
        for density in densities:
            yield from self._series_of([self._tunable(name, density) for name in self._networks])

    def _possible_neighbour_counts(self, counts: tuple[int, ...]) -> list[int]:
        """Largest first."""
        distinct_rows = len(self.features)
        if distinct_rows < SMALL_TABLE_ROWS:
            counts += SMALL_TABLE_NEIGHBOUR_COUNTS
        most = min(distinct_rows - 1, int(self.features.weights.sum() / LEAST_ROWS_PER_NEIGHBOUR))
        return sorted({max(1, min(m, most)) for m in counts}, reverse=True)

    def _seed_sizes(self, m: int) -> list[int]:
        """Among many copies, a seed of m rows may be a single point, so seeds of m and 3m distinct rows are added."""
        copies = float(self.features.weights.mean())
        if copies <= MANY_COPIES:
            return [m]
        return [m, round(m * copies), round(m * (3 * copies))]

    def _series_of(self, tunables: list[_TunableNetwork]) -> Iterator[Series]:
        most_neighbours = max(tunable.network.neighbours or 0 for tunable in tunables)
        if most_neighbours:
            seed_size = most_neighbours
        elif self.spec.follows_the_paper:
            seed_size = 1
        else:
            seed_size = RADIUS_SEED_SIZE

        if not any(tunable.is_open for tunable in tunables):
            yield [self._space([tunable.network for tunable in tunables], seed_size)]
            return
        if not most_neighbours:  # Only a seed of one row is sure not to straddle two groups.
            yield [
                self._space([tunable.at_threshold(threshold) for tunable in tunables], seed_size=1)
                for threshold in ONE_ROW_THRESHOLDS
            ]
        yield [
            self._space([tunable.at_share(radius_share, neighbour_share) for tunable in tunables], seed_size)
            for radius_share, neighbour_share in zip(RADIUS_SHARES, NEIGHBOUR_SHARES, strict=False)
        ]

    def _tunable(self, name: str, density: float) -> _TunableNetwork:
        """The named network. What the spec leaves open comes from the paper's formulas, or else from `density`."""
        given = self._networks[name]
        comparison = self._comparisons[name]
        threshold = _OPEN if given.threshold is None else given.threshold
        if given.neighbours:
            return _TunableNetwork(Prenetwork(comparison, threshold, neighbours=given.neighbours), given.neighbours)

        distances = self._measured_distances[name]
        row_weights = self.features.weights
        if self.spec.follows_the_paper:
            space = comparison.metric_space(self.features)
            radius, papers_threshold = papers_radius_and_threshold(space, row_weights, *self.spec.coefficients)
            if given.radius is not None:
                radius = given.radius
            if given.threshold is None:
                threshold = papers_threshold
        else:
            radius = _radius_for(density, distances) if given.radius is None else given.radius
        self._check_memory(name, float(np.mean(distances < radius)))
        typical_weight = np.median(np.maximum(0, 1 - distances / radius).mean(axis=1)) * row_weights.sum()
        return _TunableNetwork(Prenetwork(comparison, threshold, radius=radius), float(typical_weight))

    def _check_memory(self, name: str, density: float) -> None:
        """Each network may have an equal share of the memory."""
        network_bytes = BYTES_PER_EDGE * density * len(self.features) ** 2
        if network_bytes * len(self._networks) > self.memory:
            advice = "Lower its radius or `sample_rows`."
            raise TooLarge(f"The network {name!r} links too many pairs to fit in memory. {advice}")

    def _space(self, networks: list[Prenetwork], seed_size: int) -> Pretopology:
        """A `seed_size` in the spec overrides the one proposed."""
        spec = self.spec
        return Pretopology(
            self.features,
            networks,
            self._clauses,
            seed_size=seed_size if spec.seed_size is None else spec.seed_size,
            walk_seed=self.random_seed if spec.seeds == "random_walk" else None,
            attraction=spec.attraction,
        )

    @cached_property
    def _networks(self) -> dict[str, Network]:
        return self.spec.used_networks or {DEFAULT_NETWORK: Network(columns=self.features.encoder.columns)}

    @cached_property
    def _comparisons(self) -> dict[str, ColumnComparison]:
        comparisons = {}
        for name, network in self._networks.items():
            metric = Metric(network.metric) if network.metric else self.metric
            comparisons[name] = ColumnComparison(name, self.features.encoder.names_of(network.columns), metric)
        return comparisons

    @cached_property
    def _clauses(self) -> list[int]:
        bits = {name: 1 << place for place, name in enumerate(self._networks)}
        return [sum(bits[name] for name in clause) for clause in self.spec.clauses]

    @cached_property
    def _measured_distances(self) -> dict[str, Floats]:
        """Each network's distances among the first rows. In a sample's usual order, those are a random choice."""
        count = min(MEASURED_ROWS, len(self.features))
        measured = self.features.take(np.arange(count))
        return {
            name: distance_matrix(comparison.metric_space(measured))[:, :count]
            for name, comparison in self._comparisons.items()
        }


def _radius_for(density: float, distances: Floats) -> float:
    """The radius that holds that share of the pairs, but at least the smallest distance above 0."""
    positive = distances[distances > 0]
    if not len(positive):
        return 1.0
    return float(max(np.quantile(distances, density), positive.min()))
