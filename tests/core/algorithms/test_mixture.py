"""Mixture models against scikit-learn's, and against the true likelihood."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.mixture import GaussianMixture

from rowkin.jobs.generate import mixed_blobs
from tests.core.plain_indices import euclidean_view
from tests.support import cluster, values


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
