import numpy as np
import pytest
from scipy.stats import multivariate_normal

from rowkin.models import marginal


@pytest.mark.parametrize(("k", "count"), [(1, 1), (3, 4), (11, 7)])
def test_gaps_under_correlated_gaussians_match_the_textbook(k, count):
    random = np.random.default_rng(k)
    means = random.normal(size=(k, count))
    roots = random.normal(size=(k, count, 2 * count))
    covariances = roots @ roots.mT
    memberships = random.random((k, 20))
    rows = np.where(random.random((20, count)) < 0.4, np.nan, random.normal(size=(20, count)))
    densities = np.zeros((k, 20))
    totals = np.zeros((k, (count + 1) * (count + 2) // 2))
    for c, (mean, covariance) in enumerate(zip(means, covariances, strict=True)):
        for place, row in enumerate(rows):
            seen = ~np.isnan(row)
            slopes = covariance[:, seen] @ np.linalg.inv(covariance[np.ix_(seen, seen)])
            filled = mean + slopes @ (row - mean)[seen]
            doubt = covariance - slopes @ covariance[seen]
            products = (np.outer(filled, filled) + doubt)[np.triu_indices(count)]
            totals[c] += memberships[c, place] * np.concatenate([[1], filled, products])
            if seen.any():
                densities[c, place] = multivariate_normal.logpdf(row[seen], mean[seen], covariance[np.ix_(seen, seen)])
    precisions = np.linalg.inv(covariances)
    constants = np.array([multivariate_normal.logpdf(np.zeros(count), cov=one) for one in covariances])
    assert marginal.log_densities(rows, means, precisions, constants) == pytest.approx(densities, abs=1e-9)
    assert marginal.expected_totals(rows, means, precisions, memberships) == pytest.approx(totals)
