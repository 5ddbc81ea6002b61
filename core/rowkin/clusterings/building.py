"""From scored partitions to clusterings: named, described, and with what later requests need."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from rowkin.clusterings.clustering import Clustering, weighted_fields
from rowkin.clusterings.describer import Describer
from rowkin.clusterings.recipes import recipe_of
from rowkin.features.source import Source
from rowkin.features.table import Table
from rowkin.indices.inputs import SharedStatistics, Statistics
from rowkin.indices.scoring import Scorecard
from rowkin.kernels.arrays import LABEL
from rowkin.models.exemplars import Exemplars, Vote
from rowkin.models.predictor import Predictor
from rowkin.models.reference import ReferenceSample
from rowkin.partitions.partition import Partition
from rowkin.results import OUTLIER, Candidate
from rowkin.specs.jobs import ScoredJob

GIVEN_RECIPE = {"name": "mixture"}
"""What fits the resamples of a partition that was made elsewhere."""


def build_clusterings(
    spec: ScoredJob,
    source: Source,
    shared: SharedStatistics,
    cards: list[Scorecard],
    describe_only: Table | None,
    id_prefix: str,
) -> list[Clustering]:
    """A clustering for each of the job's partitions, which `cards` score in the same order.

    `describe_only` has the columns that describe the clusters, but did not shape them.
    """
    reference = ReferenceSample.of(shared.table, shared.metric)
    voters = Exemplars(reference.features, shared.metric)
    describer = Describer(spec, source, shared, reference, describe_only)

    def build(position: int, card: Scorecard) -> Clustering:
        statistics = shared[position]
        partition = statistics.partition
        sizes = dict(enumerate(partition.sizes))
        weighted_sizes = _weighted_sizes(partition, shared.table)
        predictor = _predictor(partition, shared.table, reference, voters)
        candidate = Candidate(
            **dict(partition.preview),
            **weighted_fields(sizes, weighted_sizes),
            clustering_id=f"{id_prefix}{position}",
            scores=card.scores,
            details=partition.fit.details if partition.fit else {},
        )
        return Clustering(
            candidate,
            _row_values(statistics, card),
            names=dict(enumerate(describer.names(position))),
            sizes=sizes,
            cluster_scores=_cluster_scores(card, partition.k),
            descriptors=dict(enumerate(describer.descriptors(position))),
            predictor=replace(predictor, weighted_sizes=weighted_sizes),
            recipe=recipe_of(partition.fit, spec) if partition.fit else None,
        )

    return [build(position, card) for position, card in enumerate(cards)]


def _weighted_sizes(partition: Partition, table: Table) -> dict[int, float]:
    """In the units of the column of row weights, if there is one."""
    if not table.encoder.row_weights:
        return {}
    of_outliers = table.weights[partition.labels == OUTLIER].sum() if partition.outliers else 0
    weights = dict(enumerate(partition.weights)) | {OUTLIER: of_outliers}
    return {number: float(weight / table.encoder.row_weight_factor) for number, weight in weights.items()}


def _cluster_scores(card: Scorecard, k: int) -> dict[int, dict[str, float]]:
    scores: dict[int, dict[str, float]] = {cluster: {} for cluster in range(k)}
    for index, values in card.per_cluster.items():
        for cluster, value in enumerate(values.tolist()):
            if math.isfinite(value):
                scores[cluster][index] = value
    return scores


def _row_values(statistics: Statistics, card: Scorecard) -> dict[str, Any]:
    labels = statistics.partition.labels
    values: dict[str, Any] = {"cluster": labels}
    if "silhouette" in card.per_cluster:
        values["silhouette"] = statistics.pair_means.silhouette_column(len(labels))
    return values


def _predictor(partition: Partition, table: Table, reference: ReferenceSample, voters: Exemplars) -> Predictor:
    labels = partition.labels[reference.rows]
    fit = partition.fit
    if fit:
        return Predictor(table.encoder, fit.model, partition.numbering, fit.hierarchy, reference, labels, fit.recipe)
    # A partition made elsewhere has no model, so its rows vote on new ones.
    unchanged = np.arange(partition.k, dtype=LABEL)
    return Predictor(table.encoder, Vote(voters, labels), unchanged, None, reference, labels, GIVEN_RECIPE)
