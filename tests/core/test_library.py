"""The scikit-learn adapter, explanations, exploration and the optional embeddings."""

import base64
import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from PIL import Image
from scipy.spatial.distance import pdist, squareform
from sklearn import metrics
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rowkin.clusterings.explanation import explanation_of
from rowkin.errors import InvalidInput
from rowkin.estimator import Clusterer, agreement, score, scores
from rowkin.pipeline import run
from rowkin.specs.jobs import Explore
from rowkin.statistics.tendency import ivat
from tests.core.test_algorithms import assigned, blobs
from tests.support import cluster, random_table, validate


def test_the_estimator_clones_fits_and_predicts():
    frame, truth = blobs()
    estimator = clone(Clusterer("hierarchical", 2, {"linkage": "average"})).set_params(k=3)
    assert estimator.get_params()["parameters"] == {"linkage": "average"}
    assert adjusted_rand_score(truth, estimator.fit_predict(frame)) == 1
    assert estimator.predict(pl.from_pandas(frame[frame.columns[::-1]])).tolist() == estimator.labels_.tolist()
    with pytest.raises(InvalidInput, match="'x0'"):
        estimator.predict(frame.drop(columns="x0"))
    numbers = frame.select_dtypes("number")
    assert adjusted_rand_score(truth, make_pipeline(StandardScaler(), Clusterer()).fit(numbers).predict(numbers)) == 1


def test_indices_are_plain_functions():
    frame, labels = random_table(0, categories=0)
    assert score("silhouette", frame.to_numpy(), labels, features={"scale": "none"}) == pytest.approx(
        silhouette_score(frame, labels)
    )
    assert scores(frame, labels, ["ari"], truth=labels) == {"ari": 1}


@pytest.mark.parametrize("seed", range(4))
def test_rules_combinations_and_typical_rows_are_true_of_the_table(seed):
    frame, labels = random_table(seed, 300, 2, 4, gaps=0.05)
    found = validate(frame, labels)
    explanation = explanation_of(found.predictor)
    for one in explanation.clusters:
        inside, meets = found.labels == one.cluster, np.ones(len(frame), bool)
        for part in one.rule.conditions:
            cells = frame[part.column]
            meets &= (
                cells.isin(part.values)
                if part.test == "is"
                else cells > part.bound
                if part.test == ">"
                else cells <= part.bound
            ).to_numpy()
        assert (one.rule.precision, one.rule.recall) == pytest.approx((inside[meets].mean(), meets[inside].mean()))
        assert min(one.rule.precision, one.rule.recall) > 0.55
        for combination in (c for c in one.combinations if all(name[0] == "c" for name, _ in c.values)):
            has = np.all([frame[name] == value for name, value in combination.values], axis=0)
            assert (combination.support, combination.lift) == pytest.approx(
                (has[inside].mean(), has[inside].mean() / has.mean())
            )
        assert all(inside[row.row] and frame.iloc[row.row].to_dict() == row.values for row in one.typical_rows)
    assert any(one.combinations for one in explanation.clusters)
    filled = frame["x0"].fillna(frame["x0"].mean())
    importance = {one.column: one.importance for one in explanation.importance}
    assert importance["x0"] == pytest.approx(filled.groupby(labels).transform("mean").var() / filled.var())


def test_describe_only_columns_describe_and_do_not_shape():
    frame, truth = blobs()
    found = cluster(frame.assign(region=truth.map("region {}".format)), "kmeans", 3, features={"describe": ["region"]})
    assert found.labels.tolist() == cluster(frame, "kmeans", 3).labels.tolist()
    assert all(
        ("region", 1) in {(d.column, d.support) for d in one.descriptors} and "region" not in one.name
        for one in found.clusters
    )


@pytest.mark.parametrize(("seed", "columns"), [(0, 1), (5, 1), (0, 3), (5, 10)])
def test_hopkins_tells_clumps_from_an_even_spread(seed, columns):
    uniform = np.random.default_rng(seed).random((900, columns))
    even, clumped = (run(data, Explore()).result.exploration for data in (uniform, blobs(4, 0)[0]))
    assert even.hopkins == pytest.approx(0.5, abs=0.1)
    assert clumped.hopkins > 0.75
    assert sum(clumped.famd_inertia) == pytest.approx(1)
    assert Image.open(io.BytesIO(base64.b64decode(clumped.ivat_image.split(",")[1]))).size == (300, 300)


def test_ivat_is_the_minimax_path_distance():
    matrix = squareform(pdist(np.random.default_rng(0).random((30, 2))))
    image, order = ivat(matrix)
    for via in range(30):
        matrix = np.minimum(matrix, np.maximum.outer(matrix[:, via], matrix[via]))
    assert image == pytest.approx(matrix[np.ix_(order, order)])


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


@pytest.mark.filterwarnings("ignore::ImportWarning")
@pytest.mark.parametrize(
    "algorithm",
    [{"name": "pretopomd", "reduce": "umap"}, {"name": "kmeans", "reduce": "pacmap"}, {"name": "denseclus"}],
    ids=str,
)
def test_embeddings_recover_clusters_and_place_new_rows(algorithm):
    frame, truth = blobs(gaps=0.02)
    found = cluster(frame[:240], algorithm, 3)
    assert adjusted_rand_score(truth, [*found.labels, *assigned(found, frame[240:])]) > 0.9


def test_without_the_extra_the_refusal_gives_the_command(monkeypatch):
    monkeypatch.setattr("rowkin.specs.algorithm.find_spec", lambda _: None)
    with pytest.raises(InvalidInput, match=r'pip install "\.\[embeddings\]"'):
        cluster(blobs()[0], {"name": "kmeans", "reduce": "umap"}, 3)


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
