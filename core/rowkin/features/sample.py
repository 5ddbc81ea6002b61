"""The rows that an algorithm fits: distinct, weighted, and in an order that depends on their values alone."""

from dataclasses import dataclass, replace

import numpy as np

from rowkin.features.batch import Features
from rowkin.features.hashing import hash_rows
from rowkin.features.ranks import rank_columns
from rowkin.kernels.arrays import Floats, Ints, sum_by
from rowkin.kernels.caches import cached_property

# Duplicates are not judged in a sample with fewer distinct rows, or fewer dataset rows for each, than these.
LEAST_JUDGED_ROWS = 30
LEAST_JUDGED_REPEATS = 1.2
SINGLE_ROW_WEIGHT = 1.5
"""A distinct row of less weight occurs once."""
FEW_SINGLE_ROWS = 0.2
"""As a share of the distinct rows."""
MANY_COMBINATIONS = 100
"""With this many possible rows for each that occurs, chance would repeat hardly any."""

SYSTEMATIC_OFFSET = 0.618033989
"""Where in its interval each mark of a systematic sample lies. It is not round, so no mark falls between two rows."""


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows of a dataset, with their duplicates merged. Its length is the number of distinct rows.

    If the dataset's rows 0, 1 and 2 are a, b and a, then `features` could be [b, a] with weights [1, 2]. `rows` is then
    [1, 0, 2] and `merged_into` [0, 1, 1]. So `labels[merged_into]` turns labels of `features` into labels of `rows`.

    The distinct rows are in the order of a hash of their ranks and items. That is as good as random, and depends on
    neither the order of the file nor the units.
    """

    features: Features
    """The distinct rows. Each carries the weight of its duplicates, and a share of that of any rows left out."""
    rows: Ints
    """(sampled rows,): the numbers of the dataset's rows that are in the sample, with duplicates side by side."""
    merged_into: Ints
    """(sampled rows,): for each of `rows`, the position of its distinct row in `features`."""
    is_whole: bool
    """No row was left out to save work."""

    def __len__(self) -> int:
        return len(self.features)

    @classmethod
    def of(cls, features: Features, rows: Ints, is_whole: bool, ranks: Ints | None = None) -> Sample:
        """Merge the duplicates among `features`, whose numbers in the dataset are the (rows,) `rows`.

        `ranks` are those of `rank_columns`, for a caller that already has them.
        """
        hashes = hash_rows(rank_columns(features.values).ranks if ranks is None else ranks, features)
        order = np.argsort(hashes)
        is_first = np.append(True, np.diff(hashes[order]) != 0)
        merged_into = np.cumsum(is_first) - 1
        if not is_first.all():
            # That sort is not stable, so put each group of duplicates back in its given order.
            order = order[np.argsort(merged_into * len(order) + order)]
        weights = sum_by(merged_into, features.weights[order])
        return cls(features.take(order[is_first], weights), rows[order], merged_into, is_whole)

    @cached_property
    def first_rows(self) -> Ints:
        """(distinct rows,): for each row of `features`, the first of the dataset's `rows` that was merged into it."""
        first = np.empty(len(self), self.rows.dtype)
        # Of several writes to one position the last stays, so they go backwards.
        first[self.merged_into[::-1]] = self.rows[::-1]
        return first

    # The same rows as other features.

    @cached_property
    def binned(self) -> Sample:
        """With every number as a category, and with the rows that this makes equal merged."""
        return self.seen_as(self.features.binned)

    def seen_as(self, viewed: Features) -> Sample:
        """A sample of `viewed`, which is `features` row for row in some view. Rows that are equal there are merged."""
        if viewed is self.features:
            return self
        # The `rows` of this sample are positions in `self.features`.
        merged = Sample.of(viewed, np.arange(len(self)), self.is_whole)
        new_positions = merged.merged_into[np.argsort(merged.rows)]
        merged_into = new_positions[self.merged_into]
        order = np.argsort(merged_into, kind="stable")
        return replace(merged, rows=self.rows[order], merged_into=merged_into[order])

    # Fewer rows.

    def subset(self, kept: Ints, weights: Floats | None = None) -> Sample:
        """The distinct rows at the positions `kept`, in that order. The (kept,) `weights` replace their own."""
        new_positions = np.full(len(self), -1)
        new_positions[kept] = np.arange(len(kept))
        merged_into = new_positions[self.merged_into]
        is_kept = merged_into >= 0
        return Sample(self.features.take(kept, weights), self.rows[is_kept], merged_into[is_kept], self.is_whole)

    def thinned(self, limit: int, importance: Floats | None = None) -> Sample:
        """At most `limit` distinct rows, reweighted so that weighted sums over them stay unbiased.

        They are drawn in proportion to the (distinct rows,) `importance`, or by default to their weights.
        """
        if len(self) <= limit:
            return self
        weights = self.features.weights
        if importance is None:
            importance = weights
        kept, drawn_importance = thin(importance, limit)
        new_weights = drawn_importance * weights[kept] / importance[kept]
        return replace(self.subset(kept, new_weights), is_whole=False)

    def unmerged(self, limit: int) -> tuple[Sample, Ints]:
        """For methods that take no weights: a sample, and at most `limit` rising positions in its `features`.

        Each position occurs in proportion to its row's weight, and at least once, so `sample.features.take(positions)`
        can be read as unweighted rows. The sample is this one if its weights are whole and add up to `limit` or less.
        """
        weights = self.features.weights
        total_weight = weights.sum()
        if total_weight <= limit and (weights == np.rint(weights)).all():
            return self, np.repeat(np.arange(len(self)), weights.astype(int))
        count = min(limit, round(total_weight))
        kept, new_weights = thin(weights, count)
        repeats = np.rint(new_weights * count / total_weight).astype(int)
        sample = replace(self.subset(kept, new_weights), is_whole=False)
        return sample, np.repeat(np.arange(len(kept)), repeats)

    # How much the rows count as evidence in a statistical test.

    @cached_property
    def duplicates_are_copies(self) -> bool:
        """Whether the duplicates are more than chance would give, as when a file was appended to itself.

        Such duplicates are copies of one observation, and so are no further evidence of a cluster.
        """
        if len(self) < LEAST_JUDGED_ROWS or self._observed_rows < LEAST_JUDGED_REPEATS * len(self):
            return False
        return self.has_continuous_numbers or self._has_too_few_single_rows()

    @property
    def has_continuous_numbers(self) -> bool:
        """Whether two numbers each have a value of their own in most distinct rows. Chance repeats no such rows."""
        continuous = [count for count in self._value_counts if count > len(self) / 2]
        return len(continuous) >= 2

    @cached_property
    def _value_counts(self) -> list[int]:
        return [len(values) for values in rank_columns(self.features.values).distinct]

    def _has_too_few_single_rows(self) -> bool:
        """Whether few rows occur just once, although the columns allow far more combinations than occur."""
        repeats = self.features.weights if self.is_whole else np.bincount(self.merged_into)
        single_share = np.mean(repeats < SINGLE_ROW_WEIGHT)
        log_combinations = np.log([*self._value_counts, *self.features.encoder.level_counts]).sum()
        return bool(single_share < FEW_SINGLE_ROWS and log_combinations > np.log(MANY_COMBINATIONS * len(self)))

    @property
    def independent_row_weight(self) -> float:
        """The weight that counts as one independent row: 1, or the median weight if duplicates are copies."""
        return float(np.median(self.features.weights)) if self.duplicates_are_copies else 1.0

    @property
    def independent_rows(self) -> float:
        """The sample size for a test or an information criterion. Copies count once."""
        return len(self) if self.duplicates_are_copies else self._observed_rows

    @property
    def _observed_rows(self) -> float:
        """With duplicates. The weights of a partial sample include rows that were left out, so they cannot tell."""
        return float(self.features.weights.sum()) if self.is_whole else len(self.rows)

    @property
    def independent(self) -> Sample:
        """The same distinct rows, each counted once if their duplicates are copies."""
        if not self.duplicates_are_copies:
            return self
        return self.subset(np.arange(len(self)), np.ones(len(self)))

    def as_evidence(self, limit: int) -> tuple[Sample, Features]:
        """For statistical tests: a sample, and at most `limit` of its rows, of weight 1. Copies count once."""
        sample, positions = self.independent.unmerged(limit)
        return sample, sample.features.take(positions, np.ones(len(positions)))


def thin(weights: Floats, count: int) -> tuple[Ints, Floats]:
    """Systematic sampling: choose the rows under `count` evenly spaced marks along the summed (rows,) `weights`.

    Returns their rising positions and their new weights, which have the same total. A heavy row may lie under several
    marks, so there can be fewer than `count`.
    """
    cumulative = np.cumsum(weights)
    interval = cumulative[-1] / count
    marks = (np.arange(count) + SYSTEMATIC_OFFSET) * interval
    kept, hits = np.unique(np.searchsorted(cumulative, marks), return_counts=True)
    return kept, hits * interval
