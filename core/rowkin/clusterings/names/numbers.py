"""The claims about numbers, ordinals' ranks and baskets' sizes.

A mean alone cannot name a cluster, since a few far rows can carry it. So rows are counted too, in the reference sample.
"""

import math
from collections import defaultdict
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from typing import NamedTuple

import numpy as np

from rowkin.clusterings.descriptors.numbers import without_gaps
from rowkin.clusterings.names.categories import in_column
from rowkin.clusterings.names.claims import MOST, Claim, Claims, Grade, among_the_others
from rowkin.clusterings.shortening import Shortener
from rowkin.clusterings.words import day
from rowkin.features.batch import Features
from rowkin.features.encoder import Number
from rowkin.kernels.arrays import LABEL, Floats, Ints, Mask, shares_of
from rowkin.kernels.caches import cached_property
from rowkin.kernels.compilation import kernel
from rowkin.kernels.labels import sum_by_cluster
from rowkin.models.reference import ReferenceSample
from rowkin.statistics.tallies import Centroids, Scatter

# Differences of a cluster's mean from the other clusters', in spreads of the column.
LARGE = 0.8
SLIGHT = 0.3
# And from the table's.
VERY_LARGE = 1.5
CENTRAL = 0.5

LARGE_RATIO = 2
"""Of amounts, whose spread a few large ones inflate, twice or half the others' mean is a large difference too."""
SMALL_COUNT = 3
"""Of a count that goes no higher, figures are clearer than `high`."""
VARIED = 1.2
"""A cluster whose deviation is this many times the table's is not average, wherever its mean lies."""
STANDARD_ERRORS = 2.5
"""The margin of a share from a sample."""


class Moments(NamedTuple):
    """(clusters, measures), in the columns' own units and over all rows that have a value."""

    rows: Floats
    means: Floats
    deviations: Floats
    """Infinite where they are not known."""


class _Quantiles(NamedTuple):
    lowest_tenth: Floats
    lower_quartile: Floats
    median: Floats
    upper_quartile: Floats
    highest_tenth: Floats


LEVELS = np.array([0.1, 0.25, 0.5, 0.75, 0.9])


class _ByRange(NamedTuple):
    """An array for each range that a measure can lie in."""

    very_low: Floats
    low: Floats
    medium: Floats
    high: Floats
    very_high: Floats
    at_minimum: Floats
    above_minimum: Floats
    at_maximum: Floats
    at_one: Floats


class _Comparison(NamedTuple):
    """Of one partition's clusters."""

    moments: Moments
    sizes: Floats
    """(clusters,)."""
    mean: Floats
    """(measures,): of all the clusters."""
    others: Floats
    """(clusters, measures): the mean of all other clusters."""
    ranges: _ByRange
    shares: _ByRange
    """Each is (clusters, measures): of the cluster's reference rows."""
    margins: Floats
    """(clusters, 1)."""


class _Finding(NamedTuple):
    """The arguments of `Claims.graded` for one kind of claim. Each broadcasts to (clusters, measures)."""

    shares: Floats
    margins: Floats | float
    best_grades: Ints | int
    is_stronger: Mask | bool = False


