"""Picks the few partitions of a search that are fitted to all rows, and so become a default sweep's candidates."""

import numpy as np

from rowkin.algorithms.base import Context, Fit
from rowkin.kernels.arrays import Mask
from rowkin.partitions.fitting import fit_algorithm
from rowkin.results import Skipped
from rowkin.selection.search import Search
from rowkin.specs.algorithm import PILOT_ROWS
from rowkin.views.catalogue import views_of

LENGTH = 6
OTHER_KS = 3
TWINS = 0.98
"""The ARI from which two partitions with the same k are the same answer."""
MODELS = ("mixture", "kmeans")
"""Their twins are passed over: these are refined on all rows, are quick to apply, and a mixture gives probabilities."""


def short_list(search: Search) -> list[int]:
    """Places in the pool: the best, the best at other k on both sides, and then those most unlike all of these."""
    ks = search.pool.ks
    listed = [_best(search, search.is_allowed)]
    best_k = ks[listed[0]]
    for is_on_side in (ks < best_k, ks > best_k):
        if (search.is_allowed & is_on_side).any():
            listed.append(_best(search, is_on_side))
    while len(listed) <= OTHER_KS and (is_new_k := search.is_allowed & ~np.isin(ks, ks[listed])).any():
        listed.append(_best(search, is_new_k))
    while len(listed) < LENGTH:
        likeness = search.rand[listed].max(axis=0)
        is_new = search.is_allowed & (likeness < TWINS)
        if not is_new.any():
            break
        # Belief is what makes a partition worth a look, and unlikeness what makes it worth another.
        worth = np.log(search.beliefs + 1e-300) + np.log1p(-likeness.clip(max=TWINS)) * 2
        listed.append(int(np.where(is_new, worth, -np.inf).argmax()))
    return listed


def fit_listed(search: Search, listed: list[int], context: Context) -> list[Fit | Skipped]:
    """Their fits to the whole table, in the same order. Those of one member are made together, to share their work."""
    pool = search.pool
    rows = views_of(context).sample(search.rows)
    is_default_sample = search.rows == PILOT_ROWS or (rows.is_whole and len(rows) <= PILOT_ROWS)
    fits = {}
    for member in np.unique(pool.members[listed]):
        places = [place for place in listed if pool.members[place] == member]
        spec = pool.spec(places[0])
        if not is_default_sample:
            spec = spec.model_copy(update={"pilot_rows": search.rows})
        by_k = {answer.k: answer for answer in fit_algorithm(spec, context, sorted(pool.ks[places].tolist()))}
        fits.update({place: by_k[pool.ks[place]] for place in places})
    return [fits[place] for place in listed]


def _best(search: Search, is_among: Mask) -> int:
    pool = search.pool
    merits = np.where(is_among, search.merits, -np.inf)
    best = int(merits.argmax())
    twins = np.flatnonzero(search.is_allowed & (search.rand[best] >= TWINS) & (pool.ks == pool.ks[best]))
    for name in MODELS:
        if models := [twin for twin in twins.tolist() if pool.spec(twin).name == name]:
            return max(models, key=lambda twin: merits[twin].round(6))
    return best
