"""A `study` job: how often each index finds the true k on labelled tables, as the SLEDgeHammer paper measures it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import stats

from rowkin.clusterings.clustering import Clustering
from rowkin.features.source import Source
from rowkin.host import Host
from rowkin.indices.categorical import SLEDGEH_WEIGHTS, aggregate
from rowkin.jobs.sweep import sweep
from rowkin.kernels.arrays import Floats, Mask
from rowkin.partitions.given import read_classes
from rowkin.results import Comparison, MethodRecord, StudyReport, StudyTable, TunedWeights
from rowkin.specs.algorithms import Hierarchical, KMeans, Mixture
from rowkin.specs.jobs import Sweep

BASELINE = "always 2"
RECOMMENDATION = "recommendation"
CURVE_ALGORITHMS = [KMeans(), Hierarchical(), Mixture()]
"""What the indices are judged on if the sweep names no algorithms. Its own candidates have no curves over k."""
FOLDS = 5
VARIATION_PENALTY = 0.2
WEIGHT_STEPS = 10


@dataclass(frozen=True)
class _Swept:
    table: StudyTable
    curves: list[list[Floats]]
    """For each algorithm, and each of its k, SLEDgeH's four parts: (k, 4)."""


def study(tables: Sequence[tuple[str, Callable[[], Source], Sweep]], tunes: bool, host: Host) -> StudyReport:
    """Each table is a name, a way to open it, and its sweep, which names `truth`. `tunes` also tunes SLEDgeH."""

    def sweep_table(place: int) -> _Swept:
        name, open_source, spec = tables[place]
        host.progress(place / len(tables), f"sweeping table {place + 1} of {len(tables)}")
        return _sweep(name, open_source(), spec)

    swept = host.spread(sweep_table, range(len(tables)))
    records = [one.table for one in swept]
    errors = _relative_errors(records)
    methods = [_method_record(method, np.concatenate(own)) for method, own in errors.items()]
    methods.sort(key=lambda record: record.mean_relative_error)
    mean_errors = {method: np.array([table.mean() for table in own]) for method, own in errors.items()}
    return StudyReport(
        methods=methods,
        friedman_p=_friedman(list(mean_errors.values())),
        wilcoxon=_wilcoxon([record.method for record in methods], mean_errors),
        tables=records,
        sledgeh=_tuned_weights(swept) if tunes else None,
    )


def _sweep(name: str, source: Source, spec: Sweep) -> _Swept:
    assert spec.truth is not None
    outcome = sweep(spec, source, Host())
    recommended = outcome.result.recommended
    if not spec.algorithms:
        outcome = sweep(spec.model_copy(update={"algorithms": CURVE_ALGORITHMS}), source, Host())
    chosen = {BASELINE: [2]}
    for choice in outcome.result.choices:
        chosen.setdefault(choice.index, []).append(choice.k)
    chosen[RECOMMENDATION] = [recommended.k if recommended else 1]
    classes, _ = read_classes(source, spec.truth)
    true_k = len(np.unique(classes[classes >= 0]))
    return _Swept(StudyTable(name=name, k=true_k, chosen=chosen), _sledgeh_curves(outcome.clusterings))


def _sledgeh_curves(clusterings: list[Clustering]) -> list[list[Floats]]:
    curves = defaultdict(list)
    for clustering in clusterings:
        clusters = clustering.cluster_scores.values()
        if all("sledgeh" in scores for scores in clusters):
            parts = [[scores[f"sledgeh_{part}"] for part in "SLED"] for scores in clusters]
            curves[clustering.candidate.variant].append(np.array(parts))
    return list(curves.values())


def _relative_errors(tables: list[StudyTable]) -> dict[str, list[Floats]]:
    """For each method that chose on every table: on each table, |chosen k − true k| / true k under each algorithm."""
    methods = [method for method in tables[0].chosen if all(method in table.chosen for table in tables)]
    return {
        method: [np.abs(np.array(table.chosen[method]) - table.k) / table.k for table in tables] for method in methods
    }


def _method_record(method: str, errors: Floats) -> MethodRecord:
    hit_rate = (errors == 0).mean()
    return MethodRecord(method=method, hit_rate=hit_rate, mean_relative_error=errors.mean(), deviation=errors.std())


def _friedman(errors: list[Floats]) -> float | None:
    """The p-value for all methods being alike, from each one's (tables,) errors, or None if there are too few."""
    if len(errors) < 3 or len(errors[0]) < 2 or _are_identical(errors):
        return None
    return float(stats.friedmanchisquare(*errors).pvalue)


def _wilcoxon(ranking: list[str], errors: dict[str, Floats]) -> list[Comparison]:
    """Each method against the best, which is first in `ranking`, and against the baseline."""
    comparisons = []
    for against in dict.fromkeys([ranking[0], BASELINE]):
        for method in ranking:
            if method != against:
                pair = [errors[method], errors[against]]
                p = None if _are_identical(pair) else float(stats.wilcoxon(*pair).pvalue)
                comparisons.append(Comparison(method=method, against=against, p=p))
    return comparisons


def _are_identical(errors: list[Floats]) -> bool:
    return all(np.array_equal(errors[0], other) for other in errors)


def _tuned_weights(swept: list[_Swept]) -> TunedWeights:
    """Of the weights in steps of 0.1 that sum to 1, those with the best mean accuracy over folds, less a penalty.

    The penalty is a share of the folds' coefficient of variation. Ties go to the weights nearest the published ones.
    """
    steps = product(range(WEIGHT_STEPS + 1), repeat=4)
    grid = np.array([weights for weights in steps if sum(weights) == WEIGHT_STEPS]) / WEIGHT_STEPS
    by_table = np.array([_accuracies(one, grid) for one in swept])
    by_fold = np.array([by_table[fold::FOLDS].mean(axis=0) for fold in range(min(FOLDS, len(swept)))])
    accuracy = by_fold.mean(axis=0)
    merit = accuracy - VARIATION_PENALTY * by_fold.std(axis=0) / np.maximum(accuracy, 1e-12)
    from_published = np.abs(grid - SLEDGEH_WEIGHTS).sum(axis=1)
    best = np.lexsort((from_published, -merit.round(12)))[0]
    published = from_published.argmin()
    return TunedWeights(weights=grid[best].tolist(), accuracy=accuracy[best], default_accuracy=accuracy[published])


def _accuracies(swept: _Swept, grid: Floats) -> Floats:
    """(weightings,): the share of the algorithms under which each weighting picks the true k."""
    if not swept.curves:
        return np.zeros(len(grid))
    return np.mean([_picks_k(curve, grid, swept.table.k) for curve in swept.curves], axis=0)


def _picks_k(curve: list[Floats], grid: Floats, k: int) -> Mask:
    scores = [aggregate(parts * grid[:, None], "median").mean(axis=1) for parts in curve]
    ks = np.array([len(parts) for parts in curve])
    return ks[np.argmax(np.round(scores, 12), axis=0)] == k
