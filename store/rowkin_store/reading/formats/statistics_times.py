"""SPSS, Stata and SAS store a time as a number, and only its display format says what it counts.

pyreadstat's own conversion knows few of Stata's formats, cuts durations to under a day, and fails on one far date.
"""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa

_FARTHEST_SECONDS = 8000 * 365 * 86_400
"""From the origin. A later time has no year of four digits."""
_SECONDS_A_MONTH = 31 * 86_400


class TimeFormat(NamedTuple):
    origin: str | None
    """The day that 0 stands for, or None for a duration."""
    seconds: float = 1
    """In one unit."""
    months: int = 0
    """In one unit, if the units are months, quarters or half years."""

    def convert(self, numbers: pa.Array) -> pa.Array:
        """Timestamps, or a duration's seconds."""
        counts = numbers.cast(pa.float64()).to_numpy(zero_copy_only=False)
        seconds = counts * (self.months * _SECONDS_A_MONTH or self.seconds)
        if self.origin is None:
            return pa.array(seconds, from_pandas=True)
        is_time = np.abs(seconds) < _FARTHEST_SECONDS
        unit, ticks = ("M", counts * self.months) if self.months else ("us", seconds * 1e6)
        elapsed = np.where(is_time, ticks, 0).round().astype(np.int64).astype(f"timedelta64[{unit}]")
        times = np.datetime64(self.origin).astype(f"datetime64[{unit}]") + elapsed
        return pa.array(times.astype("datetime64[us]"), mask=~is_time)


_FORMATS = {
    "SPSS": {
        r"([AEJS]?DATE|DATETIME|YMDHMS|MOYR|QYR|WKYR)[\d.]*": TimeFormat("1582-10-14"),
        r"[DM]?TIME[\d.]*": TimeFormat(None),
    },
    "Stata": {
        r"%-?t[cC].*": TimeFormat("1960-01-01", seconds=0.001),
        r"%-?t?d.*": TimeFormat("1960-01-01", seconds=86_400),
        r"%-?tm.*": TimeFormat("1960-01-01", months=1),
        r"%-?tq.*": TimeFormat("1960-01-01", months=3),
        r"%-?th.*": TimeFormat("1960-01-01", months=6),
    },
    "SAS": {
        r"(DATETIME|DATEAMPM|MDYAMPM|TIMEAMPM|TOD|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|NLDATM[A-Z]*"
        r"|(E|B|IS)8601D[NTXZ])[\d.]*": TimeFormat("1960-01-01"),
        r"(DATE|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|MONYY|YYMON|(WEEK|WORD)DAT[EX]|JULIAN|NLDATE[A-Z]*"
        r"|(E|B|IS)8601DA)[\d.]*": TimeFormat("1960-01-01", seconds=86_400),
        r"(TIME|HHMM|MMSS|(E|B|IS)8601TM)[\d.]*": TimeFormat(None),
    },
}


def time_format(program: str, display_format: str) -> TimeFormat | None:
    """None for a plain number. `program` is `SPSS`, `Stata` or `SAS`."""
    spelling = display_format if program == "Stata" else display_format.upper()
    return next((found for pattern, found in _FORMATS[program].items() if re.fullmatch(pattern, spelling)), None)
