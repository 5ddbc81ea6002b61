"""What every file format is turned into: named columns that can be read again, batch by batch."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from rowkin.errors import TooLarge
from rowkin_store.reading.options import ReadLimits


@dataclass
class Cells:
    names: list[str]
    batches: Callable[[], Iterable[pa.RecordBatch]]
    """Text, unless the format has types of its own."""
    locate: Callable[[int], str] = lambda row: f"row {row + 1}"
    """Where the user finds a row of the batches."""
    notes: list[str] = field(default_factory=list)
    delimiter: str | None = None
    is_grid: bool = False
    """Typed by people, so it may hold blank rows and repeated headers."""
    true_numbers: frozenset[int] = frozenset()
    """The columns whose text spells numbers that the file stores as such. Their point is a decimal point."""


def unique_names(names: Sequence[str], notes: list[str]) -> list[str]:
    """Trimmed, with a name for each column that has none and a number for each repeat."""
    cleaned = [" ".join(name.replace("\0", "").split())[:200] for name in names]
    taken, seen, unique = set(cleaned), Counter[str](), []
    for position, name in enumerate(cleaned, 1):
        seen[name] += 1
        if not name or seen[name] > 1:
            renamed = f"{name}_{seen[name]}" if name else f"column_{position}"
            while renamed in taken:
                renamed += "_"
            taken.add(renamed)
            if name:
                notes.append(f"Renamed column {position}, a second {name!r}, to {renamed!r}.")
            name = renamed
        unique.append(name)
    return unique


def group_rows(columns: int) -> int:
    """The rows that are converted and stored together. A wide table needs more cells, to hide each column's calls."""
    columns = max(1, columns)
    return max(2_000_000 // columns, min(16_384, 16_000_000 // columns))


def check_width(columns: int, limits: ReadLimits) -> None:
    if columns > limits.max_columns:
        raise TooLarge(f"The table has {columns:,} columns; the limit is {limits.max_columns:,}. Upload fewer.")
