"""Hennig's (2007) cluster-wise stability: how much of each cluster comes back when the rows are resampled."""

import numpy as np
from pydantic import TypeAdapter

from rowkin.algorithms.base import Context
from rowkin.distances.space import Metric
from rowkin.features.batch import Features
from rowkin.features.table import Table
from rowkin.features.view import Chain
from rowkin.host import Host
from rowkin.kernels import parallel
from rowkin.kernels.arrays import Floats, Ints, Mask
from rowkin.models.base import Viewed
from rowkin.models.predictor import Predictor
from rowkin.partitions.fitting import fit_algorithm
from rowkin.partitions.labelling import label_table
from rowkin.partitions.partition import Partition
from rowkin.results import ClusterStability, Stability
from rowkin.specs.algorithm import AlgorithmSpec
from rowkin.specs.algorithms import Algorithm

DISSOLVED = 0.5
_parse = TypeAdapter[Algorithm](Algorithm).validate_python


def stability(predictor: Predictor, resamples: int, rows: int, seed: int, host: Host) -> Stability:
    """Fit again on bootstrap samples, each row taken once, and match each cluster by its best Jaccard similarity."""
    features, labels = _stratified(predictor.reference.features, predictor.reference_labels, rows)
    numbers = np.unique(labels)
    spec, features, metric = _as_fitted(predictor, features)

    def resample(number: int) -> Floats:
        drawn = np.unique(np.random.default_rng([seed, number]).integers(len(labels), size=len(labels)))
        context = Context(Table.of(features.take(drawn)), metric, seed + number, host.memory)
        partitions, _ = label_table(context.table, fit_algorithm(spec, context, [len(numbers)]))
        found = min(partitions, key=lambda partition: abs(partition.k - len(numbers)), default=None)
        return _best_jaccards(labels[drawn] == numbers[:, None], found) if found else np.zeros(len(numbers))

    similarities = np.ma.masked_invalid(parallel.each(resample, range(resamples)))
    means, dissolved = similarities.mean(axis=0).filled(0), (similarities < DISSOLVED).mean(axis=0).filled(1)
    clusters = [
        ClusterStability(cluster=number, jaccard=mean, dissolved=share)
        for number, mean, share in zip(numbers, means, dissolved, strict=True)
    ]
    return Stability(resamples=resamples, sample_rows=len(labels), clusters=clusters)


def _as_fitted(predictor: Predictor, features: Features) -> tuple[AlgorithmSpec, Features, Metric]:
    """The algorithm, and the rows and distance as it saw them. A view is kept, while an embedding is made anew."""
    spec = _parse(predictor.recipe)
    views = []
    model = predictor.model
    while isinstance(model, Viewed):
        views.append(model.view)
        model = model.model
    if spec.reduce or spec.about.needs_extra:
        views = views[:-1]
    if not views:
        return spec, features, predictor.reference.metric
    viewed = Chain(tuple(views)).apply(features)
    return spec.model_copy(update={"view": None}), viewed, Metric.plain(viewed.encoder)


def _stratified(features: Features, labels: Ints, rows: int) -> tuple[Features, Ints]:
    """About that many rows. Each cluster gives its share, but a rare one gives enough to be found at all."""
    kept, stands_for = [], []
    for number in np.unique(labels[labels >= 0]):
        inside = np.flatnonzero(labels == number)
        step = max(1, min(-(-len(labels) // rows), len(inside) // 20))
        kept.append(inside[::step])
        stands_for.append(features.weights[kept[-1]] * step)
    places, weights = np.concatenate(kept), np.concatenate(stands_for)
    return features.take(places, weights / weights.min()), labels[places]


def _best_jaccards(members: Mask, found: Partition) -> Floats:
    """For each line of `members`; NaN for a cluster that the resample missed altogether."""
    ours, theirs = members.astype(float), (found.labels == np.arange(found.k)[:, None]).astype(float)
    shared = ours @ theirs.T
    best = (shared / (ours.sum(axis=1)[:, None] + theirs.sum(axis=1) - shared)).max(axis=1)
    return np.where(members.any(axis=1), best, np.nan)
