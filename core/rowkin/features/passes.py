"""Passes over a source. A large one is cut into shards, which the host may give to other workers."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from rowkin.features.batch import Features
from rowkin.features.encoder import Encoder
from rowkin.features.source import Source
from rowkin.host import Host
from rowkin.kernels import parallel

SHARDS_PER_LIMIT = 4
Work = Callable[[Any, slice], Any]


@dataclass(frozen=True, eq=False)
class Parts:
    """For answers that are to be laid end to end, not summed."""

    parts: list[Any]

    def __add__(self, other: "Parts") -> "Parts":
        return Parts(self.parts + other.parts)

    def joined(self, dtype: Any) -> np.ndarray:
        """Uses up the parts, so that they and the whole are not both kept."""
        if len(self.parts) == 1:
            return self.parts.pop().astype(dtype, copy=False)
        ends = np.cumsum([0, *(part.shape[-1] for part in self.parts)])
        whole = np.empty((*self.parts[0].shape[:-1], ends[-1]), dtype)

        def move(place: int) -> None:
            whole[..., ends[place] : ends[place + 1]], self.parts[place] = self.parts[place], None

        parallel.each(move, range(len(self.parts)))  # The first touch of fresh memory is what takes the time.
        return whole


def add(left: Any, right: Any) -> Any:
    """Lists and tuples add entry by entry, and None adds nothing."""
    if isinstance(left, list | tuple):
        return list(map(add, left, right))
    return right if left is None else left if right is None else left + right


@dataclass(frozen=True)
class Passes:
    source: Source
    names: list[str]
    host: Host

    def total(self, work: Work) -> Any:
        """The sum of `work(Arrow batch, its rows)`, added in the same order wherever the shards run."""

        def of_shard(rows: slice) -> Any:
            return reduce(
                add,
                parallel.stream(
                    lambda entry: work(*entry), _numbered(self.source.batches(self.names, rows), rows.start)
                ),
            )

        rows, limit = self.source.rows, self.host.shard_cells
        if rows * len(self.source.columns) <= limit:
            return of_shard(slice(0, rows))
        shards = parallel.slices(rows, max(1, limit // SHARDS_PER_LIMIT // len(self.source.columns)))
        return reduce(add, self.host.spread(of_shard, shards))

    def encoded(self, encoder: Encoder, kept: dict[int, Features]) -> Callable[[Work], Any]:
        """`total` over encoded batches: those `kept` in memory by first row, or else read again."""

        def total(work: Work) -> Any:
            if not kept:
                return self.total(lambda batch, rows: work(Features.encode(encoder, batch), rows))
            if len(kept) == 1:
                return work(kept[0], slice(0, len(kept[0])))
            # A copy lets a batch's views go when its turn ends.
            batches = _numbered((kept[start].without_caches() for start in sorted(kept)), 0)
            return reduce(add, parallel.stream(lambda entry: work(*entry), batches))

        return total


def _numbered(batches: Iterable[Any], start: int) -> Iterator[tuple[Any, slice]]:
    for batch in batches:
        if len(batch):
            yield batch, slice(start, start + len(batch))
        start += len(batch)
