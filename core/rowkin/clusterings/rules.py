"""A short rule for a cluster, found greedily among simple conditions."""

from typing import NamedTuple

import numpy as np

from rowkin.clusterings.target import LEAST_GAIN, Target, item_columns
from rowkin.clusterings.words import day
from rowkin.features.batch import Features
from rowkin.kernels.arrays import Floats, Ints, Mask, sum_by
from rowkin.kernels.caches import cached_function
from rowkin.results import Condition, ShortRule

MOST_CONDITIONS = 3
MOST_LEVELS = 5
LEAST_LEVEL_SHARE = 0.02
"""Of the cluster's rows that are still covered, for a level to be worth listing."""


class _Test(NamedTuple):
    condition: Condition
    passed: Mask
    """(rows,)."""
    f1: float
    """Of the rule with this condition added."""


def short_rule(target: Target, columns: list[str]) -> ShortRule:
    """Up to three conditions on the given columns, each the one that raises F1 most."""
    tests: list[_Test] = []
    f1 = target.f1(target.inside.sum(keepdims=True), target.outside.sum(keepdims=True)).item()
    while len(tests) < MOST_CONDITIONS:
        best = _best_test(target, _covered(target, tests), columns)
        least_gain = LEAST_GAIN if tests else 1e-9
        if best is None or best.f1 < f1 + least_gain:
            break
        tests.append(best)
        f1 = _ease_earlier_tests(target, tests)
    covered = _covered(target, tests)
    hits = target.inside @ covered
    misses = target.outside @ covered
    conditions = [test.condition for test in tests]
    text = " and ".join(map(_in_words, conditions)) or "any row"
    return ShortRule(text=text, conditions=conditions, precision=hits / (hits + misses), recall=hits / target.size)


def _covered(target: Target, tests: list[_Test]) -> Mask:
    covered = np.ones(len(target.features), bool)
    for test in tests:
        covered &= test.passed
    return covered


def _ease_earlier_tests(target: Target, tests: list[_Test]) -> float:
    """Each was set without the newest test, and can often be eased now. Changes `tests`, and returns their F1."""
    f1 = tests[-1].f1
    for place in range(len(tests) - 1):
        others = _covered(target, tests[:place] + tests[place + 1 :])
        eased = _best_test(target, others, [tests[place].condition.column])
        if eased and eased.f1 > f1:
            tests[place] = eased
            f1 = eased.f1
    return f1


def _best_test(target: Target, covered: Mask, columns: list[str]) -> _Test | None:
    """Of the best condition on each column, the best. Only the rows that are `covered` can pass."""
    encoder = target.features.encoder
    inside = target.inside * covered
    outside = target.outside * covered
    tests = []
    for name in columns:
        place = encoder.names.index(name)
        if place < len(encoder.numbers):
            test = _best_bound(target, place, inside, outside)
        else:
            test = _best_levels(target, place - len(encoder.numbers), inside, outside)
        if test:
            tests.append(test)
    return max(tests, key=lambda test: round(test.f1, 9), default=None)


def _best_levels(target: Target, column: int, inside: Floats, outside: Floats) -> _Test | None:
    """The best set of levels is some of the purest. A basket's items overlap, so there one item is taken."""
    encoder = target.features.encoder
    category = encoder.categories[column]
    items = item_columns(target.features)[:, encoder.first_items[column] : encoder.first_items[column + 1]]
    hits = inside @ items
    misses = outside @ items
    if category.basket:
        ranking = np.argsort(-target.f1(hits, misses), kind="stable")[:1]
    else:
        purest = np.argsort(-hits / np.maximum(hits + misses, 1e-300), kind="stable")
        ranking = purest[hits[purest] > LEAST_LEVEL_SHARE * inside.sum()][:MOST_LEVELS]
    if not len(ranking):
        return None
    scores = target.f1(np.cumsum(hits[ranking]), np.cumsum(misses[ranking]))
    levels = np.sort(ranking[: scores.argmax() + 1])
    values = [category.levels[level] for level in levels]
    condition = Condition(column=category.name, test="has" if category.basket else "is", values=values)
    return _Test(condition, items[:, levels].sum(axis=1) > 0, float(scores.max()))


def _best_bound(target: Target, column: int, inside: Floats, outside: Floats) -> _Test | None:
    """The best cut between two of a number's values, on its better side."""
    distinct, ranks = _ranks(target.features, column)
    present = np.count_nonzero(~np.isnan(distinct))
    if present < 2:
        return None
    hits_up_to = np.cumsum(sum_by(ranks, inside, len(distinct))[:present])
    misses_up_to = np.cumsum(sum_by(ranks, outside, len(distinct))[:present])
    below = target.f1(hits_up_to, misses_up_to)[:-1]
    above = target.f1(hits_up_to[-1] - hits_up_to, misses_up_to[-1] - misses_up_to)[:-1]
    is_above = bool(above.max() > below.max())
    scores = above if is_above else below

    # Neighbouring cuts often score the same, and then any bound among them will do.
    first = int(scores.argmax())
    worse = np.flatnonzero(scores[first:] < scores[first])
    end = first + worse[0] if len(worse) else len(scores)
    bound = _roundest(distinct[first], distinct[end])
    values = target.features.values[:, column]
    passed = values > bound if is_above else values <= bound
    return _Test(_bound_condition(target.features, column, bound, is_above), passed, float(scores[first]))


@cached_function
def _ranks(features: Features, column: int) -> tuple[Floats, Ints]:
    """A number's distinct values, with NaN last, and each row's place among them."""
    return np.unique(features.values[:, column], return_inverse=True)


def _roundest(low: float, high: float) -> float:
    """The number with the fewest digits from `low` up to, but not including, `high`."""
    middle = (low + high) / 2
    for digits in range(1, 16):
        rounded = float(f"{middle:.{digits}g}")
        if low <= rounded < high:
            return rounded
    return float(low)


def _bound_condition(features: Features, column: int, bound: float, is_above: bool) -> Condition:
    number = features.encoder.numbers[column]
    if number.levels:
        levels = [level for rank, level in enumerate(number.levels) if (rank > bound) == is_above]
        return Condition(column=number.name, test="is", values=levels)
    unit = "days" if number.is_time else None
    return Condition(column=number.name, test=">" if is_above else "<=", bound=bound, unit=unit)


def _in_words(condition: Condition) -> str:
    if condition.bound is not None:
        sign = "≤" if condition.test == "<=" else condition.test
        bound = day(condition.bound) if condition.unit else f"{condition.bound:,.15g}"
        return f"{condition.column} {sign} {bound}"
    values = condition.values or []
    listed = " or ".join(values)
    if len(values) > 1:
        listed = f"({listed})"
    return f"{condition.column} {condition.test} {listed}"
