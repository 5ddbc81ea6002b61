"""Picks the few claims that make up each cluster's name, so that no two names are the same."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from rowkin.clusterings.names.categories import category_claims
from rowkin.clusterings.names.claims import LARGE_LEAD, LEAST_LEAD, MOST, OFTEN_LEAD, ROUNDING, Claim, Claims, Grade
from rowkin.clusterings.names.directions import region_claims
from rowkin.clusterings.names.numbers import Measures, Moments
from rowkin.clusterings.shortening import Shortener
from rowkin.features.directions import Direction
from rowkin.indices.inputs import Statistics
from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.labels import sum_by_cluster
from rowkin.models.reference import ReferenceSample

AVERAGE = "Average"
USUAL_PHRASES = 2
MOST_PHRASES = 3
LONGEST_NAME = 90
"""No phrase is added past this, unless it takes one to tell two clusters apart."""
CLAIMS_CONSIDERED = 20
NEARLY_AS_STRONG = 0.7
"""A phrase that rules out no more rows is added only if its lead is this share of the first one's."""
LEAST_RULED_OUT = 0.15
"""Beside the cluster's size, the other rows that a further phrase must rule out."""
SUPPORT_WORTH = 0.6
"""What a claim such as `medium x` counts for, beside one such as `high x`."""
ROUNDS_OF_TELLING_APART = 2


class _Part(NamedTuple):
    """Of a name."""

    claim: Claim
    phrase: str
    is_minor: bool = False

    @classmethod
    def of(cls, claims: Claims, cluster: int, place: int) -> _Part:
        return cls(claims.claims[place], claims.phrase(cluster, place), claims.grades[cluster, place] < Grade.LARGE)


class Namer:
    """Names the clusters of one job's partitions."""

    def __init__(self, reference: ReferenceSample, titles: Mapping[str, str]) -> None:
        """`titles` are what to call those columns that have a better name than their own."""
        encoder = reference.features.encoder
        levels = {feature.name: feature.levels for feature in (*encoder.plain_numbers, *encoder.categories)}
        self._reference = reference
        self._regions = [direction for direction in encoder.directions if direction.kind != "vector"]
        self._words = Shortener(levels | {direction.name: [] for direction in self._regions}, titles)
        self._measures = Measures.of(reference, self._words)

    def phrases(self, statistics: Statistics) -> list[str]:
        """What can be said of each cluster. It may be nothing, or the same as of another."""
        centroids = statistics.encoded_centroids
        encoder = centroids.encoder
        labels = statistics.partition.labels[self._reference.rows]
        moments = self._measures.moments(centroids, statistics.encoded_scatter if encoder.plain_numbers else None)
        parts = [self._region_claims(direction, labels, centroids.sizes) for direction in self._regions]
        if self._measures.numbers:
            parts.append(self._measures.claims(moments, centroids.sizes, labels))
        if encoder.ordinals or encoder.categories:
            counts = statistics.categories if encoder.ordinals else centroids
            measurements = {number.name for number in encoder.numbers if not number.levels}
            parts.append(category_claims(counts, measurements, self._words))
        if not parts:
            return [""] * statistics.k
        claims = Claims.joined(parts)

        names = [_chosen(claims, cluster, centroids.sizes) for cluster in range(statistics.k)]
        for _ in range(ROUNDS_OF_TELLING_APART):
            for twins in _twins(names):
                for cluster in twins:
                    rivals = [other for other in twins if other != cluster]
                    part = self._difference(claims, moments, labels, cluster, rivals, names[cluster])
                    if part:
                        names[cluster] = _with(names[cluster], part)
        # So that the names can be read side by side, their subjects all come in one order.
        mentions = Counter(part.claim.subject for name in names for part in name)
        order = {subject: place for place, (subject, _) in enumerate(mentions.most_common())}
        varied = partial(self._measures.most_varied, moments)
        return [_text(name, order) or varied(cluster) or "" for cluster, name in enumerate(names)]

    def _region_claims(self, direction: Direction, labels: Ints, sizes: Floats) -> Claims:
        is_the_only_place = [one for one in self._regions if one.kind == "location"] == [direction]
        title = "" if is_the_only_place else self._words.column(direction.name)
        margins = self._measures.margins(labels, len(sizes))
        return region_claims(self._reference.features, direction, title, labels, sizes, margins)

    def _difference(
        self, claims: Claims, moments: Moments, labels: Ints, cluster: int, rivals: list[int], name: list[_Part]
    ) -> _Part | None:
        """What is true of most of the cluster, and least of its rivals. Words come before figures."""
        leads = (claims.shares[cluster] - claims.shares[rivals].max(axis=0)) * (claims.grades[cluster] > 0)
        leads[leads < np.where(claims.is_most[cluster], OFTEN_LEAD, LEAST_LEAD)] = 0
        said = {part.claim for part in name}
        best = next((place for place in _ranked(claims, leads) if claims.claims[place] not in said), None)
        lead = 0 if best is None else leads[best]
        if self._measures.numbers and lead < LARGE_LEAD:
            in_figures = self._range(moments, labels, cluster, rivals, least_lead=max(lead, OFTEN_LEAD))
            if in_figures:
                return in_figures
        return None if best is None else _Part.of(claims, cluster, best)

    def _range(
        self, moments: Moments, labels: Ints, cluster: int, rivals: list[int], least_lead: float
    ) -> _Part | None:
        """The cluster's range in the number where its nearest rival is farthest, if it tells them apart."""
        measures = self._measures
        apart = np.abs(moments.means[rivals] - moments.means[cluster]).min(axis=0) / measures.spreads
        found = measures.usual_range(int(apart.round(9).argmax()), labels, cluster)
        if found is None:
            return None
        claim, holds = found
        k = len(moments.means)
        weights = self._reference.features.weights
        shares = sum_by_cluster(labels, weights * holds, k) / np.maximum(sum_by_cluster(labels, weights, k), 1e-300)
        is_most = shares[cluster] - measures.margins(labels, k)[cluster] >= MOST
        if is_most and shares[cluster] - shares[rivals].max() >= least_lead:
            return _Part(claim, claim.phrase)
        return None


