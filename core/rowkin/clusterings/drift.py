"""How far new rows have moved from those of an earlier clustering."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from rowkin.clusterings.earlier import Earlier
from rowkin.clusterings.psi import DEVIATIONS, Histogram, Psi, pooled_shares, psi
from rowkin.features.batch import Features
from rowkin.kernels.arrays import LABEL, Floats, Ints, Mask, shares_of
from rowkin.kernels.labels import sum_by_cluster
from rowkin.models.reference import MOST_ROWS, ReferenceSample
from rowkin.partitions.partition import GIVEN
from rowkin.results import OUTLIER, ColumnDrift, ShareDrift
from rowkin.statistics.tallies import Centroids

LEAST_LEVEL_ROWS = 5
"""Levels that are expected in fewer of the earlier rows share a bin."""
SINGLE_ROW = 1.5
"""A level that has fewer rows than this occurs once."""
ROUNDING = 1e-9
"""A smaller share of gaps is left over from subtracting sums of weights."""


@dataclass(frozen=True, eq=False)
class Census:
    """What drift compares of a table's columns. It adds across batches."""

    binned: Centroids
    """Of all the rows as one cluster, with the numbers binned."""
    unseen: Counter[str]
    """By column, the weight of the rows with a value that the fit never saw."""
    squared_weights: float
    largest_weight: float
    has_copies: bool
    """The weights are whole numbers, which count copies of a row."""

    @classmethod
    def of(cls, features: Features, unseen: dict[str, Mask]) -> Census:
        weights = features.weights
        return cls(
            binned=Centroids.of(features.binned, np.zeros(len(features), LABEL), 1),
            unseen=Counter({name: weights @ rows for name, rows in unseen.items()}),
            squared_weights=float(weights @ weights),
            largest_weight=float(weights.max(initial=0)),
            has_copies=bool((weights == np.rint(weights)).all()),
        )

    @classmethod
    def of_sample(cls, sample: ReferenceSample) -> Census:
        features = sample.features
        census = cls.of(features, unseen={})
        if sample.is_whole:
            return census
        # A sample's weights count how often each row was drawn. 0.1.0 kept the rows' own, which add up to more.
        counts_draws = census.weight <= MOST_ROWS and features.encoder.row_weight_factor == 1
        return replace(census, has_copies=census.has_copies and counts_draws)

    def __add__(self, other: Census) -> Census:
        return Census(
            self.binned + other.binned,
            self.unseen + other.unseen,
            self.squared_weights + other.squared_weights,
            max(self.largest_weight, other.largest_weight),
            self.has_copies and other.has_copies,
        )

    @property
    def weight(self) -> float:
        return float(self.binned.sizes[0])

    @property
    def rows(self) -> float:
        """How many independent rows it is worth: the copies, or else Kish's effective sample size."""
        if self.has_copies or not self.weight:
            return self.weight
        return self.weight**2 / self.squared_weights

    @property
    def heaviest_row(self) -> float:
        """The most of `rows` that one independent row accounts for."""
        if self.has_copies or not self.weight:
            return 1
        return self.rows * self.largest_weight / self.weight


def share_drift(earlier: Earlier, sizes: dict[int, float], rows: float) -> tuple[list[ShareDrift], Psi]:
    """Each cluster's share before and after, and their PSI.

    `sizes` are the new rows' weights by cluster number, with the outliers, and are worth that many independent `rows`.
    """
    numbers = list(sizes)
    old_sizes, old_rows = _earlier_sizes(earlier)
    before = Histogram(shares_of(np.array([old_sizes[number] for number in numbers])), old_rows)
    after = Histogram(shares_of(np.array([sizes[number] for number in numbers])), rows)
    shares = [
        ShareDrift(cluster=number, before=old, after=new)
        for number, old, new in zip(numbers, before.shares, after.shares, strict=True)
    ]
    return shares, psi(before, after)


def weights_by_number(labels: Ints, weights: Floats, numbers: list[int]) -> dict[int, float]:
    """The summed (rows,) `weights` of the clusters with those numbers, and then of the outliers."""
    totals = sum_by_cluster(labels, weights, max(numbers) + 1).tolist()
    return {number: totals[number] for number in numbers} | {OUTLIER: float(weights @ (labels == OUTLIER))}


