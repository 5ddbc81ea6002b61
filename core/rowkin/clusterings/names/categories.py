"""The claims about categories, ordinals' levels and baskets' items. Their shares are exact."""

from collections.abc import Collection

import numpy as np

from rowkin.clusterings.names.claims import LEAST_LEAD, MOST, Claim, Claims, Grade, among_the_others
from rowkin.clusterings.shortening import Shortener
from rowkin.features.cells import fold
from rowkin.features.encoder import Category, Encoder
from rowkin.kernels.arrays import Floats
from rowkin.statistics.tallies import Centroids

LEAST_PART = 0.2
"""Of a cluster's rows, that each value in `a or b` must have."""
NO_ANSWER = {"yes", "no"}
"""As a pair, these would say only that the question applies."""


def category_claims(counts: Centroids, ignored: Collection[str], words: Shortener) -> Claims:
    """About the categories of `counts` that are not `ignored`."""
    encoder = counts.encoder
    supports = counts.supports
    is_wanted = np.array([category.name not in ignored for category in encoder.categories])
    is_common = is_wanted[encoder.item_columns] & (supports.max(axis=0) >= LEAST_LEAD)
    claims: list[Claim] = []
    shares = []
    absences = []
    for item in np.flatnonzero(is_common).tolist():
        column, level = encoder.item(item)
        value = words.value(column, level)
        if encoder.in_basket[item]:
            where = in_column(encoder, column, words)
            absences.append(len(claims) + 1)
            claims += [Claim(value + where, f"with {value}{where}"), Claim(value + where, f"without {value}{where}")]
            shares += [supports[:, item], 1 - supports[:, item]]
        else:
            claims.append(Claim(column, f"{words.column(column)} = {value}", is_value=True))
            shares.append(supports[:, item])

    present = encoder.by_column(supports)
    for place, category in enumerate(encoder.coded):
        if not is_wanted[place]:
            continue
        if present[:, place].min() <= 1 - LEAST_LEAD:
            claims.append(Claim(category.name, f"{words.column(category.name)} missing", is_value=True))
            shares.append(1 - present[:, place])
        own = supports[:, encoder.first_items[place] : encoder.first_items[place + 1]]
        for pair in _pairs(category, own, counts.sizes):
            values = " or ".join(words.value(category.name, category.levels[level]) for level in pair)
            claims.append(Claim(category.name, f"{words.column(category.name)} = {values}", is_value=True))
            shares.append(own[:, pair].sum(axis=1))
    by_cluster = np.reshape(shares, (len(claims), len(counts.sizes))).T
    best_grades = np.full(by_cluster.shape, Grade.LARGE)
    # A basket lacks nearly every item, so that stands out only for one that most other baskets have.
    is_usual = among_the_others(by_cluster[:, absences], counts.sizes[:, None]) > 1 - MOST
    best_grades[:, absences] = np.where(is_usual, Grade.SUPPORTS, Grade.LARGE)
    return Claims.graded(claims, by_cluster, counts.sizes, best_grade=best_grades)


def in_column(encoder: Encoder, column: str, words: Shortener) -> str:
    """What follows a phrase about a basket, to say which column it is of where there are several."""
    is_the_only_one = len(encoder.categories) - len(encoder.coded) == 1
    return "" if is_the_only_one else f" in {words.column(column)}"


def _pairs(category: Category, supports: Floats, sizes: Floats) -> list[tuple[int, ...]]:
    """The two commonest levels of each cluster that has no single one in most rows, if both are typical of it."""
    if len(category.levels) < 3:
        return []
    is_typical = (supports >= LEAST_PART) & (supports > among_the_others(supports, sizes[:, None]))
    needs_two = (supports.max(axis=1) < MOST) & (is_typical.sum(axis=1) >= 2)
    typical_supports = (supports * is_typical)[needs_two]
    commonest = np.argsort(-typical_supports.round(9), axis=1, kind="stable")[:, :2]
    pairs = sorted({tuple(sorted(pair)) for pair in commonest.tolist()})
    return [pair for pair in pairs if {fold(category.levels[level]) for level in pair} != NO_ANSWER]
