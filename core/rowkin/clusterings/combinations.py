"""Pairs and triples of values that are frequent in a cluster, and mark it more surely than any part of them does."""

from itertools import combinations

import numpy as np

from rowkin.clusterings.target import LEAST_GAIN, Target, item_columns
from rowkin.kernels.arrays import Floats
from rowkin.results import Combination

MOST_COMBINATIONS = 5
ITEMS_TRIED = 12
LEAST_SUPPORT = 0.3
BASKET_ITEM_RARITY = 3
BASKET_COMBINATION_RARITY = 6
"""A basket has few of its items, so there the least support is divided by these."""


def telling_combinations(target: Target) -> list[Combination]:
    """The best few by F1. Numbers count by their bins, and directions take no part."""
    binned = target.features.binned
    items = item_columns(binned)
    hits = target.inside @ items
    misses = target.outside @ items
    all_rows = target.size + target.outside.sum()
    tried = _telling_items(target, hits, misses, all_rows)
    holders = dict(zip(tried, items[:, tried].toarray().T > 0, strict=True))
    least_hits = _least_hits(target, BASKET_COMBINATION_RARITY)

    precisions: dict[tuple[int, ...], float] = {(item,): hits[item] / (hits[item] + misses[item]) for item in tried}
    scored = []
    for group in (*combinations(tried, 2), *combinations(tried, 3)):
        holds_all = np.logical_and.reduce([holders[item] for item in group])
        group_hits = target.inside @ holds_all
        group_misses = target.outside @ holds_all
        precision = group_hits / max(group_hits + group_misses, 1e-300)
        precisions[group] = precision
        best_part = max(precisions[part] for part in combinations(group, len(group) - 1))
        if precision > best_part + LEAST_GAIN and group_hits >= least_hits:
            values = [binned.encoder.item(item) for item in group]
            lift = precision * all_rows / target.size
            combination = Combination(values=values, support=group_hits / target.size, lift=lift)
            scored.append((target.f1(group_hits, group_misses), combination))
    scored.sort(key=lambda entry: -entry[0])
    return [combination for _, combination in scored[:MOST_COMBINATIONS]]


def _telling_items(target: Target, hits: Floats, misses: Floats, all_rows: float) -> list[int]:
    """The best by F1 of the items that are frequent in the cluster, and more so than in the table."""
    is_frequent = hits >= _least_hits(target, BASKET_ITEM_RARITY)
    has_lift = hits * all_rows > target.size * (hits + misses)
    encoder = target.features.encoder
    columns = target.features.binned.encoder.item_columns
    is_of_axis = (columns >= len(encoder.plain_numbers)) & (columns < len(encoder.numbers))
    eligible = np.flatnonzero(is_frequent & has_lift & ~is_of_axis)
    ranking = np.argsort(-target.f1(hits, misses)[eligible], kind="stable")
    return eligible[ranking[:ITEMS_TRIED]].tolist()


def _least_hits(target: Target, basket_rarity: int) -> float:
    least = LEAST_SUPPORT * target.size
    return least / basket_rarity if target.features.encoder.has_baskets else least
