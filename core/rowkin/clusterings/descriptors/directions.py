"""Describes a cluster by where it lies on a cycle or the globe, and by its typical rows for a vector."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from rowkin.clusterings.descriptors.numbers import without_gaps
from rowkin.clusterings.descriptors.traits import Subject, Traits, finite_or_zero, stacked
from rowkin.clusterings.typical import Typical
from rowkin.features.directions import Direction
from rowkin.kernels.arrays import Floats
from rowkin.statistics.tallies import Centroids, Scatter

FIRST = 2.0
"""More interest than any correlation has."""


@np.errstate(divide="ignore", invalid="ignore")
def direction_traits(
    centroids: Centroids, scatter: Scatter, direction: Direction, typical: Mapping[Direction, list[Typical]]
) -> Traits:
    """Strength is the root of the share of the variance that lies between the cluster and the other rows."""
    encoder = centroids.encoder
    axes = encoder.directions[direction]
    present = without_gaps(centroids, scatter, list(range(axes.start, axes.stop)))
    rows = present.rows[:, 0]
    apart = ((present.means - present.overall_means) ** 2).sum(axis=1)
    between = apart * rows * rows.sum() / (rows.sum() - rows)
    strength = finite_or_zero(np.sqrt(between / present.overall_squares.sum())).clip(0, 1)

    unit = (encoder.scales / np.sqrt(encoder.number_weights))[axes]
    means = encoder.centres[axes] + present.means * unit
    depths = direction.radius - np.linalg.norm(means, axis=1)  # A mean lies below the surface.
    chords = np.sqrt(present.squares @ unit**2 / rows + depths**2)
    figures = {"strength": strength}
    interest = strength
    if direction.kind == "cyclic":
        overall = encoder.centres[axes] + present.overall_means * unit
        figures["mean"] = direction.readings_at(means)[:, 0]
        figures["deviation"] = direction.arcs(chords).round(direction.decimals)
        figures["overall_mean"] = direction.readings_at(overall[None])[:, 0]
        details = partial(_of_cycle, direction.period)
    elif direction.kind == "location":
        details = partial(_of_location, direction.readings_at(means), direction.arcs(chords))
    else:
        details = partial(_of_vector, 1 - depths, typical.get(direction))
        if direction in typical:
            interest = strength + FIRST
    subject = Subject(direction.name, unit="hours" if direction.is_time else None, details=details)
    interest = np.where(present.has_rows[:, 0], interest, -np.inf)
    return Traits([subject], stacked(rows.shape, **figures)[:, None], interest[:, None])


def _of_cycle(period: float, cluster: int) -> dict[str, Any]:
    return {"kind": "cyclic", "period": period}


def _of_location(centres: Floats, radii: Floats, cluster: int) -> dict[str, Any]:
    latitude, longitude = centres[cluster].tolist()
    return {"kind": "location", "latitude": latitude, "longitude": longitude, "radius_km": round(radii[cluster], 6)}


def _of_vector(similarities: Floats, typical: list[Typical] | None, cluster: int) -> dict[str, Any]:
    details = {"kind": "vector", "similarity": round(similarities[cluster], 9)}
    if typical:
        details["typical_rows"] = typical[cluster].rows
        details["captions"] = typical[cluster].captions
    return details
