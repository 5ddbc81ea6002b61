"""What can be said of each partition in a pool without knowing the classes. Higher is better, where either is."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from rowkin.features.batch import Features
from rowkin.features.encoder import Encoder
from rowkin.kernels import parallel
from rowkin.kernels.arrays import Floats
from rowkin.selection.measures.agreement import Comparison, agreement
from rowkin.selection.measures.categories import LatentClasses, class_separations, information
from rowkin.selection.measures.gaussians import Gaussians, gaussian_separations, likelihood_gains, round_separations
from rowkin.selection.measures.graph import graph_cuts
from rowkin.selection.measures.silhouette import silhouette
from rowkin.selection.measures.stack import Measures, Stack
from rowkin.selection.pool import PartitionPool
from rowkin.selection.structure.separation import filled_from_mates
from rowkin.specs.algorithm import PILOT_ROWS, ViewName
from rowkin.views.catalogue import Views

SEPARATION_BOUNDS = (0.3, 30)
"""In standard deviations. Beyond these, two clusters are simply alike, or simply apart."""
DISTINCT = 3.6
DISTINCT_MARGIN = 0.25
"""Around this separation two clusters become distinct: the halves of a flat cloud reach 3.46."""
AMPLE_ROWS = 100
"""A cluster of this many rows is no more believable for having more."""


@dataclass(frozen=True, eq=False)
class Measured:
    """A pool's partitions, as the chooser sees them."""

    measures: Measures
    table: dict[str, float]
    """What holds for the whole table, such as its number of columns."""
    rand: Floats
    """(partitions, partitions): the ARI of each two."""

    @property
    def values(self) -> Floats:
        """(partitions, measures)."""
        return np.nan_to_num(np.column_stack(list(self.measures.values())))


def measure(pool: PartitionPool, views: Views, rows: int) -> Measured:
    """For partitions of `views.sample(rows)`, each with two clusters or more."""
    even = views.seen("even", rows)
    stack = Stack.of(pool.labels, even.weights)
    table_rows = views.context.table.pool.independent_rows
    # The chooser has learned from no larger samples than this.
    evidence = min(table_rows, PILOT_ROWS)
    has_numbers = bool(even.encoder.numbers)
    coordinates = _filled(pool, views, "components" if has_numbers else "leading", rows)
    filled = _filled(pool, views, "even", rows) if has_numbers else coordinates
    comparison = Comparison.of(stack)
    parts = [
        lambda: _models(stack, even, coordinates, evidence),
        lambda: agreement(stack, comparison, pool.methods, pool.members),
        lambda: _binned(stack, even, evidence),
        lambda: silhouette(stack, even),
        lambda: graph_cuts(stack, even),
        lambda: _separation("separation.all", stack, round_separations(stack, filled, evidence)),
        lambda: _sizes(stack, table_rows),
    ]
    measures: Measures = {}
    for part in parallel.stream(lambda work: work(), parts):
        measures |= part
    return Measured(measures, _about_table(even, coordinates, evidence), comparison.adjusted_rand)


def _filled(pool: PartitionPool, views: Views, view: ViewName, rows: int) -> Features:
    """The rows in that view, with no gaps in their numbers. Those would seem to form groups of their own."""
    features = views.seen(view, rows)
    gaps = np.isnan(features.values)
    if not gaps.any():
        return features
    finest = pool.labels[pool.ks.argmax()]
    return replace(features, values=filled_from_mates(features.values, gaps, finest, views.context.random()))


def _models(stack: Stack, even: Features, coordinates: Features, rows: float) -> Measures:
    """The clusters as Gaussians in the numbers, as latent classes in the categories, and as both at once."""
    gaussians = Gaussians.of(stack, coordinates, rows)
    apart, valleys = gaussian_separations(stack, gaussians)
    measures = likelihood_gains(stack, gaussians, rows) | _separation("separation", stack, apart)
    measures |= _valleys(stack, *(rows * valleys.T))

    classes = LatentClasses.of(stack, even, rows)
    measures |= information(stack, classes, rows)
    by_rest, by_leading = class_separations(stack, classes)
    gaussian_icl = np.maximum(measures["shared_icl"], measures["full_icl"])
    if not even.encoder.categories:
        joint_icl = gaussian_icl
    elif not even.encoder.numbers:
        joint_icl = measures["class_icl"]
        apart = by_rest
    else:
        joint_icl = gaussian_icl + measures["class_icl"] + stack.entropies  # Each has paid for the labels.
        apart = np.hypot(apart, by_rest)
    along_category = (np.minimum(by_leading, DISTINCT) / np.maximum(apart, 1)).max(axis=1)
    distinctness = expit((stack.least(apart.min(axis=1)) - DISTINCT) / DISTINCT_MARGIN)
    return (
        measures
        | _separation("joint_separation", stack, apart)
        | {
            "joint_icl": joint_icl,
            "not_along_category": -stack.most(along_category),
            "distinct_clusters": distinctness * np.log(stack.ks),
        }
    )


def _valleys(stack: Stack, floors: Floats, peaks: Floats) -> Measures:
    """From the (clusters,) rows at the floor and at the lower peak: the valleys' depths, and how far beyond chance."""
    depths = -np.log((floors / peaks).clip(0.02, 3))
    z_scores = (peaks - floors) / np.sqrt(peaks + floors)
    return {"valley": stack.mean(depths), "least_valley": stack.least(depths), "valley_z": stack.least(z_scores)}


def _binned(stack: Stack, even: Features, rows: float) -> Measures:
    """The clusters as latent classes in all columns, with numbers cut at their quartiles. This assumes no shape."""
    quartiles = np.quantile(even.scaled, [0.25, 0.5, 0.75], axis=0).T
    numbers = [
        number.model_copy(update={"edges": np.unique(edges).tolist(), "levels": []})
        for number, edges in zip(even.encoder.numbers, quartiles, strict=True)
    ]
    scaled = np.where(np.isnan(even.values), np.nan, even.scaled)
    binned = replace(even, encoder=Encoder(numbers=numbers, categories=even.encoder.categories), values=scaled).binned
    classes = LatentClasses.of(stack, binned, rows)
    apart, _ = class_separations(stack, classes)
    measures = information(stack, classes, rows) | _separation("separation", stack, apart)
    return {f"{name}.binned": values for name, values in measures.items()}


def _separation(name: str, stack: Stack, apart: Floats) -> Measures:
    """From the (clusters, most k) separations."""
    nearest = np.log(apart.min(axis=1).clip(*SEPARATION_BOUNDS))
    return {name: stack.mean(nearest), f"least_{name}": stack.least(nearest)}


def _sizes(stack: Stack, table_rows: float) -> Measures:
    smallest = stack.least(stack.sizes)
    return {
        "balance": stack.entropies / np.log(stack.ks),
        "smallest": np.log(smallest * stack.ks),
        "smallest_rows": np.log(np.minimum(smallest * table_rows, AMPLE_ROWS)),
        "largest": stack.most(stack.sizes),
    }


def _about_table(even: Features, coordinates: Features, rows: float) -> dict[str, float]:
    encoder = even.encoder
    covariance = np.atleast_2d(np.cov(coordinates.scaled.T, aweights=even.weights, bias=True))
    covariance /= np.trace(covariance) or 1.0  # Its squares could overflow.
    participation = (np.trace(covariance) ** 2 + 1e-300) / ((covariance**2).sum() + 1e-300)
    return {
        "rows": np.log(rows),
        "numbers": np.log1p(len(encoder.numbers)),
        "items": np.log1p(len(even.items.ids) / len(even)),
        "dimension": np.log(participation),
    }
