"""A clustering's fuller explanation, made on demand from a sample of its table."""

from typing import Any

import numpy as np

from rowkin.clusterings.combinations import telling_combinations
from rowkin.clusterings.rules import short_rule
from rowkin.clusterings.target import Target
from rowkin.clusterings.typical import TYPICAL_ROWS
from rowkin.clusterings.words import clock, day
from rowkin.features.batch import Features
from rowkin.features.encoder import Number
from rowkin.kernels.arrays import LABEL, Floats, sum_by
from rowkin.kernels.caches import cached_function
from rowkin.models.cost_matrix import cost_matrix
from rowkin.models.costs import costs_of
from rowkin.models.predictor import Predictor
from rowkin.models.reference import ReferenceSample
from rowkin.results import OUTLIER, ClusterExplanation, Explanation, Importance, TypicalRow
from rowkin.statistics.tallies import Centroids, Scatter

MOST_CLUSTERS = 100
RULE_COLUMNS = 30
"""A rule is made from this many of the most important columns."""
GAP_PENALTY = 1e9
"""A gap costs nothing at a centre, which would make the emptiest rows the most typical."""


@cached_function
def explanation_of(predictor: Predictor) -> Explanation:
    """Each column's importance and, for each cluster, a short rule, telling combinations and typical rows.

    Outliers count against a rule's precision, as any row outside the cluster does.
    """
    reference, numbered = predictor.own_rows
    features = reference.features
    numbers = np.unique(numbered[numbered >= 0])
    if not len(numbers):
        return Explanation(exact=reference.is_whole, sample_rows=len(features), importance=[], clusters=[])
    labels = np.where(numbered >= 0, np.searchsorted(numbers, numbered), OUTLIER).astype(LABEL)
    centroids = Centroids.of(features, labels, len(numbers))

    importance = _importance(centroids, Scatter.of(features, labels, centroids))
    rule_columns = [one.column for one in importance[:RULE_COLUMNS]]
    explained = numbers[:MOST_CLUSTERS].tolist()
    costs = cost_matrix(features, costs_of(centroids.tally, features.encoder), len(explained))
    costs += GAP_PENALTY * features.gaps.sum(axis=1)

    clusters = []
    for place, number in enumerate(explained):
        is_inside = labels == place
        target = Target.of(features, is_inside, reference.rows)
        members = np.flatnonzero(is_inside)
        typical = members[np.argsort(costs[place, members], kind="stable")[:TYPICAL_ROWS]]
        clusters.append(
            ClusterExplanation(
                cluster=number,
                rule=short_rule(target, rule_columns),
                combinations=telling_combinations(target),
                typical_rows=[_typical_row(reference, row) for row in typical],
            )
        )
    return Explanation(exact=reference.is_whole, sample_rows=len(features), importance=importance, clusters=clusters)


def _importance(centroids: Centroids, scatter: Scatter) -> list[Importance]:
    """The share of each column's variance that lies between clusters: η², or Goodman and Kruskal's τ for a category."""
    encoder = centroids.encoder
    count = len(encoder.numbers)
    sizes = centroids.sizes
    supports = centroids.supports

    def between_clusters(means: Floats) -> Floats:
        return sizes @ (means - sizes @ means / sizes.sum()) ** 2

    between_numbers = between_clusters(centroids.means)[:count]
    between_categories = encoder.by_column(between_clusters(supports))
    within_numbers = scatter.column_squares.sum(axis=0)[:count]
    within_categories = encoder.by_column(sizes @ (supports * (1 - supports)))
    # The axes of a direction count together.
    places = {subject: place for place, subject in enumerate(dict.fromkeys(encoder.subjects))}
    owners = np.array([places[subject] for subject in encoder.subjects])
    between = sum_by(owners, np.concatenate([between_numbers, between_categories]))
    within = sum_by(owners, np.concatenate([within_numbers, within_categories]))
    shares = between / np.maximum(between + within, 1e-300)
    ranking = np.argsort(-shares.round(9), kind="stable").tolist()
    subjects = list(places)
    return [Importance(column=subjects[column], importance=shares[column]) for column in ranking]


def _typical_row(reference: ReferenceSample, row: int) -> TypicalRow:
    return TypicalRow(row=reference.rows[row], values=_decoded(reference.features, row))


def _decoded(features: Features, row: int) -> dict[str, Any]:
    """The row's cells, with None for a gap and a list for a basket. Vectors are left out, as they are long."""
    encoder = features.encoder
    cells: dict[str, Any] = dict.fromkeys(encoder.columns)
    baskets = {category.name for category in encoder.categories if category.basket}
    for name in baskets:
        cells[name] = []
    for number, value in zip(encoder.plain_numbers, features.values[row].tolist(), strict=False):
        if not np.isnan(value):
            cells[number.name] = _number_cell(number, value)
    for direction, axes in encoder.directions.items():
        point = features.values[[row], axes]
        if direction.kind == "vector":
            del cells[direction.name]
        elif not np.isnan(point).any():
            readings = direction.readings_at(point)[0].tolist()
            cells |= zip(direction.columns, map(clock, readings) if direction.is_time else readings, strict=True)
    for item in features.items.take(np.array([row])).ids:
        name, level = encoder.item(item)
        if name in baskets:
            cells[name].append(level)
        else:
            cells[name] = level
    return cells


def _number_cell(number: Number, value: float) -> str | float:
    if number.levels:
        return number.levels[int(value)]
    return day(value) if number.is_time else value
