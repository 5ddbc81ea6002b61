"""The claims about cycles and locations: for each cluster, the arc or the circle that holds most of its rows."""

import math

import numpy as np

from rowkin.clusterings.names.claims import Claim, Claims, Grade
from rowkin.clusterings.names.numbers import quantiles_of, rounded_outwards
from rowkin.clusterings.regions import Arc, Circle, arc_between, unrolled
from rowkin.features.batch import Features
from rowkin.features.directions import Direction
from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.labels import sum_by_cluster


def region_claims(
    features: Features, direction: Direction, title: str, labels: Ints, sizes: Floats, margins: Floats
) -> Claims:
    """`labels` are those of the rows of `features`, and `sizes` and `margins` are (clusters,)."""
    k = len(sizes)
    points = features.values[:, features.encoder.directions[direction]]
    counted = np.maximum(sum_by_cluster(labels, features.weights, k), 1e-300)
    is_present = ~np.isnan(points[:, 0])
    claims = [Claim(direction.name, f"{title or direction.name} missing", is_value=True)]
    shares = [sum_by_cluster(labels, features.weights * ~is_present, k) / counted]
    is_own = [np.ones(k, bool)]
    for cluster in range(k):
        inside = is_present & (labels == cluster) & (features.weights > 0)
        region = _usual_region(direction, points[inside], features.weights[inside]) if inside.any() else None
        if region:
            claims.append(Claim(direction.name, region.in_words(title)))
            shares.append(sum_by_cluster(labels, features.weights * region.holds(points), k) / counted)
            is_own.append(np.arange(k) == cluster)
    return Claims.graded(claims, np.transpose(shares), sizes, margins[:, None], np.transpose(is_own) * Grade.LARGE)


def _usual_region(direction: Direction, points: Floats, weights: Floats) -> Arc | Circle | None:
    """The middle four fifths of an arc's rows or the nearest nine tenths of a circle's, rounded outwards."""
    if direction.kind == "cyclic":
        low, *_, high = quantiles_of(unrolled(direction, points, weights), weights)
        low, high = rounded_outwards(low, high)
        return arc_between(direction, low, high) if high - low < direction.period else None
    circle = Circle.about(direction, points, weights)
    *_, radius = quantiles_of(circle.distances(points), weights)
    decimals = 1 - math.floor(math.log10(max(radius, 0.01)))
    return circle._replace(radius_km=round(math.ceil(radius * 10**decimals) / 10**decimals, decimals))
