"""ROCK's fits and the details that they report, at the given θ or at the best that the search finds."""

from dataclasses import replace
from typing import Any

from rowkin.algorithms.base import Context, Fit, Fits, NoFit
from rowkin.algorithms.rock.merge_lists import BYTES_PER_PAIR
from rowkin.algorithms.rock.rows import SAMPLE_ROWS, Rows
from rowkin.algorithms.rock.runs import MergeRun, MergeRuns, Setting, TooManyLinks
from rowkin.algorithms.rock.search import Trial, search
from rowkin.results import OUTLIER
from rowkin.specs.jobs import DEFAULT_MAX_K
from rowkin.specs.rock import Rock

MOST_SETTINGS_RERUN = 3
"""A setting that gave k clusters on the search's sample may not on all the rows, and then the next best is run."""


def fit(spec: Rock, context: Context, ks: list[int]) -> Fits:
    context.note_binning(spec.name)
    rows = Rows.of(context, spec)
    try:
        answers = _fit_rows(spec, context, rows, ks)
    except TooManyLinks:
        rows_in_memory = int((context.memory / BYTES_PER_PAIR / 2) ** 0.5)  # A search runs two exponents at once.
        limit = min(SAMPLE_ROWS, rows_in_memory)
        rows = Rows.of(context, spec, limit)
        answers = [_with_sample_rows(answer, limit) for answer in _fit_rows(spec, context, rows, ks)]
    context.note_sampling(spec.name, rows.sample)
    return answers


def _with_sample_rows(answer: Fit | NoFit, limit: int) -> Fit | NoFit:
    """Alone, or with more memory, the same setting might be run on all the rows."""
    if isinstance(answer, NoFit):
        return answer
    return replace(answer, pinned=answer.pinned | {"sample_rows": limit})


def _fit_rows(spec: Rock, context: Context, rows: Rows, ks: list[int]) -> list[Fit | NoFit]:
    runs = MergeRuns(spec, rows, context.memory)
    tried_ks = ks or _default_ks(spec, len(rows))
    if spec.theta == "auto":
        trials = search(spec, context, runs, tried_ks)
        series = [[_at_best_trial(spec, runs, k, trials[k]) for k in tried_ks]]
    else:
        series = [[_at_given_theta(spec, runs, k, theta) for k in tried_ks] for theta in spec.thetas]
    if not ks:
        return [_best_answer(answers) for answers in series]
    return [answer for answers in series for answer in answers]


def _default_ks(spec: Rock, rows: int) -> list[int]:
    if spec.leftovers == "keep" and spec.theta != "auto":
        return [1]  # The textbook algorithm merges until no links are left.
    highest = max(2, min(DEFAULT_MAX_K, rows))  # A single row still gets the reason that it has no two clusters.
    return list(range(2, highest + 1))


def _best_answer(answers: list[Fit | NoFit]) -> Fit | NoFit:
    fits = [answer for answer in answers if isinstance(answer, Fit)]
    if not fits:
        return answers[0]
    return max(fits, key=lambda one: one.details.get("mismatch_silhouette", 0))


def _at_given_theta(spec: Rock, runs: MergeRuns, k: int, theta: float) -> Fit | NoFit:
    run = runs.at(Setting(theta, spec.exponent(theta)))
    return _fit_of_run(spec, run, k) or _no_fit(k, f"At θ = {theta:g}")


def _at_best_trial(spec: Rock, runs: MergeRuns, k: int, trials: list[Trial]) -> Fit | NoFit:
    for trial in trials[:MOST_SETTINGS_RERUN]:
        found = _fit_of_run(spec, runs.at(trial.setting), k, trial.silhouette)
        if found is not None:
            tried = [{**one.setting._asdict(), "mismatch_silhouette": round(one.silhouette, 4)} for one in trials]
            return replace(found, details=found.details | {"tried": tried})
    return _no_fit(k, "At every θ tried")


def _fit_of_run(spec: Rock, run: MergeRun, k: int, silhouette_in_search: float | None = None) -> Fit | None:
    """None if no step of the run has k clusters of a real size, which the textbook result does not need."""
    theta, h = run.setting
    f = spec.f_at(theta)
    details: dict[str, Any] = {"theta": theta, "f": f, "h": h}
    if spec.leftovers == "keep":
        promised_k = None
        labels = run.textbook_labels(k)
        if silhouette_in_search is not None:
            details["mismatch_silhouette"] = silhouette_in_search
    else:
        reduction = run.best_reduction(k)
        if reduction is None:
            return None
        promised_k = k
        labels = reduction.assigned if spec.leftovers == "assign" else reduction.with_outliers
        details["minimum_size"] = reduction.minimum_size
        details["leftovers"] = int((reduction.with_outliers == OUTLIER).sum())
        details["mismatch_silhouette"] = reduction.silhouette
    details["criterion"] = run.criterion(labels)
    return run.rows.as_fit(
        promised_k, labels, theta, f, spec.leftovers, details=details, hierarchy=run.hierarchy, asked_k=k
    )


def _no_fit(k: int, where: str) -> NoFit:
    return NoFit(k, f"{where}, no step has {k} clusters of a real size. Try another θ, or `leftovers: keep`.")
