"""Gives a new clustering the numbers and names of an earlier one, by their best overlap."""

import itertools
from dataclasses import replace
from typing import TypeVar

import numpy as np
from scipy.optimize import linear_sum_assignment

from rowkin.clusterings.clustering import Clustering
from rowkin.clusterings.earlier import Earlier
from rowkin.kernels.arrays import LABEL, Floats, Ints
from rowkin.kernels.labels import cross_tabulate
from rowkin.models.numbering import renumbered
from rowkin.results import OUTLIER

Value = TypeVar("Value")


def aligned(clustering: Clustering, previous: Ints, earlier: Earlier) -> Clustering:
    """The clustering under its matches' numbers and names, with the rows that moved in its details.

    `previous` is (rows,): the earlier clustering's labels for the same rows.
    """
    overlaps = _overlaps(previous, earlier.next_number, clustering.labels)
    numbering = _matched_numbering(overlaps[1:, 1:])
    numbers = numbering.tolist()

    def by_new_number(by_cluster: dict[int, Value]) -> dict[int, Value]:
        return {numbers[cluster]: value for cluster, value in by_cluster.items()}

    names = {number: earlier.names.get(number, name) for number, name in by_new_number(clustering.names).items()}
    details = clustering.candidate.details | {"moved": _moves(overlaps, numbers)}
    predictor = clustering.predictor
    return replace(
        clustering,
        candidate=clustering.candidate.model_copy(update={"details": details}),
        row_values=clustering.row_values | {"cluster": renumbered(clustering.labels, numbering), "previous": previous},
        names=names,
        sizes=by_new_number(clustering.sizes),
        cluster_scores=by_new_number(clustering.cluster_scores),
        descriptors=by_new_number(clustering.descriptors),
        predictor=replace(
            predictor,
            numbering=renumbered(predictor.numbering, numbering),
            reference_labels=renumbered(predictor.reference_labels, numbering),
        ),
    )


def _overlaps(old_labels: Ints, old_k: int, new_labels: Ints) -> Floats:
    """(1 + old_k, 1 + new clusters): the rows that have each pair of labels. On both sides the outliers come first."""
    counts = cross_tabulate(old_labels, new_labels, np.ones(len(new_labels)))
    without_rows = 1 + old_k - len(counts)  # The last of the old clusters may have none in this table.
    return np.pad(counts, ((0, without_rows), (0, 0)))


def _matched_numbering(overlaps: Floats) -> Ints:
    """The Hungarian matching of (old, new) clusters. A new one with no match gets a number that was not in use."""
    old_k, new_k = overlaps.shape
    olds, news = linear_sum_assignment(-overlaps)
    matches = {new: old for old, new in zip(olds.tolist(), news.tolist(), strict=True) if overlaps[old, new]}
    unused = itertools.count(old_k)
    return np.array([matches[new] if new in matches else next(unused) for new in range(new_k)], LABEL)


def _moves(overlaps: Floats, new_numbers: list[int]) -> list[dict[str, int]]:
    origins = [OUTLIER, *range(len(overlaps) - 1)]
    destinations = [OUTLIER, *new_numbers]
    return [
        {"from": origins[old], "to": destinations[new], "rows": int(overlaps[old, new])}
        for old, new in np.argwhere(overlaps)
    ]
