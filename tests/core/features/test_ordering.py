"""The order of the features, and of a sampled pool's rows, follows from the cells alone."""

import itertools

import numpy as np
import pandas as pd
import pytest

from rowkin.pipeline import run
from rowkin.specs.jobs import Sweep
from tests.support import random_table, read, scrambled, validate, values


def like_distributions(seed):
    """Columns of each kind that are shuffles of one another, so that only their rows tell them apart."""
    random = np.random.default_rng(seed)
    columns = {"x": np.arange(60.0), "c": list("abc" * 20), "b": [["p"], ["p", "q"], [], ["r"]] * 15}
    return pd.DataFrame(
        {f"{name}{j}": [cells[i] for i in random.permutation(60)] for name, cells in columns.items() for j in range(4)}
    )


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("make", [like_distributions, lambda seed: random_table(seed, 90, 5, 5, gaps=0.05)[0]])
def test_features_are_in_one_order_whatever_their_places_names_units_and_rows(make, seed, monkeypatch):
    frame = make(seed)
    expected = read(frame).encoder.names
    monkeypatch.setattr("rowkin.features.source.batch_rows", lambda _: 16)
    moved = frame.sample(frac=1, random_state=seed).assign(x0=lambda table: table["x0"] * 2.54 - 7)
    renamed, old_names = scrambled(moved, seed)
    assert [old_names[name] for name in read(renamed).encoder.names] == expected


def test_names_decide_between_columns_that_are_alike_in_every_way():
    frame = pd.DataFrame(itertools.product([0, 1, 2], repeat=3), columns=["b", "C", "a"])
    assert read(frame).encoder.names == read(frame.iloc[:, ::-1]).encoder.names == ["a", "b", "C"]


def test_columns_are_listed_in_the_tables_order():
    frame, _ = scrambled(random_table(0, numbers=4, categories=4)[0], seed=0)
    encoder = read(frame).encoder
    assert encoder.columns == list(encoder.kinds) == list(frame)
    assert encoder.in_table_order(frame.columns[::-2]) == list(frame.columns[1::2])


@pytest.mark.parametrize(("numbers", "categories"), [(6, 0), (4, 4), (0, 6)])
def test_a_default_sweep_is_the_same_in_any_order_of_the_columns(numbers, categories):
    frame, _ = random_table(1, 200, numbers, categories, gaps=0.02)
    expected = run(frame, Sweep())
    found = run(scrambled(frame, seed=1)[0], Sweep())
    assert [one.labels.tolist() for one in found.clusterings] == [one.labels.tolist() for one in expected.clusterings]
    assert [values(one) for one in found.clusterings] == [values(one) for one in expected.clusterings]
    assert found.best.candidate.clustering_id == expected.best.candidate.clustering_id


def test_sampled_indices_are_the_same_in_any_order_of_the_columns():
    frame, labels = random_table(2, 3000, 4, 3)
    expected = validate(frame, labels, budget=0.001, distance="euclidean")
    assert not expected.candidate.scores["silhouette"].exact
    assert values(validate(scrambled(frame, seed=2)[0], labels, budget=0.001, distance="euclidean")) == values(expected)


@pytest.mark.parametrize("with_ratings", [False, True])
def test_rows_that_share_a_fingerprint_are_sampled_without_regard_to_their_order(with_ratings, monkeypatch):
    monkeypatch.setattr("rowkin.features.table.POOL_ROWS", 2000)
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": np.append(random.normal(size=4999), 1e18), "c": random.choice(list("ab"), 5000)})
    if with_ratings:
        frame["rating"] = random.integers(5, size=5000)
    expected = read(frame).pool.features.values
    assert np.array_equal(read(frame.sample(frac=1, random_state=0)).pool.features.values, expected)


def test_rows_that_share_a_fingerprint_are_sampled_without_regard_to_their_units(monkeypatch):
    monkeypatch.setattr("rowkin.features.table.POOL_ROWS", 2000)
    column = np.append(np.random.default_rng(0).normal(size=4999), 1e13)
    assert read({"x": column * 2.54 + 17}).pool.rows.tolist() == read({"x": column}).pool.rows.tolist()
