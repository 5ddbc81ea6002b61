"""The ladder: mixtures for k = 1 upward, each with its fit and the separation of its closest two clusters."""

from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np

from rowkin.algorithms import lloyd, mixture, mixture_em
from rowkin.algorithms.base import Context
from rowkin.algorithms.hierarchical import ward_starts
from rowkin.distances.components import components
from rowkin.features.batch import Features
from rowkin.features.sample import Sample
from rowkin.kernels import parallel
from rowkin.kernels.arrays import LABEL, Floats, Ints, sum_by
from rowkin.kernels.caches import cached_property
from rowkin.kernels.lanes import NARROW
from rowkin.models.costs import CentreRule
from rowkin.models.mixture import MixtureFamily, MixtureModel
from rowkin.selection.separation import Separations, covariances, separations

REBATED_LEVELS = 20
SHORT, SCOUTS = 21, 7
OVERLAPPING, APART = 3.5, 4.0
TOLERANCE, ROUNDS = 2e-4, 40


@dataclass(frozen=True, eq=False)
class Rung:
    features: Features
    model: MixtureModel
    log_likelihood: float
    """Scaled to the sample's own size, which is all the evidence that the fit has seen."""
    rows: float

    @property
    def k(self) -> int:
        return len(self.model.totals)

    @cached_property
    def bic(self) -> float:
        return -2 * self.log_likelihood + self.model.parameter_count * np.log(self.rows) - 2 * self.k * self.rebate

    @cached_property
    def rebate(self) -> float:
        """What BIC overcharges a cluster for rare items, whose shares rest on their own few rows and not on all."""
        encoder = self.features.encoder
        totals = self.model.totals.sum(axis=0) * self.rows / self.features.weights.sum()
        counts = totals[len(totals) - encoder.item_count :]
        is_long = encoder.level_counts[encoder.item_columns] > REBATED_LEVELS
        return float(np.maximum(np.log(self.rows) - np.log1p(counts[is_long]), 0).sum() / 2)

    @cached_property
    def placement(self) -> Any:
        return self.model.place(self.features)

    @property
    def memberships(self) -> Floats:
        return self.placement.memberships

    @property
    def labels(self) -> Ints:
        return self.placement.labels

    @cached_property
    def sizes(self) -> Floats:
        return sum_by(self.labels, self.features.weights, self.k)

    @cached_property
    def apart(self) -> Separations:
        return separations(self.features, self.memberships)

    @property
    def separations(self) -> Floats:
        return self.apart.overall

    @cached_property
    def certainty(self) -> float:
        """Σr² / Σr over the memberships r of the least certain cluster."""
        return float((self.memberships**2 @ self.features.weights / (self.memberships @ self.features.weights)).min())


def best_ladder(context: Context, sample: Sample, ks: list[int]) -> list[Rung]:
    """Of one ladder for each kind of covariance, the one that reaches the best BIC."""
    features, rows, kinds = sample.features, sample.independent_rows, covariances(sample.features)
    if len(ks) > SHORT:
        return _long_ladder(context, sample, ks)
    starts = _first_labels(context, sample, ks)
    ladders = parallel.each(lambda kind: climb(features, kind, ks, starts, rows), kinds)
    mended = parallel.each(lambda one: _repaired(one, [other for other in ladders if other is not one]), ladders)
    return min(mended, key=lambda ladder: min(rung.bic for rung in ladder))


