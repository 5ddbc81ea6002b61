"""Notes that name many columns or files at once."""

from collections.abc import Sequence

from rowkin.errors import InvalidInput

_MOST_SHOWN = 5
_LONGEST_SHOWN = 200


def listed(names: Sequence[str], most: int = _MOST_SHOWN) -> str:
    """The first names, quoted, and a count of the rest."""
    shown = ", ".join(repr(name[:_LONGEST_SHOWN]) for name in names[:most])
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown


def notes_on_unusable(names: Sequence[str], width: int) -> list[str]:
    """Say which of a file's `width` columns are left out. Raises `InvalidInput` if all are."""
    if not names:
        return []
    reason = "A column must hold single values throughout, or lists of them, and no raw bytes"
    if len(names) == width:
        raise InvalidInput(f"None of the columns can be used: {listed(names)}. {reason}.")
    return [f"Left out {listed(names, most=30)}. {reason}."]
