"""A clustering's dendrogram or quasi-hierarchy, as the API gives it."""

import numpy as np

from rowkin.clusterings.descriptors import describe_subset
from rowkin.models.merges import Merges
from rowkin.models.pretopology.nested import NestedSets
from rowkin.results import Hierarchy, NestedSet, QuasiHierarchy

DESCRIPTORS = 3


def hierarchy_record(
    hierarchy: Merges | NestedSets, every_set: bool = False, members: bool = False, limit: int = 1000
) -> Hierarchy:
    """A dendrogram is always whole, and the options are for a quasi-hierarchy.

    It lists its `limit` largest sets, with their dataset rows if `members` is set. A set that is equivalent to a larger
    one is left out, unless `every_set` is set.
    """
    if isinstance(hierarchy, Merges):
        return hierarchy.dendrogram()
    attraction = hierarchy.space.attraction
    sets = hierarchy.every_set
    if not every_set:
        sets = sets.without_equivalents(attraction)
    shown = sets.take(np.arange(min(limit, len(sets.sizes))))
    listed = []
    for place, parent in enumerate(shown.parents(attraction).tolist()):
        inside = shown.members(place)
        rows = np.sort(hierarchy.rows[inside[hierarchy.merged_into]]).tolist() if members else None
        listed.append(
            NestedSet(
                id=place,
                parent=None if parent < 0 else parent,
                size=shown.sizes[place],
                descriptors=describe_subset(hierarchy.described, inside, DESCRIPTORS),
                rows=rows,
            )
        )
    return QuasiHierarchy(sets=listed, total=len(sets.sizes))
