"""The scikit-learn adapter, and the indices as plain functions."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import metrics
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from rowkin.errors import InvalidInput, TooLarge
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


def test_scikit_learns_checks_pass_but_for_the_one_that_the_docs_state():
    results = check_estimator(Clusterer("kmeans", 3), on_fail=None, on_skip=None)
    assert len(results) > 40
    assert {one["check_name"] for one in results if one["status"] == "failed"} == {"check_fit1d"}
    assert Clusterer("kmeans", 2).fit_predict(np.array([1, 2, 3, 50, 51])).tolist() == [0, 0, 0, 1, 1]


@pytest.mark.parametrize("wrap", [np.asarray, pd.DataFrame, np.ndarray.tolist, sparse.csr_array, sparse.coo_matrix])
def test_columns_without_names_go_by_position_and_must_all_be_there(wrap):
    frame, truth = separate_blobs(categories=0)
    points = frame.to_numpy()
    model = Clusterer("kmeans", 3).fit(wrap(points))
    assert adjusted_rand_score(truth, model.labels_) == 1
    assert score("ari", wrap(points), model.labels_, truth=truth) == 1
    assert (model.n_features_in_, hasattr(model, "feature_names_in_")) == (5, False)
    for fitted in (model, Clusterer("kmeans", 3).fit(frame.add_prefix("named "))):
        assert fitted.predict(wrap(points)).tolist() == model.labels_.tolist()
        for wrong in (np.hstack([points[:, :1], points]), points[:, 1:]):
            with pytest.raises(InvalidInput, match="expecting 5 features"):
                fitted.predict(wrap(wrong))


def test_one_cloud_checks_its_columns_too():
    model = Clusterer().fit(one_cloud())
    assert model.feature_names_in_.tolist() == ["x", "y", "z"]
    with pytest.raises(InvalidInput, match="'z'"):
        model.predict(one_cloud().drop(columns="z"))


def test_rows_as_lists_or_dicts_keep_the_type_of_each_column():
    rows = [[1, "a"], [2.5, "a"], [None, "a"], [30, "b"], [31, None]]
    for data in (rows, [{"x0": number, "x1": text} for number, text in rows]):
        model = Clusterer("kprototypes", 2).fit(data)
        assert model.result_.features.columns == {"x0": "numeric", "x1": "categorical"}
        assert model.predict(data).tolist() == [0, 0, 0, 1, 1]


def test_what_cannot_work_is_refused_with_its_cause():
    with pytest.raises(InvalidInput, match="`algorithm`"):
        Clusterer(k=2, parameters={"linkage": "single"}).fit(one_cloud())
    with pytest.raises(InvalidInput, match="baskets"):
        Clusterer().fit([["tea"], ["tea", "jam"]])
    with pytest.raises(TooLarge, match="sparse"):
        Clusterer().fit(sparse.csr_array((10**5, 10**5)))


def test_durations_are_seconds_in_any_unit():
    waits = pd.DataFrame({"wait": np.repeat([60, 3600], [12, 8]).astype("timedelta64[s]")})
    model = Clusterer("kmeans", 2).fit(waits)
    assert [one.descriptors[0].mean for one in model.clustering_.clusters] == pytest.approx([60, 3600])
    for later in (waits.astype("timedelta64[ns]"), pl.from_pandas(waits.astype("timedelta64[us]")), waits.to_numpy()):
        assert model.predict(later).tolist() == model.labels_.tolist()
    assert model.predict(np.array([1, 60], "timedelta64[m]")).tolist() == [0, 1]
    assert model.predict({"wait": np.array([0, 1], "timedelta64[h]")}).tolist() == [0, 1]


def test_dates_and_numbers_do_not_stand_in_for_each_other():
    numbers = {"when": np.repeat([10, 500], [12, 8])}
    dates = {"when": numbers["when"].astype("datetime64[D]")}
    for fitted, other in ((numbers, dates), (dates, numbers)):
        model = Clusterer("kmeans", 2, features={"include": ["when"]}).fit(fitted)
        assert model.predict(fitted).tolist() == [0] * 12 + [1] * 8
        assert len(model.predict({"when": [np.nan]})) == 1
        with pytest.raises(InvalidInput, match=r"'when' holds .* in the fit"):
            model.predict(other)


def test_an_array_of_no_rows_gets_no_labels():
    points = one_cloud().to_numpy()
    assert Clusterer("kmeans", 2).fit(points).predict(points[:0]).tolist() == []