def _long_ladder(context: Context, sample: Sample, ks: list[int]) -> list[Rung]:
    """A few rungs, ever further apart, settle the covariance and the height past which the fit only gets worse."""
    features, rows = sample.features, sample.independent_rows
    scouts = np.unique(np.geomspace(max(ks[0], SHORT // 2), ks[-1], SCOUTS).round().astype(int)).tolist()
    starts = _first_labels(context, sample, scouts)
    ladders = parallel.each(lambda kind: climb(features, kind, scouts, starts, rows), covariances(features))
    best = min((rung for ladder in ladders for rung in ladder), key=lambda rung: rung.bic)
    top = next((k for k in scouts if k > best.k + 2), ks[-1])
    if len(ks := [k for k in ks if k <= max(top, ks[SHORT - 1])]) <= SHORT:
        return best_ladder(context, sample, ks)
    starts = [some[:2] for some in _first_labels(context, sample, ks)]
    return _repaired(climb(features, best.model.family.covariance, ks, starts, rows), [])


def _first_labels(context: Context, sample: Sample, ks: list[int]) -> list[list[Ints]]:
    """Starts for each k: from Ward's tree, from k-means twice, and from k-means on sphered numbers."""
    features, from_tree = sample.features, ward_starts(sample, ks, mixture.TREE_ROWS)
    views = [] if features.encoder.has_baskets else [features, features, *filter(None, [sphered(features)])]
    features.prepare_points()

    def starts(place: int) -> list[Ints]:
        chances = context.random(ks[place]).random((2, ks[place], NARROW))
        runs = (
            lloyd.run_from_seeds(view, CentreRule.of(view.encoder), start) for view, start in zip(views, cycle(chances))
        )
        return [from_tree[place], *(run.labels for run in runs)]

    return parallel.each(starts, range(len(ks)))


def sphered(features: Features) -> Features | None:
    """The leading principal axes at equal length, where groups show that a common factor such as size would hide."""
    if "shared" not in covariances(features):
        return None
    axes = np.linalg.svd(features.scaled - features.scaled.mean(axis=0), full_matrices=False)[0]
    return Features.of_numbers(axes[:, : max(2, min(6, axes.shape[1] // 2 + 1))] * np.sqrt(len(axes)), features.weights)


def climb(features: Features, covariance: str, ks: list[int], starts: list[list[Ints]], rows: float) -> list[Rung]:
    """One rung for each k. `rows` is the number of rows that the features' weights are worth as evidence."""
    family, scale = MixtureFamily.of(features, covariance), rows / features.weights.sum()
    states = mixture_em.best_of_starts(family, features, ks, starts, TOLERANCE, ROUNDS)
    return [Rung(features, MixtureModel(family, state.totals), state.objective * scale, rows) for state in states]


def _repaired(ladder: list[Rung], others: list[list[Rung]]) -> list[Rung]:
    """Restart each rung from its neighbours, since one poor optimum would fake an elbow."""
    features, ks = ladder[0].features, [rung.k for rung in ladder]
    starts = [
        [
            *(other[place].labels for other in others),
            *(_merged(above) for above in ladder[place + 1 : place + 2]),
            *(_split(below, ladder[place:]) for below in ladder[max(0, place - 1) : place]),
        ]
        for place in range(len(ladder))
    ]
    again = climb(features, ladder[0].model.family.covariance, ks, starts, ladder[0].rows) if len(ks) > 1 else ladder
    return [max(pair, key=lambda rung: rung.log_likelihood) for pair in zip(ladder, again, strict=True)]


def _merged(rung: Rung) -> Ints:
    """Its labels with the two clusters joined that overlap most."""
    roots = np.sqrt(rung.memberships * rung.features.weights)
    overlaps = roots @ roots.T
    overlaps /= np.minimum.outer(np.diag(overlaps), np.diag(overlaps)) + 1e-300
    np.fill_diagonal(overlaps, -1)
    low, high = sorted(np.unravel_index(overlaps.argmax(), overlaps.shape))
    return (np.where(rung.labels == high, low, rung.labels) - (rung.labels > high)).astype(LABEL)


def _split(rung: Rung, finer: list[Rung]) -> Ints:
    """Its labels with one more cluster: the one among the finer rungs' that it explains worst."""
    weights, own = rung.features.weights, rung.placement.log_likelihoods
    best, members = -np.inf, rung.labels < 0
    for other in finer[:4]:
        rises = np.bincount(other.labels, (other.placement.log_likelihoods - own) * weights, other.k)
        if rises.max() > best:
            best, members = rises.max(), other.labels == rises.argmax()
    return np.where(members, rung.k, rung.labels).astype(LABEL)


def consolidated(ladder: list[Rung]) -> list[Rung]:
    """Fits from the rungs' labels with overlapping clusters joined.

    The likeliest fit may halve a large cluster before it finds a small one; joining the halves leaves the small one.
    """
    starts: dict[int, list[Ints]] = {}
    for rung in ladder:
        joined = components(rung.k, np.argwhere(rung.separations < OVERLAPPING))
        if ladder[0].k < (k := int(joined.max()) + 1) < rung.k and ladder[k - ladder[0].k].separations.min() < APART:
            starts.setdefault(k, [joined[rung.labels]])
    first = ladder[0]
    return (
        climb(first.features, first.model.family.covariance, [*starts], [*starts.values()], first.rows)
        if starts
        else []
    )
