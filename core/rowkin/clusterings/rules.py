"""A short rule for a cluster, found greedily among simple conditions."""

import math
from typing import NamedTuple

import numpy as np

from rowkin.clusterings.cuts import best_cut
from rowkin.clusterings.regions import Circle, arc_between, unrolled
from rowkin.clusterings.target import LEAST_GAIN, Target, item_columns
from rowkin.clusterings.typical import most_central
from rowkin.clusterings.words import day
from rowkin.features.batch import Features
from rowkin.features.directions import Direction
from rowkin.kernels.arrays import Floats, Ints, Mask
from rowkin.kernels.caches import cached_function
from rowkin.results import Condition, ShortRule

MOST_CONDITIONS = 3
MOST_LEVELS = 5
LEAST_LEVEL_SHARE = 0.02
"""Of the cluster's rows that are still covered, for a level to be worth listing."""


class _Test(NamedTuple):
    condition: Condition
    text: str
    passed: Mask
    """(rows,)."""
    f1: float
    """Of the rule with this condition added."""


def short_rule(target: Target, columns: list[str]) -> ShortRule:
    """Up to three conditions on the given columns, each the one that raises F1 most."""
    tests: list[_Test] = []
    f1 = _f1(target, _covered(target, tests), target.inside, target.outside)
    while len(tests) < MOST_CONDITIONS:
        best = _best_test(target, _covered(target, tests), columns)
        least_gain = LEAST_GAIN if tests else 1e-9
        if best is None or best.f1 < f1 + least_gain:
            break
        tests.append(best)
        f1 = _ease_earlier_tests(target, tests)
    tests = _without_redundant(target, tests)
    covered = _covered(target, tests)
    hits = target.inside @ covered
    misses = target.outside @ covered
    conditions = [test.condition for test in tests]
    text = " and ".join(test.text for test in tests) or "any row"
    return ShortRule(text=text, conditions=conditions, precision=hits / (hits + misses), recall=hits / target.size)


def _covered(target: Target, tests: list[_Test]) -> Mask:
    covered = np.ones(len(target.features), bool)
    for test in tests:
        covered &= test.passed
    return covered


def _without_redundant(target: Target, tests: list[_Test]) -> list[_Test]:
    """Once it is eased, a test may rule out no row that the others let pass."""
    for test in tests:
        others = [other for other in tests if other is not test]
        if others and test.passed[_covered(target, others)].all():
            return _without_redundant(target, others)
    return tests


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
    tests = [_best_test_of(target, encoder.subjects.index(name), inside, outside) for name in columns]
    return max(filter(None, tests), key=lambda test: round(test.f1, 9), default=None)


def _best_test_of(target: Target, place: int, inside: Floats, outside: Floats) -> _Test | None:
    encoder = target.features.encoder
    if place >= len(encoder.numbers):
        return _best_levels(target, place - len(encoder.numbers), inside, outside)
    direction = encoder.numbers[place].direction
    if not direction:
        return _best_bound(target, place, inside, outside)
    points = target.features.values[:, encoder.directions[direction]]
    if not inside[~np.isnan(points[:, 0])].any():
        return None
    best_region = {"cyclic": _best_arc, "location": _best_circle, "vector": _best_cone}[direction.kind]
    return best_region(target, direction, points, inside, outside)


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
    return _Test(condition, _in_words(condition), items[:, levels].sum(axis=1) > 0, float(scores.max()))


def _best_bound(target: Target, column: int, inside: Floats, outside: Floats) -> _Test | None:
    """The best cut between two of a number's values, on its better side."""
    distinct, ranks = _ranks(target.features, column)
    cuts = [best_cut(target, distinct, ranks, inside, outside, is_above) for is_above in (False, True)]
    cut = max(filter(None, cuts), key=lambda cut: cut.f1, default=None)
    if cut is None:
        return None
    values = target.features.values[:, column]
    passed = values > cut.bound if cut.is_above else values <= cut.bound
    condition = _bound_condition(target.features, column, cut.bound, cut.is_above)
    return _Test(condition, _in_words(condition), passed, cut.f1)


def _best_arc(target: Target, direction: Direction, points: Floats, inside: Floats, outside: Floats) -> _Test:
    """Each end in turn is the best cut, given the other."""
    line = unrolled(direction, points, inside)
    distinct, ranks = np.unique(line, return_inverse=True)
    low = np.nanmin(line)
    high = np.nanmax(line)
    for _ in range(2):
        cut = best_cut(target, distinct, ranks, inside * (line >= low), outside * (line >= low), is_above=False)
        if cut and cut.f1 >= _f1(target, (line >= low) & (line <= high), inside, outside):
            high = np.nanmax(line[line <= cut.bound])
        cut = best_cut(target, distinct, ranks, inside * (line <= high), outside * (line <= high), is_above=True)
        if cut and cut.f1 >= _f1(target, (line >= low) & (line <= high), inside, outside):
            low = np.nanmin(line[line > cut.bound])
    before = np.max(line[line < low], initial=np.nanmax(line) - direction.period)
    after = np.min(line[line > high], initial=np.nanmin(line) + direction.period)
    arc = arc_between(direction, _round_end(low, (before + low) / 2), _round_end(high, (high + after) / 2))
    unit = "hours" if direction.is_time else None
    condition = Condition(column=direction.name, test="between", start=arc.start, end=arc.end, unit=unit)
    passed = arc.holds(points)
    return _Test(condition, arc.in_words(direction.name), passed, _f1(target, passed, inside, outside))


def _best_circle(target: Target, direction: Direction, points: Floats, inside: Floats, outside: Floats) -> _Test | None:
    is_present = ~np.isnan(points[:, 0])
    circle = Circle.about(direction, points[is_present], inside[is_present])
    cut = best_cut(target, *np.unique(circle.distances(points), return_inverse=True), inside, outside, is_above=False)
    if cut is None:
        return None
    circle = circle._replace(radius_km=cut.bound)
    centre = (circle.latitude, circle.longitude)
    condition = Condition(column=direction.name, test="within", centre=centre, bound=cut.bound)
    return _Test(condition, circle.in_words(direction.name), circle.holds(points), cut.f1)


def _best_cone(target: Target, direction: Direction, units: Floats, inside: Floats, outside: Floats) -> _Test | None:
    """About the most typical row, since a reader can look at a row and not at a mean."""
    typical = most_central(units, inside)[0]
    cosines = (units @ units[typical]).round(9)
    cut = best_cut(target, *np.unique(cosines, return_inverse=True), inside, outside, is_above=True)
    if cut is None:
        return None
    row = int(target.rows[typical])
    condition = Condition(column=direction.name, test="like", row=row, bound=cut.bound)
    text = f"{direction.name} has a cosine > {cut.bound:.15g} with row {row}"
    return _Test(condition, text, cosines > cut.bound, cut.f1)


def _f1(target: Target, passed: Mask, inside: Floats, outside: Floats) -> float:
    return target.f1(inside[passed].sum(keepdims=True), outside[passed].sum(keepdims=True)).item()


def _round_end(end: float, limit: float) -> float:
    """The number with the fewest decimals from an arc's `end` outwards, short of `limit`."""
    outwards = math.ceil if limit > end else math.floor
    for decimals in range(12):
        rounded = outwards(round(end * 10**decimals, 6)) / 10**decimals
        if abs(rounded - end) < abs(limit - end):
            return rounded
    return end


@cached_function
def _ranks(features: Features, column: int) -> tuple[Floats, Ints]:
    """A number's distinct values, with NaN last, and each row's place among them."""
    return np.unique(features.values[:, column], return_inverse=True)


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
