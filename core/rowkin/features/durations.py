"""Durations count seconds, whatever unit they come in, so that a model reads new rows as it read the fitted ones."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def in_arrows_units(cells: Any) -> Any:
    """numpy's durations in minutes or longer units, which Arrow lacks, as seconds. Other cells are left alone."""
    if isinstance(cells, np.ndarray) and cells.dtype.kind == "m":
        unit, _ = np.datetime_data(cells.dtype)
        if unit in ("m", "h", "D", "W"):
            return cells.astype("timedelta64[s]")
    return cells


def in_seconds(cells: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Durations as floats. Other cells are left alone."""
    if not pa.types.is_duration(cells.type):
        return cells
    ticks = cells.cast(pa.int64())
    per_second = TICKS_PER_SECOND[cells.type.unit]
    # Apart, both parts are exact as floats, so that a duration gives the same number in every unit.
    whole = pc.divide(ticks, per_second)
    rest = pc.subtract(ticks, pc.multiply(whole, per_second))
    return pc.add(whole.cast(pa.float64(), safe=False), pc.divide(rest.cast(pa.float64()), per_second))
