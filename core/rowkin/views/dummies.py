"""Finds the sets of two-valued columns that are one category, saved as a column for each level or for all but one."""

import numpy as np

from rowkin.features.batch import Features
from rowkin.features.encoder import Encoder
from rowkin.kernels.arrays import Floats, Ints
from rowkin.models.dummies import Dummies
from rowkin.views.screening import SIGNIFICANCE, two_valued_numbers


def find_dummies(rows: Features) -> Dummies | None:
    """From unweighted rows. A set counts if no row has two of its columns on, and chance would hardly give that.

    Either value may mean "on", as long as all the set's columns spell it alike.
    """
    flags = _flags(rows)
    names = flags.encoder.names
    if len(names) < 2:
        return None
    # Value v of column c is item 2c + v.
    has_item = (flags.codes[:, :, None] == [0, 1]).reshape(len(rows), -1).astype(np.float32)
    together = (has_item.T @ has_item).astype(float)
    counts = np.diag(together)
    spellings = _spellings(flags.encoder, rows.encoder)
    commonest_first = np.lexsort((np.repeat(names, 2), -counts))
    free = commonest_first[counts[commonest_first] > 0]

    sets = []
    for first in free.tolist():
        if first in free:
            items = _exclusive_items(together, first, free[spellings[free] == spellings[first]])
            if _is_beyond_chance(counts[items], len(rows), len(names)):
                sets.append({names[item // 2]: item % 2 for item in items})
                free = free[~np.isin(free // 2, np.array(items) // 2)]
    return Dummies(rows.encoder, sets) if sets else None


def _spellings(flags: Encoder, source: Encoder) -> Ints:
    """(items,): a number for each text. A number's two values are just its low and its high one, in any units."""
    numbers = {number.name for number in source.numbers}
    levels = [["0", "1"] if flag.name in numbers else flag.levels for flag in flags.categories]
    return np.unique([level for pair in levels for level in pair], return_inverse=True)[1]


def _flags(rows: Features) -> Features:
    """The columns with two values, as categories. A column that the user weighted stays as it is."""
    encoder = rows.encoder
    names = {*two_valued_numbers(rows), *(category.name for category in encoder.coded if len(category.levels) == 2)}
    weighted = {feature.name for feature in (*encoder.numbers, *encoder.coded) if feature.weight != 1}
    return rows.select(names - weighted).binned


def _exclusive_items(together: Floats, first: int, others: Ints) -> list[int]:
    """`first`, and in their order all the `others` that share no row with any taken before."""
    items = [first]
    while True:
        others = others[together[items[-1], others] == 0]
        if not len(others):
            return items
        items.append(int(others[0]))


def _is_beyond_chance(counts: Floats, rows: int, flags: int) -> bool:
    """Independent columns would meet in a Poisson number of rows. Each member could have been any of the `flags`."""
    expected_meetings = (counts.sum() ** 2 - counts @ counts) / 2 / rows
    return bool(expected_meetings > len(counts) * np.log(flags) - np.log(SIGNIFICANCE))
