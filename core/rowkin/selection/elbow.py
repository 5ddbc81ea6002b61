"""Tells whether a table may have more groups than the default range of k, so that the search should look further.

Within one cloud, the cost of Ward's merges falls as a power of k. Where the last of many groups have been parted, it
falls faster than it does afterwards. That is the elbow of Krzanowski and Lai (1988), taken over stretches of k.
"""

import numpy as np

from rowkin.algorithms.base import Fit
from rowkin.kernels.arrays import Floats
from rowkin.models.merges import Merges
from rowkin.partitions.fitting import fit_pilot
from rowkin.specs.algorithms import Hierarchical
from rowkin.specs.jobs import DEFAULT_MAX_K
from rowkin.views.catalogue import Views

STRETCH = 1.25
"""The fall at k is from k over this to k times this."""
ROWS_PER_GROUP = 5
MOST_GROUPS = 200
STEEPER = 1.5
"""Thin curves fall this many times as fast at a small k as at a large one, where they count as flat."""
SHARP = 2.5
"""Tables with few groups or none seldom bend more than this."""
MARGIN = 1.5
"""The elbow is rough, so the search goes this many times as far."""


def most_k_worth_trying(views: Views, rows: int) -> int:
    """For `views.sample(rows)`: the top of the default range, or more if there is a sharp elbow beyond it."""
    [tree] = fit_pilot(Hierarchical(view="even"), views, rows, [1])
    if not isinstance(tree, Fit):
        return DEFAULT_MAX_K
    assert isinstance(tree.hierarchy, Merges)
    elbow = sharp_elbow(tree.hierarchy.heights[::-1] ** 2)
    return round(MARGIN * elbow) if elbow else DEFAULT_MAX_K


def sharp_elbow(costs: Floats) -> int | None:
    """The k past the default range at which the falling (merges,) costs bend most, if they bend sharply."""
    ks = np.arange(DEFAULT_MAX_K + 1, min(len(costs) // ROWS_PER_GROUP, MOST_GROUPS) + 1)
    if not len(ks):
        return None
    log_costs = np.log(np.maximum(costs, np.finfo(float).tiny))
    before, after, beyond = (log_costs[np.rint(ks * STRETCH**power).astype(int) - 1] for power in (-1, 1, 3))
    # A bend's noise shrinks with the number of merges that it spans.
    bends = ((before - after) - STEEPER * (after - beyond)) * np.sqrt(ks)
    return int(ks[bends.argmax()]) if bends.max() > SHARP else None
