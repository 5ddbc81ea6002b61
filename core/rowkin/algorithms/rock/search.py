"""`theta: "auto"`: the search for the θ and h that give each k its best silhouette."""

from typing import NamedTuple

from rowkin.algorithms.base import Context
from rowkin.algorithms.rock.rows import Rows
from rowkin.algorithms.rock.runs import MergeRuns, Setting
from rowkin.kernels import parallel
from rowkin.specs.rock import Rock

DENSITIES = (0.5, 0.4, 0.3, 0.2, 0.15, 0.1, 0.05, 0.02, 0.01)
"""The values of θ to try are those that make these shares of all pairs neighbours."""
OTHER_H = 3.0
"""Tried beside the standard h, unless the user has chosen the goodness."""
MOST_UNSAMPLED_ROWS = 3000
SEARCH_SAMPLE_ROWS = 2000
SILHOUETTE_DIGITS = 9
"""Silhouettes that agree this far are tied, and the lower θ comes first."""


class Trial(NamedTuple):
    """A setting that gives k clusters."""

    k: int
    setting: Setting
    silhouette: float


def search(spec: Rock, context: Context, runs: MergeRuns, ks: list[int]) -> dict[int, list[Trial]]:
    """For each k, the settings that give it, best first. If `runs` has many rows, they are tried on a sample."""
    tried_on = runs
    if len(runs.rows) > MOST_UNSAMPLED_ROWS:
        tried_on = MergeRuns(spec, Rows.of(context, spec, SEARCH_SAMPLE_ROWS), context.memory)
    thetas = [theta for theta in tried_on.rows.thetas_for(DENSITIES) if spec.allows(theta)]
    by_theta = parallel.each(lambda theta: _try_theta(spec, tried_on, theta, ks), thetas)
    trials = [trial for of_theta in by_theta for trial in of_theta]
    trials.sort(key=lambda trial: -round(trial.silhouette, SILHOUETTE_DIGITS))
    return {k: [trial for trial in trials if trial.k == k] for k in ks}


def _try_theta(spec: Rock, runs: MergeRuns, theta: float, ks: list[int]) -> list[Trial]:
    trials = []
    for run in runs.at_theta(theta, _exponents(spec, theta)):
        for k in ks:
            reduction = run.best_reduction(k)
            if reduction is not None:
                trials.append(Trial(k, run.setting, reduction.silhouette))
    return trials


def _exponents(spec: Rock, theta: float) -> list[float]:
    is_chosen = "f" in spec.model_fields_set or "h" in spec.model_fields_set
    if is_chosen or spec.goodness != "standard":
        return [spec.exponent(theta)]
    return [spec.exponent(theta), OTHER_H]