@dataclass(frozen=True, eq=False)
class Measures:
    """The reference sample's plain numbers, followed by the size of each column of baskets."""

    reference: ReferenceSample
    numbers: list[Number]
    values: Floats
    """(rows, measures)."""
    quantiles: _Quantiles
    words: Shortener

    @classmethod
    def of(cls, reference: ReferenceSample, words: Shortener) -> Measures:
        features = reference.features
        baskets = features.encoder.categories[len(features.encoder.coded) :]
        values = np.hstack([features.values[:, : len(features.encoder.plain_numbers)], _basket_sizes(features)])
        quantiles = _Quantiles(
            *np.reshape([quantiles_of(cells, features.weights) for cells in values.T], (-1, len(LEVELS))).T
        )
        numbers = list(features.encoder.plain_numbers)
        for place, basket in enumerate(baskets, start=len(numbers)):
            spread = math.sqrt(np.cov(values[:, place], aweights=features.weights, ddof=0))
            numbers.append(Number(name=basket.name, spread=spread or 1.0))
        return cls(reference, numbers, values, quantiles, words)

    def moments(self, centroids: Centroids, scatter: Scatter | None) -> Moments:
        """`scatter` is needed only if there are numbers."""
        encoder = centroids.encoder
        sizes = encoder.by_column(centroids.supports)[:, len(encoder.coded) :]
        of_baskets = Moments(np.broadcast_to(centroids.sizes[:, None], sizes.shape), sizes, np.full_like(sizes, np.inf))
        if scatter is None:
            return of_baskets
        plain = list(range(len(encoder.plain_numbers)))
        with np.errstate(divide="ignore", invalid="ignore"):
            rows, has_rows, means, squares = without_gaps(centroids, scatter, plain)
            deviations = np.where(has_rows, np.sqrt(squares / rows), np.inf)
        unit = (encoder.scales / np.sqrt(encoder.number_weights))[plain]
        of_numbers = Moments(rows * has_rows, encoder.centres[plain] + means * unit, deviations * unit)
        return Moments(*(np.hstack(parts) for parts in zip(of_numbers, of_baskets, strict=True)))

    def claims(self, moments: Moments, sizes: Floats, labels: Ints) -> Claims:
        """`sizes` is (clusters,), and `labels` are the reference rows'."""
        mean = (moments.means * shares_of(moments.rows)).sum(axis=0)
        ranges = self._ranges(mean)
        comparison = _Comparison(
            moments=moments,
            sizes=sizes,
            mean=mean,
            others=among_the_others(moments.means, moments.rows),
            ranges=ranges,
            shares=_ByRange(*self._shares(labels, len(sizes), ranges)),
            margins=self.margins(labels, len(sizes))[:, None],
        )
        findings = self._one_way(comparison, "high") | self._one_way(comparison, "low") | self._others(comparison)
        claims = [claim for wording in findings for claim in self._claims[wording]]
        stacked = np.empty((len(_Finding._fields), len(sizes), len(findings), len(self.numbers)))
        for place, finding in enumerate(findings.values()):
            for field, values in enumerate(finding):
                stacked[field, :, place] = values
        shares, margins, best_grades, is_stronger = stacked.reshape(len(stacked), len(sizes), -1)
        return Claims.graded(claims, shares, sizes, margins, best_grades.astype(int), is_stronger > 0)

    def _one_way(self, comparison: _Comparison, way: str) -> dict[str, _Finding]:
        """That a measure is `high` or `low`, or slightly so."""
        moments, sizes, mean, others, ranges, shares, margins = comparison
        if way == "high":
            sign = 1
            counted = shares.high
            extreme = shares.very_high
            bound = ranges.high[0]
            is_twofold = moments.means >= LARGE_RATIO * others
        else:
            sign = -1
            counted = shares.low
            extreme = shares.very_low
            bound = ranges.low[1]
            is_twofold = others >= LARGE_RATIO * moments.means
        # A cluster with few rows in the sample may lie so far out that its moments settle the matter.
        by_moments = _share_beyond(sign * (moments.means - bound), moments) * moments.rows / sizes[:, None]
        sure = np.maximum(counted - margins, by_moments)
        likely = np.maximum(counted, sure)

        difference = sign * (moments.means - others) / self.spreads
        is_slight = (difference >= SLIGHT) & ~self.is_two_valued
        is_large = is_slight & ((difference >= LARGE) | (is_twofold & (self.lows >= 0) & ~self.is_time))
        is_very = (extreme - margins >= MOST) & (sign * (moments.means - mean) / self.spreads >= VERY_LARGE)
        return {
            way: _Finding(likely, likely - sure, is_large * Grade.LARGE, is_very),
            f"slightly {way}": _Finding(likely, likely - sure, (is_slight & ~is_large) * Grade.TELLS_APART),
        }

    def _others(self, comparison: _Comparison) -> dict[str, _Finding]:
        """That a measure is medium, has one of its few values, is 0 or above it, or is missing."""
        moments, sizes, mean, _, ranges, shares, margins = comparison
        has_both_sides = (ranges.medium[0] > self.lows) & (ranges.medium[1] < self.highs) & ~self.is_time
        is_central = has_both_sides & (np.abs(moments.means - mean) < CENTRAL * self.spreads)
        is_plain = np.array([not number.levels for number in self.numbers]) & (self.lows < self.highs)
        is_flag = is_plain & self.is_two_valued
        is_amount = is_plain & ~self.is_two_valued & ~self.is_time & (self.lows == 0)
        is_count = is_amount & (self.highs <= SMALL_COUNT) & (self.highs == np.rint(self.highs))
        says_more_than_high = is_count | (is_amount & (shares.high < MOST))
        return {
            "medium": _Finding(shares.medium, margins, is_central * Grade.SUPPORTS),
            "minimum": _Finding(shares.at_minimum, margins, (is_flag | is_amount) * Grade.LARGE),
            "maximum": _Finding(shares.at_maximum, margins, (is_flag | is_count) * Grade.LARGE),
            "one": _Finding(shares.at_one, margins, is_count * Grade.LARGE),
            "positive": _Finding(shares.above_minimum, margins, says_more_than_high * Grade.LARGE),
            "missing": _Finding(1 - moments.rows / sizes[:, None], 0, Grade.LARGE),
        }

    @cached_property
    def _claims(self) -> dict[str, list[Claim]]:
        """By the key of a finding, its wording for each measure."""
        claims = defaultdict(list)
        for place, number in enumerate(self.numbers):
            column = self.words.column(number.name)
            for way, phrase in zip(("high", "low"), self._high_and_low(place), strict=True):
                claims[way].append(Claim(number.name, phrase, f"very {phrase}"))
                claims[f"slightly {way}"].append(Claim(number.name, f"slightly {phrase}"))
            claims["medium"].append(Claim(number.name, f"medium {column}"))
            values = {
                "minimum": f"= {self._spelled(number, number.low)}",
                "maximum": f"= {self._spelled(number, number.high)}",
                "one": "= 1",
                "positive": "> 0",
                "missing": "missing",
            }
            for key, value in values.items():
                claims[key].append(Claim(number.name, f"{column} {value}", is_value=True))
        return claims

    # Each of these is (measures,).

    @cached_property
    def spreads(self) -> Floats:
        return np.array([number.spread for number in self.numbers])

    @cached_property
    def lows(self) -> Floats:
        return np.array([number.low for number in self.numbers])

    @cached_property
    def highs(self) -> Floats:
        return np.array([number.high for number in self.numbers])

    @cached_property
    def is_time(self) -> Mask:
        return np.array([number.is_time for number in self.numbers], bool)

    @cached_property
    def is_two_valued(self) -> Mask:
        has_more = ((self.values > self.lows) & (self.values < self.highs)).any(axis=0)
        return (self.lows < self.highs) & ~has_more

    def margins(self, labels: Ints, k: int) -> Floats:
        """(k,): by how much a share of each cluster's reference rows may exceed that of all its rows."""
        if self.reference.is_whole:
            return np.zeros(k)
        draws = sum_by_cluster(labels, self.reference.features.weights, k)
        return STANDARD_ERRORS * 0.5 / np.sqrt(np.maximum(draws, 1))

    def most_varied(self, moments: Moments, cluster: int) -> str | None:
        """The phrase for a cluster that lies on both sides of the others, as a ring does."""
        own = self.reference.features.encoder.plain_numbers
        ratios = [
            deviation / number.deviation if number.deviation and math.isfinite(deviation) and not two_valued else 0
            for number, deviation, two_valued in zip(own, moments.deviations[cluster], self.is_two_valued, strict=False)
        ]
        if max(ratios, default=0) < VARIED:
            return None
        return f"varied {self.words.column(own[int(np.argmax(ratios))].name)}"

    def usual_range(self, place: int, labels: Ints, cluster: int) -> tuple[Claim, Floats] | None:
        """A claim that gives the range of the middle four fifths of a cluster, and the (rows,) for which it holds."""
        cells = self.values[:, place]
        inside = labels == cluster
        low, *_, high = quantiles_of(cells[inside], self.reference.features.weights[inside])
        if math.isnan(low):
            return None
        low, high = rounded_outwards(low, high)
        number = self.numbers[place]
        subject = self.words.column(number.name)
        if place >= len(self.reference.features.encoder.plain_numbers):
            subject = f"basket size{in_column(self.reference.features.encoder, number.name, self.words)}"
        if number.is_time:
            low, high = math.floor(low), math.ceil(high)
        ends = [self._spelled(number, end) for end in (low, high)]
        phrase = f"{subject} = {ends[0]}" if low == high else f"{subject} from {ends[0]} to {ends[1]}"
        return Claim(number.name, phrase), (cells >= low) & (cells <= high)

    def _ranges(self, mean: Floats) -> _ByRange:
        """Each is (2, measures): its ends, which are part of it."""
        quantiles = self.quantiles
        endless = np.full(len(mean), np.inf)
        # A value at the mean is neither high nor low, however the mean was rounded.
        noise = 1e-9 * self.spreads
        return _ByRange(
            very_low=np.array([-endless, np.nextafter(quantiles.lowest_tenth, -np.inf)]),
            low=np.array([-endless, np.fmin(mean - noise, quantiles.median)]),
            medium=np.array([quantiles.lower_quartile, quantiles.upper_quartile]),
            high=np.array([np.fmax(mean + noise, quantiles.median), endless]),
            very_high=np.array([np.nextafter(quantiles.highest_tenth, np.inf), endless]),
            at_minimum=np.array([self.lows, self.lows]),
            above_minimum=np.array([np.nextafter(self.lows, np.inf), endless]),
            at_maximum=np.array([self.highs, self.highs]),
            at_one=np.ones((2, len(mean))),
        )

    def _shares(self, labels: Ints, k: int, ranges: _ByRange) -> Floats:
        """(ranges, k, measures)."""
        weights = self.reference.features.weights
        ends = np.array(ranges)
        counts = np.zeros((k, len(ranges), len(self.numbers)))
        _count_within(self.values, labels.astype(LABEL), weights, ends[:, 0].copy(), ends[:, 1].copy(), counts)
        sizes = sum_by_cluster(labels, weights, k)
        return counts.swapaxes(0, 1) / np.where(sizes > 0, sizes, 1)[:, None]

    def _high_and_low(self, place: int) -> tuple[str, str]:
        encoder = self.reference.features.encoder
        number = self.numbers[place]
        if place >= len(encoder.plain_numbers):
            where = in_column(encoder, number.name, self.words)
            return f"large baskets{where}", f"small baskets{where}"
        column = self.words.column(number.name)
        if number.is_time:
            return f"late {column}", f"early {column}"
        return f"high {column}", f"low {column}"

    def _spelled(self, number: Number, value: float) -> str:
        if number.levels:
            return self.words.value(number.name, number.levels[round(value)])
        return day(value) if number.is_time else str(float(value) + 0.0).removesuffix(".0")


