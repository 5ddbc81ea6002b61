"""The guide: what mixtures fitted to a prepared view of the table say about its groups.

A default sweep offers those mixtures among its candidates. Any sweep recommends the candidate closest to the guide's.
"""

from dataclasses import dataclass, field

import numpy as np

from rowkin.algorithms.base import Context, Fit
from rowkin.kernels.arrays import Floats, Ints
from rowkin.models.memberships import one_hot
from rowkin.partitions.fitting import feasible_ks, fit_algorithm
from rowkin.partitions.partition import Partition
from rowkin.results import Skipped
from rowkin.selection.climb import Climb
from rowkin.selection.defaults import default_fits
from rowkin.selection.ladder import Rung
from rowkin.selection.null import compare_with_null
from rowkin.selection.preparation import least_cluster_size
from rowkin.selection.separation import separations
from rowkin.selection.verdict import STRONG, Bars
from rowkin.specs.algorithms import KMeans
from rowkin.specs.jobs import Sweep

UNMISTAKABLE = 8.0
"""A separation that counts as structure even when the group is too rare to show in the null test's sample."""


@dataclass(frozen=True, eq=False)
class Guide:
    structure: str
    reasons: list[str]
    k: int = 1
    runners_up: dict[str, int] = field(default_factory=dict)
    rows: Ints = field(default_factory=lambda: np.empty(0, np.intp))
    weights: Floats = field(default_factory=lambda: np.empty(0))
    labels: dict[str, Ints] = field(default_factory=dict)
    """For its k and the runners-up's, the labels of `rows`."""


def guided_sweep(spec: Sweep, context: Context, ks: list[int]) -> tuple[list[Fit | Skipped], Guide]:
    """The guide and, if the sweep names no algorithms, its fits."""
    feasible, beyond = feasible_ks(context, ks)
    climb = Climb.of(spec, context, feasible or [1])
    if not any(rung.k in feasible for rung in climb.ladder):
        guide = Guide("none", ["The table has too few distinct rows to hold that many groups."])
        return [] if spec.algorithms else fit_algorithm(KMeans(), context, ks), guide
    least = spec.min_cluster_size or least_cluster_size(context.table)
    chosen, chain = climb.choose(feasible, least, Bars())
    rungs = list({rung.k: rung for rung in (*climb.ladder, *chain) if rung.k in feasible}.values())
    others, sample = _runners_up(chosen, chain, rungs, least / climb.copies), climb.sample
    guide = Guide(
        *_structure(climb, chosen, feasible, is_clear=chosen in chain),
        k=chosen.k,
        runners_up={view: rung.k for view, rung in others.items()},
        rows=sample.first_rows,
        weights=sample.features.weights,
        labels={str(rung.k): rung.labels for rung in (chosen, *others.values())},
    )
    return [] if spec.algorithms else default_fits(climb, rungs, feasible, beyond), guide


def structure_for(context: Context, partition: Partition) -> tuple[str, str]:
    """For an index's pick: `strong` or `weak`, and a sentence. The user asked for a pick, so never `none`."""
    sample = context.table.pool.thinned(2000)
    test = compare_with_null(sample, partition.k, context.random(), tables=1)
    labels = partition.labels[sample.first_rows]
    inside = np.flatnonzero(labels >= 0)
    members = one_hot(labels[inside], np.ones(len(inside)), partition.k)
    apart = separations(sample.features.take(inside), members).overall
    is_strong = test.found and np.nan_to_num(np.where(apart == 0, np.inf, apart).min(), posinf=0) >= STRONG
    return "strong" if is_strong else "weak", test.finding


def _structure(climb: Climb, chosen: Rung, ks: list[int], is_clear: bool) -> tuple[str, list[str]]:
    test = compare_with_null(climb.context.table.pool, chosen.k, climb.context.random())
    apart = float(chosen.separations.min()) if chosen.k > 1 else 0.0
    smallest, rows = chosen.sizes.min(), chosen.sizes.sum()
    is_too_rare_to_test = rows > test.rows and smallest / rows * test.rows < 20
    if not test.found and not (is_clear and apart >= UNMISTAKABLE and is_too_rare_to_test):
        return "none", [test.finding]
    finding = (
        test.finding
        if test.found
        else f"A small group of {smallest * climb.copies:,.0f} rows stands far from the rest."
    )
    closest = "the closest two are " + (f"{apart:.1f} standard deviations apart" if apart < 100 else "wholly apart")
    if not is_clear and climb.lowest_if_too_fine(ks):
        return "weak", [finding, f"The fit is best with fewer than {chosen.k} clusters, the least that was asked for."]
    if not is_clear:
        lead = "The groups overlap" if apart < Bars.separation else "No number of clusters stands out"
        return "weak", [finding, f"{lead}. The fit levels off at {chosen.k}, where {closest}."]
    gains = f"Up to {chosen.k} clusters, each one improves the fit and stays distinct; {closest}."
    return "strong" if apart >= STRONG else "weak", [finding, gains]


def _runners_up(chosen: Rung, chain: list[Rung], rungs: list[Rung], least_size: float) -> dict[str, Rung]:
    views, below = {}, [rung for rung in chain if rung.k < chosen.k]
    if coarser := [rung for rung in below if 2 * rung.k <= chosen.k + 1] or below:
        views["coarser"] = coarser[-1]
    if finer := [one for one in rungs if one.k > chosen.k and one.bic < chosen.bic and one.sizes.min() >= least_size]:
        views["finer"] = max(finer, key=lambda rung: rung.separations.min())
    return views
