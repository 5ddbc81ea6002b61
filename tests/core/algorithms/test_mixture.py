"""Mixture models against scikit-learn's, and against the true likelihood."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import iqr, multivariate_normal
from sklearn.mixture import GaussianMixture

from rowkin.algorithms.mixture_em import best_of_starts
from rowkin.features.batch import Features
from rowkin.jobs.generate import mixed_blobs
from rowkin.models.mixture import MixtureFamily, MixtureModel
from rowkin.models.mixture_scales import LOWEST_FLOOR
from tests.core.plain_indices import euclidean_view
from tests.support import cluster, groups, read, values


@pytest.mark.parametrize(("ours", "theirs"), [("diagonal", "diag"), ("shared", "tied"), ("full", "full")])
def test_mixture_bic_is_scikit_learns(ours, theirs):
    frame = mixed_blobs(2000, 3, 4, 0, deviation=0.2).to_pandas().drop(columns="truth")
    found = cluster(frame, {"name": "mixture", "covariance": ours}, 3, indices=["bic", "icl"])
    view = euclidean_view(frame)
    peer = GaussianMixture(3, covariance_type=theirs, tol=1e-7, n_init=3, random_state=0).fit(view)
    shares = peer.predict_proba(view).clip(1e-300)
    icl = peer.bic(view) - 2 * (shares * np.log(shares)).sum()
    assert values(found) == pytest.approx({"bic": peer.bic(view), "icl": icl}, rel=1e-3)


def test_mixture_marginalises_gaps():
    random = np.random.default_rng(0)
    covariance = np.array([[1, 0.8, 0.3], [0.8, 1, 0.5], [0.3, 0.5, 1]])
    rows = random.multivariate_normal([0, 5, 9], covariance, 3000)
    rows[rows[:, 0] > 0.5, 1] = np.nan  # Missing at random, so the column's own mean is biased.
    rows[random.random(3000) < 0.3, 2] = np.nan
    found = cluster(rows, {"name": "mixture", "covariance": "full"}, 1, indices=["bic"], features={"scale": "none"})
    likelihood = 0
    for row in rows:
        seen = ~np.isnan(row)
        likelihood += multivariate_normal.logpdf(row[seen], np.array([0, 5, 9])[seen], covariance[np.ix_(seen, seen)])
    assert 0 < (9 * np.log(3000) - values(found)["bic"]) / 2 - likelihood < 15


def unequal_groups():
    """Two groups that differ in size and shape, with gaps, a rare level and repeated rows."""
    random = np.random.default_rng(0)
    large = random.multivariate_normal([0, 0], [[9, 4], [4, 4]], 110)
    small = random.multivariate_normal([14, -9], [[4, -3], [-3, 9]], 40)
    frame = pd.DataFrame(np.vstack([large, small]), columns=["x", "y"])
    frame.loc[5::7, "x"] = np.nan
    frame.loc[3::7, "y"] = np.nan
    frame["c"] = [*random.choice(list("aaab"), 110), *random.choice(list("bbc"), 39), "a"]
    frame.loc[4::11, "c"] = None
    return pd.concat([frame, frame[:30]], ignore_index=True)


def diagonal_gaussians(rows, memberships, is_shared):
    """Each number is estimated from the rows that have it."""
    present = memberships @ ~np.isnan(rows)
    means = memberships @ np.nan_to_num(rows) / present
    scatter = np.array([own @ np.nan_to_num(rows - mean) ** 2 for own, mean in zip(memberships, means, strict=True)])
    pooled = scatter.sum(axis=0) / present.sum(axis=0)
    variances = [pooled] * len(means) if is_shared else (scatter + pooled) / (present + 1)
    return means, [np.diag(of_cluster) for of_cluster in variances]


def expected_moments(rows, memberships, mean, covariance):
    """One cluster's mean and scatter, with each gap filled in by regression on the rest of its row."""
    filled = np.empty_like(rows)
    scatter = np.zeros_like(covariance)
    for place, row in enumerate(rows):
        seen = ~np.isnan(row)
        slopes = covariance[:, seen] @ np.linalg.inv(covariance[np.ix_(seen, seen)])
        filled[place] = mean + slopes @ (row - mean)[seen]
        scatter += memberships[place] * (covariance - slopes @ covariance[seen])
    new_mean = np.average(filled, axis=0, weights=memberships)
    return new_mean, scatter + memberships * (filled - new_mean).T @ (filled - new_mean)