def _earlier_sizes(earlier: Earlier) -> tuple[dict[int, float], float]:
    """What the model makes of the earlier table, by cluster number, and how many independent rows that is worth."""
    predictor = earlier.predictor
    sample, labels = predictor.own_rows
    is_given = earlier.algorithm == GIVEN and predictor.assigned is None
    if not is_given and not predictor.encoder.row_weights:
        return dict(earlier.sizes), sum(earlier.sizes.values())
    rows = Census.of_sample(sample).rows
    if is_given:  # Equal rows may have different labels, which no model can give them again.
        labels = predictor.labels_for(sample.features)
    elif predictor.weighted_sizes:
        return predictor.weighted_sizes, rows
    return weights_by_number(labels, sample.features.weights, list(earlier.names)), rows


def column_drifts(earlier: Earlier, new: Census) -> list[ColumnDrift]:
    """The most shifted first. A direction has the shift of its most shifted axis."""
    sample, _ = earlier.predictor.own_rows
    old = Census.of_sample(sample)
    if earlier.predictor.assigned:  # Its unseen values were kept as gaps, so the new ones must count as such too.
        new = replace(new, unseen=Counter())
    encoder = new.binned.encoder
    fitted = earlier.predictor.encoder
    subjects = dict(zip(fitted.names, fitted.subjects, strict=True))
    axis_counts = Counter(fitted.subjects)
    shifts = defaultdict(list)
    for category, (first, last) in zip(encoder.categories, pairwise(encoder.first_items), strict=True):
        before = _histogram(old, category.name, slice(first, last))
        after = _histogram(new, category.name, slice(first, last))
        subject = subjects[category.name]
        pooled = _with_rare_levels_pooled(before, after, old.heaviest_row, new.heaviest_row)
        shifts[subject].append(psi(*pooled, tries=axis_counts[subject]))
    subject_of = {column: direction.name for direction in fitted.directions for column in direction.columns}
    in_table_order = dict.fromkeys(subject_of.get(column, column) for column in fitted.columns)
    largest = {subject: max(shifts[subject]) for subject in in_table_order}
    ranking = sorted(largest, key=largest.__getitem__, reverse=True)
    return [ColumnDrift(column=name, psi=largest[name].beyond_chance, raw_psi=largest[name].raw) for name in ranking]


def _histogram(census: Census, column: str, items: slice) -> Histogram:
    """A bin for each level, then one for gaps and one for unseen values. A basket counts once for each item in it."""
    if not census.weight:
        return Histogram(np.zeros(items.stop - items.start + 2), 0)
    levels = census.binned.supports[0, items]
    unseen = census.unseen[column] / census.weight
    gaps = 1 - levels.sum() - unseen
    per_row = np.append(levels, [gaps if gaps > ROUNDING else 0, unseen])
    return Histogram(shares_of(per_row), census.rows * per_row.sum())


def _with_rare_levels_pooled(
    before: Histogram, after: Histogram, heaviest_old: float, heaviest_new: float
) -> tuple[Histogram, Histogram]:
    """The rare levels become one bin, or two if more of them have vanished than chance explains.

    A table with rare levels leads one to expect unseen ones: by Good and Turing's estimate, in as many rows as have a
    level of their own. So up to that share of the earlier rows moves to the bin for unseen values.
    """
    # Judged by one table alone, the levels that it happens to lack would be rare, and would seem to grow in the other.
    # Nor does one heavy row make its level common.
    surplus = (max(heaviest_old, heaviest_new) - 1) / max(before.rows + after.rows, 1)
    is_rare = (pooled_shares(before, after) - surplus) * before.rows < LEAST_LEVEL_ROWS
    is_rare[-2:] = False
    old = np.append(before.shares[is_rare].sum(), before.shares[~is_rare])
    new = np.append(after.shares[is_rare].sum(), after.shares[~is_rare])
    singles = before.shares[is_rare & (before.shares * before.rows < SINGLE_ROW)].sum()
    expected_unseen = np.clip(new[-1] - old[-1], 0, min(singles, old[0]))
    old[0] -= expected_unseen
    old[-1] += expected_unseen

    # By the same estimate, the new table is expected to lack the levels of as many earlier rows as it has single ones.
    vanished = min(before.shares[is_rare & (after.shares == 0)].sum() - new[-1], old[0])
    may_be_single = after.shares[:-2] * after.rows < SINGLE_ROW * heaviest_new
    expected_vanished = after.shares[:-2][may_be_single].sum()
    largest_standard_error = 0.5 / np.sqrt(max(after.rows, 1))
    if vanished > expected_vanished + DEVIATIONS * largest_standard_error:
        old = _with_first_bin_split(old, vanished)
        new = _with_first_bin_split(new, min(expected_vanished, new[0]))
    return Histogram(old, before.rows), Histogram(new, after.rows)


def _with_first_bin_split(shares: Floats, part: float) -> Floats:
    return np.append([part, shares[0] - part], shares[1:])
