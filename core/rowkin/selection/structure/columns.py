"""Reads each column as an amount, in which a valley can show, or as an answer, which has only a few levels.

A rating is an answer although it is a number: its levels have no true widths, so a dip among them means nothing. Each
common item of a basket is an answer too, yes or no. An amount may have a spike at one end, as spending has at zero.
By the hurdle model of Cragg (1971) the rows in the spike have no amount, so they count as gaps.
"""

from dataclasses import dataclass

import numpy as np

from rowkin.features.batch import Features
from rowkin.features.cells import GAP
from rowkin.features.encoder import Category, Encoder
from rowkin.kernels.arrays import Floats, Ints, Mask
from rowkin.views.marginals import unrounded

MOST_LEVELS = 11
"""The most that a rating has, from 0 to 10. Past that many, a category's rarest levels count as one."""
HOLE = 2.5
"""A step this many times as long as the next one is a hole between groups, which no rating has."""
SPIKE_SHARE = 0.03
SPIKE_HEIGHT = 3
"""A spike holds that share of the rows, and this many times as many as the value beside it."""
MOST_ANSWERS = 60


@dataclass(frozen=True)
class Amounts:
    """Which of a table's numbers are amounts. Each array is (numbers,)."""

    is_amount: Mask
    floors: Floats
    """The value of a spike at the low end, or -inf."""
    ceilings: Floats
    """The value of a spike at the high end, or inf."""

    @classmethod
    def of(cls, rows: Features) -> Amounts:
        """Judged from unweighted rows."""
        count = rows.values.shape[1]
        is_amount = np.zeros(count, bool)
        floors = np.full(count, -np.inf)
        ceilings = np.full(count, np.inf)
        for j, column in enumerate(rows.values.T):
            distinct, counts = np.unique(column[~np.isnan(column)], return_counts=True)
            is_amount[j] = not _is_rating(distinct)
            if is_amount[j] and _starts_with_spike(counts):
                floors[j] = distinct[0]
            if is_amount[j] and _starts_with_spike(counts[::-1]):
                ceilings[j] = distinct[-1]
        return cls(is_amount, floors, ceilings)

    def read(self, rows: Features, random: np.random.Generator) -> Floats:
        """(rows, amounts), scaled and unrounded, with NaN for gaps and spikes."""
        has_amount = (rows.values > self.floors) & (rows.values < self.ceilings)
        amounts = np.where(has_amount, rows.scaled, np.nan)[:, self.is_amount]
        for column, present in zip(amounts.T, has_amount.T[self.is_amount], strict=True):
            column[present] = unrounded(column[present], random)
        return amounts


def _is_rating(distinct: Floats) -> bool:
    if len(distinct) > MOST_LEVELS:
        return False
    log_steps = np.log(np.diff(distinct))
    return len(distinct) <= 3 or bool(np.abs(np.diff(log_steps)).max() < np.log(HOLE))


def _starts_with_spike(counts: Ints) -> bool:
    return bool(counts[0] > max(SPIKE_SHARE * counts.sum(), SPIKE_HEIGHT * counts[1]))


def with_ratings_coded(rows: Features, is_amount: Mask, points: Floats) -> Features:
    """The rows with (rows, any) `points` as their numbers, and with their ratings as the first categories."""
    ratings = _ratings(rows, is_amount)
    coded = [
        Category(name=f"rating {j}", levels=[*map(str, range(max(1, levels.max() + 1)))])
        for j, levels in enumerate(ratings)
    ]
    encoder = Encoder(
        numbers=Features.of_numbers(points, rows.weights).encoder.numbers, categories=[*coded, *rows.encoder.categories]
    )
    return rows.recoded(encoder, points, np.column_stack([*ratings, rows.codes]).astype(np.int32))


def read_answers(rows: Features, is_amount: Mask) -> tuple[Ints, Mask]:
    """The (rows, answers) levels from 0, with none unused and `GAP` for gaps, and which answers have no order.

    Constant answers are left out. So are, of too many, those in which the fewest rows differ from the commonest level.
    """
    ratings = _ratings(rows, is_amount)
    categories = [_levels(_rarest_merged(column), column >= 0) for column in rows.codes.T]
    answers = np.array([*ratings, *categories, *_common_items(rows)], int).reshape(-1, len(rows))
    is_nominal = (np.arange(len(answers)) >= len(ratings)) & (answers.max(axis=1) > 1)
    counts = [np.bincount(column[column >= 0], minlength=1) for column in answers]
    dissent = np.array([one.sum() - one.max() for one in counts])
    kept = np.argsort(-dissent, kind="stable")[: min(MOST_ANSWERS, np.count_nonzero(dissent))]
    return answers[kept].T, is_nominal[kept]


def _ratings(rows: Features, is_amount: Mask) -> list[Ints]:
    return [_levels(column, ~np.isnan(column)) for column in rows.values.T[~is_amount]]


def _levels(cells: Floats | Ints, is_present: Mask) -> Ints:
    levels = np.full(len(cells), GAP)
    levels[is_present] = np.unique(cells[is_present], return_inverse=True)[1]
    return levels


def _rarest_merged(codes: Ints) -> Ints:
    counts = np.bincount(codes[codes >= 0], minlength=1)
    ranks = np.argsort(np.argsort(-counts, kind="stable"))
    return np.minimum(ranks, MOST_LEVELS - 1)[codes.clip(0)]


def _common_items(rows: Features) -> Mask:
    """(items, rows): who has each of the baskets' commonest items."""
    counts = np.bincount(rows.basket_ids)
    items = np.argsort(-counts, kind="stable")[:MOST_ANSWERS]
    return rows.items.matrix(rows.encoder.item_count)[:, items].toarray().T > 0
