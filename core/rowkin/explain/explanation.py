"""A clustering's fuller explanation, made on demand from its stored sample."""

from typing import Any

import numpy as np

from rowkin.arrays import LABEL, Floats, Ints
from rowkin.explain.rules import Target, short_rule, telling_combinations
from rowkin.explain.words import day
from rowkin.features.batch import Features
from rowkin.models.costs import costs_of
from rowkin.models.expanded import all_costs
from rowkin.overview import Overview
from rowkin.results import ClusterExplanation, Explanation, Importance, TypicalRow
from rowkin.tallies import Centroids, Scatter

MOST_CLUSTERS, RULE_COLUMNS, TYPICAL_ROWS = 100, 30, 3


def explain(overview: Overview, numbers: Ints) -> Explanation:
    """`numbers` label the overview's rows. Outliers count against a rule's precision, as any outsider does."""
    features, present = overview.features, np.unique(numbers[numbers >= 0])
    labels = np.where(numbers >= 0, np.searchsorted(present, numbers), -1).astype(LABEL)
    centroids, encoder = Centroids.of(features, labels, len(present)), features.encoder
    shares = _explained_shares(centroids, Scatter.of(features, labels, centroids))
    ranking = np.argsort(-shares.round(9), kind="stable").tolist()
    costs = costs_of(centroids.tally, encoder)
    # A gap costs nothing, so the fullest rows come first.
    oddness = all_costs(features, costs, min(len(present), MOST_CLUSTERS)) + 1e9 * features.gaps.sum(axis=1)
    clusters = []
    for place, number in enumerate(present[:MOST_CLUSTERS].tolist()):
        inside = labels == place
        target = Target(features, features.weights * inside, features.weights * ~inside)
        typical = np.flatnonzero(inside)[np.argsort(oddness[place, inside], kind="stable")[:TYPICAL_ROWS]]
        clusters.append(
            ClusterExplanation(
                cluster=number,
                rule=short_rule(target, [encoder.names[j] for j in ranking[:RULE_COLUMNS]]),
                combinations=telling_combinations(target),
                typical_rows=[TypicalRow(row=overview.rows[row], values=_cells(features, row)) for row in typical],
            )
        )
    return Explanation(
        exact=overview.is_whole,
        sample_rows=len(features),
        importance=[Importance(column=encoder.names[j], importance=shares[j]) for j in ranking],
        clusters=clusters,
    )


def _explained_shares(centroids: Centroids, scatter: Scatter) -> Floats:
    """The share of each column's variance that lies between clusters: η², or Goodman and Kruskal's τ for a category."""
    sizes, encoder, count = centroids.sizes, centroids.encoder, len(centroids.encoder.numbers)

    def between(means: Floats) -> Floats:
        return sizes @ (means - sizes @ means / sizes.sum()) ** 2

    within_items = sizes @ (centroids.supports * (1 - centroids.supports))
    explained = np.concatenate([between(centroids.means)[:count], encoder.by_column(between(centroids.supports))])
    left = np.concatenate([scatter.column_squares.sum(axis=0)[:count], encoder.by_column(within_items)])
    return explained / np.maximum(explained + left, 1e-300)


def _cells(features: Features, row: int) -> dict[str, Any]:
    encoder = features.encoder
    cells: dict[str, Any] = dict.fromkeys(encoder.names) | {one.name: [] for one in encoder.categories if one.basket}
    for number, value in zip(encoder.numbers, features.values[row].tolist(), strict=True):
        if not np.isnan(value):
            cells[number.name] = number.levels[int(value)] if number.levels else day(value) if number.is_time else value
    for name, level in map(encoder.item, features.items.take(np.array([row])).ids):
        cells[name] = level if cells[name] is None else [*cells[name], level]
    return cells
