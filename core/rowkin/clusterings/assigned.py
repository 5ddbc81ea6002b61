"""Keeps a sample of the table that an `assign` job places, so that its clustering is explained by its own rows."""

from dataclasses import replace

import numpy as np

from rowkin.features.arrow import EXACT_INTEGER_LIMIT
from rowkin.features.batch import Features
from rowkin.features.cells import as_numbers
from rowkin.features.sample import Sample
from rowkin.features.source import Source
from rowkin.kernels.arrays import Floats, Ints
from rowkin.models.base import through_views
from rowkin.models.exemplars import Exemplars, Vote
from rowkin.models.neighbourhood import Neighbourhood
from rowkin.models.predictor import AssignedRows, Predictor
from rowkin.models.reference import ReferenceSample, row_limit
from rowkin.results import OUTLIER


def row_weights_in(source: Source, predictor: Predictor) -> Floats | None:
    """(rows,), in the column's own units. None unless the fit had row weights, and the table has usable ones too."""
    name = predictor.encoder.row_weights
    columns = {column.name: column for column in source.columns}
    if name not in columns or columns[name].holds != "numbers":
        return None
    weights = np.concatenate([as_numbers(name, batch[name]) for batch in source.batches([name])])
    is_usable = weights.min() >= 0 and 0 < weights.max() < EXACT_INTEGER_LIMIT  # A gap makes both false.
    return weights if is_usable else None


def rescaled(weights: Floats | None) -> Floats | None:
    """As a fit takes them: whole numbers count copies, and other weights average 1."""
    if weights is None or (weights == np.rint(weights)).all():
        return weights
    return weights / weights.mean()


class RowSampler:
    """Give `keep` each of a table's batches in turn, and then call `assigned_rows`."""

    def __init__(self, predictor: Predictor, rows: int, weights: Floats | None) -> None:
        self._predictor = predictor
        limit = row_limit(predictor.encoder)
        self._is_whole = rows <= limit
        if self._is_whole:
            self._rows = np.arange(rows)
            self._weights = np.ones(rows) if weights is None else weights
        else:
            self._rows, draws = np.unique(_drawn(rows, weights, limit), return_counts=True)
            self._weights = draws.astype(float)
        self._parts: list[Features] = []
        self._rows_seen = 0

    def keep(self, batch: Features) -> None:
        first, last = np.searchsorted(self._rows, [self._rows_seen, self._rows_seen + len(batch)])
        self._parts.append(batch.take(self._rows[first:last] - self._rows_seen, self._weights[first:last]))
        self._rows_seen += len(batch)

    def assigned_rows(self) -> AssignedRows:
        kept = Features.concatenate(self._parts)
        used = np.flatnonzero((kept.weights > 0) & ~kept.dropped)
        if not len(used):  # Every row is dropped, but a sample cannot be empty.
            used = np.flatnonzero(kept.weights)[:1]
        by_value = used[Sample.of(kept.take(used), np.arange(len(used)), self._is_whole).rows]
        features = kept.take(by_value)
        predictor = self._predictor
        sample = ReferenceSample(features, self._rows[by_value], self._is_whole, predictor.reference.metric)
        leaves = _nearest_leaves(predictor, features) if predictor.hierarchy else None
        labels = predictor.labels_for(features)
        labels[features.dropped] = OUTLIER
        return AssignedRows(sample, labels, leaves)


def with_assigned_rows(predictor: Predictor, source: Source) -> Predictor:
    """For the predictor of an `assign` job that 0.1.0 stored, which kept no rows of the job's table, `source`."""
    sampler = RowSampler(predictor, source.rows, rescaled(row_weights_in(source, predictor)))
    for batch in predictor.batches_of(source):
        sampler.keep(Features.encode(predictor.encoder, batch))
    return replace(predictor, assigned=sampler.assigned_rows())


def _drawn(rows: int, weights: Floats | None, count: int) -> Ints:
    """A row from each of `count` stretches of equal weight. Even steps could fall in with a pattern in the file."""
    marks = (np.arange(count) + np.random.default_rng(0).random(count)) / count
    if weights is None:
        return (marks * rows).astype(np.int64)
    cumulative = np.cumsum(weights)
    return np.searchsorted(cumulative, marks * cumulative[-1])


def _nearest_leaves(predictor: Predictor, features: Features) -> Ints:
    """(rows,): the nearest exemplar in each row's own cluster. A model's exemplars are its hierarchy's leaves."""
    *_, (model, features) = through_views(predictor.model, features)
    assert isinstance(model, Vote | Neighbourhood), "No other model has a hierarchy."
    if isinstance(model, Neighbourhood):
        features = features.binned
    labels = model.place(features).labels
    leaves = np.empty(len(features), np.int64)
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        members = np.flatnonzero(model.labels == label)
        if not len(members):  # An outlier, where the fit had none.
            members = np.arange(len(model.labels))
        exemplars = Exemplars(model.exemplars.features.take(members), model.exemplars.metric)
        leaves[rows] = members[exemplars.voters(features.take(rows)).places[:, 0]]
    return leaves
