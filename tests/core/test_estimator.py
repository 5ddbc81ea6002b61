"""The scikit-learn adapter, and the indices as plain functions."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rowkin.errors import InvalidInput
from rowkin.estimator import Clusterer, agreement, score, scores
from tests.support import one_cloud, random_table, separate_blobs


def test_the_estimator_clones_fits_and_predicts():
    frame, truth = separate_blobs()
    estimator = clone(Clusterer("hierarchical", 2, {"linkage": "average"})).set_params(k=3)
    assert estimator.get_params()["parameters"] == {"linkage": "average"}
    assert adjusted_rand_score(truth, estimator.fit_predict(frame)) == 1
    assert estimator.predict(pl.from_pandas(frame[frame.columns[::-1]])).tolist() == estimator.labels_.tolist()
    with pytest.raises(InvalidInput, match="'x0'"):
        estimator.predict(frame.drop(columns="x0"))
    numbers = frame.select_dtypes("number")
    assert adjusted_rand_score(truth, make_pipeline(StandardScaler(), Clusterer()).fit(numbers).predict(numbers)) == 1


def test_a_given_k_cuts_one_cloud_and_the_verdict_says_so():
    model = Clusterer(k=4).fit(one_cloud())
    assert (model.structure_, set(model.labels_)) == ("none", {0, 1, 2, 3})
    assert model.predict(one_cloud()).tolist() == model.labels_.tolist()


def test_without_k_one_cloud_is_one_cluster_unless_it_must_be_split():
    whole = Clusterer().fit(one_cloud())
    assert (whole.structure_, whole.clustering_, set(whole.labels_)) == ("none", None, {0})
    split = clone(whole).set_params(always_split=True).fit(one_cloud())
    assert len(set(split.labels_)) == whole.result_.best.k > 1


def test_a_k_that_cannot_be_had_is_refused():
    with pytest.raises(InvalidInput, match="only 2 distinct rows"):
        Clusterer(k=4).fit({"x": [0, 0, 0, 1, 1, 1]})


def test_indices_are_plain_functions():
    frame, labels = random_table(0, categories=0)
    assert score("silhouette", frame.to_numpy(), labels, features={"scale": "none"}) == pytest.approx(
        silhouette_score(frame, labels)
    )
    assert scores(frame, labels, ["ari"], truth=labels) == {"ari": 1}


@pytest.mark.parametrize(
    "labels", [np.arange(60) % 4, np.arange(60) % 5 - 1, list("abc" * 20), pd.Series([0.5, 2] * 30)]
)
def test_agreement_needs_no_table(labels):
    truth = np.random.default_rng(0).integers(3, size=60)
    codes = pd.factorize(np.asarray(labels))[0]
    assert agreement(labels, truth) == pytest.approx(metrics.adjusted_rand_score(truth, codes))
    assert agreement(labels, truth, "ami") == pytest.approx(metrics.adjusted_mutual_info_score(truth, codes))
    assert agreement([*labels, None], [*truth, 1]) == pytest.approx(agreement(labels, truth))
    with pytest.raises(InvalidInput, match="one of each"):
        agreement(labels, truth[1:])