def correlated_gaussians(rows, memberships, is_shared):
    means, covariances = diagonal_gaussians(rows, memberships, is_shared)
    sizes = memberships.sum(axis=1)
    spreads = np.minimum(np.nanstd(rows, axis=0), iqr(rows, axis=0, nan_policy="omit"))
    floor = LOWEST_FLOOR * np.diag(spreads**2)
    for _ in range(10):
        moments = [expected_moments(rows, *one) for one in zip(memberships, means, covariances, strict=True)]
        means, scatter = map(np.array, zip(*moments, strict=True))
        pooled = scatter.sum(axis=0) / sizes.sum()
        covariances = [pooled] * len(means) if is_shared else (scatter + pooled) / (sizes[:, None, None] + 1)
        covariances = covariances + floor
    return means, covariances


def plain_log_densities(frame, memberships, covariance):
    """(clusters, rows): the log of prior times density, after an M step from the (clusters, rows) memberships."""
    rows = frame[["x", "y"]].to_numpy()
    estimate = diagonal_gaussians if covariance.endswith("diagonal") else correlated_gaussians
    means, covariances = estimate(rows, memberships, is_shared=covariance.startswith("shared"))
    levels = pd.get_dummies(frame["c"]).to_numpy(float)
    counts = memberships @ levels + 0.5 / levels.shape[1]
    densities = np.log(counts / counts.sum(axis=1, keepdims=True)) @ levels.T
    densities += np.log(memberships.mean(axis=1, keepdims=True))
    for label, (mean, matrix) in enumerate(zip(means, covariances, strict=True)):
        for place, row in enumerate(rows):
            seen = ~np.isnan(row)
            densities[label, place] += multivariate_normal.logpdf(row[seen], mean[seen], matrix[np.ix_(seen, seen)])
    return densities


@pytest.mark.parametrize(
    ("covariance", "entries"), [("diagonal", 4), ("shared_diagonal", 2), ("shared", 3), ("full", 6)]
)
def test_with_gaps_categories_and_copies_the_fit_is_a_fixed_point_of_plain_em(covariance, entries):
    frame = unequal_groups()
    spec = {"name": "mixture", "covariance": covariance}
    model = cluster(frame, spec, 2, features={"scale": "none"}).predictor.model
    found = model.place(read(frame, scale="none").whole)
    densities = plain_log_densities(frame, found.memberships, covariance)
    # EM stops a little short of its fixed point.
    assert found.log_likelihoods == pytest.approx(logsumexp(densities, axis=0), abs=0.01)
    assert found.memberships == pytest.approx(softmax(densities, axis=0), abs=0.01)
    assert model.parameter_count == 1 + 4 + 4 + entries  # A prior, two means and two free shares for each cluster.


def test_a_column_of_weight_two_counts_as_two_columns():
    frame = unequal_groups()
    weights = {"x": 2, "c": 2}
    doubled = frame.assign(x_again=frame["x"], c_again=frame["c"])
    weighted = cluster(frame, "mixture", 2, features={"weights": weights}).predictor.model
    repeated = cluster(doubled, "mixture", 2).predictor.model
    found = weighted.place(read(frame, weights=weights).whole).memberships.min(axis=0)
    expected = repeated.place(read(doubled).whole).memberships.min(axis=0)
    assert np.log(found) == pytest.approx(np.log(expected), rel=0.01)


@pytest.mark.parametrize("order", [1, -1])
def test_the_likelier_start_is_the_one_that_goes_on(order):
    """Four corners of an oblong. EM leaves neither split, and the one across the long side is far likelier."""
    random = np.random.default_rng(0)
    long_side = (np.arange(240) % 2).astype(np.int16)
    short_side = (np.arange(240) % 3 == 0).astype(np.int16)
    rows = random.normal(np.column_stack([30 * long_side, 10 * short_side]))
    features = Features.of_numbers(rows, np.ones(240))
    family = MixtureFamily.of(features, "diagonal")
    [estimate] = best_of_starts(family, features, [2], [[long_side, short_side][::order]])
    assert groups(MixtureModel(family, estimate.totals).place(features).labels) == groups(long_side)
