"""The alternation shared by methods with soft memberships.

Every run (one k, one start) is a segment of one stack of clusters, and its state is the membership-weighted totals of
the design's columns. One matrix product then scores all runs, and another gathers their next totals.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from rowkin.features.batch import Features
from rowkin.kernels import parallel
from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.compilation import kernel

CHUNK_CELLS = 100_000


class Pass(NamedTuple):
    totals: Floats
    gains: Floats
    """Each run's objective, where higher is better."""
    wins: Floats
    """The rows that prefer each cluster."""


class State(NamedTuple):
    totals: Floats
    gain: float


Step = Callable[[Floats, Ints], Pass]
"""From stacked totals and the runs' bounds to the next totals."""


def converge(step: Step, starts: list[Floats], tolerance: float, rounds: int) -> list[State]:
    """Each run stops when it gains under `tolerance`, or just before one of its clusters would lose its last row."""
    states, pending = [State(totals, -np.inf) for totals in starts], dict(enumerate(starts))
    for _ in range(rounds):
        if not pending:
            break
        bounds = np.cumsum([0, *map(len, pending.values())])
        totals, gains, wins = step(np.concatenate(list(pending.values())), bounds)
        full = np.minimum.reduceat(wins, bounds[:-1]) > 0
        for place, (run, current) in enumerate(list(pending.items())):
            rise = gains[place] - states[run].gain
            if full[place]:
                states[run] = State(current, gains[place])
            if full[place] and abs(rise) > tolerance:
                pending[run] = totals[bounds[place] : bounds[place + 1]]
            else:
                del pending[run]
    return states


def spans(features: Features, clusters: int) -> list[slice]:
    """Even pieces whose scores fit in the processor's cache, unless each piece's totals would be larger still."""
    rows = max(CHUNK_CELLS // clusters, features.encoder.item_count // max(1, len(features.encoder.categories)))
    pieces = -(-len(features) // int(np.clip(rows, 1024, 8192)))
    return parallel.slices(len(features), -(-len(features) // pieces))


def chunks(features: Features, clusters: int) -> list[Features]:
    return [features.take(np.arange(span.start, span.stop)) for span in spans(features, clusters)]


def summed(passes: Any) -> Pass:
    return reduce(lambda a, b: Pass(a.totals + b.totals, a.gains + b.gains, a.wins + b.wins), passes)


def one_hot(labels: Ints, weights: Floats, k: int) -> Floats:
    return (labels == np.arange(k)[:, None]) * weights


def softmax(scores: Floats, bounds: Ints) -> tuple[Floats, Floats]:
    """Turn (clusters, rows) log scores into each run's memberships, in place.

    Returns log Σ exp for each run and row, and the rows that each cluster wins.
    """
    tops, wins = _lower(scores, bounds)
    np.exp(scores, out=scores)
    return tops + np.log(_normalise(scores, bounds)), wins


def product(coefficients: Floats, design: Any) -> Floats:
    """(clusters, rows), for a dense or a sparse design."""
    return np.ascontiguousarray(coefficients @ design.T)


@kernel
def _lower(scores: Floats, bounds: Ints) -> tuple[Floats, Floats]:
    tops, wins = np.full((len(bounds) - 1, scores.shape[1]), -np.inf), np.zeros(len(scores))
    for run in range(len(tops)):
        top = tops[run]
        for cluster in range(bounds[run], bounds[run + 1]):
            line = scores[cluster]
            for row in range(len(line)):
                top[row] = line[row] if line[row] > top[row] else top[row]
        for cluster in range(bounds[run], bounds[run + 1]):
            line, won = scores[cluster], 0
            for row in range(len(line)):
                below = line[row] - top[row]
                won += below == 0
                line[row] = below if below > -200 else -200  # Denormal numbers are slow.
            wins[cluster] = won
    return tops, wins


@kernel
def _normalise(scores: Floats, bounds: Ints) -> Floats:
    sums, scale = np.zeros((len(bounds) - 1, scores.shape[1])), np.empty(scores.shape[1])
    for run in range(len(sums)):
        total = sums[run]
        for cluster in range(bounds[run], bounds[run + 1]):
            line = scores[cluster]
            for row in range(len(line)):
                total[row] += line[row]
        for row in range(len(total)):
            scale[row] = 1 / total[row]
        for cluster in range(bounds[run], bounds[run + 1]):
            line = scores[cluster]
            for row in range(len(line)):
                line[row] *= scale[row]
    return sums
