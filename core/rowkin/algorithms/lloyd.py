"""Lloyd's alternation from k-means++ starts, for every method that has hard centres."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rowkin.algorithms.base import Context, Fit
from rowkin.features.batch import Features, Points
from rowkin.features.sample import Sample
from rowkin.kernels import parallel
from rowkin.kernels.arrays import LABEL, Floats, Ints, sum_by
from rowkin.kernels.caches import cached_function
from rowkin.kernels.compilation import kernel
from rowkin.kernels.lanes import NARROW, maximum, minimum, narrow, store
from rowkin.models.centres import Centres, cheapest, four_costs, four_rows
from rowkin.models.costs import CentreRule, Costs, costs_of, recentre
from rowkin.statistics.tallies import Centroids, Tally, add_row, add_rows, empty_tally, tally_rows

START_ROWS, START_CELLS = 4096, 400_000
SAMPLE_CELLS = 5_000_000
START_TOLERANCE, FINAL_TOLERANCE = 2e-4, 1e-6
MAX_ROUNDS = 300


@dataclass(frozen=True)
class Run:
    costs: Costs
    labels: Ints
    cost: float
    is_full: bool
    """No cluster is empty."""


def fit_centres(context: Context, ks: list[int], rule: CentreRule, starts: int, binned: bool = False) -> Iterator[Fit]:
    """The best of several starts for each k. A table too big to fit whole then refines all k in one pass."""
    sample = affordable(context.sample.binned if binned else context.sample, len(context.sample))
    runs = best_runs(context, sample, ks, rule, starts)
    models = [Centres(*run.costs, binned) for run in runs]
    if not sample.is_whole:
        models = _refined(context, models, ks, rule)
    return (Fit(k, model, {"cost": run.cost}) for k, model, run in zip(ks, models, runs, strict=True))


def best_runs(context: Context, sample: Sample, ks: list[int], rule: CentreRule, starts: int) -> list[Run]:
    """The starts compete on a small weighted subset, in two halves, and the winners converge on the whole sample."""
    start_rows = int(np.clip(START_CELLS // len(sample.features.encoder.names), 1024, START_ROWS))
    is_large, sizes = len(sample) > 5 * start_rows, {k: (1 + k // 32) * start_rows for k in ks}
    heads = {size: _head(sample, size, is_large) for size in set(sizes.values())}
    for features in (sample.features, *heads.values()):
        features.prepare_points()

    def finish(k: int, run: Run) -> Run:
        return converge(sample.features, rule, run.costs, k, START_TOLERANCE if is_large else FINAL_TOLERANCE)

    def race(entry: tuple[int, Floats]) -> Run:
        k, chances = entry
        winner = max((run_from_seeds(heads[sizes[k]], rule, start) for start in chances), key=_merit)
        return winner if is_large else finish(k, winner)

    draws = [(k, context.random(k).random((starts, k, NARROW))) for k in ks]
    halves = [(k, half) for k, chances in draws for half in np.array_split(chances, min(2, starts))]
    raced = parallel.each(race, halves)
    winners = [max((run for (of, _), run in zip(halves, raced, strict=True) if of == k), key=_merit) for k in ks]
    return parallel.each(lambda place: finish(ks[place], winners[place]), range(len(ks))) if is_large else winners


def run_from_seeds(features: Features, rule: CentreRule, chances: Floats) -> Run:
    """One start. `chances` is (k, 8) uniform draws: each centre is the best of eight k-means++ candidates."""
    k, encoder = len(chances), features.encoder
    trial = empty_tally(encoder, NARROW)
    seeds = _seeds(features.points, features.weights, rule, chances, trial, costs_of(trial, encoder, rule))
    costs = costs_of(tally_rows(features.take(seeds), np.arange(k, dtype=LABEL), k), encoder, rule)
    return converge(features, rule, costs, k, START_TOLERANCE)


def converge(features: Features, rule: CentreRule, costs: Costs, k: int, tolerance: float) -> Run:
    costs, labels = Costs(*(part.copy() for part in costs)), np.empty(len(features), LABEL)
    tally = empty_tally(features.encoder, k)
    return Run(costs, labels, *_converge(features.points, features.weights, rule, costs, tally, labels, tolerance))


def representative(sample: Sample, limit: int) -> Sample:
    """A weighted subset in which small or remote groups are well represented (sensitivity sampling)."""
    if len(sample) <= limit:
        return sample
    return sample.thinned(limit, _sensitivities(sample))


@cached_function
def _sensitivities(sample: Sample) -> Floats:
    features = sample.features
    chances = np.random.default_rng(0).random((24, NARROW))
    rough = run_from_seeds(sample.thinned(1024).features, CentreRule.of(features.encoder), chances)
    labels, paid = Centres(*rough.costs).cheapest(features)
    shares = features.weights / sum_by(labels, features.weights)[labels] / len(chances)
    remoteness = features.weights * paid / np.maximum(features.weights @ paid, 1e-300)
    return shares / 2 + remoteness + features.weights / features.weights.sum()


def affordable(sample: Sample, limit: int, width: int | None = None) -> Sample:
    """`representative` rows: at most `limit`, and fewer where each has many cells."""
    rows = SAMPLE_CELLS // (width or len(sample.features.encoder.names))
    return representative(sample, min(limit, max(rows, START_ROWS)))


def _merit(run: Run) -> tuple[bool, float]:
    return run.is_full, -run.cost


def _head(sample: Sample, rows: int, is_large: bool) -> Features:
    """Categories alone bound how remote a row can be, so there a small plain sample will do."""
    if sample.features.encoder.numbers or is_large:
        return representative(sample, rows).features
    return sample.thinned(rows // 4).features


def _refined(context: Context, models: list[Centres], ks: list[int], rule: CentreRule) -> list[Centres]:
    def gather(batch: Features, _: slice) -> list[Centroids]:
        view = batch.binned if models[0].bins_numbers else batch
        return [Centroids.of(view, model.cheapest(batch)[0], k) for model, k in zip(models, ks, strict=True)]

    totals = context.table.total(gather)
    return [Centres(*costs_of(total.tally, total.encoder, rule), models[0].bins_numbers) for total in totals]


@kernel
def _seeds(points: Points, weights: Floats, rule: CentreRule, chances: Floats, trial: Tally, costs: Costs) -> Ints:
    rows = len(weights)
    seeds, candidates = np.empty(len(chances), np.int64), np.empty(NARROW, np.int64)
    paid, tried, reach = np.full(rows, np.inf), np.empty((rows, NARROW)), np.cumsum(weights)
    for place in range(len(chances)):
        for lane in range(NARROW):
            mark = chances[place, lane if place else 0] * reach[-1]
            low, high = 0, rows - 1
            while low < high:
                middle = (low + high) // 2
                low, high = (middle + 1, high) if reach[middle] <= mark else (low, middle)
            candidates[lane] = low
            add_row(trial, points, low, lane, 1.0)
        recentre(trial, rule, costs)
        totals = np.zeros((1, NARROW))
        summed = narrow(totals, (0, 0))
        for start in range(0, rows, 4):
            some = four_rows(start, rows)
            a, b, c, d = four_costs(points, some, costs, 0)
            store(tried, (some[0], 0), a)
            store(tried, (some[1], 0), b)
            store(tried, (some[2], 0), c)
            store(tried, (some[3], 0), d)
        for row in range(rows):
            lanes = minimum(maximum(narrow(tried, (row, 0)), 0), paid[row])
            store(tried, (row, 0), lanes)
            summed += lanes * weights[row]
        store(totals, (0, 0), summed)
        best, running = 0, 0.0
        for lane in range(NARROW):
            add_row(trial, points, candidates[lane], lane, -1.0)
            best = lane if totals[0, lane] < totals[0, best] else best
        seeds[place] = candidates[best]
        for row in range(rows):
            paid[row] = tried[row, best]
            running += paid[row] * weights[row]
            reach[row] = running
    return seeds


@kernel
def _converge(
    points: Points, weights: Floats, rule: CentreRule, costs: Costs, tally: Tally, labels: Ints, tolerance: float
) -> tuple[float, bool]:
    """Ends on an assignment, so the labels are exactly what the centres give. Returns the cost and `is_full`."""
    paid, counted = np.empty(len(labels)), np.empty_like(labels)
    members = np.zeros(len(tally.sizes), np.int64)
    previous = cost = np.inf
    for round_ in range(MAX_ROUNDS):
        cheapest(points, costs, labels, paid)
        cost, moves, is_full = 0.0, 0, True
        members[:] = 0
        for row in range(len(labels)):
            cost += paid[row] * weights[row]
            members[labels[row]] += 1
            moves += round_ == 0 or labels[row] != counted[row]
        for c in range(len(members)):
            is_full &= members[c] > 0
        if not moves or (is_full and abs(previous - cost) <= tolerance * cost) or round_ == MAX_ROUNDS - 1:
            return cost, is_full
        previous = cost
        for c in range(len(members)):
            if not members[c]:  # Restart it from the row that is served worst.
                worst = -1
                for row in range(len(labels)):
                    worst = row if members[labels[row]] > 1 and (worst < 0 or paid[row] > paid[worst]) else worst
                if worst < 0 or paid[worst] <= 0:
                    return cost, False
                members[labels[worst]] -= 1
                labels[worst], members[c] = c, 1
        if round_ == 0:
            add_rows(tally, points, labels, weights)
        for row in range(len(labels)):
            if round_ and labels[row] != counted[row]:
                add_row(tally, points, row, counted[row], -weights[row])
                add_row(tally, points, row, labels[row], weights[row])
            counted[row] = labels[row]
        recentre(tally, rule, costs)
    return cost, False
