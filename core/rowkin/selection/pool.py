"""The pool: many partitions of one sample, by varied methods in varied views, among which the chooser picks."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from rowkin.algorithms.base import Fit
from rowkin.kernels import parallel
from rowkin.kernels.arrays import LABEL, Floats, Ints, sum_by
from rowkin.kernels.caches import cached_property
from rowkin.partitions.fitting import fit_pilot
from rowkin.specs.algorithm import AlgorithmSpec, ViewName
from rowkin.specs.algorithms import Genie, Hierarchical, KMeans, Mixture, Spectral
from rowkin.specs.jobs import DEFAULT_MAX_K
from rowkin.views.catalogue import Views

_kmeans = partial(KMeans, starts=4)
_mixture = partial(Mixture, starts=2, tolerance=1e-3)

MEMBERS: list[AlgorithmSpec] = [
    _kmeans(view="even"),
    _mixture(view="even", starts=4),
    Hierarchical(view="even"),
    Genie(view="even"),
    _mixture(view="components", covariance="full"),
    _mixture(view="components", covariance="shared"),
    _mixture(view="sphered", covariance="shared"),
    _kmeans(view="range"),
    Spectral(view="even"),
    Spectral(view="range"),
    Spectral(view="leading"),
    Hierarchical(view="leading"),
    Genie(view="standard", gini_threshold=0.55),
]
"""The chooser must be trained again after any change here."""
MEMBERS_FOR_ANY_K = 4
"""Past the default range of k, only the first members are fitted. The others would be slow."""
METHODS = list(dict.fromkeys(spec.name for spec in MEMBERS))


@dataclass(frozen=True, eq=False)
class PartitionPool:
    """Partitions of the same rows, in the order of their members and then of k."""

    members: Ints
    """(partitions,): the place in `MEMBERS` of the spec that made each."""
    labels: Ints
    """(partitions, rows), from 0, with no cluster empty."""

    def __len__(self) -> int:
        return len(self.members)

    def __add__(self, other: PartitionPool) -> PartitionPool:
        members = np.append(self.members, other.members)
        order = np.lexsort((np.append(self.ks, other.ks), members))
        return PartitionPool(members[order], np.vstack([self.labels, other.labels])[order])

    @cached_property
    def ks(self) -> Ints:
        """(partitions,)."""
        return self.labels.max(axis=1).astype(int) + 1

    @cached_property
    def methods(self) -> Ints:
        """(partitions,): the place in `METHODS` of each one's algorithm."""
        return np.array([METHODS.index(spec.name) for spec in MEMBERS])[self.members]

    def spec(self, partition: int) -> AlgorithmSpec:
        return MEMBERS[self.members[partition]]

    def smallest_clusters(self, weights: Floats) -> Floats:
        """(partitions,): the least of each one's clusters, under the (rows,) weights."""
        return np.array([sum_by(labels, weights).min() for labels in self.labels])


def fit_pool(views: Views, ks: list[int], rows: int) -> PartitionPool:
    """Each member's partition of `views.sample(rows)` for each k, where it has one."""
    members = _distinct_members(views)
    for member in members:  # Here, or each thread would make them.
        views.pilot(_view(member), rows).table.pool.features.prepare_points()
    by_member = parallel.each(lambda member: _partitions(views, member, ks, rows), members)
    labels = [partition for partitions in by_member for partition in partitions]
    counts = [len(partitions) for partitions in by_member]
    shape = (len(labels), len(views.sample(rows)))
    return PartitionPool(np.repeat(members, counts), np.array(labels, LABEL).reshape(shape))


def _view(member: int) -> ViewName:
    view = MEMBERS[member].view
    assert view
    return view


def _distinct_members(views: Views) -> list[int]:
    """Of the members that this table makes alike, as when it has no skew to even out, only the first."""
    firsts: dict[tuple[object, str], int] = {}
    for member, spec in enumerate(MEMBERS):
        view = _view(member)
        ignored = {"view"} if views.encoder(view).numbers else {"view", "covariance"}
        firsts.setdefault((views.chain(view), spec.model_dump_json(exclude=ignored)), member)
    return list(firsts.values())


def _partitions(views: Views, member: int, ks: list[int], rows: int) -> list[Ints]:
    if member >= MEMBERS_FOR_ANY_K:
        ks = [k for k in ks if k <= DEFAULT_MAX_K]
    if not ks:
        return []
    answers = fit_pilot(MEMBERS[member], views, rows, ks)
    features = views.seen(_view(member), rows)
    partitions = []
    for answer in answers:
        if isinstance(answer, Fit):
            labels = answer.model.place(features).labels
            if np.count_nonzero(np.bincount(labels)) == answer.k:
                partitions.append(labels)
    return partitions
