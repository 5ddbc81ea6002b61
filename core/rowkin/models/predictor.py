"""What is stored of a clustering: all that it takes to place new rows, and to explain the old ones."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from rowkin.errors import InvalidInput
from rowkin.features.arrow import is_number, is_time
from rowkin.features.batch import Features
from rowkin.features.cells import UNSEEN, as_codes, has_unseen_items
from rowkin.features.encoder import Encoder
from rowkin.features.source import Source
from rowkin.kernels import parallel
from rowkin.kernels.arrays import Floats, Ints, Mask
from rowkin.kernels.caches import cached_property
from rowkin.models.base import Model, through_views
from rowkin.models.centres import Centres
from rowkin.models.costs import costs_of
from rowkin.models.merges import Merges
from rowkin.models.numbering import renumbered
from rowkin.models.pretopology.nested import NestedSets
from rowkin.models.reference import ReferenceSample
from rowkin.results import DROPPED, OUTLIER, Assignment, RowExplanation
from rowkin.statistics.tallies import tally_rows

NOVEL = 1.25
"""A row is novel at this many times the radius of its nearest cluster."""
LEAST_RADIUS_QUANTILE = 0.95
"""No cluster's radius is less than this quantile of all rows' distances, since a small one has few rows to go by."""


@dataclass(frozen=True, eq=False)
class Prediction:
    """For one batch. Each array is (rows,)."""

    features: Features
    labels: Ints
    """Each a cluster's number, `OUTLIER` or `DROPPED`."""
    distances: Floats | None
    probabilities: Floats | None
    is_novel: Mask
    lacks_evidence: Mask
    """The row has no value that the model can use, so its label is only the model's default."""
    unseen: dict[str, Mask]
    """The columns in which some row has a value that the fit never saw."""

    def assignments(self) -> list[Assignment]:
        count = len(self.labels)
        labels = self.labels.tolist()
        distances = [None] * count if self.distances is None else self.distances.tolist()
        probabilities = [None] * count if self.probabilities is None else self.probabilities.tolist()
        is_novel = self.is_novel.tolist()
        lacks_evidence = self.lacks_evidence.tolist()
        return [
            Assignment(
                cluster=None if labels[row] == DROPPED else labels[row],
                distance=distances[row],
                probability=probabilities[row],
                novel=is_novel[row],
                no_evidence=lacks_evidence[row],
                unseen=[name for name, rows in self.unseen.items() if rows[row]],
            )
            for row in range(count)
        ]


class _Extent(NamedTuple):
    """Where the reference rows lie."""

    centroids: Centres
    squared_radii: Floats
    """(clusters,): past which a row is novel."""


@dataclass(frozen=True, eq=False)
class AssignedRows:
    """A sample of the table that an `assign` job placed."""

    sample: ReferenceSample
    labels: Ints
    """(sample rows,), in the clustering's numbers."""
    leaves: Ints | None
    """(sample rows,): the nearest of the rows that the hierarchy was built on, if there is one."""