def _basket_sizes(features: Features) -> Ints:
    """(rows, baskets)."""
    encoder = features.encoder
    count = len(encoder.categories) - len(encoder.coded)
    rows = np.repeat(np.arange(len(features)), np.diff(features.basket_starts))
    baskets = encoder.item_columns[features.basket_ids] - len(encoder.coded)
    return np.bincount(rows * count + baskets, minlength=len(features) * count).reshape(len(features), count)


def quantiles_of(cells: Floats, weights: Floats) -> Floats:
    """The value at each of `LEVELS` of the weight, gaps aside, or NaN if there is none."""
    is_present = ~np.isnan(cells)
    if not is_present.any():
        return np.full(len(LEVELS), np.nan)
    cells = cells[is_present]
    weights = weights[is_present]
    if weights.min() == weights.max():  # A plain sort is several times as fast.
        return np.sort(cells)[np.ceil(LEVELS * len(cells) - 1e-9).astype(int) - 1]
    order = np.argsort(cells)
    return cells[order[np.searchsorted(np.cumsum(weights[order]) / weights.sum(), LEVELS - 1e-12)]]


def _share_beyond(distances: Floats, moments: Moments) -> Floats:
    """Cantelli's inequality: the least share of a cluster's values beyond a bound that its mean is so far past."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        return np.where(distances > 0, 1 / (1 + (moments.deviations / distances) ** 2), 0)


def rounded_outwards(low: float, high: float) -> tuple[float, float]:
    """To about a tenth of their distance, or if they are equal, to three digits unless they are whole."""
    if low == high and float(low).is_integer():
        return low, high
    exponent = math.floor(math.log10((high - low) / 3 or abs(low) / 100))
    step = Decimal(1).scaleb(exponent)
    ends = ((low, ROUND_FLOOR), (high, ROUND_CEILING))
    low, high = (float((Decimal(str(end)) / step).to_integral_value(way) * step) for end, way in ends)
    return low, high


@kernel
def _count_within(values: Floats, labels: Ints, weights: Floats, lows: Floats, highs: Floats, counts: Floats) -> None:
    """Add to the (clusters, ranges, measures) `counts` the weight of the rows in each (ranges, measures) range."""
    for row in range(len(labels)):
        if labels[row] >= 0:
            own = counts[labels[row]]
            for place in range(len(lows)):
                for j in range(values.shape[1]):
                    value = values[row, j]
                    own[place, j] += weights[row] * ((value >= lows[place, j]) & (value <= highs[place, j]))
