"""Lays each direction out flat, for the tests that take every number to be a measurement.

Hours that are evenly spread would otherwise pass for a ring, and the axes of one direction for related columns.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from rowkin.features.batch import Features
from rowkin.features.bins import bin_edges
from rowkin.features.directions import Direction
from rowkin.features.encoder import Encoder, Number
from rowkin.features.famd import Famd
from rowkin.features.sample import Sample
from rowkin.features.view import View
from rowkin.kernels.arrays import Floats

Chart = Callable[[Features], Floats]
"""From a direction's own features to (rows, fewer axes), with NaN for gaps."""

CUTS = 72
CONCENTRATION = 30
"""Of the von Mises kernel that finds the thinnest place on a circle. Its deviation is about 10°."""
COMPONENTS = 8
BINS = 4


@dataclass(frozen=True, eq=False)
class Flattened(View):
    """A circle is cut where it is thinnest, a globe is projected, and a longer vector keeps its leading components."""

    charts: dict[Direction, Chart]
    encoder: Encoder
    """Of the view. A direction's stand-ins have the names of its first axes."""

    @classmethod
    def of(cls, rows: Features, with_long_vectors: bool = True) -> Flattened:
        """From unweighted rows."""
        source = rows.encoder
        charts = {}
        stand_ins = []
        kept = []
        for direction, axes in source.directions.items():
            own = rows.select(direction.axis_names)
            own = own.take(np.flatnonzero(~np.isnan(own.values[:, 0])))
            if len(own) > 1 and (direction.axes <= 3 or with_long_vectors):
                charts[direction] = _chart_for(own)
                stand_ins += _stand_ins(charts[direction](own), source.numbers[axes])
            else:
                kept += source.numbers[axes]
        return cls(charts, Encoder(numbers=[*source.plain_numbers, *stand_ins, *kept], categories=source.categories))

    def apply(self, features: Features) -> Features:
        if not self.charts:
            return features
        encoder = features.encoder
        plain = features.values[:, : len(encoder.plain_numbers)]
        flat = [chart(features.select(direction.axis_names)) for direction, chart in self.charts.items()]
        kept = [features.values[:, axes] for one, axes in encoder.directions.items() if one not in self.charts]
        return features.recoded(self.encoder, np.hstack([plain, *flat, *kept]), features.codes)

    def of_sample(self, sample: Sample) -> Sample:
        """Row for row."""
        return replace(sample, features=self.apply(sample.features)) if self.charts else sample

    def features_within(self, names: Collection[str]) -> list[str]:
        """The table's own features that have all their stand-ins among `names`. A vector never counts as such."""
        found = list(names)
        for direction in self.charts:
            stand_ins = set(direction.axis_names).intersection(self.encoder.names)
            found = [name for name in found if name not in stand_ins]
            if stand_ins.issubset(names) and direction.kind != "vector":
                found += direction.axis_names
        return found


def _chart_for(own: Features) -> Chart:
    axes = own.values.shape[1]
    if axes == 2:
        return partial(_angles_from, _thinnest_angle(own.values))
    if axes == 3:
        return partial(_equal_area, _frame_about(own.values.mean(axis=0)))
    sample = Sample.of(own, np.arange(len(own)), is_whole=True)
    return partial(_components, Famd.principal(sample, min(COMPONENTS, axes - 1)))


def _thinnest_angle(points: Floats) -> float:
    angles = np.arctan2(points[:, 1], points[:, 0])
    cuts = (np.arange(CUTS) + 0.5) * (2 * np.pi / CUTS)  # Whole hours and months lie on none of these.
    densities = np.exp(CONCENTRATION * (np.cos(angles - cuts[:, None]) - 1)).sum(axis=1)
    return float(cuts[densities.argmin()])


def _angles_from(cut: float, own: Features) -> Floats:
    return (np.arctan2(own.values[:, 1:], own.values[:, :1]) - cut) % (2 * np.pi)


def _frame_about(centre: Floats) -> Floats:
    """(3, 3): unit vectors east, north and up from where the centre lies."""
    longitude = np.arctan2(centre[1], centre[0])
    latitude = np.arctan2(centre[2], np.hypot(centre[0], centre[1]))
    east = np.array([-np.sin(longitude), np.cos(longitude), 0])
    up = np.array([np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)])
    return np.array([east, np.cross(up, east), up])


def _equal_area(frame: Floats, own: Features) -> Floats:
    """Lambert's azimuthal projection, which keeps the density of the points."""
    units = own.values / np.linalg.norm(own.values, axis=1, keepdims=True) @ frame.T
    return units[:, :2] * np.sqrt(2 / np.maximum(1 + units[:, 2:], 1e-12))


def _components(principal: Famd, own: Features) -> Floats:
    return np.where(np.isnan(own.values[:, :1]), np.nan, principal.coordinates(own))


def _stand_ins(flat: Floats, axes: list[Number]) -> list[Number]:
    """For the (rows, any) values of a chart, which have no gaps. Together they have a scaled variance of 1."""
    scale = float(np.linalg.norm(flat.std(axis=0))) or 1.0
    numbers = []
    for axis, values in zip(axes, flat.T, strict=False):
        distinct, counts = np.unique(values, return_counts=True)
        number = Number(
            name=axis.name,
            weight=axis.weight,
            mean=values.mean(),
            centre=values.mean(),
            low=distinct[0],
            high=distinct[-1],
            deviation=values.std(),
            scale=scale,
            spread=values.std() or 1.0,
            edges=bin_edges(distinct, counts.astype(float), BINS),
        )
        numbers.append(number)
    return numbers
