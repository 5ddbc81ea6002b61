"""Times of day that are written as text, such as 23:30 or 11:30 pm."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rowkin.errors import InvalidInput
from rowkin.features.cells import as_text
from rowkin.kernels.arrays import Floats

HOURS_PER_DAY = 24
_CLOCK = (
    r"(?i)^\s*(?P<hours>\d\d?):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:\.\d+)?))?"
    r"\s*(?:(?P<half>[ap])\.?m\.?)?\s*$"
)


def hours_in(texts: pa.Array) -> Floats:
    """(texts,): the hours since midnight, or NaN for a text that is no time of day."""
    parts = pc.extract_regex(texts, _CLOCK).flatten()
    hours, minutes, seconds = (_as_floats(digits) for digits in parts[:3])
    half = pc.utf8_lower(parts[3]).fill_null("").to_numpy(zero_copy_only=False)
    is_valid = np.where(half == "", hours + minutes / 60 <= HOURS_PER_DAY, hours <= 12)
    hours = np.where(half == "", hours, hours % 12 + 12 * (half == "p"))
    return np.where(is_valid, hours + minutes / 60 + seconds / 3600, np.nan)


def as_hours(name: str, cells: pa.Array) -> Floats:
    """(cells,), with NaN for gaps. `name` is the column's, for the error."""
    texts, positions = as_text(cells)
    hours = hours_in(texts)
    unread = np.intersect1d(np.flatnonzero(np.isnan(hours) & texts.is_valid().to_numpy(False)), positions)
    if len(unread):
        text = texts[int(unread[0])].as_py()[:60]
        raise InvalidInput(f"Column {name!r} holds {text!r}. A cycle takes numbers, or times of day such as 23:30.")
    return np.append(hours, np.nan)[positions]  # A gap's position is -1.


def _as_floats(digits: pa.Array) -> Floats:
    """A part that the time leaves out is 0."""
    return pc.utf8_lpad(digits, 1, "0").cast(pa.float64()).to_numpy(zero_copy_only=False)
