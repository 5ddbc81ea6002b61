"""QROCK (Dutta, Mahanta and Pujari 2005): the connected components of ROCK's neighbour graph."""

from collections.abc import Iterator

import numpy as np

from rowkin.algorithms.base import Context, Fit, Fits, NoFit
from rowkin.algorithms.hierarchical import agglomerate, check_tree_fits
from rowkin.algorithms.rock.links import connected
from rowkin.algorithms.rock.rows import Rows, as_thetas, least_sizes
from rowkin.distances.components import components
from rowkin.distances.tiles import distance_matrix
from rowkin.errors import TooLarge
from rowkin.kernels.arrays import LABEL, Ints
from rowkin.specs.jobs import DEFAULT_MAX_K
from rowkin.specs.rock import QRock, standard_f

MOST_THETAS = 30


def fit(spec: QRock, context: Context, ks: list[int]) -> Fits:
    context.note_binning(spec.name)
    rows = Rows.of(context, spec)
    context.note_sampling(spec.name, rows.sample)
    if spec.theta != "auto":
        return [_at(theta, spec, rows) for theta in spec.thetas]
    check_tree_fits(len(rows.sample), context.memory)
    return _searched(rows, ks)


def _at(theta: float, spec: QRock, rows: Rows) -> Fit:
    labels = connected(rows.graph(theta))
    if labels.max() > np.iinfo(LABEL).max - 3:
        raise TooLarge(f"At θ = {theta:g} nearly every row is alone. Lower θ.")
    fields = {"details": {"theta": theta}, "setting": f"at theta={theta:g}" if isinstance(spec.theta, list) else ""}
    return rows.fit(None, labels.astype(LABEL), theta, standard_f(theta), "keep", **fields)


def _searched(rows: Rows, ks: list[int]) -> Fits:
    """For each k, the θ whose sizeable components, joined into k, have the best silhouette once the rest are placed."""
    best: dict[int | None, Fit] = {}
    for theta, labels in _components_by_theta(rows):
        for k in ks or range(2, DEFAULT_MAX_K + 1):
            for least in least_sizes(len(rows), k):
                found = rows.settle(labels, k, least) if (np.bincount(labels) >= least).sum() <= 20 * k else None
                if found and (k not in best or found.silhouette > best[k].details["mismatch_silhouette"] + 1e-9):
                    details = {"theta": theta, "minimum_size": least, "mismatch_silhouette": found.silhouette}
                    best[k] = rows.fit(k, found.labels, theta, standard_f(theta), "assign", details=details)
    if not ks:
        ranked = sorted(best.values(), key=lambda one: -one.details["mismatch_silhouette"])
        return ranked[:1] or [NoFit(None, "No θ gives several components of a real size.")]
    return [best.get(k) or NoFit(k, "No θ gives that many components of a real size.") for k in ks]


def _components_by_theta(rows: Rows) -> Iterator[tuple[float, Ints]]:
    """The components change only at the heights of the single-linkage tree, so one tree serves every θ."""
    distinct = rows.sample.features
    pairs, apart = agglomerate(distance_matrix(rows.exemplars.metric.space(distinct)), distinct.weights, "single")
    levels = np.append(1 - apart[apart < 1 - 1e-9], 1.0)
    if len(thetas := as_thetas(levels)) > MOST_THETAS:
        thetas = as_thetas(np.quantile(levels, np.linspace(0, 1, MOST_THETAS) ** 2, method="lower"))
    for theta in thetas:
        yield theta, components(len(rows.sample), pairs[1 - apart >= theta - 1e-9])[rows.copies]
