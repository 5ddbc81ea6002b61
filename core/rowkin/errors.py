"""The faults that are the caller's to mend, as opposed to bugs."""

import difflib
from collections.abc import Iterable

MOST_LISTED = 30


class InvalidInput(ValueError):
    """A file, spec or row that cannot be used. The message names the cause and the fix."""


class TooLarge(InvalidInput):
    """Input past a stated limit."""


def unknown(what: str, name: str, known: Iterable[str]) -> InvalidInput:
    """The error for a name that does not exist, with the nearest one that does."""
    spellings = {option.casefold(): option for option in known}
    message = f"There is no {what} {name[:100]!r}."
    nearest = difflib.get_close_matches(name[:100].casefold(), spellings, n=1, cutoff=0.6)
    if nearest:
        return InvalidInput(f"{message} Did you mean {spellings[nearest[0]]!r}?")
    options = [repr(option) for option in spellings.values()]
    if len(options) > MOST_LISTED:
        options = [*options[:MOST_LISTED], "…"]
    return InvalidInput(f"{message} Choose from {', '.join(options)}.")
