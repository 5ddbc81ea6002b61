"""A source with its fitted encoder: features batch by batch, and a pool of rows to fit on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from rowkin.features.batch import Features
from rowkin.features.encoder import Encoder
from rowkin.features.hashing import fingerprints
from rowkin.features.passes import Parts, Passes
from rowkin.features.sample import Sample, rank_columns, thin
from rowkin.features.source import Source
from rowkin.features.survey import survey, with_quantiles
from rowkin.features.view import View
from rowkin.host import Host
from rowkin.kernels.arrays import Floats, Ints, Mask, sum_by
from rowkin.kernels.caches import cached_property
from rowkin.specs.features import FeatureSpec

Sum = TypeVar("Sum")

POOL_ROWS = 65_000
POOL_CELLS = 20_000_000
RESIDENT_CELLS = 60_000_000


@dataclass(frozen=True, eq=False)
class Table:
    """Every row of the source is here, in order. Those that play no part have weight 0."""

    encoder: Encoder
    weights: Floats
    dropped: Mask
    rows_with_gaps: int
    pool: Sample
    total: Callable[[Callable[[Features, slice], Any]], Any]
    """One pass: the sum of `work(batch, its rows)` over the batches, as `passes.add` adds."""
    base: "Table | None" = None
    """The table that this is a view of."""

    @classmethod
    def read(cls, source: Source, kinds: dict[str, str], spec: FeatureSpec, host: Host) -> "Table":
        passes = Passes(source, [*kinds, *filter(None, [spec.row_weights])], host)
        encoder = survey(passes, kinds, spec)
        limit = max(2000, min(POOL_ROWS, POOL_CELLS // len(kinds)))
        sampled, stays = source.rows > limit, source.rows * len(kinds) <= RESIDENT_CELLS and not host.is_spread
        kept: dict[int, Features] = {}

        def scan(batch: Any, rows: slice) -> list[Any]:
            features = Features.encode(encoder, batch)
            kept.update({rows.start: features.without_caches()} if stays else {})
            gappy = np.count_nonzero(features.gaps.any(axis=1)) if features.gaps.any() else 0
            return [
                Parts([features.weights]),
                Parts([features.dropped]),
                gappy,
                Parts([fingerprints(features)] * sampled),
            ]

        weights, dropped, gappy, hashes = passes.total(scan)
        weights = weights.joined(float)
        rows: Ints = np.flatnonzero(weights)
        rows, drawn = _draw(hashes.joined(np.int64), weights, limit) if sampled else (rows, weights[rows])
        del hashes
        pooled = replace(_taken(passes.encoded(encoder, kept), rows), weights=drawn)
        ranks, distinct = rank_columns(pooled)
        final = _completed(encoder, ranks, distinct, drawn, spec)
        pool = Sample.of(replace(pooled, encoder=final), rows, not sampled, ranks)
        kept = {start: replace(batch, encoder=final) for start, batch in kept.items()}
        return cls(final, weights, dropped.joined(bool), gappy, pool, passes.encoded(final, kept))

    @classmethod
    def of(cls, features: Features) -> "Table":
        """Rows that are already encoded."""
        rows, gappy = np.flatnonzero(features.weights), int(features.gaps.any(axis=1).sum())
        pool = Sample.of(features.take(rows), rows, is_whole=True)
        return cls(
            features.encoder,
            features.weights,
            features.dropped,
            gappy,
            pool,
            lambda work: work(features, slice(0, len(features))),
        )

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def fits_in_memory(self) -> bool:
        return len(self) * len(self.encoder.names) <= RESIDENT_CELLS

    def through(self, view: View) -> "Table":
        pool = self.pool.seen_as(view.apply(self.pool.features))
        pool = pool if pool.features.weights.all() else pool.subset(np.flatnonzero(pool.features.weights))

        def total(work: Callable[[Features, slice], Sum]) -> Sum:
            return self.total(lambda batch, rows: work(view.apply(batch), rows))

        gappy = self.rows_with_gaps if pool.features.gaps.any() else 0
        return replace(self, encoder=pool.features.encoder, rows_with_gaps=gappy, pool=pool, total=total, base=self)

    def own_rows(self, sample: Sample) -> Features:
        """A sample's rows in the source's own columns, whatever view it was drawn in."""
        if not self.base:
            return sample.features
        order = np.argsort(sample.first_rows)
        return self.base.take(sample.first_rows[order]).take(np.argsort(order), sample.features.weights)

    def take(self, rows: Ints) -> Features:
        """The given rows, which must be in rising order."""
        return _taken(self.total, rows)

    @cached_property
    def whole(self) -> Features:
        return self.take(np.arange(len(self)))


def _draw(hashes: Ints, weights: Floats, count: int) -> tuple[Ints, Floats]:
    order = np.argsort(hashes)
    kept, drawn = thin(weights[order], count)
    rising = np.argsort(order[kept])
    return order[kept][rising], drawn[rising]


def _taken(total: Callable[..., Parts], rows: Ints) -> Features:
    def take(batch: Features, span: slice) -> Parts:
        first, last = np.searchsorted(rows, [span.start, span.stop])
        return Parts([batch if last - first == len(batch) else batch.take(rows[first:last] - span.start)])

    return Features.concatenate(total(take).parts)


def _completed(encoder: Encoder, ranks: Ints, distinct: list[Floats], weights: Floats, spec: FeatureSpec) -> Encoder:
    numbers = []
    for number, column, values in zip(encoder.numbers, ranks.T, distinct, strict=True):
        present = len(values) - np.isnan(values[-1])
        numbers.append(with_quantiles(number, values[:present], sum_by(column, weights)[:present], spec))
    return Encoder(**{name: getattr(encoder, name) for name in Encoder.model_fields} | {"numbers": numbers})
