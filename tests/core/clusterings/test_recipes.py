"""A clustering's recipe gives its labels again."""

import json

import numpy as np
import pytest

from rowkin.host import Host
from rowkin.pipeline import run
from rowkin.specs.algorithms import ALGORITHMS
from rowkin.specs.jobs import Cluster, Sweep
from tests.support import as_earlier, cluster, random_table, validate

VARIANTS = [
    *({"name": name} for name, spec in ALGORITHMS.items() if not spec.about.needs_extra),
    {"name": "kmeans", "reduce": "famd", "components": 2},
    {"name": "mixture", "covariance": "full"},
    {"name": "rock", "h": "1+2f"},
    {"name": "rock", "theta": [0.2, 0.4]},
    {"name": "rock", "leftovers": "keep"},
    {"name": "rock", "leftovers": "keep", "theta": [0.4, 0.9]},
    {"name": "qrock", "theta": [0.4, 0.6]},
    {"name": "pretopomd", "networks": {"near": {"columns": ["x0", "x1"]}}, "seeds": "random_walk"},
]


def over(variants):
    return pytest.mark.parametrize("algorithm", variants, ids=lambda spec: "-".join(map(str, spec.values())))


def assert_reproduced(data, clusterings, **options):
    assert clusterings
    for clustering in clusterings:
        recipe = json.loads(json.dumps(clustering.recipe))
        [again] = run(data, Cluster(**recipe, indices=[]), **options).clusterings
        assert again.labels.tolist() == clustering.labels.tolist(), recipe
        assert again.recipe == recipe


@over(VARIANTS)
def test_each_candidate_of_a_sweep_is_reproduced(algorithm):
    frame, group = random_table(5, 150, gaps=0.02)
    frame["group"] = group
    features = {"scale": "robust", "weights": {"c0": 2}}
    spec = Sweep(algorithms=[algorithm], k={"max": 6}, features=features, truth="group", distance="manhattan", seed=7)
    swept = run(frame, spec.model_copy(update={"indices": [], "select_by": "calinski_harabasz"}))
    assert_reproduced(frame, swept.clusterings)


@pytest.mark.parametrize(
    ("rows", "fields"),
    [
        (200, {}),
        (2600, {"seed": 3}),
        (700, {"budget": 20}),
        (300, {"features": {"scale": "robust", "weights": {"x0": 2}}, "k": {"min": 4, "max": 4}}),
        (200, {"select_by": "silhouette", "k": {"max": 4}}),
    ],
)
def test_each_candidate_of_a_default_sweep_is_reproduced(rows, fields):
    frame, _ = random_table(8, rows, numbers=6, gaps=0.02)
    frame["x1"] = np.exp(frame["x1"] / 2)
    frame.loc[0, "x2"] = 500
    assert_reproduced(frame, run(frame, Sweep(indices=[], **fields)).clusterings)


@over([spec for spec in VARIANTS if ALGORITHMS[spec["name"]].about.finds_k])
def test_a_method_that_found_its_own_k_is_reproduced(algorithm):
    frame, _ = random_table(6, 120)
    assert_reproduced(frame, run(frame, Cluster(algorithm=algorithm, indices=[])).clusterings)


def test_a_sample_that_rock_took_for_want_of_memory_is_taken_again():
    frame, _ = random_table(7, 400)
    host = Host()
    host.memory = 100_000
    outcome = run(frame, Cluster(algorithm={"name": "rock", "theta": 0.2}, k=4, indices=[]), host)
    assert outcome.best.recipe["algorithm"]["sample_rows"] < 400
    assert_reproduced(frame, outcome.clusterings)


def test_a_recipe_sets_only_the_features_that_the_job_set():
    frame, _ = random_table(0)
    assert cluster(frame, "kmeans", 2, features={"scale": "standard"}, descriptors=1).recipe == {
        "kind": "cluster",
        "algorithm": {"name": "kmeans"},
        "k": 2,
        "features": {"scale": "standard"},
        "distance": "auto",
        "seed": 0,
    }
    assert cluster(frame, "kmeans", 2).recipe["features"] == {}


def test_an_aligned_clustering_keeps_its_recipe():
    frame, _ = random_table(0)
    earlier = as_earlier(cluster(frame, "kmodes", 5))
    outcome = run(frame, Cluster(algorithm={"name": "kmeans"}, k=3, indices=[]), align_to=earlier)
    assert_reproduced(frame, outcome.clusterings, align_to=earlier)


def test_a_partition_made_elsewhere_has_no_recipe():
    assert validate({"x": np.arange(6)}, [0, 0, 0, 1, 1, 1], indices=[]).recipe is None
