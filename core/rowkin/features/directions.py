"""Vectors, cyclic numbers and locations. Each is a direction: a point on a sphere, whose axes are read as numbers.

The straight distance between two such points grows with their angle (Mardia and Jupp 2000). So it orders vectors as
the cosine does, times as the clock does, and places as the great circle does.
"""

from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, ConfigDict

from rowkin.errors import InvalidInput
from rowkin.features.arrow import is_list, is_time
from rowkin.features.cells import as_numbers
from rowkin.features.clock import HOURS_PER_DAY, as_hours
from rowkin.features.recognition import MOST_LATITUDE
from rowkin.kernels.arrays import Floats, Mask

EARTH_RADIUS_KM = 6371.0088
DECIMALS = 12
"""Of a sine or cosine. With more, rounding would part the equal ones of two opposite angles."""


class Direction(BaseModel):
    """One feature that is made of several of the encoder's numbers."""

    model_config = ConfigDict(frozen=True)

    kind: Literal["vector", "cyclic", "location"]
    columns: tuple[str, ...]
    """The table's column or, for a location, its latitude and longitude."""
    axes: int
    period: float = 360.0
    start: float = 0.0
    """The value from which a cycle's are written, such as 1 for months."""
    is_time: bool = False
    """The cells are times, and the cycle is their hour of the day."""
    is_bounded: bool = True
    """The fit's values kept near one turn, so one that lies turns away is a mistake, such as 2359 for an hour."""

    @property
    def name(self) -> str:
        return "/".join(self.columns)

    @property
    def axis_names(self) -> list[str]:
        return [f"{self.name}[{axis}]" for axis in range(self.axes)]

    @property
    def radius(self) -> float:
        """Of the sphere. Short distances are then in kilometres, or in the cyclic column's own units."""
        return {"vector": 1.0, "cyclic": self.period / (2 * np.pi), "location": EARTH_RADIUS_KM}[self.kind]

    @property
    def decimals(self) -> int:
        """Of a cycle's value, that survive the way to its point and back."""
        return DECIMALS - 3 - int(np.log10(self.period))

    def encode(self, batch: pa.RecordBatch) -> Floats:
        """(rows, axes): the points, with NaN on every axis for a gap."""
        if self.kind == "vector":
            return _unit_vectors(self.name, batch[self.name], self.axes)
        readings = np.column_stack([self._readings(name, batch[name]) for name in self.columns])
        if self.kind == "location" and (np.abs(readings[:, 0]) > MOST_LATITUDE).any():
            raise InvalidInput(f"Column {self.columns[0]!r} holds a latitude beyond ±90. Mend it, or make it a gap.")
        strays = readings[np.isfinite(readings) & ~is_near_one_turn(readings, self.period)]
        if self.is_bounded and len(strays):
            raise InvalidInput(
                f"Column {self.columns[-1]!r} holds {strays[0]:g}, which is far outside its cycle of {self.period:g}. "
                "Mend it, or make it a gap."
            )
        return self.points_at(readings)

    def _readings(self, name: str, cells: pa.Array) -> Floats:
        if not self.is_time:
            return as_numbers(name, cells)
        if is_time(cells.type):
            return as_numbers(name, cells) % 1 * HOURS_PER_DAY
        return as_hours(name, cells)

    @np.errstate(invalid="ignore")  # An infinite reading is a gap.
    def points_at(self, readings: Floats) -> Floats:
        """From (rows, columns) values of a cycle, or latitudes and longitudes, to (rows, axes)."""
        angles = (readings % self.period) * (2 * np.pi / self.period)
        units = np.column_stack([np.cos(angles[:, -1]), np.sin(angles[:, -1])])
        if self.kind == "location":
            latitudes = angles[:, :1]
            units = np.hstack([units * np.cos(latitudes), np.sin(latitudes)])
        units[np.isnan(angles).any(axis=1)] = np.nan
        return self.radius * units.round(DECIMALS)

    def readings_at(self, points: Floats) -> Floats:
        """Undoes `points_at`. The points may lie inside the sphere, as means do."""
        turned = np.arctan2(points[:, 1], points[:, 0]) * (self.period / (2 * np.pi))
        if self.kind == "cyclic":
            return self.as_written(turned)[:, None]
        latitudes = np.degrees(np.arctan2(points[:, 2], np.hypot(points[:, 0], points[:, 1])))
        return np.column_stack([latitudes, turned]).round(DECIMALS - 3) + 0.0

    def as_written(self, values: Floats) -> Floats:
        """The same places in the cycle, within one period from `start`."""
        return (self.start + np.round(values - self.start, self.decimals) % self.period).round(self.decimals)

    def arcs(self, chords: Floats) -> Floats:
        """Distances along the sphere, from those straight through it."""
        return 2 * self.radius * np.arcsin(np.minimum(chords / (2 * self.radius), 1))


def is_near_one_turn(readings: Floats, period: float) -> Mask:
    return (readings >= -period) & (readings <= 2 * period)


def _unit_vectors(name: str, cells: pa.Array, axes: int) -> Floats:
    """A list that is empty, all zeros or not finite points nowhere, and so is a gap."""
    if cells.null_count == len(cells):
        return np.full((len(cells), axes), np.nan)
    if not is_list(cells.type):
        raise InvalidInput(f"Column {name!r} takes a list of {axes:,} numbers in each row.")
    lengths = pc.list_value_length(cells).fill_null(0).to_numpy()
    wrong_lengths = lengths[(lengths != axes) & (lengths != 0)]
    if len(wrong_lengths):
        raise InvalidInput(f"Column {name!r} takes vectors of {axes:,} numbers, and one has {wrong_lengths[0]:,}.")
    vectors = as_numbers(name, pc.list_flatten(cells)).reshape(-1, axes)
    with np.errstate(all="ignore"):
        norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
        units = vectors / np.where(np.isfinite(norms) & (norms > 0), norms, np.nan)[:, None]
    if len(units) == len(cells):
        return units
    with_gaps = np.full((len(cells), axes), np.nan)
    with_gaps[lengths > 0] = units
    return with_gaps