@dataclass(frozen=True, eq=False)
class Predictor:
    encoder: Encoder
    model: Model
    numbering: Ints
    """(the model's clusters,): see `rowkin.models.numbering`."""
    hierarchy: Merges | NestedSets | None
    reference: ReferenceSample
    reference_labels: Ints
    """(reference rows,), in the clustering's numbers."""
    recipe: dict[str, Any]
    """The spec of an algorithm that would fit it again."""
    weighted_sizes: dict[int, float] = field(default_factory=dict)
    """Summed row weights in their column's units, by cluster number and `OUTLIER`. Empty if there are none."""
    numbers_used: int = 0
    """After an alignment, every number below this has stood for a cluster, here or in an earlier clustering."""
    assigned: AssignedRows | None = None
    """For the clustering of an `assign` job. `reference` and `hierarchy` then hold rows of the fit's table."""

    @property
    def own_rows(self) -> tuple[ReferenceSample, Ints]:
        """A sample of the clustering's own table, and its labels."""
        if self.assigned:
            return self.assigned.sample, self.assigned.labels
        return self.reference, self.reference_labels

    def predict(self, batch: pa.RecordBatch) -> Prediction:
        """Place the rows. Columns are matched by name, and any that are not features are ignored."""
        features = self._encode(batch)
        placement = self.model.place(features)
        labels = renumbered(placement.labels, self.numbering)
        lacks_evidence = self._lacks_evidence(features)
        is_novel = (labels == OUTLIER) | self._is_remote(features) | (lacks_evidence & ~features.dropped)
        labels[features.dropped] = DROPPED
        probabilities = None if placement.memberships is None else placement.memberships.max(axis=0)
        found = {name: rows for name, rows in self._unseen(batch, features) if rows.any()}
        unseen = {name: found[name] for name in self.encoder.in_table_order(found)}
        return Prediction(features, labels, placement.distances, probabilities, is_novel, lacks_evidence, unseen)

    def labels_for(self, features: Features) -> Ints:
        """(rows,): a cluster's number or `OUTLIER` for each row that is already encoded, even a dropped one."""
        return renumbered(self.model.place(features).labels, self.numbering)

    def labels_of(self, source: Source) -> Ints:
        """(rows,): a label for every row of the source."""
        predictions = parallel.stream(self.predict, self.batches_of(source))
        return np.concatenate([prediction.labels for prediction in predictions])

    def batches_of(self, source: Source) -> Iterable[pa.RecordBatch]:
        """The source's rows, in the features' columns. Raises `InvalidInput` if it lacks one."""
        return source.batches([source.column(name).name for name in self.encoder.columns])

    def assign(self, batch: pa.RecordBatch) -> list[Assignment]:
        """`predict`, as the API's record for each row."""
        return self.predict(batch).assignments()

    def explain_row(self, row: pa.RecordBatch) -> RowExplanation:
        """The assignment of a batch of one row, with the model's reasons if it follows a rule."""
        prediction = self.predict(row)
        assignment = prediction.assignments()[0]
        return RowExplanation(**dict(assignment), rule=self.model.trace(prediction.features))

    def _encode(self, batch: pa.RecordBatch) -> Features:
        present = set(batch.schema.names)
        for name in self.encoder.columns:
            if name not in present:
                raise InvalidInput(f"The rows lack the column {name!r}. Give it, with null where it is unknown.")
        for number in self.encoder.plain_numbers:
            if not number.levels:
                _check_same_units(number.name, number.is_time, batch[number.name])
        for direction in self.encoder.directions:
            for name in direction.columns:
                _check_same_units(name, direction.is_time, batch[name])
        return Features.encode(self.encoder, batch.select(self.encoder.columns))

    def _unseen(self, batch: pa.RecordBatch, features: Features) -> Iterator[tuple[str, Mask]]:
        for number in self.encoder.numbers:
            if number.levels:
                yield number.name, as_codes(batch[number.name], number.level_array) == UNSEEN
        has_unseen_codes = (features.codes == UNSEEN).any()
        for column, category in enumerate(self.encoder.categories):
            if category.basket:
                yield category.name, has_unseen_items(batch[category.name], category.level_array)
            elif has_unseen_codes:
                yield category.name, features.codes[:, column] == UNSEEN

    def _lacks_evidence(self, features: Features) -> Mask:
        """A view may leave out the only columns in which a row has values."""
        return np.any([_is_empty(seen) for _, seen in through_views(self.model, features)], axis=0)

    def _is_remote(self, features: Features) -> Mask:
        nearest, squares = self._extent.centroids.cheapest(features)
        return squares > self._extent.squared_radii[nearest]

    @cached_property
    def _extent(self) -> _Extent:
        features = self.reference.features
        labels = self.reference_labels
        k = max(1, int(labels.max()) + 1)
        centroids = Centres(*costs_of(tally_rows(features, labels, k), self.encoder))
        nearest, squares = centroids.cheapest(features.take(np.flatnonzero(labels >= 0)))
        least = np.quantile(squares, LEAST_RADIUS_QUANTILE) if len(squares) else np.inf
        farthest = np.full(k, least)
        np.maximum.at(farthest, nearest, squares)
        return _Extent(centroids, farthest * NOVEL**2 + 1e-9)


def _check_same_units(name: str, held_times: bool, cells: pa.Array) -> None:
    """Dates count days since 1970, so among plain numbers they would all land in one cluster, as would the reverse."""
    if cells.null_count == len(cells):
        return
    if held_times and is_number(cells.type):
        raise InvalidInput(f"Column {name!r} holds numbers, but held dates or times in the fit. Give it those.")
    if not held_times and is_time(cells.type):
        raise InvalidInput(f"Column {name!r} holds dates or times, but held numbers in the fit. Give it those.")


def _is_empty(features: Features) -> Mask:
    """(rows,): those with only gaps, unseen values and empty baskets."""
    is_empty = np.diff(features.basket_starts) == 0
    columns = chain((np.isnan(cells) for cells in features.values.T), (codes < 0 for codes in features.codes.T))
    for is_gap in columns:
        is_empty &= is_gap
        if not is_empty.any():  # In most batches, the first column settles it.
            break
    return is_empty
