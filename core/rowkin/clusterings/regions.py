"""Parts of a cycle or of the globe, in which names and rules say that a cluster lies."""

import math
from typing import NamedTuple

import numpy as np

from rowkin.clusterings.words import clock, place_name
from rowkin.features.directions import Direction
from rowkin.kernels.arrays import Floats, Mask


class Arc(NamedTuple):
    """From `start` forwards to `end`, both included."""

    direction: Direction
    start: float
    end: float

    def holds(self, points: Floats) -> Mask:
        """(rows,), for the direction's (rows, 2) points."""
        period = self.direction.period
        noise = 1e-8 * period
        readings = self.direction.readings_at(points)[:, 0]
        return (readings - self.start + noise) % period <= (self.end - self.start) % period + 2 * noise

    def in_words(self, column: str) -> str:
        start, end = (clock(one) if self.direction.is_time else f"{one:.12g}" for one in (self.start, self.end))
        return f"{column} = {start}" if start == end else f"{column} from {start} to {end}"


class Circle(NamedTuple):
    direction: Direction
    latitude: float
    longitude: float
    radius_km: float = 0.0

    @classmethod
    def about(cls, direction: Direction, points: Floats, weights: Floats) -> Circle:
        """At the mean of points that have no gaps, rounded to a twentieth of their spread or less. It has no radius."""
        [centre] = direction.readings_at((weights @ points)[None])
        spread = np.average(cls(direction, *centre).distances(points), weights=weights)
        degrees = math.degrees(spread / direction.radius)
        decimals = np.clip(math.ceil(-math.log10(max(degrees / 20, 1e-9))), 0, 5)
        return cls(direction, *(centre.round(decimals) + 0.0).tolist())

    def distances(self, points: Floats) -> Floats:
        """(rows,): from the centre, in kilometres."""
        centre = self.direction.points_at(np.array([[self.latitude, self.longitude]]))
        return self.direction.arcs(np.linalg.norm(points - centre, axis=1)).round(6)

    def holds(self, points: Floats) -> Mask:
        return self.distances(points) <= self.radius_km

    def in_words(self, column: str) -> str:
        """The column is named only where it says more than that this is a place."""
        phrase = f"within {self.radius_km:,.12g} km of {place_name(self.latitude, self.longitude)}"
        return f"{column} {phrase}" if column else phrase


def unrolled(direction: Direction, points: Floats, weights: Floats) -> Floats:
    """(rows,): a cycle's readings on a line, which is cut opposite to the mean of the weighted points."""
    readings = direction.readings_at(points)[:, 0]
    [[centre]] = direction.readings_at((weights @ np.nan_to_num(points))[None])
    turns = np.floor((readings - centre) / direction.period + 0.5)
    return (readings - turns * direction.period).round(direction.decimals)


def arc_between(direction: Direction, low: float, high: float) -> Arc:
    """From two values on the line of `unrolled`."""
    return Arc(direction, *direction.as_written(np.array([low, high])).tolist())
