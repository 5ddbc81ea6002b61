import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.stats import norm
from sklearn.metrics import adjusted_rand_score

from tests.support import cluster


def test_clustmd_models_ordinals_with_fewer_parameters_than_levels():
    random = np.random.default_rng(0)
    truth = random.integers(2, size=600)
    frame = pd.DataFrame(
        np.digitize(random.normal(1.6 * truth[:, None], 1, (600, 5)), [-1, 0, 0.7, 1.4, 2.5])
    ).add_prefix("q")
    latent, free = (
        cluster(frame, name, 2, indices=["bic"], features={"kinds": dict.fromkeys(frame, kind)})
        for name, kind in (("clustmd", "ordinal"), ("mixture", "categorical"))
    )
    assert adjusted_rand_score(truth, latent.labels) > 0.75
    assert latent.candidate.scores["bic"].value < free.candidate.scores["bic"].value


def family_of(counts):
    """For one ordinal whose levels occur that many times."""
    data = {"q": np.repeat(np.arange(len(counts)), counts)}
    return cluster(data, "clustmd", 1, features={"kinds": {"q": "ordinal"}}).predictor.model.family


def test_thresholds_cut_a_standard_normal_into_the_shares_of_the_levels():
    [thresholds] = family_of([100, 300, 400, 150, 50]).thresholds
    assert np.diff(norm.cdf(thresholds)) == pytest.approx([0.1, 0.3, 0.4, 0.15, 0.05], abs=1e-3)


@pytest.mark.parametrize("counts", [[10, 100, 250, 400, 240], [500, 200, 250, 40, 10], [300, 50, 300, 50, 300]])
def test_a_clusters_shares_are_those_of_its_likeliest_gaussian(counts):
    family = family_of([200] * 5)

    def shares(gaussian):
        return np.diff(norm.cdf(norm.ppf(np.linspace(0, 1, 6)), *gaussian))

    likeliest = minimize(lambda gaussian: -np.log(shares(gaussian)) @ counts, [0, 1], method="Nelder-Mead").x
    assert family.shares(np.array([counts], float))[0] == pytest.approx(shares(likeliest), abs=5e-3)
