"""A pretopological space over the fitted rows, and the flat clusters, hierarchy and explanations that it gives."""

from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np
from scipy import sparse

from rowkin.features.batch import Features
from rowkin.kernels import parallel
from rowkin.kernels.arrays import LABEL, Floats, Ints, Mask
from rowkin.kernels.caches import cached_function
from rowkin.kernels.compilation import kernel
from rowkin.models.exemplars import Vote
from rowkin.models.pretopology.closure import TOLERANCE, Graph, closures
from rowkin.models.pretopology.networks import Lens, Prenetwork, nearest_others
from rowkin.models.pretopology.sets import Sets
from rowkin.results import OUTLIER, Pull, RuleTrace

PULLS_AT_ONCE = 1_000_000


@dataclass(frozen=True, eq=False)
class Pretopology:
    features: Features
    networks: list[Prenetwork]
    clauses: list[int]
    seed_size: int
    walk_seed: int | None
    """Seeds are random walks from this seed, or else each row's strongest neighbours."""
    attraction: float

    @property
    def _built(self) -> "_Built":
        return _built(self.features, tuple((one.lens, one.radius, one.neighbours) for one in self.networks))

    def release(self) -> None:
        """Free the graphs, which are built again if they are needed."""
        self._built.clear()

    @property
    def weights(self) -> list[sparse.csr_array]:
        built = self._built
        weights = built.weights
        if weights is None:
            weights = built.weights = [network.weights(self.features) for network in self.networks]
        return weights

    @property
    def graph(self) -> Graph:
        thresholds = [network.threshold for network in self.networks]
        built = self._built
        graph = built.graph
        if graph is None:
            graph = built.graph = Graph.of(self.weights, thresholds, self.clauses)
        return graph._replace(thresholds=np.array(thresholds, float))

    @property
    def seeds(self) -> Ints:
        """(rows, seed size), padded with -1."""
        seeds = self._built.seeds
        key = self.seed_size, self.walk_seed
        if key not in seeds:
            seeds[key] = self._seeds()
        return seeds[key]

    def _seeds(self) -> Ints:
        rows, first = np.arange(len(self.features)), self.networks[0]
        if self.walk_seed is None and len(self.networks) == 1 and first.neighbours:
            seeds = np.column_stack([rows, nearest_others(first.lens, self.features, self.seed_size - 1)])
        else:
            summed = reduce(lambda a, b: a + b, self.weights).sorted_indices()
            strengths = summed.data / self.features.weights[summed.indices]
            shape = len(rows), self.seed_size
            chances = (
                np.empty((0, 0)) if self.walk_seed is None else np.random.default_rng(self.walk_seed).random(shape)
            )
            seeds = np.full(shape, -1)
            _choose(summed.indptr.astype(np.int64), summed.indices.astype(np.int64), strengths, chances, seeds)
        weights = self.features.weights[seeds]
        return np.where(np.cumsum(weights, axis=1) - weights < self.seed_size, seeds, -1).astype(np.int64)

    def clusters(self, least_size: float) -> Sets:
        """The closures, largest first, that reach the size and that no earlier one attracts."""
        weights = self.features.weights
        found = closures(self.graph, self.seeds, int(least_size / weights.max()))
        return Sets.of(found, weights, least_size).unattracted(self.attraction, mutually=False)

    def strongest(self, labels: Ints, k: int, rows: Ints, allowed: Mask | None = None) -> tuple[Ints, Floats]:
        """For each row, the cluster that pulls hardest and its pull: in thresholds, summed over the networks."""
        found = np.empty(len(rows), LABEL), np.empty(len(rows))
        for span in parallel.slices(len(rows), max(1, PULLS_AT_ONCE // k)):
            pulls = np.zeros((len(rows[span]), k))
            for graph, network in zip(self.weights, self.networks, strict=True):
                _add_pulls(graph.indptr, graph.indices, graph.data, labels, rows[span], float(network.threshold), pulls)
            if allowed is not None:
                pulls[~allowed[:, rows[span]].T] = -1
            found[0][span], found[1][span] = pulls.argmax(axis=1), pulls.max(axis=1)
        return found

    def labels(self, clusters: Sets) -> Ints:
        """A row in several clusters goes to the one whose own members pull hardest. A row in none is an outlier."""
        members = clusters.members()
        counts = members.sum(axis=0)
        labels = np.where(counts == 1, members.argmax(axis=0), OUTLIER).astype(LABEL)
        if len(shared := np.flatnonzero(counts > 1)):
            labels[shared] = self.strongest(labels, len(members), shared, members)[0]
        return labels

    def spread(self, labels: Ints, k: int) -> Ints:
        """Place outliers by strongest pull, for as long as any is pulled."""
        labels = labels.copy()
        while len(loose := np.flatnonzero(labels < 0)):
            clusters, pulls = self.strongest(labels, k, loose)
            if not pulls.any():
                break
            firm = pulls >= pulls.max() / 2
            labels[loose[firm]] = clusters[firm]
        return labels


@dataclass
class _Built:
    """What spaces that differ only in their thresholds have in common. Another thread may clear it at any time."""

    weights: list[sparse.csr_array] | None = None
    graph: Graph | None = None
    seeds: dict[tuple[int, int | None], Ints] = field(default_factory=dict)

    def clear(self) -> None:
        self.weights = None
        self.graph = None
        self.seeds = {}


@cached_function
def _built(features: Features, networks: tuple[tuple[Lens, float | None, int | None], ...]) -> _Built:
    return _Built()


@dataclass(frozen=True, eq=False)
class PretopologyModel(Vote):
    space: Pretopology
    reached: Ints
    """The labels from the closures alone, before leftovers were placed."""

    def trace(self, row: Features) -> RuleTrace:
        label, match, space = self.place(row).labels[0], self.exemplars.matches(row)[0], self.space
        members = (self.labels == label) & (label != OUTLIER) if label != OUTLIER else self.labels >= 0
        members[match] &= match < 0
        pulls = []
        for position, network in enumerate(space.networks):
            weights = network.weights(space.features, row) if match < 0 else space.weights[position][[match]]
            weight = float((weights @ members.astype(float))[0])
            holds = weight >= network.threshold - TOLERANCE
            pulls.append(Pull(network=network.lens.name, weight=weight, threshold=network.threshold, holds=holds))
        clauses = [[pull for place, pull in enumerate(pulls) if clause >> place & 1] for clause in space.clauses]
        held = [
            " AND ".join(pull.network for pull in clause) for clause in clauses if all(pull.holds for pull in clause)
        ]
        how: Any = "vote" if match < 0 else "strongest_pull" if self.reached[match] < 0 else "rule" if held else "seed"
        return RuleTrace(how="outlier" if label == OUTLIER else how, clauses_held=held, networks=pulls)


@kernel
def _add_pulls(
    starts: Ints, others: Ints, strengths: Floats, labels: Ints, rows: Ints, unit: float, out: Floats
) -> None:
    for place, row in enumerate(rows):
        for edge in range(starts[row], starts[row + 1]):
            if labels[others[edge]] >= 0:
                out[place, labels[others[edge]]] += strengths[edge] / unit


@kernel
def _choose(starts: Ints, others: Ints, strengths: Floats, chances: Floats, seeds: Ints) -> None:
    """Extend each row to a seed: by its strongest neighbours, or given chances by a walk along the weights."""
    taken = np.full(len(seeds), -1)
    for row in range(len(seeds)):
        seeds[row, 0] = taken[row] = last = row
        for place in range(1, seeds.shape[1]):
            best, strength, running = -1, 0.0, 0.0
            for edge in range(starts[last], starts[last + 1]):
                if taken[others[edge]] != row:
                    running += strengths[edge]
                    if strengths[edge] > strength:
                        best, strength = others[edge], strengths[edge]
            if best < 0:
                break
            if len(chances):
                running *= chances[row, place]
                for edge in range(starts[last], starts[last + 1]):
                    if taken[others[edge]] != row and running >= 0:
                        best, running = others[edge], running - strengths[edge]
                last = best
            seeds[row, place], taken[best] = best, row
