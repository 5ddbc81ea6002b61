"""A labelled table as the chooser learns from it: its pool's inputs, and how good each partition is."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rowkin.algorithms.base import Context
from rowkin.distances.space import Metric
from rowkin.features.choice import feature_kinds
from rowkin.features.source import Source
from rowkin.features.table import Table
from rowkin.host import Host
from rowkin.kernels import parallel
from rowkin.kernels.arrays import LABEL
from rowkin.selection.chooser import inputs_of
from rowkin.selection.measures import Measured, measure
from rowkin.selection.pool import PartitionPool, fit_pool
from rowkin.selection.search import SearchPlan, ks_around
from rowkin.specs.base import MAX_K
from rowkin.specs.features import FeatureSpec
from rowkin.specs.jobs import DEFAULT_BUDGET, DEFAULT_MAX_K
from rowkin.statistics.contingency import Contingency
from rowkin.views.catalogue import views_of
from rowkin.views.outliers import least_cluster_size
from training.tables import LabelledTable, training_tables

WRONG_K = 0.85
"""What a generated table's partition keeps of its ARI if its k is wrong. The ARI alone hardly misses a small group."""


@dataclass(frozen=True, eq=False)
class Example:
    table: LabelledTable
    pool: PartitionPool
    measured: Measured
    inputs: np.ndarray
    """(partitions, inputs)."""
    aris: np.ndarray
    """(partitions,): against the classes, estimated from the searched sample."""
    is_allowed: np.ndarray
    """(partitions,): those whose clusters are large enough."""

    @classmethod
    def of(cls, labelled):
        views = views_of(_context(labelled))
        rows, ks, tried = _plan(labelled, views)
        sample = views.sample(rows)
        classes = pd.factorize(labelled.frame["truth"])[0].astype(LABEL)
        pool = fit_pool(views, tried, rows)
        # A search looks more closely around its best k, which here is taken to be the tried one nearest the truth.
        nearest = min(tried, key=lambda k: abs(k - labelled.k))
        if closer := ks_around(nearest, tried, ks):
            pool += fit_pool(views, closer, rows)
        measured = measure(pool, views, rows)
        is_allowed = pool.smallest_clusters(sample.features.weights) >= least_cluster_size(views.context.table)
        inputs = inputs_of(pool, measured).astype(np.float32)
        return cls(labelled, pool, measured, inputs, _aris(pool, sample, classes), is_allowed | ~is_allowed.any())

    @property
    def targets(self):
        """(partitions,): the ARI above the pool's mean, on a scale on which hard tables count nearly as easy ones."""
        gains = self.aris
        if self.table.suite == "generated":
            gains = gains * np.where(self.pool.ks == self.table.k, 1, WRONG_K)
        return (gains - gains.mean()) / (gains.max() + 0.1)


def all_examples():
    """Of the public tables, and then of the generated ones."""
    return list(parallel.stream(Example.of, training_tables()))


def searched_sample(labelled):
    """The rows that a table's pool partitions."""
    views = views_of(_context(labelled))
    return views.sample(_plan(labelled, views).rows)


def _plan(labelled, views):
    ks = list(range(2, labelled.most_k + 1))
    highest_k = MAX_K if labelled.most_k == DEFAULT_MAX_K else ks[-1]
    return SearchPlan.of(views, ks, DEFAULT_BUDGET, highest_k)


def _context(labelled):
    source = Source.of(labelled.frame)
    spec = FeatureSpec(kinds=labelled.kinds)
    host = Host()
    table = Table.read(source, feature_kinds(spec, source, {"truth": "It is the truth."}), spec, host)
    return Context(table, Metric("euclidean"), seed=0, memory=host.memory)


def _aris(pool, sample, classes):
    """Equal rows may differ in class, so each of the table's rows counts by itself."""
    weights = (sample.features.weights / np.bincount(sample.merged_into))[sample.merged_into]
    tables = (Contingency.of(labels[sample.merged_into], classes[sample.rows], weights) for labels in pool.labels)
    return np.array([table.adjusted_rand for table in tables])
