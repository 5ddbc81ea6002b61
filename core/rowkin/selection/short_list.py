"""Picks the few partitions of a search that are fitted to all rows, and so become a default sweep's candidates."""

import numpy as np

from rowkin.algorithms.base import Context, Fit
from rowkin.kernels.arrays import Mask
from rowkin.partitions.fitting import credited, try_algorithm
from rowkin.results import Skipped
from rowkin.selection.pool import METHODS
from rowkin.selection.search import Search
from rowkin.specs.algorithm import PILOT_ROWS, AlgorithmSpec
from rowkin.views.catalogue import views_of

BEST_KS = 3
ALWAYS_LISTED_K = 10
"""Up to here every k has a candidate, since people often want a few more or fewer segments than the best has."""
UNLIKE = 2
MOST_VOTING_ROWS = 200_000
"""Placing more rows by a vote is slow, and is done only for the best partition."""
TWINS = 0.98
"""The ARI from which two partitions with the same k are the same answer."""
MODELS = ("mixture", "kmeans")
"""Their twins are passed over: these are refined on all rows, are quick to apply, and a mixture gives probabilities."""


def short_list(search: Search, table_rows: int) -> list[int]:
    """Places in the pool: the best at several k, in order of merit, and then some that are unlike all of those."""
    pool = search.pool
    listed = [_best(search, search.is_allowed)]
    is_eligible = search.is_allowed
    if table_rows > MOST_VOTING_ROWS:
        is_eligible = is_eligible & np.isin(pool.methods, [METHODS.index(name) for name in MODELS])
    by_merit = np.argsort(-search.merits, kind="stable")
    ranked_ks = dict.fromkeys([pool.ks[listed[0]], *pool.ks[by_merit[is_eligible[by_merit]]]])
    for rank, k in enumerate(ranked_ks):
        if rank > 0 and (rank < BEST_KS or k <= ALWAYS_LISTED_K):
            listed.append(_best(search, is_eligible & (pool.ks == k)))
    for _ in range(UNLIKE):
        likeness = search.rand[listed].max(axis=0)
        is_new = is_eligible & (likeness < TWINS)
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
        answers = try_algorithm(spec, context, sorted(pool.ks[places].tolist()))
        by_k = {answer.k: answer for answer in credited(answers, spec, _variant(spec))}
        fits.update({place: by_k[pool.ks[place]] for place in places})
    return [fits[place] for place in listed]


def _variant(spec: AlgorithmSpec) -> str:
    """Without the parameters that only set how hard the fit tries. The recipe has those."""
    return type(spec)(**spec.model_dump(exclude={"starts", "tolerance", "pilot_rows"})).variant


def _best(search: Search, is_among: Mask) -> int:
    pool = search.pool
    merits = np.where(is_among, search.merits, -np.inf)
    best = int(merits.argmax())
    twins = np.flatnonzero(search.is_allowed & (search.rand[best] >= TWINS) & (pool.ks == pool.ks[best]))
    for name in MODELS:
        if models := [twin for twin in twins.tolist() if pool.spec(twin).name == name]:
            return max(models, key=lambda twin: merits[twin].round(6))
    return best
