"""The loop of EM for many runs at once, shared by mixtures and fuzzy c-means.

A run is one k from one start. Its state is its totals, the sufficient statistics: for each cluster, the sums of the
design's columns, weighted by membership. The runs' clusters are stacked, with `bounds` as in
`rowkin.models.memberships`, so that one matrix product scores all runs and another gathers their next totals.
"""

import math
from collections.abc import Callable, Iterable
from functools import reduce
from typing import NamedTuple

import numpy as np

from rowkin.features.batch import Features
from rowkin.kernels import parallel
from rowkin.kernels.arrays import Floats, Ints

CHUNK_CELLS = 100_000
"""The scores of one chunk, so that they fit in the processor's cache."""
LEAST_CHUNK_ROWS = 1024
MOST_CHUNK_ROWS = 8192


class Iteration(NamedTuple):
    """What one pass over some rows gives for the stacked runs. Each field adds up over chunks of rows."""

    totals: Floats
    """(clusters, design columns): the next totals."""
    objectives: Floats
    """(runs,): of the totals that the pass began with. Higher is better, as for a log-likelihood."""
    row_counts: Floats
    """(clusters,): the rows whose highest membership is in each."""


class RunEnd(NamedTuple):
    """Where one run ended."""

    totals: Floats
    """(k, design columns)."""
    objective: float
    """At those totals, or −∞ if even the start left a cluster with no row."""


def converge(
    iterate: Callable[[Floats, Ints], Iteration], starts: list[Floats], tolerance: float, rounds: int
) -> list[RunEnd]:
    """Iterate one run from each of the totals in `starts`, for at most `rounds`.

    `iterate` takes the stacked totals and the bounds of the runs that are still going. A run ends when its objective
    changes by no more than `tolerance`, or just before one of its clusters would lose its last row.
    """
    ends = [RunEnd(totals, -np.inf) for totals in starts]
    pending = dict(enumerate(starts))
    for _ in range(rounds):
        if not pending:
            break
        bounds = np.cumsum([0, *map(len, pending.values())])
        iteration = iterate(np.concatenate(list(pending.values())), bounds)
        has_empty_cluster = np.minimum.reduceat(iteration.row_counts, bounds[:-1]) == 0
        still_pending = {}
        for place, (run, totals) in enumerate(pending.items()):
            if has_empty_cluster[place]:
                continue
            change = iteration.objectives[place] - ends[run].objective
            ends[run] = RunEnd(totals, iteration.objectives[place])
            if abs(change) > tolerance:
                still_pending[run] = iteration.totals[bounds[place] : bounds[place + 1]]
        pending = still_pending
    return ends


def chunk_slices(features: Features, clusters: int) -> list[slice]:
    """Even pieces of the rows, to be scored against that many clusters."""
    encoder = features.encoder
    # Each chunk has totals of its own. With very many levels, those would outweigh the scores of a small chunk.
    levels_per_category = encoder.item_count // max(1, len(encoder.categories))
    wanted_rows = max(CHUNK_CELLS // clusters, levels_per_category)
    count = math.ceil(len(features) / int(np.clip(wanted_rows, LEAST_CHUNK_ROWS, MOST_CHUNK_ROWS)))
    return parallel.slices(len(features), math.ceil(len(features) / count))


def chunks(features: Features, clusters: int) -> list[Features]:
    """The rows of each of the `chunk_slices`."""
    return [features.take(np.arange(span.start, span.stop)) for span in chunk_slices(features, clusters)]


def summed(over_chunks: Iterable[Iteration]) -> Iteration:
    """The iteration over all the chunks' rows."""

    def add(a: Iteration, b: Iteration) -> Iteration:
        return Iteration(a.totals + b.totals, a.objectives + b.objectives, a.row_counts + b.row_counts)

    return reduce(add, over_chunks)
