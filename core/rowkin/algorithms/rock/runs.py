"""ROCK at one setting of θ and h: its merges, and the clusters that they give for any k."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rowkin.algorithms.rock.graph import connected_components
from rowkin.algorithms.rock.leftovers import Reduction, minimum_sizes, reduce_to_k
from rowkin.algorithms.rock.links import links_within
from rowkin.algorithms.rock.merge_lists import BYTES_PER_PAIR, MergeList, merge_lists
from rowkin.algorithms.rock.rows import Rows
from rowkin.distances.components import components
from rowkin.distances.graphs import as_bits
from rowkin.kernels.arrays import Ints
from rowkin.kernels.caches import cached_property
from rowkin.models.merges import Merges
from rowkin.specs.rock import Rock


class Setting(NamedTuple):
    theta: float
    h: float


class TooManyLinks(Exception):
    """A connected component's links would not fit in memory."""


@dataclass(frozen=True, eq=False)
class MergeRun:
    """One list of merges, which serves every k."""

    rows: Rows
    setting: Setting
    graph: Ints
    merges: MergeList

    def textbook_labels(self, k: int) -> Ints:
        """(rows,): the clusters when k are left, or when no links are."""
        return self._labels_after(max(0, len(self.rows) - k))

    def best_reduction(self, k: int) -> Reduction | None:
        """From the last step with k clusters of a minimum size; of the sizes tried, the best by silhouette."""
        reductions = []
        for minimum_size in minimum_sizes(len(self.rows), k):
            steps_with_enough = np.flatnonzero(self._clusters_of_at_least(minimum_size) >= k)
            if not len(steps_with_enough):
                continue
            reduction = reduce_to_k(self.rows, self._labels_after(steps_with_enough[-1]), k, minimum_size)
            if reduction is not None:
                reductions.append(reduction)
        return max(reductions, key=lambda one: one.silhouette, default=None)

    def criterion(self, labels: Ints) -> float:
        """The paper's criterion function for (rows,) `labels`: Σ over clusters of size · (links within) / sizeʰ."""
        sizes = np.bincount(labels[labels >= 0])
        has_pairs = sizes > 1
        members = as_bits(labels, len(sizes), self.graph.shape[1])[has_pairs]
        return float(links_within(self.graph, members) @ sizes[has_pairs] ** (1.0 - self.setting.h))

    @cached_property
    def hierarchy(self) -> Merges:
        leaf_sizes = np.ones(len(self.rows), np.int64)
        return Merges(self.merges.pairs, self.merges.goodness, self.rows.dataset_rows, leaf_sizes, "goodness")

    def _labels_after(self, merges: int) -> Ints:
        return components(len(self.rows), self.merges.pairs[:merges])

    def _clusters_of_at_least(self, size: int) -> Ints:
        """(merges + 1,): how many clusters have that many rows or more, at first and after each merge."""
        at_first = len(self.rows) if size == 1 else 0
        made = (self.merges.sizes.sum(axis=1) >= size).astype(int)
        used_up = (self.merges.sizes >= size).sum(axis=1)
        return np.cumsum(np.append(at_first, made - used_up))


@dataclass(frozen=True, eq=False)
class MergeRuns:
    """The runs on some rows, each made when it is first asked for."""

    spec: Rock
    rows: Rows
    memory: int
    _made: dict[Setting, MergeRun] = field(default_factory=dict)

    def at(self, setting: Setting) -> MergeRun:
        [run] = self.at_theta(setting.theta, [setting.h])
        return run

    def at_theta(self, theta: float, exponents: list[float]) -> list[MergeRun]:
        """A run for each exponent h. They share one count of the links. It may raise `TooManyLinks`."""
        missing = [h for h in exponents if Setting(theta, h) not in self._made]
        if missing:
            self._make(theta, missing)
        return [self._made[Setting(theta, h)] for h in exponents]

    def _make(self, theta: float, exponents: list[float]) -> None:
        graph = self.rows.neighbour_graph(theta, self.spec.self_neighbour)
        component_of = connected_components(graph)
        largest = int(np.bincount(component_of).max())
        if BYTES_PER_PAIR * len(exponents) * largest**2 > self.memory:
            raise TooManyLinks
        in_goodness = [h if self.spec.goodness == "standard" else None for h in exponents]
        for h, merges in zip(exponents, merge_lists(graph, component_of, in_goodness), strict=True):
            setting = Setting(theta, h)
            self._made[setting] = MergeRun(self.rows, setting, graph, merges)
