"""QROCK (Dutta, Mahanta and Pujari 2005): the connected components of ROCK's neighbour graph."""

from collections.abc import Iterator

import numpy as np

from rowkin.algorithms.agglomeration import agglomerate, check_tree_fits
from rowkin.algorithms.base import Context, Fit, Fits, NoFit
from rowkin.algorithms.rock.graph import connected_components
from rowkin.algorithms.rock.leftovers import Reduction, minimum_sizes, reduce_to_k
from rowkin.algorithms.rock.rows import ROUNDING, Rows, as_thetas
from rowkin.distances.components import components
from rowkin.distances.tiles import distance_matrix
from rowkin.errors import TooLarge
from rowkin.kernels.arrays import LABEL, Floats, Ints
from rowkin.specs.jobs import DEFAULT_MAX_K
from rowkin.specs.rock import QRock, standard_f

HIGHEST_LABEL = np.iinfo(LABEL).max - 3
"""It leaves room to shift labels past the negative ones when they are counted."""
MOST_THETAS = 30
MOST_COMPONENTS_PER_CLUSTER = 20
"""With more, the result would be the work of average linkage and not of QROCK."""
LEAST_GAIN = 1e-9
"""In silhouette, for a higher θ or minimum size to replace a lower one."""


def fit(spec: QRock, context: Context, ks: list[int]) -> Fits:
    context.note_binning(spec.name)
    rows = Rows.of(context, spec)
    context.note_sampling(spec.name, rows.sample)
    if spec.theta != "auto":
        return [_at_given_theta(rows, theta) for theta in spec.thetas]
    check_tree_fits(len(rows.sample), context.memory)
    if ks:
        best = _search(rows, ks)
        return [best.get(k) or NoFit(k, "No θ gives that many components of a real size.") for k in ks]
    best = _search(rows, list(range(2, DEFAULT_MAX_K + 1)))
    if not best:
        return [NoFit(None, "No θ gives several components of a real size.")]
    return [max(best.values(), key=_silhouette)]


def _at_given_theta(rows: Rows, theta: float) -> Fit:
    labels = connected_components(rows.neighbour_graph(theta))
    if labels.max() > HIGHEST_LABEL:
        raise TooLarge(f"At θ = {theta:g} nearly every row is alone. Lower θ.")
    return rows.as_fit(None, labels.astype(LABEL), theta, standard_f(theta), "keep", details={"theta": theta})


def _search(rows: Rows, ks: list[int]) -> dict[int, Fit]:
    """For each k that some θ gives, the θ whose components have the best silhouette once they are reduced to k."""
    best: dict[int, Fit] = {}
    for theta, labels in _components_by_theta(rows):
        sizes = np.bincount(labels)
        for k in ks:
            for minimum_size in minimum_sizes(len(rows), k):
                if (sizes >= minimum_size).sum() > MOST_COMPONENTS_PER_CLUSTER * k:
                    continue
                reduction = reduce_to_k(rows, labels, k, minimum_size)
                if reduction is None:
                    continue
                if k not in best or reduction.silhouette > _silhouette(best[k]) + LEAST_GAIN:
                    best[k] = _fit_of_reduction(rows, reduction, k, theta)
    return best


def _fit_of_reduction(rows: Rows, reduction: Reduction, k: int, theta: float) -> Fit:
    details = {"theta": theta, "minimum_size": reduction.minimum_size, "mismatch_silhouette": reduction.silhouette}
    return rows.as_fit(k, reduction.assigned, theta, standard_f(theta), "assign", details=details)


def _silhouette(found: Fit) -> float:
    return found.details["mismatch_silhouette"]


def _components_by_theta(rows: Rows) -> Iterator[tuple[float, Ints]]:
    """The components change only at the heights of the single-linkage tree, so one tree serves every θ."""
    distinct = rows.sample.features
    pairs, heights = agglomerate(distance_matrix(rows.exemplars.metric.space(distinct)), distinct.weights, "single")
    for theta in _thetas(heights):
        are_neighbours = 1 - heights >= theta - ROUNDING
        labels = components(len(distinct), pairs[are_neighbours])
        yield theta, labels[rows.copies]


def _thetas(heights: Floats) -> list[float]:
    """The similarities above 0 at which components join, and 1. Of many, it keeps mostly low ones, which leave few."""
    similarities = np.append(1 - heights[heights < 1 - ROUNDING], 1.0)
    thetas = as_thetas(similarities)
    if len(thetas) <= MOST_THETAS:
        return thetas
    quantiles = np.linspace(0, 1, MOST_THETAS) ** 2
    return as_thetas(np.quantile(similarities, quantiles, method="lower"))
