"""The settings of the engine that are worth trying for a spec: radii or neighbours, thresholds and seed sizes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product
from typing import NamedTuple

import numpy as np

from rowkin.distances.space import Metric
from rowkin.distances.tiles import distance_matrix
from rowkin.errors import TooLarge
from rowkin.features.batch import Features
from rowkin.kernels.arrays import Floats
from rowkin.kernels.caches import cached_property
from rowkin.models.pretopology.networks import Lens, Prenetwork, nearest_others, papers_radius_and_threshold
from rowkin.models.pretopology.space import Pretopology
from rowkin.specs.pretopomd import Network, PretopoMD

MISMATCH = 0.5
SHARES = (0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.65, 0.7)
"""Of its neighbours, that a row needs in a set to join it."""
DENSITIES = (0.02, 0.05, 0.1, 0.15, 0.2, 0.3)
RADIUS_SHARES = (0.01, 0.02, 0.04, 0.07, 0.1, 0.15, 0.2, 0.3)
LOW_THRESHOLDS = (0.05, 0.2, 0.4, 0.6)
JUDGED_ROWS = 700

Series = list[Pretopology]
"""Settings that share their networks' weights, with rising thresholds."""


class _Shape(NamedTuple):
    network: Prenetwork
    """With a threshold of 0 where that is to be tuned."""
    typical: float
    """A typical row's total weight."""

    def at(self, threshold: float) -> Prenetwork:
        return replace(self.network, threshold=self.network.threshold or threshold)


@dataclass(frozen=True, eq=False)
class Settings:
    spec: PretopoMD
    features: Features
    seed: int
    memory: int

    @cached_property
    def metric(self) -> Metric:
        return Metric.plain(self.features.encoder, MISMATCH)

    @cached_property
    def rule_distances(self) -> Floats:
        """The rule as a distance among the first rows: AND takes the larger of its networks', and OR the smaller."""
        scaled = {name: matrix / (matrix.mean() or 1) for name, matrix in self._judged.items()}
        return reduce(
            np.minimum, (reduce(np.maximum, [scaled[name] for name in clause]) for clause in self.spec.clauses)
        )

    def by_neighbours(self, counts: tuple[int, ...]) -> Iterator[Series]:
        """For a spec that leaves everything open: one network of nearest neighbours."""
        lens, rows, weights = self._lenses["all"], len(self.features), self.features.weights
        most = max(1, min(rows - 1, int(weights.sum() / 2.5)))
        possible = sorted({min(m, most) for m in (*counts, *([2, 3] if rows < 300 else []))}, reverse=True)
        nearest_others(lens, self.features, possible[0])
        # Among duplicates, a seed of m rows may be a single point; one of m distinct rows is tried as well.
        repeats = float(weights.mean())
        for m, copies in product(possible, (1, repeats, 3 * repeats) if repeats > 1.2 else (1,)):
            yield [self._space([Prenetwork(lens, share * m, neighbours=m)], round(m * copies)) for share in SHARES]

    def by_networks(self) -> Iterator[Series]:
        """For the spec's own networks, or the paper's formulas."""
        for density in DENSITIES if self.spec.tunes_radii else DENSITIES[:1]:
            shapes = [self._shape(name, density) for name in self._networks]
            neighbours = max(shape.network.neighbours or 0 for shape in shapes)
            seed_size = neighbours or (1 if self.spec.follows_the_paper else 4)
            if all(shape.network.threshold for shape in shapes):
                yield [self._space([shape.network for shape in shapes], seed_size)]
                continue
            if not neighbours:  # Only small seeds are sure not to straddle two groups, and they need low thresholds.
                yield [self._space([shape.at(low) for shape in shapes], 1) for low in LOW_THRESHOLDS]
            yield [
                self._space(
                    [one.at(one.typical * (many if one.network.neighbours else near)) for one in shapes], seed_size
                )
                for near, many in zip(RADIUS_SHARES, SHARES, strict=False)
            ]

    @cached_property
    def _networks(self) -> dict[str, Network]:
        return self.spec.used_networks or {"all": Network(columns=self.features.encoder.names)}

    @cached_property
    def _lenses(self) -> dict[str, Lens]:
        return {
            name: Lens(name, network.columns, Metric(network.metric) if network.metric else self.metric)
            for name, network in self._networks.items()
        }

    @cached_property
    def _judged(self) -> dict[str, Floats]:
        """Each network's distances among the first rows, which are a random choice."""
        some = self.features.take(np.arange(min(JUDGED_ROWS, len(self.features))))
        return {name: distance_matrix(lens.space(some))[:, : len(some)] for name, lens in self._lenses.items()}

    def _shape(self, name: str, density: float) -> _Shape:
        lens, given, apart = self._lenses[name], self._networks[name], self._judged[name]
        weights = self.features.weights
        radius, threshold = given.radius, given.threshold or 0
        if given.neighbours:
            return _Shape(Prenetwork(lens, threshold, neighbours=given.neighbours), given.neighbours)
        if self.spec.follows_the_paper:
            automatic = papers_radius_and_threshold(lens.space(self.features), weights, *self.spec.coefficients)
            radius, threshold = radius or automatic[0], threshold or automatic[1]
        elif radius is None:
            positive = apart[apart > 0]
            radius = float(max(np.quantile(apart, density), positive.min())) if len(positive) else 1.0
        if 40 * np.mean(apart < radius) * len(weights) ** 2 * len(self._lenses) > self.memory:
            advice = "Lower its radius or `sample_rows`."
            raise TooLarge(f"The network {name!r} links too many pairs to fit in memory. {advice}")
        typical = np.median(np.maximum(0, 1 - apart / radius).mean(axis=1)) * weights.sum()
        return _Shape(Prenetwork(lens, threshold, radius=radius), float(typical))

    @cached_property
    def _clauses(self) -> list[int]:
        return [sum(1 << list(self._networks).index(name) for name in clause) for clause in self.spec.clauses]

    def _space(self, networks: list[Prenetwork], seed_size: int) -> Pretopology:
        spec = self.spec
        walk_seed = self.seed if spec.seeds == "random_walk" else None
        return Pretopology(
            self.features, networks, self._clauses, spec.seed_size or seed_size, walk_seed, spec.attraction
        )
