"""What is kept of a clustering for later use: its model, its hierarchy, and a sample of its rows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from rowkin import parallel
from rowkin.arrays import LABEL, Floats, Ints, Mask
from rowkin.errors import InvalidInput
from rowkin.explain.explanation import explain
from rowkin.features.batch import Features
from rowkin.features.cells import UNSEEN, as_codes, has_unseen_items
from rowkin.features.encoder import Encoder
from rowkin.hierarchy import Structure
from rowkin.models import Model
from rowkin.models.centres import Centres
from rowkin.models.costs import costs_of
from rowkin.overview import Overview
from rowkin.results import DROPPED, OUTLIER, Assignment, Explanation, RowExplanation
from rowkin.source import Source
from rowkin.stored import Stored
from rowkin.tallies import tally_rows

NOVEL = 1.25
"""A row is novel at this many times the distance from the nearest centroid that the fitted rows reach."""


@dataclass(frozen=True, eq=False)
class Placed:
    features: Features
    labels: Ints
    distances: Floats | None
    probabilities: Floats | None
    is_novel: Mask
    unseen: dict[str, Mask]
    """The columns in which some row has a value that the fit never saw."""


@dataclass(frozen=True, eq=False)
class Fitted(Stored):
    encoder: Encoder
    model: Model
    numbering: Ints
    """From the model's labels to the clustering's; see `Partition`."""
    hierarchy: Structure | None
    overview: Overview
    overview_labels: Ints
    recipe: dict[str, Any]
    """The spec of an algorithm that would fit it again."""

    def place(self, batch: pa.RecordBatch) -> Placed:
        """Columns are matched by name."""
        features = self._encode(batch)
        placement = self.model.place(features)
        labels = self.numbering[np.where(placement.labels < len(self.numbering) - 2, placement.labels, OUTLIER)]
        centres, reaches = self._reaches
        nearest, squares = centres.cheapest(features)
        return Placed(
            features,
            np.where(features.dropped, LABEL(DROPPED), labels),
            placement.distances,
            None if placement.memberships is None else placement.memberships.max(axis=0),
            (labels == OUTLIER) | (squares > reaches[nearest]),
            {name: rows for name, rows in self._unseen(batch, features) if rows.any()},
        )

    def place_all(self, source: Source) -> Iterator[Placed]:
        return parallel.stream(self.place, self.batches_of(source))

    def batches_of(self, source: Source) -> Iterable[pa.RecordBatch]:
        return source.batches([source.column(name).name for name in self.encoder.names])

    def assign(self, batch: pa.RecordBatch) -> list[Assignment]:
        placed = self.place(batch)
        distances, chances = (
            [None] * len(batch) if one is None else one.tolist() for one in (placed.distances, placed.probabilities)
        )
        return [
            Assignment(
                cluster=None if label == DROPPED else label,
                distance=distances[row],
                probability=chances[row],
                novel=is_novel,
                unseen=[name for name, rows in placed.unseen.items() if rows[row]],
            )
            for row, (label, is_novel) in enumerate(zip(placed.labels.tolist(), placed.is_novel.tolist(), strict=True))
        ]

    def explain(self, row: pa.RecordBatch) -> RowExplanation:
        return RowExplanation(**dict(self.assign(row)[0]), rule=self.model.trace(self._encode(row)))

    @cached_property
    def explanation(self) -> Explanation:
        return explain(self.overview, self.overview_labels)

    def _encode(self, batch: pa.RecordBatch) -> Features:
        if absent := [name for name in self.encoder.names if name not in batch.schema.names]:
            raise InvalidInput(f"The rows lack the column {absent[0]!r}. Give it, with null where it is unknown.")
        return Features.encode(self.encoder, batch.select(self.encoder.names))

    def _unseen(self, batch: pa.RecordBatch, features: Features) -> Iterator[tuple[str, Mask]]:
        for number in self.encoder.numbers:
            if number.levels:
                yield number.name, as_codes(batch[number.name], number.level_array) == UNSEEN
        any_unseen = (features.codes == UNSEEN).any()
        for j, category in enumerate(self.encoder.categories):
            if category.basket:
                yield category.name, has_unseen_items(batch[category.name], category.level_array)
            elif any_unseen:
                yield category.name, features.codes[:, j] == UNSEEN

    @cached_property
    def _reaches(self) -> tuple[Centres, Floats]:
        features, labels = self.overview.features, self.overview_labels
        tally = tally_rows(features, labels, max(1, int(labels.max()) + 1))
        centres = Centres(*costs_of(tally, self.encoder))
        nearest, squares = centres.cheapest(features.take(np.flatnonzero(labels >= 0)))
        reaches = np.full(len(tally.sizes), np.quantile(squares, 0.95) if len(squares) else np.inf)
        np.maximum.at(reaches, nearest, squares)
        return centres, reaches * NOVEL**2 + 1e-9
