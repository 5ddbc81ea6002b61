"""A clustering's dendrogram or quasi-hierarchy, as the API gives it."""

from typing import NamedTuple

import numpy as np

from rowkin.clusterings.descriptors import describe_subset
from rowkin.distances.components import find_root
from rowkin.features.batch import Features
from rowkin.kernels.arrays import Ints, sum_by
from rowkin.models.merges import Merges
from rowkin.models.predictor import AssignedRows
from rowkin.models.pretopology.nested import NestedSets
from rowkin.models.pretopology.sets import Sets
from rowkin.results import Hierarchy, NestedSet, QuasiHierarchy

DESCRIPTORS = 3


class _Rows(NamedTuple):
    """What the sets are filled with. A leaf is one of the fitted rows that the sets are made of."""

    rows: Ints
    """Dataset rows."""
    leaves: Ints
    """The leaf of each of `rows`."""
    described: Features
    described_leaves: Ints
    """The leaf of each row of `described`."""


def hierarchy_record(
    hierarchy: Merges | NestedSets,
    every_set: bool = False,
    members: bool = False,
    limit: int = 1000,
    assigned: AssignedRows | None = None,
) -> Hierarchy:
    """A dendrogram is always whole, and the options are for a quasi-hierarchy.

    It lists its `limit` largest sets, with their dataset rows if `members` is set. A set that is equivalent to a larger
    one is left out, unless `every_set` is set.

    With a predictor's `assigned` rows, each of them takes the place of its nearest fitted row, and whatever then holds
    no row is left out.
    """
    if isinstance(hierarchy, Merges):
        return (_merges_of(assigned, hierarchy) if assigned else hierarchy).dendrogram()
    attraction = hierarchy.space.attraction
    sets = hierarchy.every_set
    if not every_set:
        sets = sets.without_equivalents(attraction)
    if assigned:
        assert assigned.leaves is not None
        table = _Rows(assigned.sample.rows, assigned.leaves, assigned.sample.features, assigned.leaves)
        at_leaves = sum_by(assigned.leaves, assigned.sample.features.weights, len(hierarchy.described))
        sizes = np.array([at_leaves @ sets.members(place) for place in range(len(sets.sizes))])
    else:
        table = _Rows(hierarchy.rows, hierarchy.merged_into, hierarchy.described, np.arange(len(hierarchy.described)))
        sizes = sets.sizes
    total = int(np.count_nonzero(sizes))
    largest = np.argsort(-sizes, kind="stable")[: min(limit, total)]
    parents = _parents(sets, largest, attraction)
    listed = []
    for number, place in enumerate(largest.tolist()):
        inside = sets.members(place)
        listed.append(
            NestedSet(
                id=number,
                parent=parents[number],
                size=sizes[place],
                descriptors=describe_subset(table.described, inside[table.described_leaves], DESCRIPTORS),
                rows=np.sort(table.rows[inside[table.leaves]]).tolist() if members else None,
            )
        )
    return QuasiHierarchy(sets=listed, total=total)


def _parents(sets: Sets, shown: Ints, attraction: float) -> list[int | None]:
    """For the sets at the places `shown`, each one's parent among them."""
    # `Sets.parents` needs the fitted order, in which a set comes after all that can attract it.
    order = np.argsort(shown).tolist()
    parents: list[int | None] = [None] * len(shown)
    for child, parent in zip(order, sets.take(shown[order]).parents(attraction).tolist(), strict=True):
        if parent >= 0:
            parents[child] = order[parent]
    return parents


def _merges_of(assigned: AssignedRows, fitted: Merges) -> Merges:
    """The fitted tree, pruned to the leaves that have assigned rows."""
    assert assigned.leaves is not None
    kept, first_rows, sizes = np.unique(assigned.leaves, return_index=True, return_counts=True)
    root_of = find_root.py_func  # type: ignore[attr-defined]  # Uncompiled, since it is given a list.
    parents = list(range(len(fitted.rows)))
    # By the root of each branch that has assigned rows, one of its leaves in the pruned tree.
    new_leaves = {leaf: place for place, leaf in enumerate(kept.tolist())}
    pairs = []
    steps = []
    for step, pair in enumerate(fitted.pairs.tolist()):
        left, right = (root_of(parents, leaf) for leaf in pair)
        if left in new_leaves and right in new_leaves:
            pairs.append((new_leaves[left], new_leaves[right]))
            steps.append(step)
        if left in new_leaves:
            parents[right] = left
        else:
            parents[left] = right
    rows = assigned.sample.rows[first_rows]
    return Merges(np.array(pairs, int).reshape(-1, 2), fitted.heights[steps], rows, sizes, fitted.height_measures)
