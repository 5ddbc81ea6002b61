"""Helpers for tests of the library."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rowkin.features.source import Source
from rowkin.features.table import Table
from rowkin.host import Host
from rowkin.jobs.checks import feature_kinds
from rowkin.pipeline import run
from rowkin.specs.features import FeatureSpec
from rowkin.specs.jobs import Cluster, Validate

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"


def shared(path):
    """A file of reference material, which lives beside the checkout."""
    if not (SHARED / path).exists():
        pytest.skip("the reference folder ../shared is absent")
    return SHARED / path


def expected(name):
    return json.loads(shared(f"expected/{name}.json").read_text())


def cluster(data, algorithm, k=None, **spec):
    algorithm = {"name": algorithm} if isinstance(algorithm, str) else algorithm
    return run(data, Cluster(algorithm=algorithm, k=k, **{"indices": []} | spec)).clusterings[0]


def validate(data, labels, **spec):
    return run(pd.DataFrame(data).assign(given=labels), Validate(labels=["given"], **spec)).clusterings[0]


def values(clustering):
    return {name: score.value for name, score in clustering.candidate.scores.items()}


def groups(labels):
    return {frozenset(np.flatnonzero(np.asarray(labels) == label).tolist()) for label in set(labels)}


def random_table(seed, rows=90, numbers=3, categories=2, gaps=0.0):
    """Three loose groups, with tied values and repeated rows."""
    random = np.random.default_rng(seed)
    group = random.integers(3, size=rows)
    table = {f"x{j}": (random.normal(size=3)[group] * 2 + random.normal(size=rows)).round(1) for j in range(numbers)}
    for j in range(categories):
        codes = np.where(random.random(rows) < 0.7, (group + j) % 3, random.integers(4, size=rows))
        table[f"c{j}"] = np.array(list("abcd"))[codes]
    frame = pd.DataFrame(table)
    frame.iloc[-5:] = frame.iloc[:5].to_numpy()
    return frame.mask(random.random(frame.shape) < gaps).astype(frame.dtypes), group


def read(data, **features):
    source, spec = Source.of(data), FeatureSpec(**features)
    return Table.read(source, feature_kinds(spec, source, []), spec, Host())
