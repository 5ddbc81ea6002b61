"""Where a job runs."""

from collections.abc import Callable, Sequence

from rowkin.results import Preview
from rowkin.specs.base import MAX_K


class Host:
    """The plain host of a library call. The service's also reports progress, and spreads work over workers."""

    id_prefix = ""
    """Candidate i gets the id `id_prefix` + i."""
    memory = 7 * 2**30
    """Bytes that a fit may use."""
    shard_cells = 20_000_000
    """A larger table is passed over in shards."""
    max_k = MAX_K
    """A sweep that widens its own range of k stops here."""
    is_spread = False
    """Other workers take part, so no one of them should hold the table."""

    def progress(self, fraction: float, stage: str) -> None:
        """Hear the share of the job that is done, and what it is doing now."""

    def candidate(self, preview: Preview) -> None:
        """Hear of a candidate as soon as its rows are labelled."""

    def spread[Piece, Answer](self, work: Callable[[Piece], Answer], pieces: Sequence[Piece]) -> list[Answer]:
        """`work` for each piece, in order. It may run elsewhere, so it answers with data alone.

        That is JSON's types, arrays, and the core's dataclasses and records. A tuple may come back as a list.
        """
        return [work(piece) for piece in pieces]
