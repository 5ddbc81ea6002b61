"""A source with its fitted encoder: features batch by batch, and a pool of rows to fit on."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from rowkin.features.batch import Features
from rowkin.features.encoder import Encoder
from rowkin.features.hashing import fingerprints, identities, projections
from rowkin.features.passes import FeaturePass, FeatureWork, Parts, Passes
from rowkin.features.ranks import rank_columns
from rowkin.features.sample import Sample, thin
from rowkin.features.source import Source
from rowkin.features.survey import fit_encoder, with_quantiles
from rowkin.features.view import View
from rowkin.host import Host
from rowkin.kernels.arrays import Floats, Ints, Mask
from rowkin.kernels.caches import cached_property
from rowkin.specs.features import FeatureKinds, FeatureSpec

# The pool is a sample where the table has more rows or cells than these. However wide, it may have `LEAST_POOL_ROWS`.
POOL_ROWS = 65_000
POOL_CELLS = 20_000_000
LEAST_POOL_ROWS = 2000

RESIDENT_CELLS = 60_000_000
"""Up to this size, the encoded batches stay in memory. A larger table is read and encoded again for each pass."""


@dataclass(frozen=True, eq=False)
class Table:
    """Every row of a source, in order, as features. Its length counts them all, even those of weight 0."""

    encoder: Encoder
    weights: Floats
    """(rows,). A row that plays no part has weight 0."""
    dropped: Mask
    """(rows,): the rows that were left out because they have a gap."""
    rows_with_gaps: int
    pool: Sample
    """The distinct rows that algorithms fit. For a large table it is a sample."""
    total: FeaturePass
    """`total(work)` makes one pass, and returns the sum of `work(batch, span)` over the batches.

    `batch` is `Features`, and `span` is the slice of the table's rows that it holds. The work may run in several
    threads or on other workers; passes.py says what it can return.
    """
    base: Table | None = None
    """The table that this is a view of."""

    @classmethod
    def read(cls, source: Source, kinds: FeatureKinds, spec: FeatureSpec, host: Host) -> Table:
        """Fit an encoder to the columns in `kinds`, and draw the pool. The package's docstring gives the steps."""
        names = list(kinds)
        if spec.row_weights:
            names.append(spec.row_weights)
        passes = Passes(source, names, host)
        draft_encoder = fit_encoder(passes, kinds, spec)

        width = len(draft_encoder.names)
        pool_limit = max(LEAST_POOL_ROWS, min(POOL_ROWS, POOL_CELLS // width))
        is_sampled = source.rows > pool_limit
        is_resident = source.rows * width <= RESIDENT_CELLS and not host.is_spread
        scan, resident = _scan(passes, draft_encoder, is_sampled, is_resident)
        weights = scan.weights.joined(float)

        if is_sampled:
            pool_rows, pool_weights = _draw(scan.order(), weights, pool_limit)
        else:
            pool_rows = np.flatnonzero(weights)
            pool_weights = weights[pool_rows]
        drawn = _take(passes.encoded(draft_encoder, resident), pool_rows)
        ranking = rank_columns(drawn.values)

        # Quantiles change no encoded value, so the rows that are already encoded only need the new encoder.
        encoder = with_quantiles(draft_encoder, ranking, pool_weights, spec)
        drawn = replace(drawn, encoder=encoder, weights=pool_weights)
        resident = {start: replace(batch, encoder=encoder) for start, batch in resident.items()}
        return cls(
            encoder=encoder,
            weights=weights,
            dropped=scan.dropped.joined(bool),
            rows_with_gaps=scan.rows_with_gaps,
            pool=Sample.of(drawn, pool_rows, is_whole=not is_sampled, ranks=ranking.ranks),
            total=passes.encoded(encoder, resident),
        )

    @classmethod
    def of(cls, features: Features) -> Table:
        """A table of rows that are already encoded. It has one batch, and its pool is never a sample."""
        pool_rows = np.flatnonzero(features.weights)
        return cls(
            encoder=features.encoder,
            weights=features.weights,
            dropped=features.dropped,
            rows_with_gaps=_count_rows_with_gaps(features),
            pool=Sample.of(features.take(pool_rows), pool_rows, is_whole=True),
            total=lambda work: work(features, slice(0, len(features))),
        )

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def fits_in_memory(self) -> bool:
        """Whether `whole` is affordable."""
        return len(self) * len(self.encoder.names) <= RESIDENT_CELLS

    def take(self, rows: Ints) -> Features:
        """The rows with the given numbers, which must be rising. It costs a pass."""
        return _take(self.total, rows)

    @cached_property
    def whole(self) -> Features:
        """All the rows at once."""
        return self.take(np.arange(len(self)))

    def through(self, view: View) -> Table:
        """The same rows as the view's features. Each pass applies the view again.

        Rows to which the view gives weight 0 leave the pool, but `weights` and `dropped` stay as they are.
        """
        pool = self.pool.seen_as(view.apply(self.pool.features))
        if not pool.features.weights.all():
            pool = pool.subset(np.flatnonzero(pool.features.weights))

        def total(work: FeatureWork) -> Any:
            return self.total(lambda batch, span: work(view.apply(batch), span))

        return replace(
            self,
            encoder=pool.features.encoder,
            rows_with_gaps=self.rows_with_gaps if pool.features.gaps.any() else 0,
            pool=pool,
            total=total,
            base=self,
        )

    def own_rows(self, sample: Sample) -> Features:
        """The distinct rows of a sample of this table, with its weights, as they were before the view, if any."""
        if not self.base:
            return sample.features
        order = np.argsort(sample.first_rows)
        rising = self.base.take(sample.first_rows[order])
        return rising.take(np.argsort(order), sample.features.weights)


@dataclass(frozen=True, eq=False)
class _Scan:
    """What the second pass notes about some rows. Each of the `Parts` joins to (rows,)."""

    weights: Parts
    dropped: Parts
    fingerprints: Parts
    """Empty unless the pool is a sample."""
    projections: Parts
    identities: Parts
    """Both are empty unless the pool is a sample of rows with numbers, which can differ under one fingerprint."""
    rows_with_gaps: int

    def order(self) -> Ints:
        """(rows,): the rows by their fingerprints, in an order that their values alone decide. It uses up the keys."""
        hashes = self.fingerprints.joined(np.int64)
        order = np.argsort(hashes)
        is_tied = np.diff(hashes[order]) == 0
        if not is_tied.any() or not self.identities.parts:
            return order
        exact = self.identities.joined(np.int64)
        # Most ties are between duplicates, whose order does not matter.
        is_unsettled = is_tied & (np.diff(exact[order]) != 0)
        runs = np.append(0, np.cumsum(~is_tied))
        places = np.flatnonzero(np.isin(runs, runs[1:][is_unsettled], kind="table"))
        rows = order[places]
        order[places] = rows[np.lexsort((exact[rows], self.projections.joined(float)[rows], hashes[rows]))]
        return order

    def __add__(self, other: _Scan) -> _Scan:
        return _Scan(
            weights=self.weights + other.weights,
            dropped=self.dropped + other.dropped,
            fingerprints=self.fingerprints + other.fingerprints,
            projections=self.projections + other.projections,
            identities=self.identities + other.identities,
            rows_with_gaps=self.rows_with_gaps + other.rows_with_gaps,
        )


def _scan(passes: Passes, encoder: Encoder, is_sampled: bool, is_resident: bool) -> tuple[_Scan, dict[int, Features]]:
    """Encode every batch. If they are to stay in memory, they are returned as well, by their first rows."""
    resident: dict[int, Features] = {}
    can_tie = is_sampled and bool(encoder.numbers)

    def of_batch(batch: pa.RecordBatch, span: slice) -> _Scan:
        features = Features.encode(encoder, batch)
        if is_resident:
            resident[span.start] = features.without_caches()
        return _Scan(
            weights=Parts([features.weights]),
            dropped=Parts([features.dropped]),
            fingerprints=Parts([fingerprints(features)] if is_sampled else []),
            projections=Parts([projections(features)] if can_tie else []),
            identities=Parts([identities(features)] if can_tie else []),
            rows_with_gaps=_count_rows_with_gaps(features),
        )

    return passes.total(of_batch), resident


def _count_rows_with_gaps(features: Features) -> int:
    # Most batches have no gap, and a search of the whole array is much quicker than one of each row.
    if not features.gaps.any():
        return 0
    return int(np.count_nonzero(features.gaps.any(axis=1)))


def _draw(order: Ints, weights: Floats, count: int) -> tuple[Ints, Floats]:
    """A systematic sample of the rows in the given order: its rising row numbers, and their new weights."""
    positions, new_weights = thin(weights[order], count)
    rows = order[positions]
    rising = np.argsort(rows)
    return rows[rising], new_weights[rising]


def _take(total: FeaturePass, rows: Ints) -> Features:
    def of_batch(batch: Features, span: slice) -> Parts:
        start, stop = np.searchsorted(rows, [span.start, span.stop])
        if stop - start == len(batch):
            return Parts([batch])
        return Parts([batch.take(rows[start:stop] - span.start)])

    return Features.concatenate(total(of_batch).parts)
