"""Finds the sets of two-valued columns that are one category, saved as a column for each level or for all but one."""

import numpy as np

from rowkin.features.batch import Features
from rowkin.kernels.arrays import Floats, Ints
from rowkin.models.dummies import Dummies
from rowkin.views.screening import SIGNIFICANCE, two_valued_numbers


def find_dummies(rows: Features) -> Dummies | None:
    """From unweighted rows. A set counts if no row has two of its columns on, and chance would hardly give that."""
    flags = _flags(rows)
    names = flags.encoder.names
    if len(names) < 2:
        return None
    numbers = {number.name for number in rows.encoder.numbers}
    on_codes = [1 if flag.name in numbers else _on_code(flag.levels) for flag in flags.encoder.categories]
    is_on = (flags.codes == on_codes).astype(np.float32)
    together = (is_on.T @ is_on).astype(float)
    counts = np.diag(together)
    commonest_first = np.lexsort((np.array(names), -counts))
    sets = [
        {names[column]: on_codes[column] for column in columns}
        for columns in _exclusive_sets(together, commonest_first[counts[commonest_first] > 0])
        if _is_beyond_chance(counts[columns], len(rows), len(names))
    ]
    return Dummies(rows.encoder, sets) if sets else None


def _flags(rows: Features) -> Features:
    """The columns with two values, as categories. A column that the user weighted stays as it is."""
    encoder = rows.encoder
    names = {*two_valued_numbers(rows), *(category.name for category in encoder.coded if len(category.levels) == 2)}
    weighted = {feature.name for feature in (*encoder.numbers, *encoder.coded) if feature.weight != 1}
    return rows.select(names - weighted).binned


def _on_code(levels: list[str]) -> int:
    """1, true and yes all sort after their opposites."""
    return int(levels[1].casefold() > levels[0].casefold())


def _exclusive_sets(together: Floats, order: Ints) -> list[list[int]]:
    """Sets of columns that are never on together. Each takes, in `order`, every free column that it can."""
    sets = []
    while len(order):
        columns = []
        fitting = order
        while len(fitting):
            columns.append(int(fitting[0]))
            fitting = fitting[together[fitting[0], fitting] == 0]
        sets.append(columns)
        order = order[~np.isin(order, columns)]
    return sets


def _is_beyond_chance(counts: Floats, rows: int, flags: int) -> bool:
    """Independent columns would meet in a Poisson number of rows. Each member could have been any of the `flags`."""
    expected_meetings = (counts.sum() ** 2 - counts @ counts) / 2 / rows
    return bool(expected_meetings > len(counts) * np.log(flags) - np.log(SIGNIFICANCE))