def as_names(phrases: list[str]) -> list[str]:
    """A different one for each cluster."""
    return list(numbered_apart({cluster: text or AVERAGE for cluster, text in enumerate(phrases)}).values())


def numbered_apart(names: dict[int, str], taken: Iterable[str] = ()) -> dict[int, str]:
    """The names by cluster number, with that number after any that would repeat another or one that is `taken`."""
    uses = Counter([*names.values(), *taken])
    return {number: f"{name} ({number})" if uses[name] > 1 else name for number, name in names.items()}


def without_number(name: str, number: int) -> str:
    """Undoes `numbered_apart`."""
    return name.removesuffix(f" ({number})")


def _chosen(claims: Claims, cluster: int, sizes: Floats) -> list[_Part]:
    """The strongest claim, and then those that best rule out the other clusters that it also fits."""
    grades = claims.grades[cluster]
    if (grades == Grade.LARGE).any():
        worth = (grades == Grade.LARGE) + SUPPORT_WORTH * (grades == Grade.SUPPORTS)
    else:
        worth = 1.0 * (grades == Grade.MORE_OFTEN)
    leads = claims.leads[cluster] * worth
    candidates = _ranked(claims, leads)
    chosen = _ranked(claims, leads * (grades != Grade.SUPPORTS))[:1]
    while chosen and len(chosen) < MOST_PHRASES:
        candidates = _adding_to(claims, chosen, candidates)
        if not candidates:
            break
        # The claims may all hold for the same rows, so the least of their shares is what they are taken to fit.
        fitting = claims.shares[:, chosen].min(axis=1, keepdims=True)
        lost = (fitting - claims.shares[:, candidates]).clip(0) * (sizes / sizes[cluster])[:, None]
        ruled_out = lost.sum(axis=0) - lost[cluster]
        gains = (ruled_out - lost[cluster]) * worth[candidates]
        if gains.max() >= LEAST_RULED_OUT:
            chosen.append(candidates[int(gains.round(9).argmax())])
        elif len(chosen) < USUAL_PHRASES and leads[candidates[0]] >= NEARLY_AS_STRONG * leads[chosen[0]]:
            chosen.append(candidates[0])
        else:
            break
    return [_Part.of(claims, cluster, place) for place in chosen]


def _ranked(claims: Claims, leads: Floats) -> list[int]:
    """The places of the best claims by their (claims,) `leads`. Of equals, a value comes first, then the shorter."""
    places = np.flatnonzero(leads > ROUNDING)
    rounded = leads[places].round(2)
    if len(places) > CLAIMS_CONSIDERED:
        is_contender = rounded >= np.partition(rounded, -CLAIMS_CONSIDERED)[-CLAIMS_CONSIDERED]
        places = places[is_contender]
        rounded = rounded[is_contender]

    def rank(entry: tuple[int, float]) -> tuple[float, bool, int, str]:
        place, lead = entry
        claim = claims.claims[place]
        return -lead, not claim.is_value, len(claim.phrase), claim.phrase

    ranking = sorted(zip(places.tolist(), rounded.tolist(), strict=True), key=rank)
    return [place for place, _ in ranking[:CLAIMS_CONSIDERED]]


def _adding_to(claims: Claims, chosen: list[int], candidates: list[int]) -> list[int]:
    """Those that fit in the name, less any about the latest claim's subject, and any values that it seems to imply."""
    room = LONGEST_NAME - sum(len(claims.claims[place].phrase) for place in chosen)
    latest = claims.claims[chosen[-1]]
    has_same_shares = np.abs(claims.shares[:, candidates] - claims.shares[:, chosen[-1:]]).max(axis=0) < ROUNDING
    kept = []
    for place, is_same in zip(candidates, has_same_shares.tolist(), strict=True):
        claim = claims.claims[place]
        is_implied = is_same and claim.is_value and latest.is_value
        if len(claim.phrase) <= room and claim.subject != latest.subject and not is_implied:
            kept.append(place)
    return kept


def _twins(names: list[list[_Part]]) -> list[list[int]]:
    """The groups of clusters that have the same phrases, in whatever order."""
    by_phrases = defaultdict(list)
    for cluster, name in enumerate(names):
        by_phrases[frozenset(part.phrase for part in name)].append(cluster)
    return [clusters for clusters in by_phrases.values() if len(clusters) > 1]


def _with(name: list[_Part], part: _Part) -> list[_Part]:
    """A phrase takes the place of one about the same thing."""
    if all(old.claim.subject != part.claim.subject for old in name):
        return [*name, part]
    return [part if old.claim.subject == part.claim.subject else old for old in name]


def _text(name: list[_Part], order: dict[str, int]) -> str:
    parts = sorted(name, key=lambda part: (part.is_minor, order[part.claim.subject]))
    return ", ".join(part.phrase for part in parts)
