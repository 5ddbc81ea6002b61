"""PretopoMD's fit: try the settings that the spec leaves open, and offer the best for each k."""

from dataclasses import replace
from typing import Any

import numpy as np

from rowkin.algorithms.base import Context, Fit, Fits, KnownLabels, NoFit
from rowkin.algorithms.pretopomd.choice import best_of_each_k, most_agreed
from rowkin.algorithms.pretopomd.settings import Settings
from rowkin.algorithms.pretopomd.trials import Trial, run_trials
from rowkin.features.batch import Features
from rowkin.features.sample import Sample
from rowkin.models.exemplars import Exemplars
from rowkin.models.pretopology.model import PretopologyModel
from rowkin.models.pretopology.nested import NestedSets
from rowkin.specs.pretopomd import PretopoMD

NEIGHBOUR_COUNTS = (5, 8, 12, 18, 27, 40, 60, 100)
FURTHER_NEIGHBOUR_COUNTS = (10, 15, 22, 33, 50, 70, 85)
"""Tried as well if there is a k that none of `NEIGHBOUR_COUNTS` gives."""
MOST_ROWS_TO_TUNE_RADII = 2000
"""The edges of a radius network grow with the square of the rows."""


def fit(spec: PretopoMD, context: Context, ks: list[int]) -> Fits:
    """A fit for each of `ks` that some setting gives or, with no `ks`, the one on which the settings agree most."""
    sample = _sample(spec, context)
    settings = Settings(spec, _weighted_rows(sample), context.seed, context.memory)
    trials = _search(settings, ks)
    exemplars = Exemplars(sample.features, settings.metric)
    described = context.table.own_rows(sample)

    def as_fit(trial: Trial) -> Fit:
        labels = trial.closure_labels if spec.leftovers == "outliers" else trial.labels
        # The search's graphs are cached with its rows, and the fit must not keep them alive.
        space = replace(trial.space, features=trial.space.features.without_caches())
        return Fit(
            trial.k,
            PretopologyModel(exemplars, labels, space, trial.closure_labels),
            details=_details(trial, len(trials)),
            known=KnownLabels(sample.rows, labels[sample.merged_into]),
            hierarchy=NestedSets(space, described, sample.rows, sample.merged_into),
        )

    if not ks:
        if not trials:
            return [NoFit(None, "No closure reaches the minimum size.")]
        return [as_fit(most_agreed(trials, settings))]
    best = best_of_each_k([trial for trial in trials if trial.k in ks], settings)
    possible = ", ".join(map(str, sorted({trial.k for trial in trials}))) or "none"
    return [
        as_fit(best[k]) if k in best else NoFit(k, f"No setting gives {k} clusters; it can give {possible}.")
        for k in ks
    ]


def _sample(spec: PretopoMD, context: Context) -> Sample:
    limit = spec.sample_rows
    if "sample_rows" not in spec.model_fields_set:
        limit = context.searchable(limit)
    if spec.tunes_radii:
        limit = min(limit, MOST_ROWS_TO_TUNE_RADII)
    sample = context.sample.thinned(limit)
    context.note_sampling(spec.name, sample)
    if spec.follows_the_paper and spec.seed_size is not None and spec.seed_size > 1:
        # The paper's seeds break ties between neighbours by the order of the file.
        return sample.subset(np.argsort(sample.first_rows))
    return sample


def _weighted_rows(sample: Sample) -> Features:
    """In a sample of the table, the lightest rows count as one row each, so that thresholds keep their meaning."""
    unit = 1 if sample.is_whole else sample.features.weights.min()
    return replace(sample.features, weights=sample.features.weights / unit)


def _search(settings: Settings, ks: list[int]) -> list[Trial]:
    if settings.spec.networks or settings.spec.follows_the_paper:
        return run_trials(settings, settings.by_networks())
    trials = run_trials(settings, settings.by_neighbours(NEIGHBOUR_COUNTS))
    missed = set(ks) - {trial.k for trial in trials}
    if missed:
        further = run_trials(settings, settings.by_neighbours(FURTHER_NEIGHBOUR_COUNTS))
        trials += [trial for trial in further if trial.k in missed]
    return trials


def _details(trial: Trial, settings_tried: int) -> dict[str, Any]:
    networks: dict[str, dict[str, Any]] = {}
    for network in trial.space.networks:
        if network.radius:
            networks[network.name] = {"threshold": network.threshold, "radius": network.radius}
        else:
            networks[network.name] = {"threshold": network.threshold, "neighbours": network.neighbours}
    return {
        "networks": networks,
        "seed_size": trial.space.seed_size,
        "settings_tried": settings_tried,
        "leftover_share": 1 - trial.coverage,
    }
