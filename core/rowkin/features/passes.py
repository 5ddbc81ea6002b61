"""Passes over a source. A large one is cut into shards, which the host may give to other workers.

A pass calls `work(batch, span)` for each batch, in several threads, and returns the sum of the answers. `span` is the
slice of the source's rows that the batch holds. An answer is anything that `add` can add and that `Host.spread` can
carry: a number, an array, a dataclass with `__add__`, None, or a list of those. `Parts` collects answers instead.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa

from rowkin.features.batch import Features
from rowkin.features.encoder import Encoder
from rowkin.features.source import Source
from rowkin.host import Host
from rowkin.kernels import parallel

SHARDS_PER_LIMIT = 4
"""A shard is this many times smaller than `Host.shard_cells`, so that a table just over that is shared out too."""

FeatureWork = Callable[[Features, slice], Any]
FeaturePass = Callable[[FeatureWork], Any]
"""Makes one pass over encoded batches, and returns the sum of the work's answers."""


@dataclass(frozen=True, eq=False)
class Parts:
    """For answers that are to be laid end to end, not summed. The work returns `Parts([answer])`."""

    parts: list[Any]

    def __add__(self, other: Parts) -> Parts:
        return Parts(self.parts + other.parts)

    def joined(self, dtype: Any) -> np.ndarray:
        """The (..., batch rows) arrays as one (..., rows). It uses up the parts, so that both are not kept at once."""
        if len(self.parts) == 1:
            return self.parts.pop().astype(dtype, copy=False)
        starts = np.cumsum([0, *(part.shape[-1] for part in self.parts)])
        whole = np.empty((*self.parts[0].shape[:-1], starts[-1]), dtype)

        def move(position: int) -> None:
            whole[..., starts[position] : starts[position + 1]] = self.parts[position]
            self.parts[position] = None

        # Threads help because the first touch of fresh memory is what takes the time.
        parallel.each(move, range(len(self.parts)))
        return whole


def add(left: Any, right: Any) -> Any:
    """The sum of two answers. Lists and tuples add entry by entry, to give a list, and None adds nothing."""
    if isinstance(left, list | tuple):
        return list(map(add, left, right, strict=True))
    if left is None:
        return right
    if right is None:
        return left
    return left + right


@dataclass(frozen=True)
class Passes:
    """Makes passes over some columns of a source."""

    source: Source
    names: list[str]
    host: Host

    def total(self, work: Callable[[pa.RecordBatch, slice], Any]) -> Any:
        """One pass over Arrow batches. The answers are added in the same order wherever the shards run."""

        def of_shard(shard: slice) -> Any:
            return _sum_over(self.source.batches(self.names, shard), work, first_row=shard.start)

        rows = self.source.rows
        if self.source.cells <= self.host.shard_cells:
            return of_shard(slice(0, rows))
        columns = self.source.cells // rows
        shard_rows = max(1, self.host.shard_cells // SHARDS_PER_LIMIT // columns)
        return reduce(add, self.host.spread(of_shard, parallel.slices(rows, shard_rows)))

    def encoded(self, encoder: Encoder, resident: dict[int, Features]) -> FeaturePass:
        """Like `total`, over encoded batches.

        `resident` holds all the batches by their first rows. If it is empty, each pass reads and encodes them again.
        """

        def total(work: FeatureWork) -> Any:
            if not resident:
                return self.total(lambda batch, span: work(Features.encode(encoder, batch), span))
            if len(resident) == 1:
                only = resident[0]
                return work(only, slice(0, len(only)))
            # The work gets a copy, so that what it derives from a batch is freed when that batch's turn ends.
            batches = (resident[start].without_caches() for start in sorted(resident))
            return _sum_over(batches, work, first_row=0)

        return total


def _sum_over[Batch: (pa.RecordBatch, Features)](
    batches: Iterable[Batch], work: Callable[[Batch, slice], Any], first_row: int
) -> Any:
    answers = parallel.stream(lambda batch_and_span: work(*batch_and_span), _with_spans(batches, first_row))
    return reduce(add, answers)


def _with_spans[Batch: (pa.RecordBatch, Features)](
    batches: Iterable[Batch], first_row: int
) -> Iterator[tuple[Batch, slice]]:
    """Empty batches are left out."""
    start = first_row
    for batch in batches:
        if len(batch):
            yield batch, slice(start, start + len(batch))
        start += len(batch)
