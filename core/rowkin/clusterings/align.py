"""Gives each new cluster the number and name of an earlier one, if the two are mostly the same rows."""

from dataclasses import dataclass, replace

import numpy as np

from rowkin.clusterings.clustering import Clustering, weighted_fields
from rowkin.clusterings.earlier import Earlier
from rowkin.clusterings.names import numbered_apart, without_number
from rowkin.errors import TooLarge
from rowkin.features.source import Source
from rowkin.kernels import parallel
from rowkin.kernels.arrays import LABEL, Floats, Ints
from rowkin.kernels.labels import cross_tabulate
from rowkin.models.numbering import renumbered
from rowkin.models.predictor import Prediction
from rowkin.results import DROPPED, OUTLIER

SAME_CLUSTER = 0.5
"""Past this Jaccard similarity, each of two clusters is mostly the other, so neither can have a second match."""


@dataclass(frozen=True, eq=False)
class Previous:
    """What the earlier clustering makes of the new table. Each array is (rows,)."""

    labels: Ints
    memberships: Ints
    """The labels as evidence. A model gives even a far row its nearest cluster, but that makes the row no member."""
    weights: Floats

    @classmethod
    def of(cls, earlier: Earlier, source: Source, weights: Floats) -> Previous:
        """`weights` are the new job's."""
        predictor = earlier.predictor
        parts = parallel.stream(lambda batch: _with_memberships(predictor.predict(batch)), predictor.batches_of(source))
        labels, memberships = np.hstack(list(parts))
        return cls(labels, memberships, weights)


def _with_memberships(prediction: Prediction) -> Ints:
    memberships = prediction.labels.copy()
    memberships[prediction.is_novel] = OUTLIER
    memberships[prediction.lacks_evidence | (prediction.labels == DROPPED)] = DROPPED
    return np.stack([prediction.labels, memberships])


def aligned(clustering: Clustering, previous: Previous, earlier: Earlier) -> Clustering:
    """The clustering under its matches' numbers and names. Its details list what moved, is new and is retired."""
    matches = _matches(previous, clustering)
    unmatched = [cluster for cluster in clustering.names if cluster not in matches]
    next_number = earlier.next_number + len(unmatched)
    if next_number > np.iinfo(LABEL).max:
        raise TooLarge("This line of refits has used up its cluster numbers. Cluster again without `align_to`.")
    fresh = dict(zip(unmatched, range(earlier.next_number, next_number), strict=True))
    numbers = matches | fresh
    numbering = np.array([numbers[cluster] for cluster in range(len(numbers))], LABEL)

    def by_new_number[Value](by_cluster: dict[int, Value]) -> dict[int, Value]:
        return {numbers.get(cluster, OUTLIER): value for cluster, value in by_cluster.items()}

    kept_names = {number: earlier.names[number] for number in matches.values()}
    own_names = {fresh[cluster]: without_number(clustering.names[cluster], cluster) for cluster in unmatched}
    new_names = numbered_apart(own_names, taken=kept_names.values())
    retired_names = {number: name for number, name in earlier.names.items() if number not in kept_names}
    labels = renumbered(clustering.labels, numbering)
    details = clustering.candidate.details | {
        "moved": _moves(previous.labels, clustering.labels, numbers),
        "new": _listed(new_names),
        "retired": _listed(retired_names),
    }
    predictor = clustering.predictor
    sizes = by_new_number(clustering.sizes)
    weighted_sizes = by_new_number(predictor.weighted_sizes)
    return replace(
        clustering,
        candidate=clustering.candidate.model_copy(update={"details": details} | weighted_fields(sizes, weighted_sizes)),
        row_values=clustering.row_values | {"cluster": labels, "previous": previous.labels},
        names=kept_names | new_names,
        sizes=sizes,
        cluster_scores=by_new_number(clustering.cluster_scores),
        descriptors=by_new_number(clustering.descriptors),
        predictor=replace(
            predictor,
            numbering=renumbered(predictor.numbering, numbering),
            reference_labels=renumbered(predictor.reference_labels, numbering),
            weighted_sizes=weighted_sizes,
            numbers_used=next_number,
        ),
    )


def _matches(previous: Previous, clustering: Clustering) -> dict[int, int]:
    """The earlier number of each new cluster that has a match."""
    overlaps = cross_tabulate(previous.memberships, clustering.labels, previous.weights)
    unions = overlaps.sum(axis=1, keepdims=True) + overlaps.sum(axis=0) - overlaps
    is_same = overlaps > SAME_CLUSTER * unions
    without_outliers = is_same[1:, 1:]
    return {new: old for old, new in np.argwhere(without_outliers).tolist()}


def _moves(old_labels: Ints, new_labels: Ints, new_numbers: dict[int, int]) -> list[dict[str, int]]:
    overlaps = cross_tabulate(old_labels, new_labels, np.ones(len(new_labels)))
    origins = [OUTLIER, *range(len(overlaps) - 1)]
    destinations = [OUTLIER, *(new_numbers[cluster] for cluster in range(len(new_numbers)))]
    return [
        {"from": origins[old], "to": destinations[new], "rows": int(overlaps[old, new])}
        for old, new in np.argwhere(overlaps)
    ]


def _listed(names: dict[int, str]) -> list[dict[str, int | str]]:
    return [{"cluster": number, "name": name} for number, name in sorted(names.items())]
