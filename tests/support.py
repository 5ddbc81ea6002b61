"""Helpers and generated tables for tests of the library."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rowkin.algorithms.base import Context
from rowkin.clusterings.earlier import Earlier
from rowkin.distances.space import Metric
from rowkin.features.choice import feature_kinds
from rowkin.features.source import Source, as_table
from rowkin.features.table import Table
from rowkin.host import Host
from rowkin.jobs.generate import mixed_blobs
from rowkin.models.format import read_predictors, write_predictors
from rowkin.pipeline import run
from rowkin.results import OUTLIER, Candidate
from rowkin.specs.features import FeatureSpec
from rowkin.specs.jobs import Cluster, Validate

ROOT = Path(__file__).parents[1]


def read(data, **features):
    source = Source.of(data)
    spec = FeatureSpec(**features)
    return Table.read(source, feature_kinds(spec, source, {}), spec, Host())


def context_of(data):
    """What an algorithm is given, for a test of one of its parts."""
    return Context(read(data), Metric("euclidean"), seed=0, memory=2**30)


def cluster(data, algorithm, k=None, **spec):
    """One clustering, by an algorithm's name or its whole spec. It has no scores unless `indices` asks for some."""
    if isinstance(algorithm, str):
        algorithm = {"name": algorithm}
    spec.setdefault("indices", [])
    return run(data, Cluster(algorithm=algorithm, k=k, **spec)).clusterings[0]


def validate(data, labels, **spec):
    return run(pd.DataFrame(data).assign(given=labels), Validate(labels=["given"], **spec)).clusterings[0]


def assigned(clustering, data):
    """The clusters of the rows of `data`, by a model that has been stored and read back."""
    [predictor] = read_predictors(write_predictors([clustering.predictor]))
    [batch] = as_table(data).combine_chunks().to_batches()
    return [assignment.cluster for assignment in predictor.assign(batch)]


def as_earlier(clustering):
    """The clustering as a later job is given it, to align to or to assign under."""
    candidate = clustering.candidate
    sizes = clustering.sizes | {OUTLIER: candidate.outliers}
    return Earlier(clustering.predictor, candidate.algorithm, candidate.variant, clustering.names, sizes)


def built_candidate(algorithm, k, **scores):
    """A candidate that no job made, with these values of indices."""
    fields = {"algorithm": algorithm, "variant": algorithm, "k": k, "sizes": [1] * k, "outliers": 0, "details": {}}
    scored = {index: {"value": value} for index, value in scores.items()}
    return Candidate(clustering_id=f"{algorithm}{k}", scores=scored, **fields)


def one_cloud(rows=300):
    """A table with no groups."""
    return pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 3)), columns=["x", "y", "z"])


def values(clustering):
    return {name: score.value for name, score in clustering.candidate.scores.items()}


def assert_same_scores(found, expected):
    """The same indices are null, and the others agree. Nulls alone prove nothing, so at least one has a value."""
    assert found.keys() == expected.keys()
    defined = [name for name in expected if expected[name] is not None]
    assert {name for name in found if found[name] is not None} == set(defined)
    assert defined, "Every score is null."
    for name in defined:
        assert found[name] == pytest.approx(expected[name], rel=1e-7, abs=1e-9), name


def groups(labels):
    """A partition as sets of rows, which is the same however its clusters are numbered."""
    return {frozenset(np.flatnonzero(np.asarray(labels) == label).tolist()) for label in set(labels)}


def random_table(seed, rows=90, numbers=3, categories=2, gaps=0.0):
    """Three loose groups, with tied values and repeated rows. Returns the table and each row's group."""
    random = np.random.default_rng(seed)
    group = random.integers(3, size=rows)
    table = {f"x{j}": (random.normal(size=3)[group] * 2 + random.normal(size=rows)).round(1) for j in range(numbers)}
    for j in range(categories):
        codes = np.where(random.random(rows) < 0.7, (group + j) % 3, random.integers(4, size=rows))
        table[f"c{j}"] = np.array(list("abcd"))[codes]
    frame = pd.DataFrame(table)
    frame.iloc[-5:] = frame.iloc[:5].to_numpy()
    return frame.mask(random.random(frame.shape) < gaps).astype(frame.dtypes), group


def scrambled(frame, seed):
    """The columns in another order, and named by their new places. Returns the table and each column's old name."""
    order = np.random.default_rng(seed).permutation(frame.columns).tolist()
    old_names = {f"column {place}": name for place, name in enumerate(order)}
    return frame[order].set_axis(list(old_names), axis=1), old_names


def rescaled(frame, seed):
    """Each number in units of its own, from 1e-300 to 1e300, both of which are among them."""
    numbers = frame.select_dtypes("number").columns
    random = np.random.default_rng(seed)
    exponents = random.permutation([-300, 300, *random.uniform(-300, 300, len(numbers) - 2)])
    return frame.assign(**{name: frame[name] * 10.0**power for name, power in zip(numbers, exponents, strict=True)})


def p_values():
    """Two groups, and a column most of whose values are near 1e-300. Returns the table and each row's group."""
    random = np.random.default_rng(0)
    group = np.arange(200) % 2
    frame = pd.DataFrame(random.normal(size=(200, 3)) + 6 * group[:, None]).add_prefix("x")
    return frame.assign(p=random.random(200) * np.where(np.arange(200) % 10, 1e-300, 1)), group


def separate_blobs(numbers=5, categories=5, gaps=0.0, rows=300):
    """Three groups that any algorithm should find. Returns the table and each row's group."""
    frame = mixed_blobs(rows, 3, numbers, categories, deviation=0.06, seed=1).to_pandas()
    truth = frame.pop("truth")
    return frame.mask(np.random.default_rng(0).random(frame.shape) < gaps), truth


def overlapping_blobs(seed):
    """300 rows in four overlapping groups, then the first 20 again. No other distances are tied."""
    frame = mixed_blobs(300, 4, 4, 2, deviation=0.2, seed=seed).to_pandas().drop(columns="truth")
    return pd.concat([frame, frame[:20]], ignore_index=True)
