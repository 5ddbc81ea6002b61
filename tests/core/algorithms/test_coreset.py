"""What a sample of a large table must keep, and what the last pass over all its rows must put right."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from rowkin.algorithms.coreset import coreset
from tests.support import cluster, read


def test_a_coreset_keeps_a_few_remote_rows_at_about_their_own_weight():
    rows = np.random.default_rng(0).normal(size=(20_000, 10))
    rows[:10] += 100 * np.eye(10)
    kept = coreset(read(rows, scale="none").pool, 300).features
    is_remote = kept.values.max(axis=1) > 50
    assert kept.weights[is_remote] == pytest.approx(np.ones(10), abs=0.3)
    assert kept.weights.sum() == pytest.approx(len(rows), rel=0.05)


@pytest.fixture
def small_pool(monkeypatch):
    monkeypatch.setattr("rowkin.features.table.POOL_ROWS", 2000)


def two_remote_groups():
    """So far apart that memberships are 0 or 1. A sample's means miss the groups' by about 0.02."""
    group = np.arange(6000) % 2
    return pd.DataFrame(np.random.default_rng(0).normal(1000 * group[:, None], 1, (6000, 2))).add_prefix("x"), group


def placed(frame, algorithm, k, **features):
    model = cluster(frame, algorithm, k, features=features).predictor.model
    return model.place(read(frame, **features).whole)


@pytest.mark.usefixtures("small_pool")
@pytest.mark.parametrize("algorithm", ["kmeans", "kprototypes", "fuzzy_cmeans"])
def test_centres_from_a_sample_end_at_the_means_of_all_rows(algorithm):
    frame, group = two_remote_groups()
    distances = np.linalg.norm(frame - frame.groupby(group).transform("mean"), axis=1)
    assert placed(frame, algorithm, 2, scale="none").distances == pytest.approx(distances, abs=1e-4)


@pytest.mark.usefixtures("small_pool")
def test_a_mixture_from_a_sample_ends_at_the_estimates_from_all_rows():
    rows = np.random.default_rng(0).normal(size=(6000, 2))
    plain = norm.logpdf(rows, rows.mean(axis=0), rows.std(axis=0)).sum(axis=1)
    assert placed(rows, "mixture", 1, scale="none").log_likelihoods == pytest.approx(plain)


@pytest.mark.usefixtures("small_pool")
def test_modes_from_a_sample_end_at_the_modes_of_all_rows():
    frame = pd.DataFrame(np.random.default_rng(0).choice(list("abcd"), (6000, 10))).add_prefix("c")
    mismatches = (frame != frame.mode().iloc[0]).sum(axis=1)
    assert placed(frame, "kmodes", 1).distances.tolist() == mismatches.tolist()
