"""One suite for every index: a new entry in the registry inherits all of it."""

import numpy as np
import pandas as pd
import pytest

import rowkin.features.source
from rowkin.pipeline import run
from rowkin.specs.indices import INDICES
from rowkin.specs.jobs import Sweep, Validate
from tests.core import plain_indices
from tests.support import assert_same_scores, random_table, validate, values

SHAPES = {"numeric": (4, 0), "categorical": (0, 5), "mixed": (3, 2)}
CASES = [
    pytest.param(shape, distance, gaps, id=f"{shape}-{distance}-{'gaps' if gaps else 'whole'}")
    for shape, distances in {
        "numeric": ["euclidean", "manhattan", "cosine", "gower"],
        "categorical": ["hamming", "jaccard", "euclidean", "manhattan", "cosine"],
        "mixed": ["gower", "euclidean", "manhattan"],
    }.items()
    for distance in distances
    for gaps in (0, 0.15)
]
every_case = pytest.mark.parametrize(
    ("shape", "distance", "gaps"), [*CASES, ("mixed", "famd", 0.1), ("mixed", "jaccard", 0)]
)


def table(shape, gaps, seed=0, rows=150):
    frame, group = random_table(seed, rows, *SHAPES[shape], gaps)
    random = np.random.default_rng(seed)
    labels = np.where(random.random(rows) < 0.8, group, random.integers(-1, 11, rows))
    return frame.assign(truth=group), labels


def scores(frame, labels, distance, **spec):
    return values(validate(frame, labels, distance=distance, truth="truth", **spec))


def fitted_scores(frame, distance, **features):
    """The indices that need fitted models."""
    spec = Sweep(
        algorithms=[{"name": "mixture"}, {"name": "fuzzy_cmeans"}],
        k={"min": 2, "max": 3},
        indices=[name for name, index in INDICES.items() if index.needs not in (None, "truth")],
        distance=distance,
        truth="truth",
        features=features,
    )
    candidates = run(frame, spec).result.candidates
    return {(c.variant, c.k, name): score.value for c in candidates for name, score in c.scores.items()}


def everything(frame, labels, distance, **features):
    return scores(frame, labels, distance, features=features) | fitted_scores(frame, distance, **features)


def test_the_suite_reaches_every_index():
    found = everything(*table("mixed", 0), "gower")
    assert {key if isinstance(key, str) else key[2] for key, value in found.items() if value is not None} == set(
        INDICES
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("shape", "distance", "gaps"), CASES)
def test_agrees_with_the_plain_version(shape, distance, gaps, seed):
    frame, labels = table(shape, gaps, seed)
    plain = plain_indices.internal(frame.drop(columns="truth"), labels, distance)
    plain |= plain_indices.external(labels, frame["truth"].to_numpy())
    found = scores(frame, labels, distance)
    assert_same_scores({name: found[name] for name in plain}, plain)


@every_case
def test_relabelling(shape, distance, gaps):
    frame, labels = table(shape, gaps)
    renamed = pd.Series(labels).map(lambda label: None if label < 0 else f"group {label * 7 % 11}")
    assert_same_scores(scores(frame, renamed, distance), scores(frame, labels, distance))


@every_case
def test_row_order(shape, distance, gaps):
    frame, labels = table(shape, gaps)
    order = np.random.default_rng(1).permutation(len(frame))
    assert_same_scores(everything(frame.iloc[order], labels[order], distance), everything(frame, labels, distance))


@every_case
def test_units(shape, distance, gaps):
    frame, labels = table(shape, gaps)
    moved = frame.assign(**{name: frame[name] * 2.54e-7 + 3e-6 for name in frame if name[0] == "x"})
    assert_same_scores(everything(moved, labels, distance), everything(frame, labels, distance))


@every_case
def test_row_weights_count_as_duplicates(shape, distance, gaps):
    frame, labels = table(shape, gaps)
    copies = np.random.default_rng(2).integers(0, 4, len(frame))
    rows = np.repeat(np.arange(len(frame)), copies)
    weighted = everything(frame.assign(copies=copies), labels, distance, row_weights="copies")
    assert_same_scores(weighted, everything(frame.iloc[rows], labels[rows], distance))


@every_case
def test_the_unit_of_fractional_row_weights_does_not_matter(shape, distance, gaps):
    frame, labels = table(shape, gaps)
    weights = np.random.default_rng(2).random(len(frame))
    small, large = (
        scores(frame.assign(w=weights * unit), labels, distance, features={"row_weights": "w"}) for unit in (1e-3, 50)
    )
    assert_same_scores(small, large)


@pytest.mark.parametrize(("shape", "distance", "gaps"), CASES)
def test_column_weights_count_as_duplicates(shape, distance, gaps):
    frame, labels = table(shape, gaps)
    first = frame.columns[0]
    last = frame.columns[-2]
    repeated = frame.assign(again=frame[first], twice=frame[last], thrice=frame[last])
    assert_same_scores(
        scores(frame, labels, distance, features={"weights": {first: 2, last: 3}}), scores(repeated, labels, distance)
    )


@every_case
def test_batches_and_threads(shape, distance, gaps, monkeypatch):
    frame, labels = table(shape, gaps)
    whole = everything(frame, labels, distance)
    monkeypatch.setattr(rowkin.features.source, "batch_rows", lambda _: 37)
    monkeypatch.setenv("ROWKIN_THREADS", "3")
    batched = everything(frame, labels, distance)
    assert_same_scores(batched, whole)
    monkeypatch.setenv("ROWKIN_THREADS", "1")
    monkeypatch.setattr("rowkin.features.table.RESIDENT_CELLS", 0)
    assert_same_scores(everything(frame, labels, distance), batched)


def test_partitions_scored_together_score_as_they_do_alone():
    frame, _ = random_table(7, 300)
    random = np.random.default_rng(0)
    partitions = {f"p{k}": random.integers(-1, k, len(frame)) for k in (2, 5, 19)}
    together = run(frame.assign(**partitions), Validate(labels=list(partitions), distance="euclidean"))
    for clustering, labels in zip(together.clusterings, partitions.values(), strict=True):
        assert_same_scores(values(clustering), values(validate(frame, labels, distance="euclidean")))
