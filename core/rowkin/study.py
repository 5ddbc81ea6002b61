"""How often each index finds the true k on labelled tables, as the SLEDgeHammer paper measures it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import numpy as np
from scipy import stats

from rowkin.arrays import Floats
from rowkin.given import read_classes
from rowkin.host import Host
from rowkin.indices.categorical import SLEDGEH_WEIGHTS, aggregate
from rowkin.pipeline import run
from rowkin.results import Comparison, MethodRecord, StudyReport, StudyTable, TunedWeights
from rowkin.source import Source
from rowkin.specs.jobs import Sweep

BASELINE, RECOMMENDATION = "always 2", "recommendation"
FOLDS, PENALTY = 5, 0.2


def study(tables: Sequence[tuple[str, Callable[[], Source], Sweep]], tunes: bool, host: Host) -> StudyReport:
    """Each table is a name, a way to open it, and its sweep."""

    def one(place: int) -> dict[str, Any]:
        name, source, spec = tables[place]
        host.progress(place / len(tables), f"sweeping table {place + 1} of {len(tables)}")
        return _outcomes(name, source(), spec)

    found = host.spread(one, range(len(tables)))
    errors: dict[str, list[Floats]] = {
        method: [np.abs(np.array(table["chosen"][method]) - table["k"]) / table["k"] for table in found]
        for method in found[0]["chosen"]
        if all(method in table["chosen"] for table in found)
    }
    by_table = {method: np.array([part.mean() for part in parts]) for method, parts in errors.items()}
    pooled = {method: np.concatenate(parts) for method, parts in errors.items()}
    order = sorted(errors, key=lambda method: pooled[method].mean())
    return StudyReport(
        methods=[
            MethodRecord(
                method=m,
                hit_rate=(pooled[m] == 0).mean(),
                mean_relative_error=pooled[m].mean(),
                deviation=pooled[m].std(),
            )
            for m in order
        ],
        friedman_p=_p(stats.friedmanchisquare, *by_table.values()) if len(order) > 2 and len(found) > 1 else None,
        wilcoxon=[
            Comparison(method=method, against=other, p=_p(stats.wilcoxon, by_table[method], by_table[other]))
            for other in dict.fromkeys([order[0], BASELINE])
            for method in order
            if method not in (other, order[0]) or (method == order[0] and other == BASELINE != method)
        ],
        tables=[StudyTable(**table) for table in found],
        sledgeh=_tuned(found) if tunes else None,
    )


def _outcomes(name: str, source: Source, spec: Sweep) -> dict[str, Any]:
    assert spec.truth is not None
    outcome, classes = run(source, spec), read_classes(source, spec.truth)[0]
    result, chosen = outcome.result, defaultdict[str, list[int]](list, {BASELINE: [2]})
    for choice in result.choices:
        chosen[choice.index].append(choice.k)
    chosen[RECOMMENDATION] = [result.recommended.k if result.recommended else 1]
    curves: dict[str, list[Any]] = defaultdict(list)
    for clustering in outcome.clusterings:
        if all("sledgeh" in one.scores for one in clustering.described):
            curves[clustering.candidate.variant].append(
                [[one.scores[f"sledgeh_{part}"] for part in "SLED"] for one in clustering.described]
            )
    return {
        "name": name,
        "k": len(np.unique(classes[classes >= 0])),
        "chosen": dict(chosen),
        "curves": list(curves.values()),
    }


def _p(test: Callable[..., Any], *samples: Floats) -> float | None:
    if all(np.array_equal(samples[0], other) for other in samples):
        return None
    return float(test(*samples).pvalue)


def _tuned(tables: list[dict[str, Any]]) -> TunedWeights:
    """The weights, in steps of 0.1 that sum to 1, with the best mean accuracy over five folds less 0.2 · its CV."""
    grid = np.array([weights for weights in product(range(11), repeat=4) if sum(weights) == 10]) / 10

    def accuracy(table: dict[str, Any]) -> Floats:
        hits = []
        for curve in table["curves"]:
            scores = [aggregate(np.array(parts) * grid[:, None], "median").mean(axis=1) for parts in curve]
            hits.append(
                np.array([len(parts) for parts in curve])[np.argmax(np.round(scores, 12), axis=0)] == table["k"]
            )
        return np.mean(hits, axis=0) if hits else np.zeros(len(grid))

    accuracies = np.array([accuracy(table) for table in tables])
    folds = np.array([accuracies[fold::FOLDS].mean(axis=0) for fold in range(min(FOLDS, len(tables)))])
    means = folds.mean(axis=0)
    merits = means - PENALTY * folds.std(axis=0) / np.maximum(means, 1e-12)
    published = np.abs(grid - SLEDGEH_WEIGHTS).sum(axis=1)
    best = np.lexsort((published, -merits.round(12)))[0]
    return TunedWeights(weights=grid[best].tolist(), accuracy=means[best], default_accuracy=means[published.argmin()])
