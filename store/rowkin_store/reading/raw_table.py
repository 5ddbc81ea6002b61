"""What every file format is opened as: named columns of unconverted cells that can be read again, batch by batch."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from rowkin.errors import TooLarge
from rowkin.features.columns import Kind
from rowkin_store.reading.options import ReadLimits

_LONGEST_NAME = 200
_GROUP_CELLS = 2_000_000
_WIDE_GROUP_ROWS = 16_384
_MOST_GROUP_CELLS = 16_000_000


@dataclass(frozen=True)
class Declared:
    """What a file says of one column, apart from its name and its cells."""

    label: str | None = None
    """Such as a survey's question."""
    unit: str | None = None
    is_duration: bool = False
    """The batches give it in seconds."""
    kind: Kind | None = None
    """It holds in place of the kind that the cells suggest, unless they are all the same."""


@dataclass
class RawTable:
    """A table's cells as its file gives them, and what the format knows about them."""

    names: list[str]
    batches: Callable[[], Iterable[pa.RecordBatch]]
    """Each call starts at the first row. The cells are text, unless the format has types of its own."""
    locate: Callable[[int], str] = lambda row: f"row {row + 1}"
    """Says where the user finds a row of the batches, such as "line 12"."""
    notes: list[str] = field(default_factory=list)
    """What was decided in opening the file."""
    delimiter: str | None = None
    is_grid: bool = False
    """The table may have been laid out by people, and so hold blank rows and repeated headers."""
    number_columns: frozenset[int] = frozenset()
    """The columns whose text spells numbers that the file stores as such. Their point is a decimal point."""
    declared: dict[int, Declared] = field(default_factory=dict)
    """By the column's position."""


def unique_names(header: Sequence[str], notes: list[str]) -> list[str]:
    """Trim the names, name each column that has none, and number the repeats, adding a note for each repeat."""
    trimmed = [" ".join(name.replace("\0", "").split())[:_LONGEST_NAME] for name in header]
    taken = set(trimmed)
    occurrences = Counter[str]()
    names = []
    for position, name in enumerate(trimmed, 1):
        occurrences[name] += 1
        if name and occurrences[name] == 1:
            names.append(name)
            continue
        new_name = f"{name}_{occurrences[name]}" if name else f"column_{position}"
        while new_name in taken:
            new_name += "_"
        taken.add(new_name)
        names.append(new_name)
        if name:
            notes.append(f"Renamed column {position}, a second {name!r}, to {new_name!r}.")
    return names


def rows_per_group(width: int, cells_per_row: int = 0) -> int:
    """How many rows of a table with `width` columns are converted together, and stored as one Parquet row group.

    Each column costs a few calls for each group, so a wide table gets more cells in a group to spread that cost.
    `cells_per_row` is more than the width if there are vectors.
    """
    width = max(1, width)
    fewest_rows = min(_WIDE_GROUP_ROWS, _MOST_GROUP_CELLS // width)
    group_cells = width * max(_GROUP_CELLS // width, fewest_rows)
    return max(1, group_cells // max(width, cells_per_row))


def check_width(width: int, limits: ReadLimits) -> None:
    if width > limits.max_columns:
        raise TooLarge(f"The table has {width:,} columns; the limit is {limits.max_columns:,}. Upload fewer.")
