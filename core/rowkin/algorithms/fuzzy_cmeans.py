"""Bezdek's fuzzy c-means: minimise Σ uᵐ·d², where a row's memberships u ∝ d^(−2/(m − 1)) sum to 1."""

from typing import Any

import numpy as np
from scipy.spatial.distance import pdist

from rowkin.algorithms import lloyd
from rowkin.algorithms.base import Context, Fit, Fits
from rowkin.features.batch import Features
from rowkin.features.encoder import Encoder
from rowkin.kernels import parallel
from rowkin.kernels.arrays import Floats, Ints
from rowkin.models import em
from rowkin.models.cost_matrix import centre_design, cost_matrix
from rowkin.models.costs import CentreRule, Costs, costs_of
from rowkin.models.fuzzy import FuzzyCentres, fuzzy_memberships
from rowkin.models.memberships import one_hot
from rowkin.specs.algorithms import FuzzyCMeans
from rowkin.statistics.tallies import Tally

SAMPLE_ROWS = 30_000
FUZZIFIERS = (2.0, 1.5, 1.25, 1.1, 1.05)
_Run = tuple[Floats, dict[str, Any]]
"""The totals and the details of one k."""


def fit(spec: FuzzyCMeans, context: Context, ks: list[int]) -> Fits:
    """Without `m`, each k takes the largest fuzzifier that leaves its k-means centres nearly as far apart."""
    sample = lloyd.affordable(context.sample, SAMPLE_ROWS)
    features, chunks = sample.features, em.chunks(sample.features, sum(ks))
    runs = dict(zip(ks, lloyd.best_runs(context, sample, ks, CentreRule.of(features.encoder), 4), strict=True))
    starts = {k: one_hot(run.labels, features.weights, k) @ centre_design(features) for k, run in runs.items()}
    fuzzifiers = (spec.m,) if spec.m else FUZZIFIERS
    done: dict[int, _Run] = {}
    for m in fuzzifiers:
        pending = [k for k in ks if k not in done]

        def step(totals: Floats, bounds: Ints, m: float = m) -> em.Iteration:
            costs = _costs(totals, features.encoder)
            passed = em.summed(parallel.stream(lambda chunk: _pass(chunk, costs, bounds, m), chunks))
            return passed._replace(objectives=-np.log(passed.objectives))

        for k, state in zip(pending, em.converge(step, [starts[k] for k in pending], 1e-7, 300), strict=True):
            kept = _closest(state.totals) / max(_closest(starts[k]), 1e-300) if k > 1 else 1
            if kept > 0.75 or m == fuzzifiers[-1]:
                done[k] = state.totals, {"m": m, "collapsed": kept < 0.25}
    fitted = [done[k] for k in ks]
    for k, (totals, details) in zip(ks, fitted if sample.is_whole else _refined(context, fitted), strict=True):
        if details["collapsed"]:
            context.note(f"With m = {details['m']:g}, fuzzy centres collapsed onto each other. Use a smaller m.")
        yield Fit(k, FuzzyCentres(*_costs(totals, features.encoder), fuzzifier=details["m"]), details)


def _refined(context: Context, runs: list[_Run]) -> list[_Run]:
    """One more step for every k, in a pass over all rows that they share."""
    steps = [
        (_costs(totals, context.table.encoder), np.array([0, len(totals)]), details["m"]) for totals, details in runs
    ]
    refined = context.table.total(lambda batch, _: [_pass(batch, *step).totals for step in steps])
    return [(totals, details) for totals, (_, details) in zip(refined, runs, strict=True)]


def _costs(totals: Floats, encoder: Encoder) -> Costs:
    count = len(encoder.numbers)
    parts = totals[:, 0], totals[:, 1 : 1 + count], totals[:, 1 + count :]
    return costs_of(Tally(*(np.array(part, order="C") for part in parts)), encoder)


def _pass(chunk: Features, costs: Costs, bounds: Ints, m: float) -> em.Iteration:
    squares = cost_matrix(chunk, costs, bounds[-1])
    pulls, losses, wins = fuzzy_memberships(squares, bounds, m)
    losses *= chunk.weights
    pulls *= np.repeat(losses, np.diff(bounds), axis=0)  # uᵐ = u · loss / d²
    pulls /= squares
    return em.Iteration(pulls @ centre_design(chunk), losses.sum(axis=1), wins)


def _closest(totals: Floats) -> float:
    return float(pdist(totals[:, 1:] / np.maximum(totals[:, :1], 1e-300)).min(initial=np.inf))
